/** The 97.5th percentile of the standard normal, bit-identical to LeRobot's value. */
const Z = 1.9599639845400536;

export type Interval = [low: number, high: number];

/** NaN if `values` is empty. */
export function computeMean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** The 95% Wilson interval of a proportion, without continuity correction. NaN for no trials. */
export function wilsonInterval(successes: number, trials: number): Interval {
  const rate = successes / trials;
  const scale = 1 + (Z * Z) / trials;
  const center = (rate + (Z * Z) / (2 * trials)) / scale;
  const halfWidth = (Z * Math.sqrt((rate * (1 - rate)) / trials + (Z * Z) / (4 * trials * trials))) / scale;
  return [Math.max(0, center - halfWidth), Math.min(1, center + halfWidth)];
}

/** The two-sided p-value of the exact McNemar test, from the counts of discordant pairs. */
export function computeMcnemarPValue(gains: number, losses: number): number {
  const count = gains + losses;
  const minCount = Math.min(gains, losses);
  // The binomial tail, relative to its largest term, which is kept as a logarithm: 2^-count underflows.
  let logLargest = -count * Math.LN2;
  let tail = 1;
  for (let k = 1; k <= minCount; k++) {
    const ratio = (count - k + 1) / k;
    logLargest += Math.log(ratio);
    tail = 1 + tail / ratio;
  }
  return count - 2 * minCount <= 1 ? 1 : 2 * tail * Math.exp(logLargest);
}

function computeTangoLowerBound(gains: number, losses: number, pairs: number): number {
  let low = -1;
  let high = (gains - losses) / pairs;
  for (let iteration = 0; iteration < 60; iteration++) {
    const delta = (low + high) / 2;
    // The maximum-likelihood loss probability given a true difference of `delta`: a root of a quadratic.
    const linear = (2 * pairs - gains + losses) * delta - gains - losses;
    const discriminant = linear * linear + 8 * pairs * losses * delta * (1 - delta);
    const lossProbability = (Math.sqrt(Math.max(0, discriminant)) - linear) / (4 * pairs);
    const deviation = Math.sqrt(Math.max(0, pairs * (2 * lossProbability + delta * (1 - delta))));
    if (gains - losses - pairs * delta > Z * deviation) low = delta;
    else high = delta;
  }
  return high;
}

/** Tango's 95% score interval for the difference of paired proportions, (gains - losses) / pairs. */
export function computePairedDifferenceInterval(gains: number, losses: number, pairs: number): Interval {
  return [computeTangoLowerBound(gains, losses, pairs), -computeTangoLowerBound(losses, gains, pairs)];
}

/** Holm's correction for multiple comparisons. The result is in the order of `pValues`. */
export function applyHolmCorrection(pValues: readonly number[]): number[] {
  const adjustedPValues = [...pValues];
  let runningMax = 0;
  for (const [rank, index] of [...pValues.keys()].sort((a, b) => pValues[a] - pValues[b]).entries()) {
    runningMax = Math.max(runningMax, Math.min(1, (pValues.length - rank) * pValues[index]));
    adjustedPValues[index] = runningMax;
  }
  return adjustedPValues;
}
