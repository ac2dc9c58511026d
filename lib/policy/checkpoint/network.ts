// An exported model on ONNX Runtime: from a batch of observations to the env's actions.
import type * as Ort from 'onnxruntime-node';
import { Rng } from '../../env/random/rng.js';
import { denoise } from './denoise.js';
import { type ExitGuard, runGuarded } from './exit-guard.js';
import type { InferenceBatch, RunnerSetup } from './inference.js';
import { normalize, prepareImages, unnormalize } from './normalization.js';

/** Separates the policy's noise stream from the env's, which has the same seed. */
const NOISE_STREAM = 1;

type Feeds = Record<string, Ort.Tensor>;

/** Returns unnormalized actions, [B, actionSteps, A]. */
export type Network = (batch: InferenceBatch) => Promise<Float32Array>;

export async function loadNetwork({ spec, hardware }: RunnerSetup, guard: ExitGuard): Promise<Network> {
  const { InferenceSession, Tensor } = await runGuarded(guard, () => import('onnxruntime-node'));
  const actionSize = spec.action.offset.length;
  const options: Ort.InferenceSession.SessionOptions = {
    executionProviders: [hardware.gpu === undefined ? 'cpu' : { name: 'cuda', deviceId: hardware.gpu }],
    intraOpNumThreads: hardware.threads,
    // Spin-waiting between calls would compete with the simulation threads.
    extra: { session: { intra_op: { allow_spinning: '0' } } },
    logSeverityLevel: 3,
  };

  async function loadSession(path: string): Promise<(feeds: Feeds) => Promise<Float32Array>> {
    const session = await runGuarded(guard, () => InferenceSession.create(path, options));
    return (feeds) => runGuarded(guard, async () => (await session.run(feeds)).output.data as Float32Array);
  }

  const model = await loadSession(spec.modelPath);
  const denoiser = spec.diffusion && (await loadSession(spec.diffusion.denoiserPath));

  /** Normalised actions, [B, horizon, A]. */
  async function predict(feeds: Feeds, seeds: InferenceBatch['seeds']): Promise<Float32Array> {
    const result = await model(feeds);
    if (!spec.diffusion || !denoiser) return result;

    const [size, width] = [spec.horizon * actionSize, result.length / seeds.length];
    const actions = new Float32Array(seeds.length * size);
    // On the CPU, the denoiser's rounding depends on a row's index in the batch, so rows run one at a time.
    const rows = hardware.gpu === undefined ? 1 : seeds.length;
    for (let startRow = 0; startRow < seeds.length; startRow += rows) {
      const generators = seeds
        .slice(startRow, startRow + rows)
        .map((entropy) => new Rng([...entropy, NOISE_STREAM]));
      const conditioning = new Tensor(result.slice(startRow * width, (startRow + rows) * width), [
        rows,
        width,
      ]);
      const samples = await denoise(spec.diffusion.schedule, generators, size, (sample, timestep) =>
        denoiser({
          sample: new Tensor(sample, [rows, spec.horizon, actionSize]),
          timestep: new Tensor(new Float32Array(rows).fill(timestep), [rows]),
          conditioning,
        }),
      );
      actions.set(samples, startRow * size);
    }
    return actions;
  }

  return async ({ inputs, seeds }) => {
    const history = spec.diffusion ? [spec.history] : [];
    const feeds = spec.inputs.map(({ key, isImage, scale }, index) => {
      const { data, shape } = inputs[index];
      const values = isImage
        ? prepareImages(scale, data as Uint8Array, shape[0] * shape[1])
        : (data as Float32Array).map((value, component) =>
            normalize(scale, value, component % scale.offset.length),
          );
      return [
        key,
        new Tensor(values, [seeds.length, ...history, ...(isImage ? [3, shape[0], shape[1]] : shape)]),
      ];
    });
    const output = await predict(Object.fromEntries(feeds), seeds);

    const actionCount = spec.actionSteps * actionSize;
    return new Float32Array(seeds.length * actionCount).map((_, index) => {
      const firstStep = Math.floor(index / actionCount) * spec.horizon + spec.history - 1;
      return unnormalize(
        spec.action,
        output[firstStep * actionSize + (index % actionCount)],
        index % actionSize,
      );
    });
  };
}
