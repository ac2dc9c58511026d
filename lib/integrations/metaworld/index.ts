// Meta-World 3.0.0, as LeRobot wraps it.
import { defineIntegration } from '../../env/index.js';
import { toSnakeCase } from '../../env/registry/options.js';
import { loadTask, preloadTask } from './load.js';
import { options } from './options.js';
import { getInstruction, getTaskNames, SUITES } from './suites.js';
import { getTaskDefinition } from './tasks/index.js';

const DEFAULTS: Record<string, unknown> = options.parse({});

export const CONVENTIONS = {
  fps: 80,
  controlMode: 'delta',
  stateNames: ['eef.x', 'eef.y', 'eef.z', 'gripper.opening'],
  actionNames: ['eef.delta.x', 'eef.delta.y', 'eef.delta.z', 'gripper.command'],
  robotType: 'sawyer',
} as const;

export default defineIntegration({
  type: 'metaworld',
  description: 'Meta-World: 50 tabletop manipulation tasks for a Sawyer arm',
  engine: '3.15.0',
  defaultTask: 'metaworld-push-v3',
  suites: [...SUITES.keys()],
  listTaskFiles: () => [], // the models are part of the package
  options,
  tasks: (suite, settings, engine) =>
    getTaskNames(suite).map((name) => ({
      name,
      instruction: getInstruction(name),
      maxEpisodeSteps: 500,
      load: () => loadTask(getTaskDefinition(name), settings, engine),
      preload: () => preloadTask(getTaskDefinition(name), engine),
    })),
  conventions: () => CONVENTIONS,
  lerobot: {
    // LeRobot's config always sends these two, and has no field for the others.
    kwargs(_, settings) {
      const changedOptions = Object.entries(settings).filter(([name, value]) => value !== DEFAULTS[name]);
      const changedKwargs = Object.fromEntries(
        changedOptions.map(([name, value]) => [toSnakeCase(name), value]),
      );
      return { gym_kwargs: { obs_type: settings.obsType, render_mode: 'rgb_array', ...changedKwargs } };
    },
    ignored: ['render_mode', 'visualization_width', 'visualization_height'],
    savedDefaults: { fps: 80, episode_length: 400, multitask_eval: true },
  },
});
