import { type BenchmarkConfig, getIntegration } from '../env/index.js';
import { normalizeKeys } from '../env/registry/options.js';
import '../integrations/index.js';
import type { Policy } from './policy.js';

/** Sets the env's image size to `policy.imageSize`, unless `config` has one or the env is served. */
export function applyPolicyImageSize<Config extends BenchmarkConfig>(
  config: Config,
  policy: Policy | undefined,
  onNotice: (message: string) => void,
): Config {
  if (!policy?.imageSize || config.server !== undefined) return config;
  const { height, width } = policy.imageSize;
  const size = { observationHeight: height, observationWidth: width };
  const { shape = {} } = getIntegration(config.type).options ?? {};
  const providedOptions = normalizeKeys(config);
  if (Object.keys(size).some((name) => !(name in shape) || providedOptions.has(name))) return config;
  if (Object.entries(size).every(([name, value]) => shape[name].safeParse(undefined).data === value))
    return config;
  onNotice(
    `Rendering images ${width} wide and ${height} high, the size that the policy was trained on. To override it, set observation_width and observation_height.`,
  );
  return { ...config, ...size };
}
