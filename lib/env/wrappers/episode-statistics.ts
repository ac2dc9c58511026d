import { createLazySchema, type OptionsInput, parseOptions } from '../../common/options.js';
import type { Wrapper } from './wrapper.js';

export interface EpisodeRecord {
  /** The index of the env that ran it. */
  env: number;
  /** The sum of the episode's rewards. */
  return: number;
  length: number;
  /** Whether any step was a success. */
  success: boolean;
}

export interface EpisodeStatistics extends Wrapper {
  /** The latest finished episodes, oldest first. The caller may empty it. */
  readonly episodes: EpisodeRecord[];
}

const getStatisticsSchema = createLazySchema((z) =>
  z.strictObject({
    /** The number of finished episodes to keep. Default: 100. */
    keep: z.int().min(0).default(100),
  }),
);

/** Records finished episodes, and adds the running `episode_return` and `episode_length` to the metrics. */
export function episodeStatistics(options?: OptionsInput<typeof getStatisticsSchema>): EpisodeStatistics {
  const { keep } = parseOptions('episodeStatistics()', getStatisticsSchema, options);
  const episodes: EpisodeRecord[] = [];
  return {
    episodes,
    attach(numEnvs) {
      const returns = new Float64Array(numEnvs);
      const lengths = new Float64Array(numEnvs);
      const successes = new Uint8Array(numEnvs);
      const hasEnded = new Uint8Array(numEnvs); // an `Env` can be stepped past its end
      return {
        memory: [returns, lengths, successes, hasEnded],
        apply({ phases, reward, terminated, truncated, isSuccess, metrics }) {
          for (const [env, phase] of phases.entries()) {
            if (phase === 'reset') returns[env] = lengths[env] = successes[env] = hasEnded[env] = 0;
            if (phase !== 'stepped' || hasEnded[env]) continue;
            returns[env] += reward[env];
            lengths[env]++;
            successes[env] |= isSuccess[env];
            if (!terminated[env] && !truncated[env]) continue;
            hasEnded[env] = 1;
            episodes.push({ env, return: returns[env], length: lengths[env], success: successes[env] === 1 });
            if (episodes.length > keep) episodes.shift();
          }
          const FloatArray = reward instanceof Float32Array ? Float32Array : Float64Array;
          metrics.episode_return = new FloatArray(returns);
          metrics.episode_length = new FloatArray(lengths);
        },
      };
    },
  };
}
