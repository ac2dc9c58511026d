// Compares a server's configuration with the one that a client requested.
import { isDeepStrictEqual } from 'node:util';
import { formatValue } from '../../common/errors.js';
import type { Descriptor } from '../../env/contract/descriptor.js';
import { Benchmark } from '../../env/registry/benchmark.js';
import type { BenchmarkConfig } from '../../env/registry/options.js';
import { normalizeKeys, toSnakeCase } from '../../env/registry/options.js';
import type { ServedDescriptor } from '../protocol/descriptor.js';
import { getWireType } from '../server/simulator.js';

/** This option filters tasks instead of configuring them, so it is checked against the server's task list. */
export const TASK_FILTER = 'taskIds';

type SettingComparison = [name: string, served: unknown, requested: unknown];

const normalizeJson = (value: unknown) => JSON.parse(JSON.stringify(value ?? null));

const formatSetting = (value: unknown) => (value === undefined ? 'its default' : formatValue(value));

function listDifferences(comparisons: SettingComparison[]): string[] {
  return comparisons
    .filter(([, served, requested]) => !isDeepStrictEqual(normalizeJson(served), normalizeJson(requested)))
    .map(
      ([name, served, requested]) =>
        `${name}: the server has ${formatSetting(served)}, not ${formatSetting(requested)}`,
    );
}

/**
 * For a locally registered benchmark. Defaults count as requested, because results are recorded with them.
 */
function compareRegistered(
  requested: Benchmark,
  providedOptions: Map<string, unknown>,
  suite: string,
  served: ServedDescriptor,
): string[] {
  const { config, origin } = served;
  const typeDifferences = listDifferences([
    origin
      ? ['type', origin.type, requested.type]
      : ['type', config.type, getWireType(requested.integration)],
  ]);
  if (typeDifferences.length > 0) return typeDifferences;

  const conventions = Object.entries(requested.conventions(suite)).map(
    ([name, value]): SettingComparison => [toSnakeCase(name), config[toSnakeCase(name)], value],
  );
  const differences = listDifferences(conventions);
  try {
    // LeRobot's server lists only the options in its config file; the benchmark's schema supplies the
    // defaults.
    const fullConfig = origin
      ? config
      : new Benchmark({ ...(config.kwargs as object), type: requested.type, task: suite }).simConfig(suite);
    const [servedKwargs, requestedKwargs] = [fullConfig, requested.simConfig(suite)].map(({ kwargs }) =>
      normalizeKeys(kwargs as object),
    );
    const names = new Set([...requestedKwargs.keys(), ...servedKwargs.keys()]);
    names.delete(TASK_FILTER);
    const comparisons = [...names].map(
      (name): SettingComparison => [toSnakeCase(name), servedKwargs.get(name), requestedKwargs.get(name)],
    );
    for (const name of ['engine', 'renderer'] as const) {
      if (origin || providedOptions.has(name)) comparisons.push([name, origin?.[name], requested[name]]);
    }
    return [...differences, ...listDifferences(comparisons)];
  } catch (error) {
    return [...differences, `kwargs: ${(error as Error).message}`];
  }
}

/** For a simulator that only the server has: each provided option must equal the server's setting. */
function compareUnregistered(
  providedOptions: Map<string, unknown>,
  { config, origin }: ServedDescriptor,
): string[] {
  const { kwargs, ...topLevelSettings } = config;
  const settings = new Map([
    ...normalizeKeys(topLevelSettings),
    ...normalizeKeys((kwargs as object) ?? {}),
    ...normalizeKeys({ engine: origin?.engine, renderer: origin?.renderer }),
  ]);
  const comparisons = [...providedOptions]
    .filter(([name]) => !['type', 'task', 'maxEpisodeSteps', TASK_FILTER].includes(name))
    .map(([name, value]): SettingComparison => [toSnakeCase(name), settings.get(name), value]);
  const type = providedOptions.get('type');
  const isTypeMatch = type === undefined || type === config.type || type === origin?.type;
  return listDifferences(isTypeMatch ? comparisons : [['type', origin?.type ?? config.type, type]]);
}

/**
 * Returns one line per setting of `suite` that differs. `requested` is undefined for an unregistered type.
 */
export function diffSettings(
  config: Partial<BenchmarkConfig>,
  requested: Benchmark | undefined,
  suite: string,
  served: ServedDescriptor,
): string[] {
  const providedOptions = normalizeKeys(config);
  return requested
    ? compareRegistered(requested, providedOptions, suite, served)
    : compareUnregistered(providedOptions, served);
}

export function diffStepLimit(served: Descriptor, requested: unknown): string[] {
  return requested === undefined
    ? []
    : listDifferences([['max_episode_steps', served.maxEpisodeSteps, requested]]);
}

/** Returns one line per feature or control mode that differs between `opened` and `described`. */
export function diffSchema(opened: Descriptor, described: Descriptor): string[] {
  const indexFeaturesByName = ({ features, actionFeature }: Descriptor) =>
    new Map([...features, actionFeature].map((feature) => [feature.name, feature]));
  const [actual, expected] = [indexFeaturesByName(opened), indexFeaturesByName(described)];
  const names = new Set([...expected.keys(), ...actual.keys()]);
  return listDifferences([
    ['control_mode', opened.controlMode, described.controlMode],
    ...[...names].map((name): SettingComparison => [name, actual.get(name), expected.get(name)]),
  ]);
}
