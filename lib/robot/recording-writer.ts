// A dataset with the features of an env, as `mjgym record` and `mjgym import` write it.
import { isDeepStrictEqual } from 'node:util';
import { MjgymError } from '../common/errors.js';
import type { EpisodeOrigin } from '../dataset/index.js';
import { DatasetWriter } from '../dataset/writer.js';
import type { Descriptor } from '../env/index.js';
import type { EnvSource } from '../eval/env-source.js';
import { createFrameRecorder, getDatasetFeatures, getOriginEnv, type Layout } from '../eval/recording.js';
import type { RecordSettings } from './record-options.js';
import { createResumeCheck } from './recording-env.js';
import { getShortName } from './sim-robot.js';

type WriterSettings = Pick<RecordSettings, 'root' | 'video' | 'rewards' | 'encoder' | 'resume' | 'signal'>;

const hasCameras = ({ features }: Descriptor) => features.some(({ kind }) => kind === 'rgb');

export class RecordingWriter {
  private constructor(
    readonly dataset: DatasetWriter,
    /** Of the first task. */
    readonly descriptor: Descriptor,
    private readonly layout: Layout,
  ) {}

  /** `onExisting` receives the origin of each stored episode, after its env is checked against that of `source`. */
  static async open(
    { root, video, rewards, encoder, resume, signal }: WriterSettings,
    source: EnvSource,
    descriptor: Descriptor,
    onExisting: (origin: EpisodeOrigin) => void,
  ): Promise<RecordingWriter> {
    const layout: Layout = {
      video,
      rewards,
      getKey: (feature) =>
        feature.kind === 'rgb' ? `observation.images.${getShortName(feature)}` : feature.name,
    };
    const checkStoredEnv = createResumeCheck(root, getOriginEnv(source.record), hasCameras(descriptor));
    const dataset = await DatasetWriter.open(root, {
      fps: descriptor.fps,
      robotType: descriptor.robotType,
      encoder,
      resume,
      signal,
      features: getDatasetFeatures(descriptor, layout),
      onExisting: ({ origin }) => {
        if (!origin) return;
        checkStoredEnv(origin.env);
        onExisting(origin);
      },
    });
    return new RecordingWriter(dataset, descriptor, layout);
  }

  get encodesVideo(): boolean {
    return this.layout.video && hasCameras(this.descriptor);
  }

  /** Starts an episode of the task `taskName`. Pass its reset and steps to `onStep`. */
  begin(taskName: string, descriptor: Descriptor) {
    const getSchema = (envDescriptor: Descriptor) => [
      envDescriptor.fps,
      getDatasetFeatures(envDescriptor, this.layout),
    ];
    if (!isDeepStrictEqual(getSchema(descriptor), getSchema(this.descriptor)))
      throw new MjgymError(
        'MISMATCH',
        `${taskName} differs from the first task in fps, observations or actions, so one dataset cannot hold both. Use separate datasets.`,
      );
    const episode = this.dataset.begin();
    return { episode, onStep: createFrameRecorder(episode, descriptor, this.layout) };
  }
}
