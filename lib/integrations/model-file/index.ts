// A bare model file as a benchmark of one task, for `mjgym bench --model` and `mjgym view FILE`.
import { basename } from 'node:path';
import { z } from '#zod';
import { INT_MAX } from '../../common/errors.js';
import { Box, type Camera, defineIntegration, type LoadedTask } from '../../env/index.js';
import { DEFAULT_ENGINE, type EngineVersion, Model } from '../../mujoco/index.js';
import { createActionSpace, createRange, describeModel, ModelTask } from './task.js';

const EPISODE_STEPS = 1000;
const INTERACTIVE_FPS = 60;
const INTERACTIVE_CAMERA_SIZE = { width: 480, height: 360 };

const optionsSchema = z.object({
  substeps: z.int().min(1).max(10_000).default(1).describe('Physics steps per env step'),
  camera: z
    .string()
    .optional()
    .describe('A camera of the model. Default: its first, or else the free camera'),
  width: z.int().min(1).max(4096).default(640).describe('Image width in pixels'),
  height: z.int().min(1).max(4096).default(480).describe('Image height in pixels'),
  packageRoot: z.string().optional().describe("The directory of a URDF's package:// paths"),
});

type Options = z.output<typeof optionsSchema>;

function createObservedCamera(model: Model, { camera, width, height }: Options): Camera {
  const id = camera === undefined ? Math.min(model.ncam - 1, 0) : model.id('camera', camera);
  return { width, height, view: { camera: id }, observed: true };
}

function listModelCameras(model: Model): Camera[] {
  return createRange(model.ncam).map((id) => ({
    name: model.name('camera', id) || `camera${id}`,
    ...INTERACTIVE_CAMERA_SIZE,
    view: { camera: id },
    observed: false,
  }));
}

/**
 * By default, episodes last 1,000 steps and observe one camera. With `isInteractive`, the episode never ends,
 * a step lasts about 1/60 s, and every camera of the model is available but none is observed.
 */
export function createModelFileIntegration(path: string, { isInteractive = false } = {}) {
  // The conventions depend on the model, so it is compiled at most once and outlives its loaded tasks.
  const models = new Map<string, Model>();

  function loadModel(options: Options, engine: EngineVersion) {
    const { packageRoot } = options;
    const key = JSON.stringify([engine, packageRoot]);
    const model = models.get(key) ?? Model.fromFile(path, { engine, packageRoot });
    models.set(key, model);
    const { timestep } = model.opt;
    const substeps = isInteractive
      ? Math.max(1, Math.round(1 / (INTERACTIVE_FPS * timestep)))
      : options.substeps;
    return { model, substeps, fps: 1 / (substeps * timestep), ...describeModel(model) };
  }

  function loadTask(options: Options, engine: EngineVersion): LoadedTask {
    const { model, substeps, stateNames, servoIds } = loadModel(options, engine);
    return {
      actionSpace: createActionSpace(model),
      states: stateNames.length > 0 ? { agent_pos: Box.unbounded(stateNames.length) } : {},
      cameras: isInteractive ? listModelCameras(model) : [createObservedCamera(model, options)],
      metricNames: [],
      create: () => new ModelTask(model.clone(), substeps, servoIds),
    };
  }

  return defineIntegration({
    type: 'model',
    description: 'A model file, whose controls are the actions',
    engine: DEFAULT_ENGINE,
    defaultTask: 'model',
    suites: ['model'],
    options: optionsSchema,
    tasks: (_suite, options, engine) => [
      {
        name: basename(path),
        instruction: '',
        maxEpisodeSteps: isInteractive ? INT_MAX : EPISODE_STEPS,
        load: () => loadTask(options, engine),
      },
    ],
    conventions(_suite, options, engine) {
      const { fps, stateNames, actionNames } = loadModel(options, engine);
      return { fps, stateNames, actionNames };
    },
  });
}
