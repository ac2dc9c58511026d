// A Hub checkpoint's files are in huggingface_hub's cache. mjgym's own cache has a directory of links to them for
// each commit, in which the ONNX export is written.
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isCommitHash, linkFile } from '../../common/hub/cache.js';
import { downloadSnapshot, type Snapshot } from '../../common/hub/download.js';
import { getCachePath } from '../../common/paths.js';
import { waitForLock } from '../../common/writer-lock.js';

const CONFIG_FILE = 'config.json';
/** Other checkpoints of the same run, optimizer state, logs, and the model card's media. */
const EXCLUDED_PATHS =
  /(^|\/)((checkpoints|training_state|wandb)\/|(optimizer|scheduler|rng_state|training_state)[\w.-]*$)|\.(mp4|gif)$/;
const ERROR_HINT =
  'It is not a local directory either. Check the name and the revision; for a private model, run `hf auth login` or set HF_TOKEN';

export async function downloadCheckpoint(name: string, revision: string): Promise<Snapshot> {
  const root = getCachePath('checkpoints', ...name.split('/'));
  // Version 0.1.0 stored the files themselves there, and each revision's commit in refs/.
  const findCopy = (commit: string) =>
    lstatSync(join(root, commit, CONFIG_FILE), { throwIfNoEntry: false })?.isFile()
      ? join(root, commit)
      : undefined;
  const refPath = join(root, 'refs', `${encodeURIComponent(revision)}.txt`);
  const storedCommit = existsSync(refPath) ? readFileSync(refPath, 'utf8') : '';
  const storedCopy = isCommitHash(storedCommit) && findCopy(storedCommit);
  const fallback = storedCopy ? { directory: storedCopy, commit: storedCommit } : undefined;

  const repository = { type: 'model', name, revision, exclude: EXCLUDED_PATHS } as const;
  const snapshot = await downloadSnapshot(repository, { remedy: ERROR_HINT, findCopy, fallback });
  const directory = join(root, snapshot.commit);
  await linkMissingFiles(snapshot.directory, directory);
  return { directory, commit: snapshot.commit };
}

async function linkMissingFiles(source: string, destination: string): Promise<void> {
  const paths = readdirSync(source, { recursive: true, encoding: 'utf8' })
    .filter((path) => statSync(join(source, path), { throwIfNoEntry: false })?.isFile())
    .filter((path) => !existsSync(join(destination, path)));
  if (paths.length === 0) return;
  await mkdir(destination, { recursive: true });
  const releaseLock = await waitForLock(destination);
  try {
    // config.json is last: where links are copies, its presence marks the directory as complete.
    for (const path of paths.sort((a, b) => Number(a === CONFIG_FILE) - Number(b === CONFIG_FILE)))
      await linkFile(join(source, path), join(destination, path));
  } finally {
    releaseLock();
  }
}
