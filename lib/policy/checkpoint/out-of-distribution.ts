// Detects states far outside a checkpoint's training range, a symptom of wrong units or component order.
import type { Feature, Tensor } from '../../env/index.js';
import type { FeatureSources } from './compatibility.js';
import type { Statistics } from './normalization.js';

/** If only mean and std were saved, the range is the mean ± this many standard deviations. */
const STANDARD_DEVIATIONS = 3;
/** A failing episode alone produces a smaller outlier fraction than this. */
const MIN_OUTLIER_FRACTION = 0.05;
/** A fraction of the range's width. Training covers the initial states, so not all can lie this far outside. */
const START_MARGIN = 0.1;
const MAX_REPORTED = 8;

interface Component {
  readonly label: string;
  /** The training range. */
  readonly low: number;
  readonly high: number;
  /** An outlier is further than this from the range; at least the range's width. */
  readonly margin: number;
  readonly startMargin: number;
  observedMin: number;
  observedMax: number;
  sampleCount: number;
  outlierCount: number;
  hasInitialOutlier: boolean;
  isAlwaysInitiallyOutside: boolean | undefined;
}

function createComponents({ name, names, shape }: Feature, { min, max, mean, std }: Statistics): Component[] {
  const lows = min ?? (std && mean?.map((center, index) => center - STANDARD_DEVIATIONS * std[index]));
  const highs = max ?? (std && mean?.map((center, index) => center + STANDARD_DEVIATIONS * std[index]));
  if (!lows || !highs || shape.length !== 1 || lows.length !== shape[0]) return [];
  return Array.from(lows, (low, index) => {
    const width = highs[index] - low;
    // A component that was constant in training still needs a margin for rounding and jitter.
    const minMargin = 0.01 * Math.max(1, Math.abs(low));
    const isNamed = names[index] !== undefined && !/^state_\d+$/.test(names[index]);
    return {
      label: `${name}[${index}]${isNamed ? ` (${names[index]})` : ''}`,
      low,
      high: highs[index],
      margin: Math.max(width, minMargin),
      startMargin: Math.max(START_MARGIN * width, minMargin),
      observedMin: Infinity,
      observedMax: -Infinity,
      sampleCount: 0,
      outlierCount: 0,
      hasInitialOutlier: false,
      isAlwaysInitiallyOutside: undefined,
    };
  });
}

function recordValue(component: Component, value: number, isInitial: boolean): void {
  const distance = Math.max(component.low - value, value - component.high);
  const isOutlier = distance > component.margin;
  component.sampleCount++;
  component.outlierCount += Number(isOutlier);
  component.observedMin = Math.min(component.observedMin, value);
  component.observedMax = Math.max(component.observedMax, value);
  if (!isInitial) return;
  component.hasInitialOutlier ||= isOutlier;
  component.isAlwaysInitiallyOutside =
    (component.isAlwaysInitiallyOutside ?? true) && distance > component.startMargin;
}

const formatRange = (low: number, high: number) =>
  `${Number(low.toPrecision(3))} to ${Number(high.toPrecision(3))}`;

function formatFinding(outliers: readonly Component[], heading: string): string[] {
  if (outliers.length === 0) return [];
  const lines = outliers
    .slice(0, MAX_REPORTED)
    .map(({ label, low, high, observedMin, observedMax, outlierCount, sampleCount }) => {
      const frequency =
        outlierCount > 0
          ? `far out in ${Math.ceil((100 * outlierCount) / sampleCount)}% of observations`
          : 'out at every start';
      return `${label} ran from ${formatRange(observedMin, observedMax)}, trained on ${formatRange(low, high)}; ${frequency}`;
    });
  if (outliers.length > MAX_REPORTED) lines.push(`and ${outliers.length - MAX_REPORTED} more`);
  return [[heading, ...lines].join('\n  ')];
}

export class OutOfDistributionMonitor {
  /** By the env's key. */
  readonly #components = new Map<string, Component[]>();

  /** `statistics` is keyed by the checkpoint's input keys. */
  constructor(private readonly statistics: ReadonlyMap<string, Statistics>) {}

  /** Records one observation that the policy reads. `isInitial` marks an episode's first. */
  observe(sources: FeatureSources, obs: Readonly<Record<string, Tensor>>, isInitial: boolean): void {
    for (const [key, feature] of sources) {
      const components =
        this.#components.get(feature.name) ?? createComponents(feature, this.statistics.get(key) ?? {});
      this.#components.set(feature.name, components);
      for (const [index, component] of components.entries())
        recordValue(component, obs[feature.name].data[index], isInitial);
    }
  }

  findings(): string[] {
    const components = [...this.#components.values()]
      .flat()
      .sort((a, b) => b.outlierCount / b.sampleCount - a.outlierCount / a.sampleCount);
    const initialOutliers = components.filter(
      (component) => component.hasInitialOutlier || component.isAlwaysInitiallyOutside,
    );
    const drifted = components.filter(
      (component) =>
        !initialOutliers.includes(component) &&
        component.outlierCount / component.sampleCount >= MIN_OUTLIER_FRACTION,
    );
    return [
      ...formatFinding(
        initialOutliers,
        'Episodes began far outside the training data. Check the units, the order and the task:',
      ),
      ...formatFinding(
        drifted,
        'Episodes began within the training data, but the policy drove these far outside it:',
      ),
    ];
  }
}
