// The client of lerobot-policy-server, which serves one episode at a time.
import pLimit from 'p-limit';
import { MjgymError } from '../../common/errors.js';
import type { Tensor } from '../../common/tensor.js';
import type { Descriptor, Feature } from '../../env/index.js';
import { createTensorRecord, formatWireValue, WireTensor } from '../../wire/records.js';
import { createActor } from '../infer-actor.js';
import type { ImageSize, Policy, PolicyRequest } from '../policy.js';
import { truncateChunk } from './arrays.js';
import type { LerobotSession, ServerDescription } from './lerobot-session.js';
import { getRenamedFeatures, type RenameMap } from './rename.js';

type FeatureLayout = { dtype: string; shape: readonly number[]; names: readonly string[] };

const formatFeature = ({ dtype, shape, names }: FeatureLayout) =>
  `${dtype} [${shape.join(', ')}] ${names.join(' ')}`.trim();

/** The differences between the server's features and the env's. The server may omit component names. */
function findMismatches(
  { capabilities }: ServerDescription,
  descriptor: Descriptor,
  renameMap?: RenameMap,
): string[] {
  const envFeatures = getRenamedFeatures(descriptor, renameMap).set('action', descriptor.actionFeature);
  const mismatches = [...capabilities.features, capabilities.action_feature].flatMap((expected) => {
    const feature = envFeatures.get(expected.name);
    if (!feature)
      return `${expected.name} is not among the env's ${[...envFeatures.keys()].join(', ')} (see --rename_map)`;
    const actual = formatFeature({ ...feature, names: expected.names.length > 0 ? feature.names : [] });
    return actual === formatFeature(expected)
      ? []
      : `${expected.name} is ${formatFeature(expected)} there, but ${actual} here`;
  });
  const fps = 1 / capabilities.action_interval;
  if (Math.abs(fps / descriptor.fps - 1) > 1e-6)
    mismatches.push(`action_fps is ${fps} there, but ${descriptor.fps} here`);
  return mismatches;
}

function getImageSize({ capabilities }: ServerDescription): ImageSize | undefined {
  const camera = capabilities.features.find(({ kind }) => kind === 'rgb');
  return camera && { height: camera.shape[0], width: camera.shape[1] };
}

export function createLerobotServerPolicy(
  session: LerobotSession,
  server: ServerDescription,
  { renameMap, nActionSteps }: { renameMap?: RenameMap; nActionSteps?: number },
): Policy {
  const serialize = pLimit(1);
  let pendingOpen: Promise<void> | undefined;
  let sequence = 0;
  /** The episode whose state the session holds, and those that have made a request and not ended. */
  let currentEpisodeId: number | undefined;
  const runningEpisodeIds = new Set<number>();

  async function inferRow({ episodeId, descriptor, obs, task, step }: PolicyRequest): Promise<Tensor> {
    if (episodeId !== currentEpisodeId) {
      if (runningEpisodeIds.has(episodeId))
        throw new MjgymError('INVALID_ARGUMENT', `${session.name} takes one episode at a time.`);
      runningEpisodeIds.add(episodeId);
      currentEpisodeId = episodeId;
      await session.reset();
    }
    const envFeatures = getRenamedFeatures(descriptor, renameMap);
    const features = server.capabilities.features.map(({ name }) => {
      const { name: key, dtype } = envFeatures.get(name) as Feature;
      return [name, createTensorRecord(dtype, obs[key].shape, obs[key].data)];
    });
    const { canonical_actions: actions } = await session.infer({
      sequence: ++sequence,
      observation_id: String(sequence),
      artifact_identity: server.artifact_identity,
      task,
      task_version: 0,
      features: Object.fromEntries(features),
      capture_time: step / descriptor.fps,
      cursor: step,
      delay: 0,
    });
    if (
      actions instanceof WireTensor &&
      actions.matches('float32', [actions.shape[0], ...descriptor.actionFeature.shape])
    )
      return truncateChunk(
        { data: actions.toTypedArray() as Float32Array, shape: actions.shape },
        nActionSteps,
      );
    throw new MjgymError(
      'POLICY_LOST',
      `${session.name} answered with ${formatWireValue(actions)}, not a chunk of actions.`,
    );
  }

  const policy: Policy = {
    imageSize: getImageSize(server),
    maxEnvs: 1,
    maxBatchSize: 1,
    async admit({ descriptor }) {
      const mismatches = findMismatches(server, descriptor, renameMap);
      if (mismatches.length > 0)
        throw new MjgymError(
          'INCOMPATIBLE',
          `${session.name} is configured for another env: ${mismatches.join('; ')}.`,
        );
      pendingOpen ??= session.open(server);
      await pendingOpen;
    },
    infer: (requests) => Promise.all(requests.map((request) => serialize(inferRow, request))),
    endEpisode: (episodeId) => runningEpisodeIds.delete(episodeId),
    start: (rollout) => createActor(policy, rollout),
    close: () => session.close(),
  };
  return policy;
}
