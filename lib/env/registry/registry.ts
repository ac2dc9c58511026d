import { createInvalidArgumentError, createUnknownNameError, MjgymError } from '../../common/errors.js';
import { importDefault } from '../../common/user-module.js';
import type { Integration } from '../contract/integration.js';

const loaders = new Map<string, () => Integration>();

/** Registers a benchmark whose module is loaded on first use. */
export function registerLazily(type: string, load: () => Integration): void {
  let loaded: Integration | undefined;
  loaders.set(type, () => (loaded ??= load()));
}

/** Makes a benchmark available to `make`, `makeVec` and the commands. Idempotent. */
export function register(integration: Integration): void {
  const requiredTypes = {
    type: 'string',
    engine: 'string',
    defaultTask: 'string',
    suites: 'object',
    tasks: 'function',
  };
  for (const [field, expectedType] of Object.entries(requiredTypes)) {
    const value = integration?.[field as keyof Integration];
    if (typeof value !== expectedType)
      throw createInvalidArgumentError(
        `An integration's ${field}`,
        expectedType === 'object' ? 'a list' : `a ${expectedType}`,
        value,
      );
  }
  const { type } = integration;
  if (loaders.has(type) && getIntegration(type) !== integration) {
    throw new MjgymError(
      'ALREADY_REGISTERED',
      `A benchmark named '${type}' already exists. Choose another type.`,
    );
  }
  registerLazily(type, () => integration);
}

/** Imports a user's module, registers the integration that is its default export, and returns that. */
export async function registerModule(path: string): Promise<Integration> {
  const integration = (await importDefault('benchmark', path)) as Integration | undefined;
  if (!integration)
    throw createInvalidArgumentError(
      `The default export of ${path}`,
      'the result of defineIntegration()',
      integration,
    );
  register(integration);
  return integration;
}

/** Every benchmark type that `make` accepts now. */
export function registeredTypes(): string[] {
  return [...loaders.keys()];
}

/** Returns the benchmark of this type. Throws for an unknown type, suggesting the nearest name. */
export function getIntegration(type: string): Integration {
  const load = loaders.get(type);
  if (!load) {
    const error = createUnknownNameError('env type', type, loaders.keys());
    error.message +=
      ' A benchmark of your own needs its module: give the `module` flag, or call registerModule().';
    throw error;
  }
  return load();
}
