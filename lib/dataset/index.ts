// The implementation is imported lazily, to reduce the time of `import 'mjgym'`.
import type { DatasetReader } from './reader.js';
import type { DatasetWriter, DatasetWriterOptions } from './writer.js';

export type { EncoderOptions } from '../media/codec.js';
export type { DatasetFrame, EpisodeWriter } from './episode-writer.js';
export type { DatasetFeature, DatasetFeatures, DatasetInfo } from './format.js';
export type { DatasetEpisode } from './metadata.js';
export type { EpisodeOrigin } from './origin.js';
export type { DatasetReader, DatasetWriter, DatasetWriterOptions };

/** Opens the LeRobotDataset v3 in the directory `root` for reading. */
export async function openDataset(root: string): Promise<DatasetReader> {
  return (await import('./reader.js')).DatasetReader.open(root);
}

/** Creates a LeRobotDataset v3 in the directory `root`, or with `resume` appends to an existing one. */
export async function openDatasetWriter(root: string, options: DatasetWriterOptions): Promise<DatasetWriter> {
  return (await import('./writer.js')).DatasetWriter.open(root, options);
}
