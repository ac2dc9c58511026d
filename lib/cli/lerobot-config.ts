// The `env` block that LeRobot saves in train_config.json and eval logs.
import { getIntegration, registeredTypes } from '../env/index.js';
import '../integrations/index.js';

/** LeRobot derives these from the other fields, or uses them only to construct Gymnasium envs. */
const DERIVED_FIELDS = ['features', 'features_map', 'disable_env_checker'];

/** Common LeRobot env fields that some commands lack, with their no-op values. */
const COMMON_DEFAULTS = { server: null, max_parallel_tasks: 1 };

/** Drops the fields that have no effect. An edited field is kept, and is validated like a flag. */
export function omitSavedEnvFields(env: Record<string, unknown>): Record<string, unknown> {
  const type = String(env.type);
  const lerobot = registeredTypes().includes(type) ? getIntegration(type).lerobot : undefined;
  const defaults: Record<string, unknown> = { ...COMMON_DEFAULTS, ...lerobot?.savedDefaults };
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => !DERIVED_FIELDS.includes(name) && value !== defaults[name]),
  );
}
