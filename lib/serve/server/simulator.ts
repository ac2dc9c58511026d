// Resolves a server's `sim` config to a benchmark, and builds its descriptors.

import { createInvalidArgumentError, formatValue, MjgymError } from '../../common/errors.js';
import type { Feature } from '../../env/contract/descriptor.js';
import type { Integration } from '../../env/contract/integration.js';
import type { VectorOptions } from '../../env/contract/options.js';
import type { LoadedTask } from '../../env/contract/task.js';
import { Benchmark, type BenchmarkTask } from '../../env/registry/benchmark.js';
import { getIntegration, registeredTypes, registerModule } from '../../env/registry/registry.js';
import { LocalVectorEnv } from '../../env/runtime/local-vector-env.js';
import { getDefaultDevice } from '../../mujoco/render/default-device.js';
import '../../integrations/index.js';
import { VERSION } from '../../common/paths.js';
import type { SimOptions } from '../options.js';
import type { ServedDescriptor } from '../protocol/descriptor.js';

/** The type that LeRobot uses for a benchmark that it has no built-in support for. */
const ENVHUB_TYPE = 'envhub';

/** Returns the `sim.type` that LeRobot expects. Benchmarks built into LeRobot define `lerobot.kwargs`. */
export function getWireType({ type, lerobot }: Integration): string {
  return lerobot?.kwargs ? (lerobot.type ?? type) : ENVHUB_TYPE;
}

/** Returns LeRobot's `--env.type` for a benchmark, which is also the deployment that it requests. */
export function getDefaultDeployment({ type, lerobot }: Integration): string {
  return lerobot?.kwargs ? type : ENVHUB_TYPE;
}

function resolveRegisteredType(type: string): string {
  const types = registeredTypes();
  if (types.includes(type)) return type;
  if (type === ENVHUB_TYPE) {
    throw new MjgymError(
      'UNSUPPORTED',
      `An EnvHub repository is Python: serve it with lerobot-env-server. Otherwise set sim.type to the benchmark's own name (${types.join(', ')}), and it is served as ${ENVHUB_TYPE} where needed.`,
    );
  }
  return types.find((candidate) => getIntegration(candidate).lerobot?.type === type) ?? type;
}

function withComponentNames(
  feature: Feature,
  key: string,
  names: readonly string[] | null | undefined,
): Feature {
  if (!names?.length) return feature;
  const [size] = feature.shape;
  if (names.length !== size || new Set(names).size !== size)
    throw createInvalidArgumentError(`sim.${key}`, `${size} different names`, names);
  return { ...feature, names };
}

const toNullableBounds = (bounds: Iterable<number>) =>
  Array.from(bounds, (bound) => (Number.isFinite(bound) ? bound : null));

/** A benchmark with one server's overrides applied. */
export class Simulator {
  readonly #descriptors = new Map<BenchmarkTask, ServedDescriptor>();
  #preloaded: { task: BenchmarkTask; loaded: LoadedTask } | undefined;

  private constructor(
    readonly sim: SimOptions,
    readonly benchmark: Benchmark,
  ) {}

  static async load(sim: SimOptions): Promise<Simulator> {
    if (sim.module) await registerModule(sim.module);
    const benchmark = new Benchmark({
      ...sim.kwargs,
      type: resolveRegisteredType(sim.type),
      task: sim.task ?? undefined,
    });
    await benchmark.prepare();
    return new Simulator(sim, benchmark);
  }

  /** Loads the task's model on first use, and caches it for a subsequent `open`. */
  describe(task: BenchmarkTask): ServedDescriptor {
    let descriptor = this.#descriptors.get(task);
    if (descriptor) return descriptor;
    this.dispose();
    const loaded = task.load();
    this.#preloaded = { task, loaded };
    // A vector env constructs no env before its first reset, so this one need not be closed.
    descriptor = this.#applyOverrides(new LocalVectorEnv({ ...task, load: () => loaded }));
    this.#descriptors.set(task, descriptor);
    return descriptor;
  }

  open(task: BenchmarkTask, options?: VectorOptions): LocalVectorEnv {
    if (this.#preloaded?.task !== task) return new LocalVectorEnv(task, options);
    const { loaded } = this.#preloaded;
    const env = new LocalVectorEnv({ ...task, load: () => loaded }, options);
    this.#preloaded = undefined;
    return env;
  }

  /** Frees the model that `describe` cached. Callers must close the envs that they opened. */
  dispose(): void {
    this.#preloaded?.loaded.dispose?.();
    this.#preloaded = undefined;
  }

  /** Returns the env's descriptor with the overrides in `sim` applied. */
  #applyOverrides({ descriptor, actionSpace }: LocalVectorEnv): ServedDescriptor {
    const { sim, benchmark } = this;
    const fps = sim.fps ?? descriptor.fps;
    const controlMode = sim.controlMode ?? descriptor.controlMode;
    const robotType = sim.robotType ?? descriptor.robotType;
    const semantics =
      sim.semantics ||
      (controlMode === descriptor.controlMode
        ? descriptor.semantics
        : `${benchmark.type}-${controlMode.replace('_', '-')}-v1`);
    const features = descriptor.features.map((feature) => ({
      ...(feature.name === 'observation.state'
        ? withComponentNames(feature, 'state_names', sim.stateNames)
        : feature),
      semantics,
    }));
    const actionFeature = {
      ...withComponentNames(descriptor.actionFeature, 'action_names', sim.actionNames),
      semantics,
    };
    this.#checkShapes([...features, actionFeature]);

    const simType = getWireType(benchmark.integration);
    const config = {
      ...descriptor.config,
      type: simType,
      fps,
      control_mode: controlMode,
      semantics,
      state_names: sim.stateNames ?? descriptor.config.state_names,
      action_names: sim.actionNames ?? descriptor.config.action_names,
      robot_type: robotType,
      features: sim.features ?? {},
    };
    const origin = {
      version: VERSION,
      type: benchmark.type,
      engine: benchmark.engine,
      renderer: benchmark.renderer,
      renderer_device: getDefaultDevice(benchmark.renderer, benchmark.engine)?.name ?? null,
      options: JSON.parse(JSON.stringify(benchmark.options)),
      action_low: toNullableBounds(actionSpace.low),
      action_high: toNullableBounds(actionSpace.high),
    };
    const overriddenDescriptor = {
      ...descriptor,
      simType,
      fps,
      controlMode,
      robotType,
      semantics,
      features,
      actionFeature,
    };
    return { ...overriddenDescriptor, config: JSON.parse(JSON.stringify(config)), origin };
  }

  #checkShapes(features: readonly Feature[]): void {
    const declared = Object.entries(this.sim.features ?? {});
    const isDeclared = ({ name, shape }: Feature) => this.sim.features?.[name]?.join() === shape.join();
    if (declared.length === 0 || (declared.length === features.length && features.every(isDeclared))) return;
    const actual = Object.fromEntries(features.map(({ name, shape }) => [name, shape]));
    throw createInvalidArgumentError(
      'sim.features',
      `the benchmark's shapes, ${formatValue(actual)}`,
      this.sim.features,
    );
  }
}
