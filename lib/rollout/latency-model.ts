/** Fits `duration = overhead + slope × batch size` to a policy's calls, by least squares. */
export class LatencyModel {
  #minMs = Infinity;
  #count = -1; // the first call includes warm-up, and is excluded from the fit
  #meanSize = 0;
  #meanMs = 0;
  #sizeVariation = 0;
  #covariation = 0;

  /** The fixed cost of a call. 0 until one has finished, so that the first call starts at once. */
  get overheadMs(): number {
    if (this.#count < 0) return 0;
    if (this.#sizeVariation === 0) return this.#minMs;
    const intercept = this.#meanMs - (this.#covariation / this.#sizeVariation) * this.#meanSize;
    return Math.max(0, Math.min(intercept, this.#minMs));
  }

  /** Welford's online update. */
  add(batchSize: number, durationMs: number): void {
    this.#minMs = Math.min(this.#minMs, durationMs);
    if (++this.#count === 0) return;
    const sizeDelta = batchSize - this.#meanSize;
    this.#meanSize += sizeDelta / this.#count;
    this.#meanMs += (durationMs - this.#meanMs) / this.#count;
    this.#sizeVariation += sizeDelta * (batchSize - this.#meanSize);
    this.#covariation += sizeDelta * (durationMs - this.#meanMs);
  }
}
