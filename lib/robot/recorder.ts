// Plans a recording's episodes and passes their frames to the dataset writer.
import type { DatasetWriter } from '../dataset/writer.js';
import type { Descriptor } from '../env/index.js';
import type { EnvSource } from '../eval/env-source.js';
import { createOrigin } from '../eval/recording.js';
import { type EpisodeId, getTaskKey, type TaskRecord } from '../eval/results/run-record.js';
import type { RecordProgress, RecordSettings } from './record-options.js';
import { RecordingWriter } from './recording-writer.js';
import { checkFps } from './sim-robot.js';

/** A task can belong to several suites, and a remote env does not report task names. */
const getTaskAliases = (task: TaskRecord) => [getTaskKey(task), task.name ?? getTaskKey(task)];

export class DatasetRecorder {
  readonly progress: RecordProgress;
  /** By task alias: the first attempt index that is neither stored nor planned. */
  readonly #nextAttempt = new Map<string, number>();
  #writer!: RecordingWriter;

  constructor(
    readonly settings: RecordSettings,
    readonly source: EnvSource,
    readonly tasks: readonly TaskRecord[],
  ) {
    this.progress = { saved: 0, wanted: settings.nEpisodes * tasks.length, played: 0, successes: 0 };
  }

  async open(): Promise<DatasetWriter> {
    const envs = await this.source.open(this.tasks[0], 1);
    await envs.close();
    checkFps('fps', this.settings.fps, envs.descriptor);
    this.#writer = await RecordingWriter.open(this.settings, this.source, envs.descriptor, (origin) =>
      this.#reserveAttempts(
        { task_group: origin.suite, task_id: origin.taskId, name: origin.taskName },
        origin.episode + 1,
      ),
    );
    return this.#writer.dataset;
  }

  get maxSteps(): number | undefined {
    const { episodeSeconds } = this.settings;
    return episodeSeconds && Math.max(1, Math.round(episodeSeconds * this.#writer.descriptor.fps));
  }

  #reserveAttempts(task: TaskRecord, count: number): void {
    for (const key of getTaskAliases(task))
      this.#nextAttempt.set(key, Math.max(count, this.#nextAttempt.get(key) ?? 0));
  }

  /** Reserves and returns the next `count` episodes of `task`. */
  planAttempts(task: TaskRecord, count: number): EpisodeId[] {
    const { task_group, task_id } = task;
    const firstAttempt = Math.max(...getTaskAliases(task).map((key) => this.#nextAttempt.get(key) ?? 0));
    this.#reserveAttempts(task, firstAttempt + count);
    return Array.from({ length: count }, (_, offset) => ({
      task_group,
      task_id,
      episode_ix: firstAttempt + offset,
      seed: this.settings.seed + firstAttempt + offset,
    }));
  }

  /** Starts an episode in the dataset. `endEpisode` saves or discards it, and updates `progress`. */
  begin(id: EpisodeId, descriptor: Descriptor) {
    const { episode, onStep } = this.#writer.begin(getTaskKey(id), descriptor);
    const { instruction, policy, onProgress } = this.settings;
    const run = { ...this.source.record, policy: policy ? (policy.identity ?? {}) : { type: 'person' } };
    const endEpisode = async (task: string, success: boolean, shouldSave: boolean): Promise<void> => {
      if (shouldSave)
        await episode.save({ task: instruction || task, origin: createOrigin(run, id, descriptor, success) });
      else await episode.discard();
      this.progress.played++;
      this.progress.successes += Number(success);
      this.progress.saved += Number(shouldSave);
      onProgress?.({ ...this.progress });
    };
    return { onStep, episode, end: endEpisode };
  }

  get encodesVideo(): boolean {
    return this.#writer.encodesVideo;
  }
}
