import { MjgymError } from '../../common/errors.js';
import type { Descriptor, Feature } from '../../env/index.js';
import type { Policy, PolicyRequest } from '../policy.js';
import type { FeatureSources } from './compatibility.js';
import { type Hardware, InferenceClient } from './inference.js';
import type { ModelSpec } from './model-spec.js';
import { TemporalEnsembler } from './temporal-ensembler.js';

function checkImageSizes({ imageConstraint }: ModelSpec, features: readonly Feature[]): void {
  if (!imageConstraint) return;
  const { size, isExact } = imageConstraint;
  for (const { name, shape } of features.filter(({ kind }) => kind === 'rgb')) {
    if (size.every((length, axis) => (isExact ? shape[axis] === length : shape[axis] >= length))) continue;
    throw new MjgymError(
      'INCOMPATIBLE_CHECKPOINT',
      `This Diffusion Policy does not resize its images, so they must be ${isExact ? '' : 'at least '}${size[0]} high and ${size[1]} wide. The env's ${name} is ${shape[0]} by ${shape[1]}: set --env.observation_height and --env.observation_width.`,
    );
  }
}

/** An exported checkpoint on one device. Its weights load at the first successful `admit`. */
export function createOnnxPolicy(
  spec: ModelSpec,
  hardware: Hardware,
  getSources: (descriptor: Descriptor) => FeatureSources,
): Policy {
  const { actionSteps, ensembleCoefficient } = spec;
  const actionSize = spec.action.offset.length;
  const ensemblers = new Map<number, TemporalEnsembler>();
  let client: InferenceClient | undefined;

  const getInputFeatures = (descriptor: Descriptor) =>
    spec.inputs.map(({ key }) => getSources(descriptor).get(key) as Feature);

  function createRow({ descriptor, earlierObs, obs, seed, step }: PolicyRequest) {
    const observations = [...earlierObs, obs];
    const inputs = getInputFeatures(descriptor).map(({ name }) => observations.map((item) => item[name]));
    return { inputs, seed: [seed, step] };
  }

  function getEnsembler({ episodeId }: PolicyRequest): TemporalEnsembler | undefined {
    if (ensembleCoefficient !== undefined && !ensemblers.has(episodeId))
      ensemblers.set(episodeId, new TemporalEnsembler(ensembleCoefficient, actionSteps, actionSize));
    return ensemblers.get(episodeId);
  }

  return {
    history: spec.history,
    readsImages: spec.inputs.some(({ isImage }) => isImage),
    async admit({ descriptor }) {
      checkImageSizes(spec, getInputFeatures(descriptor));
      client ??= new InferenceClient(spec, hardware);
      await client.ready;
    },
    async infer(requests) {
      // Set before the await, so that an episode cancelled during it leaks no state.
      const rowEnsemblers = requests.map(getEnsembler);
      const chunks = await (client as InferenceClient).run(requests.map(createRow));
      return chunks.map((chunk, row) => {
        const data = rowEnsemblers[row]?.update(chunk) ?? chunk;
        return { data, shape: [data.length / actionSize, actionSize] };
      });
    },
    endEpisode: ensembleCoefficient === undefined ? undefined : (episodeId) => ensemblers.delete(episodeId),
    findings: () =>
      spec.unscaled.map((key) => `The checkpoint has no statistics for ${key}, so it was not scaled.`),
    close: () => client?.close(),
  };
}
