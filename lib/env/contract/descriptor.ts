import { createInvalidArgumentError } from '../../common/errors.js';
import type { DType } from '../../common/tensor.js';
import type { BenchmarkTask } from '../registry/benchmark.js';
import type { ControlMode } from './integration.js';
import type { Field } from './observation.js';
import type { Box } from './spaces.js';

/** One observation or the action, without the batch axis. */
export interface Feature {
  readonly name: string;
  readonly shape: readonly number[];
  readonly dtype: DType;
  readonly kind: 'rgb' | 'tensor';
  /** One for each component of a one-dimensional feature; otherwise empty. */
  readonly names: readonly string[];
  readonly semantics: string;
}

/** LeRobot's descriptor of an env, in camelCase. */
export interface Descriptor {
  readonly simType: string;
  readonly semantics: string;
  /** Cameras first, starting with the main one. */
  readonly features: readonly Feature[];
  readonly actionFeature: Feature;
  readonly controlMode: ControlMode;
  readonly fps: number;
  /** The task ids of each requested suite. */
  readonly tasks: Readonly<Record<string, readonly number[]>>;
  readonly maxEpisodeSteps: number;
  readonly robotType: string;
  /** The resolved `sim` section, with LeRobot's key names. */
  readonly config: Readonly<Record<string, unknown>>;
}

/** `names` if there are any, else `prefix_0`, `prefix_1`, ... */
function resolveComponentNames(
  optionName: string,
  names: readonly string[],
  prefix: string,
  size: number,
): readonly string[] {
  if (names.length === 0) return Array.from({ length: size }, (_, i) => `${prefix}_${i}`);
  if (names.length === size && new Set(names).size === size) return names;
  throw createInvalidArgumentError(optionName, `${size} different names`, names);
}

export function createDescriptor(
  { benchmark, suite }: BenchmarkTask,
  fields: readonly Field[],
  actionSpace: Box,
  maxEpisodeSteps: number,
): Descriptor {
  const { fps, controlMode, semantics, stateNames, actionNames, robotType } = benchmark.conventions(suite);
  const features = fields.map(({ key: name, space: { shape, size, dtype } }): Feature => {
    if (dtype === 'uint8') return { name, shape, dtype, kind: 'rgb', names: [], semantics };
    const declaredNames = name === 'observation.state' ? stateNames : [];
    const names = shape.length === 1 ? resolveComponentNames('stateNames', declaredNames, 'state', size) : [];
    return { name, shape, dtype: 'float32', kind: 'tensor', names, semantics };
  });
  const names = resolveComponentNames('actionNames', actionNames, 'command', actionSpace.size);
  const config = benchmark.simConfig(suite);
  return {
    simType: config.type as string,
    semantics,
    features,
    actionFeature: {
      name: 'action',
      shape: actionSpace.shape,
      dtype: 'float32',
      kind: 'tensor',
      names,
      semantics,
    },
    controlMode,
    fps,
    tasks: benchmark.suites,
    maxEpisodeSteps,
    robotType,
    config,
  };
}
