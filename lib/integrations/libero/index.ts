import { checkInteger } from '../../common/errors.js';
import { defineIntegration, type TaskSpec } from '../../env/index.js';
import { getActionNames, STATE_NAMES } from './adapter.js';
import { fetchAssets, getAssetDirectory, hasAssets } from './assets.js';
import { demonstrationFormat } from './demonstrations/format.js';
import { loadTask, preloadTask } from './load.js';
import { getFps, optionsSchema, resolveCameras, toLerobotKwargs } from './options.js';
import { composeScene } from './scene.js';
import { getSuiteTasks, readTaskProblem, STEP_LIMITS } from './suites.js';

export default defineIntegration({
  type: 'libero',
  description: 'LIBERO: 130 household tasks for a Panda arm, each with a language instruction',
  engine: '3.3.1',
  defaultTask: 'libero_10',
  suites: Object.keys(STEP_LIMITS),
  options: optionsSchema,

  tasks(suite, options, engine) {
    const members = getSuiteTasks(suite);
    const cameras = resolveCameras(options);
    const specs: Record<number, TaskSpec> = {};
    for (const id of options.taskIds ?? members.keys()) {
      const files = members[checkInteger(`A task id in ${suite}`, id, 0, members.length - 1)];
      specs[id] = {
        name: files.name,
        instruction: files.instruction,
        maxEpisodeSteps:
          options.episodeLength ??
          STEP_LIMITS[suite] ??
          files.demonstrations?.starts.reduce((limit, { length }) => Math.max(limit, length), 0),
        load: () => loadTask(files, options, cameras, engine),
        preload: () => preloadTask(files, engine),
      };
    }
    return specs;
  },

  conventions(_, options) {
    const isAbsolute = options.controlMode === 'absolute';
    return {
      fps: getFps(options),
      controlMode: isAbsolute ? 'eef_pose' : 'delta',
      stateNames: STATE_NAMES,
      actionNames: getActionNames(isAbsolute),
      robotType: 'panda',
    };
  },

  recordingDefaults: { initStates: false },
  listTaskFiles(suite, taskId, { initStates }) {
    const task = getSuiteTasks(suite)[taskId];
    const { files } = composeScene(readTaskProblem(task), getAssetDirectory());
    const startStates = task.demonstrations?.path ?? (initStates && task.startStates);
    return [...new Set([task.bddl, ...(startStates ? [startStates] : [])]), ...files];
  },

  demonstrations: demonstrationFormat,
  prepare: fetchAssets,
  isPrepared: hasAssets,
  lerobot: {
    kwargs: (_, options) => toLerobotKwargs(options),
    ignored: ['render_mode', 'visualization_width', 'visualization_height'],
  },
});
