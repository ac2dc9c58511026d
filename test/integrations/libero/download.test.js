import { execFile } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { DATASET } from '#lib/integrations/libero/assets.js';
import { serveRepository } from '../../support/servers/hub-server.js';

const MESH = 'scenes/a mesh.msh';
const FILES = {
  'scenes/room.xml': Buffer.from('<mujoco/>'),
  [MESH]: randomBytes(300_000),
  'empty.txt': Buffer.alloc(0),
};

async function setUp(t, homeFiles) {
  const hub = await serveRepository(DATASET, FILES);
  t.teardown(hub.close);
  const home = t.testdir(homeFiles);
  const repository = join(home, '.cache/huggingface/hub/datasets--lerobot--libero-assets');
  const snapshot = join(repository, 'snapshots', DATASET.revision);
  /** Starts a child process that needs the assets. */
  function startProgram(call = 'await assets.fetchAssets()', variables = {}) {
    const script = `import * as assets from '#lib/integrations/libero/assets.js'; console.log(${call});`;
    const env = { PATH: process.env.PATH, HF_ENDPOINT: hub.url, HOME: home, ...variables };
    const run = {};
    run.done = new Promise((resolve) => {
      const onExit = (error, stdout, stderr) => resolve({ failed: Boolean(error), stdout, stderr });
      run.child = execFile(
        process.execPath,
        ['--input-type=module', '-e', script],
        { env, cwd: getPackagePath() },
        onExit,
      );
    });
    return run;
  }
  const isComplete = () =>
    Object.entries(FILES).every(([path, bytes]) => readFileSync(join(snapshot, path)).equals(bytes));
  return {
    hub,
    home,
    repository,
    snapshot,
    startProgram,
    isComplete,
    getMeshOffsets: () => hub.downloads.filter(({ path }) => path === MESH).map(({ start }) => start),
  };
}

t.test('two processes that start together download once, and later ones need no hub', async (t) => {
  const { hub, snapshot, startProgram, isComplete, getMeshOffsets } = await setUp(t);
  hub.send = (response, bytes) => setTimeout(() => response.end(bytes), 500);
  const runs = await Promise.all([startProgram().done, startProgram('assets.getAssetDirectory()').done]);
  t.match(runs, [{ failed: false }, { failed: false, stdout: snapshot }]);
  t.match(runs[0].stderr + runs[1].stderr, /Downloading lerobot\/libero-assets \[=+\]/);
  t.ok(isComplete());
  t.same(getMeshOffsets(), [0]);
  hub.close();
  t.match(await startProgram('assets.getAssetDirectory()').done, { failed: false, stdout: snapshot });
});

t.test('a killed download, and a dropped connection, resume from the last byte', async (t) => {
  const { hub, repository, snapshot, startProgram, isComplete, getMeshOffsets } = await setUp(t);
  const blobName = createHash('sha256').update(FILES[MESH]).digest('hex');
  const getPartialSize = () => statSync(join(repository, 'blobs', `${blobName}.mjgym.incomplete`)).size;
  hub.send = async (response, bytes) => {
    if (bytes.length <= 100_000) return response.end(bytes);
    const targetSize = getPartialSize() + 100_000;
    response.write(bytes.subarray(0, 100_000));
    while (getPartialSize() < targetSize) await sleep(5);
    return targetSize === 100_000 ? first.child.kill('SIGKILL') : response.destroy();
  };
  const first = startProgram();
  await first.done;
  t.notOk(existsSync(snapshot), 'a partial download is never used');
  t.match(await startProgram().done, { failed: false });
  t.ok(isComplete());
  t.same(getMeshOffsets(), [0, 100_000, 200_000]);
});

for (const corruptPath of [MESH, 'scenes/room.xml']) {
  t.test(`wrong bytes in ${corruptPath} are refused, and not kept`, async (t) => {
    const { hub, snapshot, startProgram, isComplete } = await setUp(t);
    hub.send = (response, bytes, path) =>
      response.end(path === corruptPath ? Buffer.alloc(bytes.length) : bytes);
    const { stderr } = await startProgram('assets.getAssetDirectory()').done;
    t.match(stderr, new RegExp(`${corruptPath} does not match its hash.*MJGYM_LIBERO_ASSETS`));
    t.notOk(existsSync(snapshot));
    hub.send = (response, bytes) => response.end(bytes);
    await startProgram().done;
    t.ok(isComplete());
  });
}

t.test(
  "hf-libero's files are copied if they have the pinned hashes, and used directly if offline",
  async (t) => {
    const assets = {
      scenes: { 'room.xml': '<edited/>', 'a mesh.msh': FILES[MESH] },
      ...{
        articulated_objects: {},
        stable_scanned_objects: {},
        turbosquid_objects: {},
        stable_hope_objects: {},
      },
    };
    const { hub, home, snapshot, startProgram, isComplete } = await setUp(t, {
      '.cache': { libero: { assets } },
    });
    const offline = await startProgram('assets.getAssetDirectory()', { HF_HUB_OFFLINE: '1' }).done;
    t.match(offline, { failed: false, stdout: join(home, '.cache/libero/assets') });
    t.match(await startProgram('assets.getAssetDirectory()').done, { failed: false, stdout: snapshot });
    t.ok(isComplete());
    t.same(hub.downloads, [{ path: 'scenes/room.xml', start: 0 }]);
  },
);

t.test('assets that version 0.1.0 downloaded are reused', async (t) => {
  const { hub, startProgram } = await setUp(t, {
    '.cache': { mjgym: { 'libero-assets': { [DATASET.revision]: {} } } },
  });
  t.match(await startProgram('assets.getAssetDirectory()').done, { stdout: '.cache/mjgym/libero-assets' });
  t.same(hub.requests, []);
});

t.test('without the hub, the error names a remedy that works', async (t) => {
  const { hub, startProgram } = await setUp(t);
  hub.close();
  t.match(await startProgram(undefined, { HF_HUB_OFFLINE: '1' }).done, { stderr: /HF_HUB_OFFLINE is set/ });
  t.match(await startProgram().done, { failed: true, stderr: /ECONNREFUSED.*MJGYM_LIBERO_ASSETS/ });
  t.match(
    await startProgram('await assets.fetchAssets(), assets.getAssetDirectory()', {
      MJGYM_LIBERO_ASSETS: '/my/assets',
    }).done,
    { failed: false, stdout: '/my/assets' },
  );
});
