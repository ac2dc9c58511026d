// Gymnasium 1.4.0's MuJoCo tasks, version 5.
import { existsSync } from 'node:fs';
import { createUnknownNameError, MjgymError } from '../../common/errors.js';
import { getAssetPath } from '../../common/paths.js';
import { Box, defineIntegration, type LoadedTask, type TaskSpec } from '../../env/index.js';
import { type EngineVersion, Model } from '../../mujoco/index.js';
import { createCamera } from './camera.js';
import { type Options, options, TASK_OPTION_NAMES, type TaskParameters } from './options.js';
import { GymnasiumTask, type TaskDefinition } from './task.js';
import { ant } from './tasks/ant.js';
import { pusher, reacher } from './tasks/arms.js';
import { humanoid, humanoidStandup } from './tasks/humanoids.js';
import { invertedDoublePendulum, invertedPendulum } from './tasks/pendulums.js';
import { halfCheetah, hopper, walker2d } from './tasks/planar.js';
import { swimmer } from './tasks/swimmer.js';

const ENGINE = '4.2.0';
const ALL_TASKS = 'all';
const DEFINITIONS = [
  ant,
  halfCheetah,
  hopper,
  humanoid,
  humanoidStandup,
  invertedDoublePendulum,
  invertedPendulum,
  pusher,
  reacher,
  swimmer,
  walker2d,
] as TaskDefinition[];
const STATE_KEYS = { state: 'environment_state', pixels_agent_pos: 'agent_pos', pixels: undefined };

function getDefinitions(suite: string): TaskDefinition[] {
  const definitions = DEFINITIONS.filter(({ name }) => suite === name || suite === ALL_TASKS);
  if (definitions.length > 0) return definitions;
  throw createUnknownNameError('Gymnasium task', suite, [...DEFINITIONS.map(({ name }) => name), ALL_TASKS]);
}

function resolveParameters({ name, defaults }: TaskDefinition, settings: Options): TaskParameters {
  const specifiedNames = TASK_OPTION_NAMES.filter((option) => settings[option] !== undefined);
  const unsupportedName = specifiedNames.find((option) => !(option in defaults));
  if (unsupportedName) {
    const supportedNames = Object.keys(defaults).join(', ');
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `${name} does not take the option ${unsupportedName}. Its options are: ${supportedNames}.`,
    );
  }
  return { ...defaults, ...Object.fromEntries(specifiedNames.map((option) => [option, settings[option]])) };
}

/** As in Gymnasium, a bare name selects a bundled model. Any other is the user's file. */
function compileModel(xmlFile: string, engine: EngineVersion): Model {
  const bundledPath = getAssetPath('gymnasium', xmlFile);
  if (/[/\\]/.test(xmlFile) || !existsSync(bundledPath)) return Model.fromFile(xmlFile, { engine });
  // HalfCheetah's bundled file uses a deprecated attribute, so the warning is not actionable.
  return Model.fromFile(bundledPath, { engine, onWarning: () => {} });
}

function loadTask(
  definition: TaskDefinition,
  parameters: TaskParameters,
  settings: Options,
  engine: EngineVersion,
): LoadedTask {
  const model = compileModel(settings.xmlFile ?? definition.xmlFile, engine);
  const stateKey = STATE_KEYS[settings.obsType];
  const { frameSkip = definition.frameSkip, xmlFile } = settings;
  const createTask = () =>
    new GymnasiumTask(model.clone(), definition, parameters, frameSkip, stateKey, xmlFile === undefined);
  // The observation size is derived from a task instance's arrays. The first env then reuses that instance.
  const spareTasks = [createTask()];
  const [low, high] = [0, 1].map((boundIndex) =>
    model.actuator_ctrlrange.filter((_, index) => index % 2 === boundIndex),
  );
  return {
    actionSpace: new Box(low, high, [model.nu]),
    states: stateKey ? { [stateKey]: Box.unbounded(spareTasks[0].observationSize) } : {},
    cameras: [createCamera(model, definition, settings)],
    metricNames: definition.metricNames,
    create: () => spareTasks.pop() ?? createTask(),
    dispose: () => model.dispose(),
  };
}

export default defineIntegration({
  type: 'gymnasium',
  description: "Gymnasium's 11 MuJoCo control tasks",
  engine: ENGINE,
  defaultTask: halfCheetah.name,
  suites: [ALL_TASKS],
  hasSuccess: false,
  options,
  tasks: (suite, settings, engine) =>
    getDefinitions(suite).map((definition): TaskSpec => {
      const { name, instruction, maxEpisodeSteps } = definition;
      const parameters = resolveParameters(definition, settings);
      return {
        name,
        instruction,
        maxEpisodeSteps,
        load: () => loadTask(definition, parameters, settings, engine),
      };
    }),
  conventions(suite, { xmlFile, frameSkip }) {
    const [definition] = getDefinitions(suite);
    const timestep = xmlFile === undefined ? definition.timestep : compileModel(xmlFile, ENGINE).opt.timestep;
    const fps = Math.max(1, Math.round(1 / (timestep * (frameSkip ?? definition.frameSkip))));
    return { fps, semantics: 'gymnasium-torque-v1' };
  },
  lerobot: { ignored: ['render_mode', 'max_geom'] },
});
