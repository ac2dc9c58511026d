// Writes running episodes to a dataset, for `--eval.recording` and for `mjgym record`.
import { join } from 'node:path';
import { createScalarFeature } from '../dataset/format.js';
import {
  type DatasetFeatures,
  type DatasetWriter,
  type EpisodeOrigin,
  type EpisodeWriter,
  openDatasetWriter,
} from '../dataset/index.js';
import type { Descriptor, Feature, SlotStep } from '../env/index.js';
import type { ObserverFactory } from '../rollout/observer.js';
import { getTaskDirectoryName } from './media/paths.js';
import { type EpisodeId, getTaskKey, RECORDINGS_DIRECTORY, type RunRecord } from './results/run-record.js';

export interface Layout {
  /** Cameras as video, or else as PNG images. */
  video: boolean;
  /** Adds each action's outcome: `next.reward`, `next.success` and `next.done`. */
  rewards: boolean;
  /** The dataset's name for an observation. */
  getKey(feature: Feature): string;
}

export function getDatasetFeatures(
  descriptor: Descriptor,
  { video, rewards, getKey }: Layout,
): DatasetFeatures {
  const features = [descriptor.actionFeature, ...descriptor.features].map((feature) => {
    const { kind, shape, names } = feature;
    const dtype = kind !== 'rgb' ? 'float32' : video ? 'video' : 'image';
    return [getKey(feature), { dtype, shape, names: names.length > 0 ? names : null }];
  });
  const outcomes = {
    'next.reward': createScalarFeature('float32'),
    'next.success': createScalarFeature('bool'),
    'next.done': createScalarFeature('bool'),
  };
  return { ...Object.fromEntries(features), ...(rewards && outcomes) };
}

/** An observer's `onStep`, which pairs each observation with the action taken from it. */
export function createFrameRecorder(
  episode: EpisodeWriter | Promise<EpisodeWriter>,
  descriptor: Descriptor,
  layout: Layout,
) {
  const keys = descriptor.features.map((feature) => [layout.getKey(feature), feature.name]);
  let previousObs: SlotStep['obs'];
  return async (step: SlotStep, action: Float32Array | undefined): Promise<void> => {
    const [writer, obs] = [await episode, previousObs];
    previousObs = step.obs;
    if (!action) return;
    const observed = Object.fromEntries(keys.map(([key, name]) => [key, obs[name]]));
    const outcome = layout.rewards && {
      'next.reward': step.reward,
      'next.success': Number(step.isSuccess),
      'next.done': Number(step.terminated || step.truncated),
    };
    await writer.add({ action, ...observed, ...outcome }, { copy: false });
  };
}

/** The `env` of an episode's origin, without its step limit. */
export function getOriginEnv({ env, engine, renderer }: Pick<RunRecord, 'env' | 'engine' | 'renderer'>) {
  const { jpeg_quality: _, ...options } = env;
  return { ...options, ...(engine && { engine }), ...(renderer && { renderer }) };
}

export function createOrigin(
  run: Pick<RunRecord, 'env' | 'engine' | 'renderer' | 'tasks' | 'policy'>,
  id: EpisodeId,
  { maxEpisodeSteps }: Descriptor,
  success: boolean,
): EpisodeOrigin {
  const { tasks, policy } = run;
  const task = tasks.find((candidate) => getTaskKey(candidate) === getTaskKey(id));
  return {
    env: { ...getOriginEnv(run), max_episode_steps: maxEpisodeSteps },
    suite: id.task_group,
    taskId: id.task_id,
    taskName: task?.name,
    episode: id.episode_ix,
    seed: id.seed,
    success,
    policy,
  };
}

/** The layout that lerobot-eval writes. */
const EVAL_LAYOUT: Layout = { video: true, rewards: true, getKey: ({ name }) => name };

interface RecordingOptions {
  outputDir: string;
  record: RunRecord;
  resume: boolean;
  signal?: AbortSignal;
}

/** An evaluation's datasets: one for each task, in recordings/. */
export class EvalRecording {
  readonly #options: RecordingOptions;
  readonly #datasets = new Map<
    string,
    { writer: Promise<DatasetWriter>; recorded: Set<number | undefined> }
  >();

  constructor(options: RecordingOptions) {
    this.#options = options;
  }

  readonly createObserver: ObserverFactory = (id, descriptor) => {
    const { writer, recorded } = this.#getDataset(id, descriptor);
    const episode = writer.then((opened) => opened.begin());
    episode.catch(() => {}); // `onStep` reports the error
    const discardEpisode = () =>
      episode.then(
        (episodeWriter) => episodeWriter.discard(),
        () => {},
      );
    return {
      needsFrame: () => true,
      onStep: createFrameRecorder(episode, descriptor, EVAL_LAYOUT),
      discard: discardEpisode,
      finish: async ({ score, instruction = '' }) => {
        // A run may have been killed between saving an episode and journalling it.
        if (!score || recorded.has(id.episode_ix)) await discardEpisode();
        else
          await (await episode).save({
            task: instruction,
            origin: createOrigin(this.#options.record, id, descriptor, score.success),
          });
        return undefined;
      },
    };
  };

  async close(): Promise<void> {
    for (const { writer } of this.#datasets.values())
      await writer.then(
        (opened) => opened.close(),
        () => {},
      );
  }

  #getDataset(id: EpisodeId, descriptor: Descriptor) {
    const existing = this.#datasets.get(getTaskKey(id));
    if (existing) return existing;
    const { outputDir, resume, signal } = this.#options;
    const recorded = new Set<number | undefined>();
    const writer = openDatasetWriter(join(outputDir, RECORDINGS_DIRECTORY, getTaskDirectoryName(id)), {
      fps: descriptor.fps,
      robotType: descriptor.robotType,
      features: getDatasetFeatures(descriptor, EVAL_LAYOUT),
      resume,
      signal,
      onExisting: ({ origin }) => recorded.add(origin?.episode),
    });
    this.#datasets.set(getTaskKey(id), { writer, recorded });
    return { writer, recorded };
  }
}
