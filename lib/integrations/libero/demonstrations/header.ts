// The part of a demonstration file that defines a task: its BDDL problem, and how each demonstration starts.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { MjgymError } from '../../../common/errors.js';

export interface BodyPose {
  readonly pos: readonly number[];
  readonly quat: readonly number[];
}

export interface DemonstrationStart {
  readonly name: string;
  /** The number of actions. */
  readonly length: number;
  /** The first [time, qpos, qvel]. */
  readonly state: readonly number[];
  /** By body name, in model order. Fixtures have no joint, so their poses are not part of the state. */
  readonly bodyPoses: Readonly<Record<string, BodyPose>>;
}

export interface DemonstrationHeader {
  /** A path on the machine that recorded the file. */
  readonly bddlPath: string | undefined;
  readonly bddlText: string | undefined;
  readonly starts: readonly DemonstrationStart[];
}

export function createDemonstrationError(path: string, reason: string, cause?: unknown): MjgymError {
  return new MjgymError('INVALID_DEMONSTRATIONS', `Cannot use the demonstrations in ${path}: ${reason}.`, {
    cause,
  });
}

/** By absolute path. `version` detects a changed file. */
const headers = new Map<string, { version: string; header: DemonstrationHeader }>();

export function cacheHeader(path: string, read: () => DemonstrationHeader): DemonstrationHeader {
  const stats = statSync(path, { throwIfNoEntry: false });
  const version = `${stats?.size} ${stats?.mtimeMs}`;
  const cached = headers.get(path);
  const header = cached?.version === version ? cached.header : read();
  headers.set(path, { version, header });
  return header;
}

/** `make` is synchronous and h5wasm starts asynchronously, so a file that was not opened is read by a child process. */
export function getHeader(filePath: string): DemonstrationHeader {
  const path = resolve(filePath);
  return cacheHeader(path, () => {
    const script = fileURLToPath(new URL('./header-process.js', import.meta.url));
    const { stdout, stderr, status, error } = spawnSync(process.execPath, [script, path], {
      encoding: 'utf8',
      maxBuffer: Infinity,
      env: { ...process.env, ELECTRON_RUN_AS_NODE: '1' },
    });
    if (status !== 0)
      throw createDemonstrationError(path, `the HDF5 reader failed (${error?.message ?? stderr.trim()})`);
    const { header, code, message } = JSON.parse(stdout);
    if (!header) throw new MjgymError(code, message);
    return header;
  });
}
