import { randomBytes } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join } from 'node:path';
import timers from 'node:timers/promises';
import t from 'tap';
import { downloadSnapshot } from '#lib/common/hub/download.js';
import { downloadCheckpoint } from '#lib/policy/checkpoint/download.js';
import { listenOnLoopback, serveRepository } from '../support/servers/hub-server.js';

const COMMIT = 'a'.repeat(40);
const NAME = 'someone/toy';
const WEIGHTS = 'model.safetensors';
const FILES = {
  'config.json': Buffer.from('{}'),
  'sub/copy #1.json': Buffer.from('{}'),
  [WEIGHTS]: randomBytes(80_000),
};

/** The retry delays in seconds. They are recorded instead of awaited. */
const delays = [];
const { setTimeout: sleep } = timers;
timers.setTimeout = async (ms, ...rest) => (ms < 1000 ? sleep(ms, ...rest) : void delays.push(ms / 1000));
syncBuiltinESMExports();

function writeFile(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

async function setUp(t, files = FILES) {
  const hub = await serveRepository({ type: 'model', name: NAME, revision: COMMIT }, files);
  t.teardown(hub.close);
  const home = t.testdir();
  for (const name of Object.keys(process.env))
    if (/^(HF_|HUGGING|TRANSFORMERS_|XDG_CACHE|MJGYM_CACHE)|_proxy$/i.test(name)) delete process.env[name];
  Object.assign(process.env, { HOME: home, HF_ENDPOINT: hub.url });
  delays.length = 0;
  return { hub, home, readNotices: t.capture(console, 'error') };
}

const downloadRevision = (revision = 'main') =>
  downloadSnapshot({ type: 'model', name: NAME, revision }, { remedy: 'Retry' });
const hasAllFiles = ({ directory }) =>
  Object.entries(FILES).every(([path, bytes]) => readFileSync(join(directory, path)).equals(bytes));

/** Answers the next requests whose URL includes `text` with these `[status, headers]`. */
function failRequests(hub, text, responses) {
  hub.intercept = (request, response) =>
    request.url.includes(text) && responses.length > 0 && response.writeHead(...responses.shift()).end();
}

t.test('the cache directory follows the variables of huggingface_hub', async (t) => {
  const { home } = await setUp(t);
  for (const [variables, expected] of [
    [{}, '.cache/huggingface/hub'],
    [{ XDG_CACHE_HOME: join(home, 'xdg') }, 'xdg/huggingface/hub'],
    [{ MJGYM_CACHE: join(home, 'mjgym') }, 'mjgym/hub'],
    [{ HF_HOME: '~/hf' }, 'hf/hub'],
    [{ HF_HUB_CACHE: '$HOME/models' }, 'models'],
  ]) {
    Object.assign(process.env, variables);
    const snapshot = await downloadRevision();
    t.equal(snapshot.directory, join(home, expected, 'models--someone--toy/snapshots', COMMIT));
    t.ok(hasAllFiles(snapshot));
  }
});

t.test('429 and 5xx responses are retried after the delay that the server gives', async (t) => {
  for (const stage of ['/revision/', '/tree/', WEIGHTS]) {
    await t.test(stage, async (t) => {
      const { hub } = await setUp(t);
      failRequests(hub, stage, [
        [429, { 'Retry-After': '30' }],
        [429, { RateLimit: '"api";r=0;t=120', 'Retry-After': '1' }],
        [503],
        [502],
        [500],
      ]);
      t.ok(hasAllFiles(await downloadRevision()));
      t.same(delays, [31, 121, 4, 8, 8]);
    });
  }
  const { hub } = await setUp(t);
  failRequests(hub, WEIGHTS, Array(6).fill([504]));
  await t.rejects(downloadRevision(), { code: 'DOWNLOAD_FAILED', message: /HTTP 504/ });
  t.same(delays.splice(0), [1, 2, 4, 8, 8]);
  failRequests(hub, WEIGHTS, [[403], [429, { 'Retry-After': '86400' }]]);
  await t.rejects(downloadRevision(), /HTTP 403/);
  await t.rejects(downloadRevision(), /retry after 86400 s/);
  t.same(delays, []);
});

t.test('dropped connections are retried for as long as they make progress', async (t) => {
  const { hub } = await setUp(t);
  hub.send = (response, bytes) =>
    bytes.length <= 10_000
      ? response.end(bytes)
      : response.write(bytes.subarray(0, 10_000), () => sleep(50).then(() => response.destroy()));
  t.ok(hasAllFiles(await downloadRevision()));
  t.ok(delays.length >= 7);
});

t.test('a stalled transfer times out, and a server without range support restarts the file', async (t) => {
  const { hub } = await setUp(t);
  process.env.HF_HUB_DOWNLOAD_TIMEOUT = '1';
  hub.intercept = (request) => void delete request.headers.range;
  hub.send = (response, bytes, path) =>
    path === WEIGHTS && delays.length === 0 ? response.write(bytes.subarray(0, 100)) : response.end(bytes);
  t.ok(hasAllFiles(await downloadRevision()));
  t.ok(delays.length > 0);
});

t.test('the cached copy is used when the Hub is down, but never an incomplete one', async (t) => {
  const { hub, readNotices } = await setUp(t);
  failRequests(hub, WEIGHTS, [[403]]);
  await t.rejects(downloadRevision(), /HTTP 403/);
  process.env.HF_HUB_OFFLINE = '1';
  await t.rejects(downloadRevision(COMMIT), /HF_HUB_OFFLINE is set/);
  delete process.env.HF_HUB_OFFLINE;

  const snapshot = await downloadRevision();
  failRequests(hub, '/revision/', [[503], [404, { 'X-Error-Code': 'RevisionNotFound' }]]);
  t.same(await downloadRevision(), snapshot);
  t.match(readNotices().at(-1).args, [/Cannot reach someone\/toy on the Hub \(HTTP 503/]);
  await t.rejects(downloadRevision(), /HTTP 404/, 'a deleted branch is an error');
  hub.close();
  t.same([await downloadRevision(), await downloadRevision(COMMIT)], [snapshot, snapshot]);
  t.same(delays, []);
});

t.test('the stored token goes to the Hub, and to no other host', async (t) => {
  const { hub, home } = await setUp(t);
  const otherTokens = [];
  const otherServer = await listenOnLoopback((request, response) => {
    otherTokens.push(request.headers.authorization);
    hub.handle(request, response);
  });
  t.teardown(otherServer.close);
  hub.intercept = (request, response) => {
    if (request.url.includes('/resolve/'))
      return response.writeHead(302, { Location: otherServer.url + request.url }).end();
    const { setHeader } = response;
    response.setHeader = (name, link) =>
      setHeader.call(response, name, link.replace(hub.url, otherServer.url));
  };
  const readTokens = () => [...new Set(hub.requests.splice(0).map(({ authorization }) => authorization))];

  writeFile(join(home, '.cache/huggingface/token'), 'hf_stored\r\n');
  t.ok(hasAllFiles(await downloadRevision()));
  t.same(readTokens(), ['Bearer hf_stored']);
  t.strictSame(otherTokens, Array(3).fill(undefined), 'one listing page and two redirects');
  process.env.HF_TOKEN = 'hf_variable';
  await downloadRevision();
  t.same(readTokens(), ['Bearer hf_variable']);
  process.env.HF_HUB_DISABLE_IMPLICIT_TOKEN = '1';
  await downloadRevision();
  t.strictSame(readTokens(), [undefined]);
});

t.test('proxy variables apply', async (t) => {
  const { hub } = await setUp(t);
  const proxiedUrls = [];
  const proxy = await listenOnLoopback((request, response) => {
    proxiedUrls.push(request.url);
    hub.handle(request, response);
  });
  proxy.server.on('connect', (request, socket) => {
    proxiedUrls.push(`CONNECT ${request.url}`);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  t.teardown(proxy.close);
  process.env.HTTP_PROXY = proxy.url.replace('http://', '');
  t.ok(hasAllFiles(await downloadRevision()));
  t.same([hub.requests.length, proxiedUrls.splice(0)[0]], [0, `${hub.url}/api/models/${NAME}/revision/main`]);
  process.env.no_proxy = '127.0.0.1';
  await downloadRevision();
  t.same([hub.requests.length, proxiedUrls], [1, []]);
  Object.assign(process.env, {
    no_proxy: '',
    https_proxy: proxy.url,
    HF_ENDPOINT: hub.url.replace('http', 'https'),
  });
  await t.rejects(downloadRevision('v2'), /403/);
  t.same(proxiedUrls, [`CONNECT ${new URL(hub.url).host}`]);
});

t.test('a checkpoint is downloaded without optimizer files, and linked into the mjgym cache', async (t) => {
  const excluded = [
    'optimizer.pt',
    'training_state/optimizer_state.safetensors',
    'run/checkpoints/1/config.json',
  ];
  const { hub, home } = await setUp(t, {
    ...FILES,
    ...Object.fromEntries(excluded.map((path) => [path, randomBytes(9)])),
  });
  mkdirSync(join(home, 'other/disk/cache'), { recursive: true });
  mkdirSync(join(home, '.cache'));
  symlinkSync(join(home, 'other/disk/cache'), join(home, '.cache/mjgym'));
  const [checkpoint] = await Promise.all([1, 2].map(() => downloadCheckpoint(NAME, 'main')));
  t.same(readdirSync(checkpoint.directory), ['config.json', WEIGHTS, 'sub']);
  t.ok(hasAllFiles(checkpoint));
  t.equal(hub.downloads.length, 2, 'equal files share one blob');
  rmSync(join(home, '.cache/huggingface'), { recursive: true });
  t.ok(hasAllFiles(await downloadCheckpoint(NAME, 'main')), 'a deleted Hub cache is downloaded again');
});

t.test('a checkpoint that version 0.1.0 downloaded is reused, online and offline', async (t) => {
  const { hub, home } = await setUp(t);
  const root = join(home, '.cache/mjgym/checkpoints', NAME);
  for (const [path, bytes] of Object.entries(FILES)) writeFile(join(root, COMMIT, path), bytes);
  writeFile(join(root, 'refs/main.txt'), COMMIT);
  const expected = { directory: join(root, COMMIT), commit: COMMIT };
  process.env.HF_HUB_OFFLINE = '1';
  t.same(await downloadCheckpoint(NAME, 'main'), expected);
  delete process.env.HF_HUB_OFFLINE;
  t.same(await downloadCheckpoint(NAME, 'main'), expected);
  t.same(hub.downloads, []);
});

t.test('a listed path or a revision cannot leave the repository directory', async (t) => {
  const { home } = await setUp(t, { '../outside': Buffer.from('text') });
  await t.rejects(downloadRevision(), /outside the repository/);
  await t.rejects(downloadRevision('../main'), /outside the repository/);
  t.notOk(existsSync(join(home, '.cache/huggingface/hub/models--someone--toy/snapshots')));
});
