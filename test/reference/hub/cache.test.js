// mjgym and the real huggingface_hub use each other's cache without downloading anything again.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { downloadSnapshot } from '#lib/common/hub/download.js';
import { getPythonPath } from '../../support/process/python.js';
import { serveRepository } from '../../support/servers/hub-server.js';

const REPOSITORY = { type: 'model', name: 'someone/toy', revision: 'a'.repeat(40) };
const FILES = { 'config.json': Buffer.from('{}'), 'sub dir/model.safetensors': randomBytes(5000) };
const DOWNLOAD = `from huggingface_hub import scan_cache_dir, snapshot_download
print(snapshot_download("${REPOSITORY.name}"))
assert not scan_cache_dir().warnings`;

const directory = t.testdir();
const hub = await serveRepository(REPOSITORY, FILES);
t.teardown(hub.close);

function useCache(name, variables) {
  const defaults = { HF_ENDPOINT: hub.url, HF_HUB_OFFLINE: '0', HF_HUB_DISABLE_TELEMETRY: '1', HF_TOKEN: '' };
  const home = join(directory, name);
  Object.assign(process.env, defaults, { HF_HOME: home, HF_HUB_CACHE: join(home, 'hub') }, variables);
}
const downloadWithMjgym = async () =>
  (await downloadSnapshot({ ...REPOSITORY, revision: 'main' }, { remedy: '' })).directory;
const downloadWithPython = async () =>
  (await promisify(execFile)(getPythonPath('lerobot-0.7'), ['-c', DOWNLOAD])).stdout.trim();

/** Maps each file of the repository's cache to its link target or content. */
function describeCache(name) {
  const root = join(directory, name, 'hub/models--someone--toy');
  const entries = readdirSync(root, { recursive: true, withFileTypes: true }).filter(
    (entry) => !entry.isDirectory(),
  );
  const describeEntry = (entry) => {
    const path = join(entry.parentPath, entry.name);
    const content = entry.isSymbolicLink() ? readlinkSync(path) : readFileSync(path, 'latin1');
    return [path.slice(root.length), path.includes('/trees/') ? JSON.parse(content) : content];
  };
  return Object.fromEntries(entries.map(describeEntry));
}

t.test('both write the same layout, and each reads the other online and offline', async (t) => {
  for (const [name, write, read] of [
    ['mjgym', downloadWithMjgym, downloadWithPython],
    ['python', downloadWithPython, downloadWithMjgym],
  ]) {
    useCache(name);
    const snapshot = await write();
    t.equal(hub.downloads.splice(0).length, 2);
    useCache(name, { HF_HUB_OFFLINE: '1' });
    t.equal(await read(), snapshot);
    useCache(name);
    t.equal(await read(), snapshot);
    t.same(hub.downloads, []);
  }
  t.strictSame(describeCache('mjgym'), describeCache('python'));
});
