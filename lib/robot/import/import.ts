// Converts stored demonstrations to a LeRobotDataset, with newly rendered observations.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import { diffJson, formatDifferences } from '../../common/json-diff.js';
import { parseOptions } from '../../common/options.js';
import { rowOf } from '../../common/tensor.js';
import type { EpisodeOrigin } from '../../dataset/index.js';
import { checkDestination } from '../../dataset/writer.js';
import {
  Benchmark,
  type BenchmarkTask,
  type Demonstration,
  type DemonstrationFile,
  type DemonstrationFormat,
  type Descriptor,
  LocalVectorEnv,
} from '../../env/index.js';
import { normalizeKeys } from '../../env/registry/options.js';
import { createEnvSource, type EnvSource } from '../../eval/env-source.js';
import { createOrigin } from '../../eval/recording.js';
import type { EpisodeSpec } from '../../rollout/batch.js';
import { RecordingWriter } from '../recording-writer.js';
import { type EpisodeRecording, runRecordedEpisodes } from '../run-recorded.js';
import { expandPaths, findFormat } from './files.js';
import {
  type ImportOptions,
  type ImportProgress,
  type ImportSettings,
  type ImportSummary,
  importOptions,
} from './options.js';
import { createPlaybackSpec } from './state-playback.js';

/** A file of demonstrations, and the task that it defines. */
interface SourceFile {
  path: string;
  format: DemonstrationFormat;
  task: BenchmarkTask;
  envSource: EnvSource;
  demonstrationCount: number;
}

async function checkSourceFile(path: string, { env }: ImportSettings): Promise<SourceFile> {
  for (const name of ['task', 'maxEpisodeSteps', 'server'])
    if (normalizeKeys(env).has(name))
      throw createInvalidArgumentError(`env.${name}`, 'unset when importing', normalizeKeys(env).get(name));
  if (path.includes(','))
    throw createInvalidArgumentError('path', 'free of commas, which separate tasks', path);
  const { type, format } = findFormat(path, env.type);
  const file = await format.open(path);
  file.close();
  const config = { ...env, type, task: path };
  const benchmark = new Benchmark(config);
  const { fps, controlMode } = benchmark.conventions();
  const differences = diffJson(
    { fps: file.fps, control_mode: file.controlMode },
    { fps, control_mode: controlMode },
  );
  if (differences.length > 0)
    throw new MjgymError(
      'MISMATCH',
      `The env options must match the controller of ${path}. Differences (file vs. env):${formatDifferences(differences)}`,
    );
  const envSource = await createEnvSource(config, 1);
  return { path, format, task: benchmark.find(), envSource, demonstrationCount: file.length };
}

/** Identifies a demonstration by its content, so that a file may be moved between runs. */
function hashDemonstration({ name, states, actions }: Demonstration): string {
  return createHash('sha256').update(name).update(rowOf(states, 0).data).update(actions.data).digest('hex');
}

class Importer {
  readonly progress: ImportProgress;
  readonly #settings: ImportSettings;
  /** The fields of an origin's `policy` that all episodes of a dataset share. */
  readonly #method: Record<string, unknown>;
  readonly #storedHashes = new Set<unknown>();
  #writer!: RecordingWriter;

  constructor(settings: ImportSettings, total: number) {
    this.progress = { total, saved: 0, existing: 0, dropped: 0 };
    this.#settings = settings;
    this.#method = { type: 'demonstration', mode: settings.mode, drop_noops: settings.dropNoops };
  }

