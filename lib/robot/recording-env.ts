// The env settings of a recording: its defaults, and the check that a resumed one matches the stored episodes.

import { MjgymError } from '../common/errors.js';
import { diffJson, formatDifferences } from '../common/json-diff.js';
import { digestSecrets } from '../common/secrets.js';
import { type BenchmarkConfig, getIntegration, type Integration, registeredTypes } from '../env/index.js';
import { normalizeKeys, toSnakeCase } from '../env/registry/options.js';

/** A stored origin's `env`: snake_case options, with the type, engine and renderer. */
type EnvRecord = Record<string, unknown>;

/** These select episodes or limit their length, and may vary within a dataset. */
const EPISODE_OPTIONS = ['task', 'task_ids', 'max_episode_steps', 'episode_length'];

/** Undefined for a remote env whose type is not registered here. */
function findIntegration(type: unknown): Integration | undefined {
  return registeredTypes().includes(type as string) ? getIntegration(type as string) : undefined;
}

/** Adds the benchmark's `recordingDefaults` for the options that `config` does not set, in either spelling. */
export function applyRecordingDefaults(config: BenchmarkConfig): BenchmarkConfig {
  const defaults = findIntegration(config?.type)?.recordingDefaults;
  if (!defaults) return config;
  const providedOptions = normalizeKeys(config);
  return {
    ...config,
    ...Object.fromEntries(Object.entries(defaults).filter(([name]) => !providedOptions.has(name))),
  };
}

function getComparedOptions(env: EnvRecord, hasCameras: boolean): EnvRecord {
  const integration = findIntegration(env.type);
  // An option that was added after the episode was recorded had its default value.
  const defaults = Object.entries(integration?.options?.shape ?? {}).map(([name, schema]) => [
    toSnakeCase(name),
    schema.safeParse(undefined).data,
  ]);
  const options: EnvRecord = { ...Object.fromEntries(defaults), ...env };
  const startOptions = Object.keys(integration?.recordingDefaults ?? {}).map(toSnakeCase);
  for (const name of [...EPISODE_OPTIONS, ...startOptions, ...(hasCameras ? [] : ['renderer'])])
    delete options[name];
  return digestSecrets(JSON.parse(JSON.stringify(options)));
}

/** Returns a function that throws if a stored episode's env differs from `current`, such as in a camera or the engine. */
export function createResumeCheck(root: string, current: EnvRecord, hasCameras: boolean) {
  const currentOptions = getComparedOptions(current, hasCameras);
  let lastChecked: string | undefined;
  return (stored: EnvRecord): void => {
    const text = JSON.stringify(stored);
    if (text === lastChecked) return;
    lastChecked = text;
    const differences = diffJson({ env: getComparedOptions(stored, hasCameras) }, { env: currentOptions });
    if (differences.length === 0) return;
    throw new MjgymError(
      'MISMATCH',
      `Cannot append to ${root}: it was recorded with other env settings. Use those, or another directory. Differences (saved vs. current):${formatDifferences(differences)}`,
    );
  };
}
