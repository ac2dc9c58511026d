import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { MjgymError } from '../../common/errors.js';
import { createCheckpointError } from './files.js';

const HUB_ID = /^\w[\w.-]*\/\w[\w.-]*$/;
const RUN_SUBDIRECTORIES = ['.', 'pretrained_model', 'checkpoints/last/pretrained_model'];

export interface CheckpointLocation {
  readonly directory: string;
  /** The Hub repository and commit that it was downloaded from. */
  readonly hub?: { repo: string; revision: string };
}

/** Finds a checkpoint: a directory, or else a model on the Hugging Face Hub, which is downloaded once. */
export async function locateCheckpoint(path: string, revision?: string): Promise<CheckpointLocation> {
  if (!existsSync(path)) {
    if (HUB_ID.test(path)) return locateOnHub(path, revision ?? 'main');
    throw createCheckpointError(
      `${path} is neither a directory nor a hub id such as lerobot/smolvla_libero: nothing is at ${resolve(path)}.`,
    );
  }
  if (!statSync(path).isDirectory())
    throw createCheckpointError(`${path} is a file. Give the checkpoint's directory.`);
  if (revision !== undefined)
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `${path} is a directory here, so it has no revision ${revision}.`,
    );
  if (existsSync(join(path, 'config.json'))) return { directory: path };
  const suggestion = ['.', 'last', ...readdirSync(path)]
    .flatMap((child) => RUN_SUBDIRECTORIES.map((inner) => join(path, child, inner)))
    .find((directory) => existsSync(join(directory, 'config.json')));
  throw createCheckpointError(
    `${path} has no config.json.${suggestion ? ` Did you mean ${suggestion}?` : ''}`,
  );
}

async function locateOnHub(name: string, revision: string): Promise<CheckpointLocation> {
  const { downloadCheckpoint } = await import('./download.js');
  const { directory, commit } = await downloadCheckpoint(name, revision);
  if (!existsSync(join(directory, 'config.json')))
    throw createCheckpointError(
      `${name} has no config.json in its root directory, so it is not a LeRobot checkpoint.`,
    );
  return { directory, hub: { repo: name, revision: commit } };
}
