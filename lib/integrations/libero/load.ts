// Compiles a task's scene once, for all of its envs.
import { acquireModel, acquireModelAsync, Box, type LoadedTask } from '../../env/index.js';
import type { EngineVersion, Model } from '../../mujoco/index.js';
import { STATE_NAMES } from './adapter.js';
import { getAssetDirectory } from './assets.js';
import { checkStarts } from './demonstrations/starts.js';
import type { SharedScene } from './initial-state.js';
import { ModelIndex } from './layout.js';
import type { Options, resolveCameras } from './options.js';
import { composeScene } from './scene.js';
import { readStartStates } from './start-states.js';
import { readTaskProblem, type TaskFiles } from './suites.js';
import { LiberoTask } from './task.js';

const VISUAL_GROUPS = [1, 2];
const SPARSE_FROM_DOFS = 30; // the engine itself waits for 60

function configureModel(model: Model): void {
  // The sites of the gripper and of objects are only markers.
  const firstRobotBody = model.id('body', 'robot0_base');
  for (const [site, body] of model.site_bodyid.entries())
    if (body >= firstRobotBody) model.site(site).rgba[3] = 0;
  // Otherwise each substep clears a flag for every node of every mesh's bounding volumes.
  model.vis.global.bvactive = 0;
  // Each contact moves few of the objects. Only the order of sums changes, and so only rounding.
  if (model.nv >= SPARSE_FROM_DOFS) model.opt.jacobian = model.enums.mjtJacobian.mjJAC_SPARSE;
}

function loadWorld(
  files: TaskFiles,
  { initStates }: Options,
  engine: EngineVersion,
): SharedScene & { release(): void } {
  const problem = readTaskProblem(files);
  const scene = composeScene(problem, getAssetDirectory());
  const lease = acquireModel({ xml: scene.xml }, engine);
  const { model } = lease;
  configureModel(model);
  const startStatesFile = initStates ? files.startStates : undefined;
  const { demonstrations } = files;
  if (demonstrations) checkStarts(demonstrations.path, demonstrations.starts, problem, model);
  const startStates =
    startStatesFile === undefined
      ? demonstrations?.starts.map(({ state }) => Float64Array.from(state))
      : readStartStates(startStatesFile, 1 + model.nq + model.nv);
  const modelIndex = new ModelIndex(problem, model);
  const release = () => lease[Symbol.dispose]();
  return { problem, scene, model, modelIndex, startStates, demonstrations: demonstrations?.starts, release };
}

export function loadTask(
  files: TaskFiles,
  options: Options,
  cameras: ReturnType<typeof resolveCameras>,
  engine: EngineVersion,
): LoadedTask {
  const world = loadWorld(files, options, engine);
  const { model } = world;
  const { obsType } = options;
  return {
    actionSpace: new Box(-1, 1, [7]),
    states: {
      ...(obsType !== 'pixels' && { agent_pos: Box.unbounded(STATE_NAMES.length) }),
      ...(obsType === 'state' && { environment_state: Box.unbounded(model.nq + model.nv) }),
    },
    cameras: cameras.map(({ camera, name }) => ({
      name,
      width: options.observationWidth,
      height: options.observationHeight,
      // LeRobot rotates OpenGL's bottom-up frame by 180 degrees, which leaves a mirror image.
      view: { camera, flip: 'horizontal', geomGroups: VISUAL_GROUPS },
      observed: obsType !== 'state',
    })),
    metricNames: [],
    create: () => new LiberoTask(world, options),
    dispose: world.release,
  };
}

export function preloadTask(files: TaskFiles, engine: EngineVersion): Promise<Disposable> {
  return acquireModelAsync({ xml: composeScene(readTaskProblem(files), getAssetDirectory()).xml }, engine);
}
