// The readers are imported lazily, to reduce startup time.
import type { Policy } from '../policy.js';
import type { CheckpointOptions, ExportOptions } from './options.js';

export type { CheckpointOptions, ExportOptions };

/**
 * A LeRobot checkpoint, from a directory or a hub id, as a policy. Its weights load at the first successful
 * `admit`.
 */
export async function loadCheckpoint(path: string, options?: CheckpointOptions): Promise<Policy> {
  return (await import('./load.js')).loadCheckpoint(path, options);
}

/** Writes an ACT or Diffusion Policy checkpoint's ONNX model beside it, using Python. Returns its directory. */
export async function exportCheckpoint(path: string, options?: ExportOptions): Promise<string> {
  return (await import('./export.js')).exportCheckpoint(path, options);
}
