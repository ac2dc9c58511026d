/**
 * ACT's temporal ensemble for one episode: the i-th prediction of a step's action has weight exp(-coefficient
 * × i).
 */
export class TemporalEnsembler {
  /** The running weighted means, [T, A], starting at the current step. */
  readonly #means: Float64Array;
  /** Per step, the sum of its weights so far divided by the weight of its next prediction. */
  readonly #weightRatios: Float64Array;
  readonly #growthFactor: number;

  constructor(coefficient: number, steps: number, actionSize: number) {
    this.#means = new Float64Array(steps * actionSize);
    this.#weightRatios = new Float64Array(steps);
    this.#growthFactor = Math.exp(coefficient);
  }

  /** Adds the chunk predicted at this step, [T, A], and returns this step's action. */
  update(chunk: Float32Array): Float64Array {
    const [means, weightRatios] = [this.#means, this.#weightRatios];
    const size = means.length / weightRatios.length;
    for (let index = 0; index < chunk.length; index++)
      means[index] += (chunk[index] - means[index]) / (weightRatios[Math.floor(index / size)] + 1);
    const action = means.slice(0, size);
    means.copyWithin(0, size).fill(0, -size);
    weightRatios.set(weightRatios.slice(1).map((sum) => (sum + 1) * this.#growthFactor));
    return action;
  }
}
