// One model's bare physics, in the native engine and in MuJoCo's official WASM build. An action is `ctrl`.
import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { MjgymError } from '../common/errors.js';
import { Rng } from '../env/random/rng.js';
import { Data, Model } from '../mujoco/index.js';
import type { ModelSource } from '../mujoco/source.js';
import type { EnvCommand, ParityBackend, Sample } from './backend.js';

const START_VELOCITY = 0.01; // perturbs a model at rest, differently for each seed
const FIELDS = ['qpos', 'qvel', 'sensordata'] as const;

type State = Record<(typeof FIELDS)[number] | 'ctrl', Float64Array>;

interface Physics {
  engine: string;
  timestep: number;
  data: State;
  reset(): void;
  step(): void;
  dispose(): void;
}

function createPhysicsBackend(name: string, physics: Physics): ParityBackend {
  const { data } = physics;
  let elapsedSteps = 0;
  async function execute(command: EnvCommand): Promise<Sample> {
    if ('seed' in command) {
      const random = new Rng(command.seed);
      physics.reset();
      data.qvel.set(data.qvel.map(() => random.uniform(-START_VELOCITY, START_VELOCITY)));
      elapsedSteps = 0;
    } else {
      data.ctrl.set(command.action);
      physics.step();
      elapsedSteps++;
    }
    const obs = Object.fromEntries(
      FIELDS.map((field) => [field, { data: data[field].slice(), shape: [data[field].length] }]),
    );
    return { obs, reward: 0, terminated: false, truncated: false, isSuccess: false, elapsedSteps };
  }
  const metadata = { engine: physics.engine, fps: 1 / physics.timestep, actionSize: data.ctrl.length };
  return { name, metadata, freezesOnEnd: false, execute, close: async () => void physics.dispose() };
}

export function createNativeBackend(source: ModelSource, engine: string | undefined): ParityBackend {
  const model =
    'path' in source
      ? Model.fromFile(source.path, { engine })
      : Model.fromString(source.xml, { engine, assets: source.assets });
  const data = new Data(model);
  return createPhysicsBackend('native', {
    engine: model.engine,
    timestep: model.opt.timestep,
    data,
    reset: () => data.reset(),
    step: () => data.step(),
    dispose() {
      data.dispose();
      model.dispose();
    },
  });
}

async function loadWasm() {
  try {
    return await (await import('@mujoco/mujoco')).default();
  } catch (cause) {
    throw new MjgymError('NO_WASM', 'Comparing with WASM needs its package: npm install @mujoco/mujoco', {
      cause,
    });
  }
}

type FileSystem = Awaited<ReturnType<typeof loadWasm>>['FS'];

/** The WASM build has an in-memory file system, so host files are copied into it on first access. */
function mirrorFiles(fileSystem: FileSystem): void {
  const copiedPaths = new Set<string>();
  for (const method of ['open', 'stat'] as const) {
    const original = fileSystem[method].bind(fileSystem) as (...args: unknown[]) => unknown;
    const callWithMirroring = (path: unknown, ...otherArguments: unknown[]) => {
      const file = typeof path === 'string' && path.startsWith('/') ? resolve(path) : undefined;
      if (file && !copiedPaths.has(file) && statSync(file, { throwIfNoEntry: false })?.isFile()) {
        copiedPaths.add(file);
        fileSystem.mkdirTree(dirname(file), 0o777);
        fileSystem.writeFile(file, readFileSync(file));
      }
      return original(file ?? path, ...otherArguments);
    };
    Object.assign(fileSystem, { [method]: callWithMirroring });
  }
}

export async function createWasmBackend(source: ModelSource): Promise<ParityBackend> {
  const mujoco = await loadWasm();
  mirrorFiles(mujoco.FS);
  const assets = new mujoco.MjVFS();
  for (const [name, content] of Object.entries('xml' in source ? (source.assets ?? {}) : {})) {
    assets.addBuffer(name, Buffer.from(content));
  }
  const model =
    'path' in source
      ? mujoco.MjModel.from_xml_path(resolve(source.path))
      : mujoco.MjModel.from_xml_string(source.xml, assets);
  const data = new mujoco.MjData(model);
  return createPhysicsBackend('wasm', {
    engine: mujoco.mj_versionString(),
    timestep: model.opt.timestep,
    data,
    reset: () => mujoco.mj_resetData(model, data),
    step: () => mujoco.mj_step(model, data),
    dispose() {
      for (const handle of [data, model, assets]) handle.delete();
    },
  });
}
