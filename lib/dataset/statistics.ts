// LeRobot's normalization statistics, per episode and aggregated over a dataset.
import { type DatasetFeature, type DatasetFeatures, type EpisodeRow, isCamera } from './format.js';
import { type Column, toNestedList } from './parquet.js';

const QUANTILES = { q01: 0.01, q10: 0.1, q50: 0.5, q90: 0.9, q99: 0.99 };
const STATISTIC_NAMES = ['min', 'max', 'mean', 'std', 'count', 'q01', 'q10', 'q50', 'q90', 'q99'] as const;
type StatisticName = (typeof STATISTIC_NAMES)[number];

/** One value for each component or color channel. `count` has one value, the frame count. */
export type Statistics = Record<StatisticName, number[]>;

interface Distribution {
  mean: number;
  variance: number;
  /** The inverse CDF: the smallest value whose cumulative probability is at least `probability`. */
  getQuantile(probability: number): number;
}

const mapStatistics = <T>(value: (name: StatisticName) => T) =>
  Object.fromEntries(STATISTIC_NAMES.map((name) => [name, value(name)])) as Record<StatisticName, T>;

function computeComponentStatistics(components: Distribution[], frameCount: number): Statistics {
  const probabilities = { min: 0, max: 1, ...QUANTILES };
  return mapStatistics((name) => {
    if (name === 'count') return [frameCount];
    if (name === 'mean') return components.map(({ mean }) => mean);
    if (name === 'std') return components.map(({ variance }) => Math.sqrt(variance));
    return components.map(({ getQuantile }) => getQuantile(probabilities[name]));
  });
}

/** `values` is `frameCount` frames, flattened. As in LeRobot, components are the last axis, of size `width`. */
export function computeTensorStatistics(
  values: readonly number[],
  width: number,
  frameCount: number,
): Statistics {
  const length = values.length / width;
  const components = Array.from({ length: width }, (_, component): Distribution => {
    const sorted = new Float64Array(length);
    let [sum, sumOfSquares] = [0, 0];
    for (let i = 0; i < length; i++) sum += sorted[i] = values[i * width + component];
    const mean = sum / length;
    for (let i = 0; i < length; i++) sumOfSquares += (sorted[i] - mean) ** 2;
    sorted.sort();
    return {
      mean,
      variance: sumOfSquares / length,
      getQuantile: (probability) => sorted[Math.max(0, Math.ceil(probability * length) - 1)],
    };
  });
  return computeComponentStatistics(components, frameCount);
}

/** Per-channel histograms over every frame, with LeRobot's pixel subsampling stride. */
export class ColorHistogram {
  readonly #counts = new Float64Array(3 * 256);
  #frameCount = 0;

  add(pixels: ArrayLike<number>, [height, width]: readonly number[]): void {
    const counts = this.#counts;
    const maxDimension = Math.max(height, width);
    const stride = maxDimension < 300 ? 1 : Math.floor(maxDimension / 150);
    for (let y = 0; y < height; y += stride) {
      for (let i = 3 * y * width, end = i + 3 * width; i < end; i += 3 * stride) {
        counts[pixels[i]]++;
        counts[256 + pixels[i + 1]]++;
        counts[512 + pixels[i + 2]]++;
      }
    }
    this.#frameCount++;
  }

  /** Pixel values are normalized to [0, 1]. */
  computeStatistics(): Statistics {
    const channels = [0, 1, 2].map((channel): Distribution => {
      const counts = this.#counts.subarray(256 * channel, 256 * (channel + 1));
      const computeWeightedSum = (term: (value: number) => number) =>
        counts.reduce((sum, count, level) => sum + count * term(level / 255), 0);
      const total = computeWeightedSum(() => 1);
      const mean = computeWeightedSum((value) => value) / total;
      const getQuantile = (probability: number) => {
        let level = 0;
        for (
          let cumulativeCount = counts[0];
          cumulativeCount < Math.max(1, probability * total);
          cumulativeCount += counts[level]
        )
          level++;
        return level / 255;
      };
      return { mean, variance: computeWeightedSum((value) => (value - mean) ** 2) / total, getQuantile };
    });
    return computeComponentStatistics(channels, this.#frameCount);
  }
}

/** Quantiles cannot be merged exactly. LeRobot takes the minimum for q01 to q50, and the maximum for q90 and q99. */
export function mergeStatistics(a: Statistics | undefined, b: Statistics): Statistics {
  if (!a) return b;
  const total = a.count[0] + b.count[0];
  const weight = b.count[0] / total;
  const mergeComponent = (name: StatisticName, i: number) => {
    const meanDifference = b.mean[i] - a.mean[i];
    if (name === 'count') return total;
    if (name === 'mean') return a.mean[i] + weight * meanDifference;
    if (name === 'std')
      return Math.sqrt(
        (1 - weight) * (a.std[i] ** 2 + weight * meanDifference ** 2) + weight * b.std[i] ** 2,
      );
    return (['max', 'q90', 'q99'].includes(name) ? Math.max : Math.min)(a[name][i], b[name][i]);
  };
  return mapStatistics((name) => a[name].map((_, i) => mergeComponent(name, i)));
}

const isPerChannel = (feature: DatasetFeature, name: StatisticName) => isCamera(feature) && name !== 'count';

/** The stored form. Camera statistics have shape [3, 1, 1]. */
export function serializeStatistics(
  feature: DatasetFeature,
  statistics: Statistics,
): Record<StatisticName, unknown> {
  return mapStatistics((name) =>
    isPerChannel(feature, name) ? toNestedList(statistics[name], [3, 1, 1]) : statistics[name],
  );
}

/** The statistics columns of meta/episodes. */
export function getStatisticsColumns(features: DatasetFeatures): Column[] {
  return Object.entries(features).flatMap(([key, feature]) =>
    STATISTIC_NAMES.map((name) => ({
      name: `stats/${key}/${name}`,
      dtype: name === 'count' ? 'int64' : 'float64',
      depth: isPerChannel(feature, name) ? 3 : 1,
    })),
  );
}

export function parseStatistics(row: EpisodeRow, key: string): Statistics {
  return mapStatistics((name) => [row[`stats/${key}/${name}`]].flat(3).map(Number));
}
