import { z } from '#zod';
import { createUnknownNameError } from '../../common/errors.js';
import { getAssetPath } from '../../common/paths.js';
import { acquireModel, acquireModelAsync, Box, defineIntegration, type LoadedTask } from '../../env/index.js';
import type { EngineVersion } from '../../mujoco/index.js';
import { AlohaTask, createContactTable, OBJECT_STRIDE } from './aloha-task.js';
import { ACTION_STRIDE, SIDES } from './arm.js';
import { type AlohaSpec, TASKS } from './tasks.js';

const JOINT_NAMES = Array.from({ length: SIDES.length * ACTION_STRIDE }, (_, joint) => `joint_${joint}.pos`);

const options = z.object({
  obsType: z
    .enum(['pixels_agent_pos', 'pixels', 'state'])
    .default('pixels_agent_pos')
    .describe("state has no camera, and adds the objects' poses"),
  episodeLength: z.int().min(1).default(400).describe('The step limit'),
  instruction: z.string().optional().describe("Replaces the task's instruction"),
  fps: z.literal(50).default(50).describe('The control rate, which is fixed'),
  observationWidth: z.int().min(1).default(640),
  observationHeight: z.int().min(1).default(480),
});

function loadTask(spec: AlohaSpec, settings: z.output<typeof options>, engine: EngineVersion): LoadedTask {
  const { obsType, observationWidth: width, observationHeight: height } = settings;
  const lease = acquireModel({ path: getAssetPath('aloha', spec.file) }, engine);
  const { model } = lease;
  const contactTable = createContactTable(model, spec);
  return {
    // As gym-aloha declares them. Actions are not clipped, and the start pose itself lies outside.
    actionSpace: new Box(-1, 1, [JOINT_NAMES.length]),
    states: {
      ...(obsType !== 'pixels' && { agent_pos: new Box(-1000, 1000, [JOINT_NAMES.length], 'float64') }),
      ...(obsType === 'state' && { environment_state: Box.unbounded(spec.objects.length * OBJECT_STRIDE) }),
    },
    cameras: [
      { name: 'top', width, height, view: { camera: 'top' }, observed: obsType !== 'state' },
      ...['angle', 'front_close'].map((name) => ({
        name,
        width,
        height,
        view: { camera: name },
        observed: false,
      })),
    ],
    metricNames: [],
    create: () => new AlohaTask(model.clone(), spec, contactTable),
    dispose: () => lease[Symbol.dispose](),
  };
}

function getTaskSpec(name: string): AlohaSpec {
  if (!Object.hasOwn(TASKS, name)) throw createUnknownNameError('ALOHA task', name, Object.keys(TASKS));
  return TASKS[name];
}

export default defineIntegration({
  type: 'aloha',
  description: 'Two ViperX arms under joint control: hand over a cube, or put a peg in a socket',
  engine: '3.3.1',
  defaultTask: 'AlohaInsertion-v0',
  suites: Object.keys(TASKS),
  listTaskFiles: () => [], // the models are part of the package
  options,
  tasks(name, settings, engine) {
    const spec = getTaskSpec(name);
    const instruction = settings.instruction || spec.instruction;
    return [
      {
        name,
        instruction,
        maxEpisodeSteps: settings.episodeLength,
        load: () => loadTask(spec, settings, engine),
        preload: () => acquireModelAsync({ path: getAssetPath('aloha', spec.file) }, engine),
      },
    ];
  },
  conventions: (_, { fps }) => ({
    fps,
    controlMode: 'position',
    stateNames: JOINT_NAMES,
    actionNames: JOINT_NAMES,
    robotType: 'aloha',
  }),
  lerobot: {
    type: 'gym',
    kwargs: (name, { obsType, episodeLength, instruction }) => ({
      gym_id: `gym_aloha/${name}`,
      gym_kwargs: { obs_type: obsType, render_mode: 'rgb_array', max_episode_steps: episodeLength },
      disable_env_checker: true,
      instruction: instruction || getTaskSpec(name).instruction,
    }),
    ignored: ['gym_id', 'render_mode', 'disable_env_checker'],
  },
});
