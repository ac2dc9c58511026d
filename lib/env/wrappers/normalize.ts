import { createInvalidArgumentError } from '../../common/errors.js';
import { createLazySchema, type OptionsInput, parseOptions } from '../../common/options.js';
import { Box } from '../contract/spaces.js';
import type { Wrapper } from './wrapper.js';

/** The mean and variance of each component of the rows seen so far, initialized as in Gymnasium. */
export class RunningStatistics {
  readonly mean: Float64Array;
  readonly variance: Float64Array;
  /** One entry: the number of rows. */
  readonly count = Float64Array.of(1e-4);

  constructor(size: number) {
    this.mean = new Float64Array(size);
    this.variance = new Float64Array(size).fill(1);
  }

  /** Adds one row of a batch, by Welford's algorithm. */
  add(batch: ArrayLike<number>, row: number): void {
    const { mean, variance } = this;
    const weight = 1 / ++this.count[0];
    for (let index = 0; index < mean.length; index++) {
      const delta = batch[row * mean.length + index] - mean[index];
      mean[index] += delta * weight;
      variance[index] = (1 - weight) * (variance[index] + delta * delta * weight);
    }
  }

  get memory(): Float64Array[] {
    return [this.mean, this.variance, this.count];
  }
}

/** Envs that use the same normalizer share its statistics. */
export interface Normalizer<Statistics> extends Wrapper {
  readonly statistics: Statistics;
  /** Set it to false to freeze the statistics, as for evaluation. */
  update: boolean;
}

const getObservationSchema = createLazySchema((z) =>
  z.strictObject({
    /** Added to the variance. Default: 1e-8. */
    epsilon: z.number().min(0).max(1).default(1e-8),
  }),
);

const getRewardSchema = createLazySchema((z) =>
  getObservationSchema().extend({
    /** The discount factor of the return. Default: 0.99. */
    gamma: z.number().min(0).max(1).default(0.99),
  }),
);

/** Normalizes every observation except images to mean 0 and variance 1. `statistics` is by canonical key. */
export function normalizeObservation(
  options?: OptionsInput<typeof getObservationSchema>,
): Normalizer<Record<string, RunningStatistics>> {
  const { epsilon } = parseOptions('normalizeObservation()', getObservationSchema, options);
  return {
    statistics: {},
    update: true,
    attach(_, inputSpaces) {
      const spaces: Record<string, Box> = {};
      for (const [key, { dtype, shape, size }] of Object.entries(inputSpaces)) {
        if (dtype === 'uint8') continue;
        spaces[key] = new Box(-Infinity, Infinity, shape, dtype);
        this.statistics[key] ??= new RunningStatistics(size);
        const expectedSize = this.statistics[key].mean.length;
        if (expectedSize !== size)
          throw createInvalidArgumentError(
            `The size of ${key}`,
            `${expectedSize}, as in this normalizer's other env`,
            size,
          );
      }
      const keys = Object.keys(spaces);
      return {
        spaces,
        memory: keys.flatMap((key) => this.statistics[key].memory),
        apply: ({ phases, obs }) => {
          for (const key of keys) {
            const statistics = this.statistics[key];
            const { data } = obs[key];
            for (const [env, phase] of phases.entries()) {
              if (this.update && phase !== 'unchanged') statistics.add(data, env);
            }
            const { mean, variance } = statistics;
            for (let component = 0; component < mean.length; component++) {
              const deviation = Math.sqrt(variance[component] + epsilon);
              for (let index = component; index < data.length; index += mean.length)
                data[index] = (data[index] - mean[component]) / deviation;
            }
          }
        },
      };
    },
  };
}

/** Scales rewards so that the discounted return has variance 1. */
export function normalizeReward(
  options?: OptionsInput<typeof getRewardSchema>,
): Normalizer<RunningStatistics> {
  const { gamma, epsilon } = parseOptions('normalizeReward()', getRewardSchema, options);
  return {
    statistics: new RunningStatistics(1),
    update: true,
    attach(numEnvs) {
      const returns = new Float64Array(numEnvs);
      return {
        memory: [returns, ...this.statistics.memory],
        apply: ({ phases, isNextStepReset, isSingleEnv, reward, terminated }) => {
          for (const [env, phase] of phases.entries()) {
            // Gymnasium's wrappers keep the return over a next-step autoreset, and over a single env's reset.
            if (phase === 'reset' && !isSingleEnv && !isNextStepReset?.[env]) returns[env] = 0;
            if (phase !== 'stepped') continue;
            returns[env] = (terminated[env] ? 0 : returns[env] * gamma) + reward[env];
            if (this.update) this.statistics.add(returns, env);
          }
          const deviation = Math.sqrt(this.statistics.variance[0] + epsilon);
          for (let env = 0; env < numEnvs; env++) reward[env] /= deviation;
        },
      };
    },
  };
}