  async open(envSource: EnvSource, descriptor: Descriptor): Promise<RecordingWriter> {
    this.#writer = await RecordingWriter.open(this.#settings, envSource, descriptor, (origin) =>
      this.#addExisting(origin),
    );
    return this.#writer;
  }

  #addExisting({ policy: { type, mode, drop_noops, sha256 } = {} }: EpisodeOrigin): void {
    if (type !== this.#method.type) return;
    const differences = diffJson({ type, mode, drop_noops }, this.#method);
    if (differences.length > 0)
      throw new MjgymError(
        'MISMATCH',
        `Cannot append to ${this.#settings.root}: it was imported with other settings. Differences (saved vs. current):${formatDifferences(differences)}`,
      );
    this.#storedHashes.add(sha256);
  }

  async importFile(source: SourceFile, file: DemonstrationFile): Promise<void> {
    const { mode, threads, batchSize, signal, onNotice } = this.#settings;
    const { task } = source;
    const episodes: EpisodeSpec[] = [];
    const identities: Record<string, unknown>[] = [];
    for (let index = 0; index < file.length; index++) {
      const demonstration = file.read(index);
      const sha256 = hashDemonstration(demonstration);
      const frames = this.#selectFrames(source, demonstration);
      identities.push({ ...this.#method, name: demonstration.name, sha256 });
      if (this.#storedHashes.has(sha256)) this.progress.existing++;
      else if (frames.length === 0) this.progress.dropped++;
      else {
        const actions = Float32Array.from(
          frames.flatMap((frame) => [...rowOf(demonstration.actions, frame).data]),
        );
        episodes.push({ task_group: task.suite, task_id: task.id, episode_ix: index, seed: index, actions });
      }
    }
    this.#settings.onProgress?.({ ...this.progress });

    const getStates = (index: number) => {
      const demonstration = file.read(index);
      const { states } = demonstration;
      const frames = this.#selectFrames(source, demonstration);
      return [...new Set([...frames, states.shape[0] - 1])].map((frame) => rowOf(states, frame).data);
    };
    const spec = mode === 'states' ? createPlaybackSpec(task, getStates) : task;
    await runRecordedEpisodes(episodes, {
      ...{ threads, batchSize, signal, onNotice },
      source: { isServed: false, open: async (_, numEnvs) => new LocalVectorEnv(spec, { numEnvs, threads }) },
      policy: { readsImages: false, infer: () => [] }, // never called: each episode has its actions
      encodesVideo: this.#writer.encodesVideo,
      beginEpisode: (id, descriptor) => this.#beginEpisode(source, id, descriptor, identities[id.episode_ix]),
      onResult({ error, episode_ix }) {
        if (error)
          onNotice(`${identities[episode_ix].name} of ${basename(file.path)} is left out: ${error.message}`);
      },
    });
  }

  /** The indices of the actions to keep. */
  #selectFrames({ format }: SourceFile, { actions }: Demonstration): number[] {
    const frames: number[] = [];
    let previous: Float64Array | undefined;
    for (let frame = 0; frame < actions.shape[0]; frame++) {
      const action = rowOf(actions, frame).data;
      if (this.#settings.dropNoops && format.isNoop(action, previous)) continue;
      frames.push(frame);
      previous = action;
    }
    return frames;
  }

  #beginEpisode(
    { path, task, envSource }: SourceFile,
    id: EpisodeSpec,
    descriptor: Descriptor,
    policy: Record<string, unknown>,
  ): EpisodeRecording {
    const { successesOnly, instruction, onProgress } = this.#settings;
    const { episode, onStep } = this.#writer.begin(path, descriptor);
    let endsInSuccess = false;
    return {
      episode,
      onStep(step, action) {
        endsInSuccess = step.isSuccess;
        return onStep(step, action);
      },
      end: async ({ score }) => {
        const shouldSave = score !== undefined && (endsInSuccess || !successesOnly);
        const origin = createOrigin({ ...envSource.record, policy }, id, descriptor, score?.success === true);
        if (shouldSave) await episode.save({ task: instruction || task.instruction, origin });
        else await episode.discard();
        this.progress[shouldSave ? 'saved' : 'dropped']++;
        onProgress?.({ ...this.progress });
      },
    };
  }
}

export async function importDemonstrations(options: ImportOptions): Promise<ImportSummary> {
  const settings = parseOptions('importDemonstrations()', importOptions, options);
  checkDestination(settings.root, settings.resume);
  // Every file is validated before the first is imported.
  const sources: SourceFile[] = [];
  for (const path of expandPaths(settings.paths)) {
    settings.signal?.throwIfAborted();
    sources.push(await checkSourceFile(path, settings));
  }
  const importer = new Importer(
    settings,
    sources.reduce((total, source) => total + source.demonstrationCount, 0),
  );
  const { envSource } = sources[0];
  // These envs stay open, so that the first file's model is compiled only once.
  await using firstEnvs = await envSource.open(envSource.record.tasks[0], 1);
  const { dataset: writer } = await importer.open(envSource, firstEnvs.descriptor);
  try {
    for (const source of sources) {
      const file = await source.format.open(source.path);
      await importer.importFile(source, file).finally(file.close);
    }
  } finally {
    await writer.close();
  }
  const { episodes, frames } = writer.totals;
  return { ...importer.progress, root: writer.root, totalEpisodes: episodes, totalFrames: frames };
}
