// Diffusion Policy's samplers: DDPM (Ho et al. 2020, equation 7) and DDIM (Song et al. 2021, equation 12).
import type { Rng } from '../../env/random/rng.js';

export interface Schedule {
  /** The cumulative product of alphas (the signal's fraction of the variance) at each training timestep. */
  readonly alphas: readonly number[];
  readonly steps: number;
  /** DDPM draws fresh noise at each step; DDIM does not. */
  readonly addsNoise: boolean;
  /** Whether the network predicts the noise or the clean sample. */
  readonly predictsNoise: boolean;
  /** The predicted clean sample is clipped to ±`clipRange`. */
  readonly clipRange: number;
}

/** Returns one sample of `size` values per generator, concatenated. Each sample draws only from its generator. */
export async function denoise(
  { alphas, steps, addsNoise, predictsNoise, clipRange }: Schedule,
  generators: readonly Rng[],
  size: number,
  predict: (sample: Float32Array, timestep: number) => Promise<Float32Array>,
): Promise<Float32Array> {
  const drawNoise = (index: number) => generators[Math.floor(index / size)].standardNormal();
  const sample = Float32Array.from({ length: generators.length * size }, (_, index) => drawNoise(index));
  const stride = Math.floor(alphas.length / steps);
  for (let timestep = (steps - 1) * stride; timestep >= 0; timestep -= stride) {
    const [alpha, nextAlpha] = [alphas[timestep], alphas[timestep - stride] ?? 1];
    const [signal, noise] = [Math.sqrt(alpha), Math.sqrt(1 - alpha)];
    const beta = 1 - alpha / nextAlpha;
    const cleanCoefficient = (Math.sqrt(nextAlpha) * beta) / (1 - alpha);
    const sampleCoefficient = (Math.sqrt(1 - beta) * (1 - nextAlpha)) / (1 - alpha);
    const standardDeviation = Math.sqrt((beta * (1 - nextAlpha)) / (1 - alpha));

    const output = await predict(sample, timestep);
    for (let index = 0; index < sample.length; index++) {
      const estimate = predictsNoise ? (sample[index] - noise * output[index]) / signal : output[index];
      const clean = Math.max(-clipRange, Math.min(clipRange, estimate));
      if (addsNoise) {
        sample[index] =
          cleanCoefficient * clean + sampleCoefficient * sample[index] + standardDeviation * drawNoise(index);
      } else {
        const direction = predictsNoise ? output[index] : (sample[index] - signal * estimate) / noise;
        sample[index] = Math.sqrt(nextAlpha) * clean + Math.sqrt(1 - nextAlpha) * direction;
      }
    }
  }
  return sample;
}
