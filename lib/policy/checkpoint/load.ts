import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import { parseOptions } from '../../common/options.js';
import type { Descriptor, VectorEnv } from '../../env/index.js';
import { createActor, startActor } from '../infer-actor.js';
import type { Policy, PolicyRequest } from '../policy.js';
import { createPolicyPool, openReplicas, splitList } from '../pool.js';
import { getObservationRow } from '../requests.js';
import { wrapActor } from '../wrap.js';
import { readCheckpoint } from './checkpoint.js';
import { checkCompatibility, type FeatureSources } from './compatibility.js';
import { hasExport, readExport } from './export.js';
import { hashCheckpoint } from './identity.js';
import { checkRuntime, parseHardware } from './inference.js';
import { locateCheckpoint } from './locate.js';
import { createModelSpec } from './model-spec.js';
import { createOnnxPolicy } from './onnx-policy.js';
import { type CheckpointOptions, checkpointOptions } from './options.js';
import { OutOfDistributionMonitor } from './out-of-distribution.js';
import { getTrainingImageSize } from './training-image-size.js';

/** `cuda` for `cuda:1`. Results omit the index, since shards and workers may each have their own GPU. */
function getDeviceType(devices: readonly string[]): string {
  const [type, otherType] = new Set(devices.map((device) => device.replace(/:\d+$/, '')));
  if (otherType === undefined) return type;
  throw createInvalidArgumentError('device', 'a list of one type of device, such as cuda:0,cuda:1', devices);
}

/** The rename map without the saved entries that this env does not use. */
function toRenameMap(sources: FeatureSources): Record<string, string> {
  const entries = [...sources].map(([key, { name }]) => [name, key]);
  return Object.fromEntries(entries.filter(([source, target]) => source !== target));
}

export async function loadCheckpoint(path: string, input?: CheckpointOptions): Promise<Policy> {
  const options = parseOptions('loadCheckpoint()', checkpointOptions, input);
  const { revision, python, overrides = {} } = options;
  const devices = splitList(options.device ?? 'cpu');
  const deviceType = getDeviceType(devices);
  const { directory, hub } = await locateCheckpoint(path, revision);
  const checkpoint = await readCheckpoint(directory);
  const { runtime = hasExport(directory) ? 'onnx' : 'lerobot', renameMap = checkpoint.renameMap } = options;
  const config = { ...checkpoint.config, ...overrides };
  const hashes = await hashCheckpoint(checkpoint);
  const command = `mjgym export --policy.path=${path}${revision ? ` --policy.pretrained_revision=${revision}` : ''}`;
  const preprocessorNames = checkpoint.pipelines?.[0].map((step) => step.registry_name ?? step.class ?? '');
  const imageSize = getTrainingImageSize(config, preprocessorNames ?? []);

  const sourcesCache = new WeakMap<Descriptor, FeatureSources>();
  function getSources(descriptor: Descriptor): FeatureSources {
    const sources =
      sourcesCache.get(descriptor) ?? checkCompatibility(descriptor, config, renameMap, !options.renameMap);
    sourcesCache.set(descriptor, sources);
    return sources;
  }

  const closeController = new AbortController();
  /** The policy on ONNX Runtime, or on the bridge once that has started. */
  let backend: Policy | undefined;
  let pendingBackend: Promise<Policy> | undefined;
  if (runtime === 'onnx') {
    if (!hasExport(directory))
      throw new MjgymError('NOT_EXPORTED', `${path} has no ONNX model. Run: ${command}`);
    const record = await readExport(checkpoint, hashes.weights_sha256, command);
    const spec = createModelSpec(checkpoint, record, overrides);
    backend = createPolicyPool(
      devices.map((device) => createOnnxPolicy(spec, parseHardware(device, options.threads), getSources)),
    );
    pendingBackend = Promise.resolve(backend);
    checkRuntime();
  } else if (!checkpoint.pipelines) {
    throw new MjgymError(
      'NOT_EXPORTED',
      `${path} has no processor files, and LeRobot no longer runs such checkpoints. ACT and Diffusion Policy run here after: ${command}`,
    );
  }

  async function startBridges(sources: FeatureSources): Promise<Policy> {
    const { startBridge } = await import('../remote/bridge.js');
    const { signal } = closeController;
    const shared = { directory, renameMap: toRenameMap(sources), overrides, python, signal };
    return createPolicyPool(await openReplicas(devices.map((device) => startBridge({ ...shared, device }))));
  }

  const statistics = [...(checkpoint.normalizer?.statistics ?? [])];
  const monitor = new OutOfDistributionMonitor(
    new Map(statistics.filter(([key]) => key in config.input_features)),
  );
  const sizeFindings = new Set<string>();
  const admittedDescriptors = new WeakSet<Descriptor>();

  async function admit(envs: VectorEnv): Promise<Policy> {
    const sources = getSources(envs.descriptor);
    pendingBackend ??= startBridges(sources);
    backend = await pendingBackend;
    await backend.admit?.(envs);
    admittedDescriptors.add(envs.descriptor);
    for (const [key, { kind, name, shape }] of sources) {
      if (!imageSize || kind !== 'rgb' || !(key in config.input_features)) continue;
      if (shape[0] !== imageSize.height || shape[1] !== imageSize.width)
        sizeFindings.add(
          `${name} is ${shape[1]} x ${shape[0]}, but the checkpoint was trained on ${imageSize.width} x ${imageSize.height} and does not resize images.`,
        );
    }
    return backend;
  }

  async function infer(requests: readonly PolicyRequest[]) {
    for (const { descriptor, obs, step } of requests) {
      // Both backends read only the descriptor of the envs.
      if (!admittedDescriptors.has(descriptor)) await admit({ descriptor } as VectorEnv);
      monitor.observe(getSources(descriptor), obs, step === 0);
    }
    if (backend?.infer) return backend.infer(requests);
    throw new MjgymError('UNSUPPORTED', `${path} keeps state for each batch: call start(), not infer().`);
  }

  const policy: Policy = {
    identity: {
      type: config.type,
      ...hub,
      ...hashes,
      runtime,
      device: deviceType,
      rename_map: renameMap,
      overrides,
    },
    imageSize,
    actsInBackground: true,
    get readsImages() {
      return backend?.readsImages;
    },
    get history() {
      return backend?.history;
    },
    get maxBatchSize() {
      return backend?.maxBatchSize;
    },
    get infer() {
      return backend && !backend.infer ? undefined : infer;
    },
    endEpisode: (episodeId) => backend?.endEpisode?.(episodeId),
    admit: async (envs) => void (await admit(envs)),
    async start(rollout) {
      const admitted = await admit(rollout.envs);
      if (admitted.infer) return createActor(policy, rollout);
      const actor = await startActor(admitted, rollout);
      const sources = getSources(rollout.envs.descriptor);
      return wrapActor(actor, (step, earlier) => {
        for (const row of rollout.seeds.keys()) {
          if (step.terminated[row] || step.truncated[row]) continue;
          monitor.observe(sources, getObservationRow(step.obs, row), step.elapsedSteps[row] === 0);
        }
        return actor.act(step, earlier);
      });
    },
    findings: () => [...(backend?.findings?.() ?? []), ...sizeFindings, ...monitor.findings()],
    async close() {
      closeController.abort(new MjgymError('CLOSED', 'The policy is closed.'));
      await (await pendingBackend?.catch(() => undefined))?.close?.();
    },
  };
  return policy;
}
