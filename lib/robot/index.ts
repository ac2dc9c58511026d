import type { DemonstrationFile } from '../env/index.js';
import type { ImportOptions, ImportSummary } from './import/options.js';
import type { RecordSummary } from './record.js';
import type { RecordOptions } from './record-options.js';

export type { ImportProgress } from './import/options.js';
export { type PlayEpisodeOptions, type PlayedEpisode, playEpisode } from './play.js';
export type { RecordProgress, Teleoperator } from './record-options.js';
export { type Replay, type ReplayOptions, replayDataset } from './replay.js';
export { SimRobot, type SimRobotOptions } from './sim-robot.js';
export type { ImportOptions, ImportSummary, RecordOptions, RecordSummary };

/** Records episodes into a LeRobotDataset. The output does not depend on `batchSize` or `threads`. */
export async function recordDataset<Type extends string>(
  options: RecordOptions<Type>,
): Promise<RecordSummary> {
  return (await import('./record.js')).recordDataset(options); // lazy, to reduce import time
}

/** Converts stored demonstrations, such as LIBERO's HDF5 files, to a LeRobotDataset with newly rendered observations. */
export async function importDemonstrations(options: ImportOptions): Promise<ImportSummary> {
  return (await import('./import/import.js')).importDemonstrations(options);
}

/** Opens a file of demonstrations, to read their states and actions. Close it after use. */
export async function openDemonstrations(path: string): Promise<DemonstrationFile> {
  return (await import('./import/files.js')).openDemonstrations(path);
}
