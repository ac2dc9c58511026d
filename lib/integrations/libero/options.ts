// The options of LeRobot's LIBERO env, with its evaluation defaults.
import { z } from '#zod';
import { createInvalidArgumentError, createUnknownNameError } from '../../common/errors.js';
import { ARENAS } from './arenas.js';

const SETTLING_STEPS = 10;
/**
 * The cameras of the robot and of every arena, so that a misspelling is rejected before a scene is compiled.
 */
const CAMERAS = new Set([
  ...[...ARENAS.values()].flatMap((arena) => Object.keys(arena.cameras)),
  ...['birdview', 'sideview', 'robot0_robotview', 'robot0_eye_in_hand'],
]);

const LEROBOT_NAMES: Readonly<Record<string, string>> = {
  agentview_image: 'image',
  robot0_eye_in_hand_image: 'image2',
};

const createImageSizeSchema = (dimension: string) =>
  z.int().min(1).max(8192).default(360).describe(`Image ${dimension} in pixels`);

export const optionsSchema = z
  .object({
    taskIds: z.array(z.int().min(0)).min(1).optional().describe('Only these tasks of each suite'),
    episodeLength: z.int().min(1).optional().describe("The step limit, instead of the suite's"),
    obsType: z
      .enum(['pixels_agent_pos', 'pixels', 'state'])
      .default('pixels_agent_pos')
      .describe("The observation's contents; state renders no images"),
    cameraName: z
      .union([z.string(), z.array(z.string())])
      .default(Object.keys(LEROBOT_NAMES).join())
      .describe('Comma-separated cameras, each as <camera>_image'),
    cameraNameMapping: z
      .record(z.string(), z.string().min(1))
      .optional()
      .describe("Each camera's name in observations; by default image and image2"),
    observationHeight: createImageSizeSchema('height'),
    observationWidth: createImageSizeSchema('width'),
    initStates: z
      .boolean()
      .default(true)
      .describe('Start from the stored states; otherwise sample them from the seed'),
    controlMode: z
      .enum(['relative', 'absolute'])
      .default('relative')
      .describe("Whether an action is a change in the gripper's pose, or the pose itself"),
    fps: z.number().min(1).max(250).optional().describe('Steps per simulated second; 20 by default'),
    controlFreq: z
      .number()
      .min(1)
      .max(250)
      .optional()
      .describe("Another name for fps, as in LeRobot's gym_kwargs"),
    numStepsWait: z
      .int()
      .min(1)
      .max(10_000)
      .default(SETTLING_STEPS)
      .describe('Idle steps in each reset, for objects to settle'),
    hardReset: z
      .boolean()
      .default(true)
      .describe("No effect: every reset gives the episode of LeRobot's hard reset"),
    isLiberoPlus: z
      .boolean()
      .default(false)
      .refine((isPlus) => !isPlus, 'LIBERO-plus is not supported')
      .describe('Must be false'),
  })
  .refine(
    ({ fps, controlFreq }) => !fps || !controlFreq || fps === controlFreq,
    'fps and controlFreq are one setting: give only one',
  );

export type Options = z.output<typeof optionsSchema>;

export const getFps = (options: Options) => options.fps ?? options.controlFreq ?? 20;

const getCameraName = (imageName: string) => imageName.replace(/_image$/, '');

/** The model's name of each camera, and its key in observations. */
export function resolveCameras({
  cameraName,
  cameraNameMapping,
}: Options): { camera: string; name: string }[] {
  const imageNames = [cameraName]
    .flat()
    .flatMap((text) => text.split(','))
    .map((text) => text.trim());
  const cameras = new Set(imageNames.filter(Boolean).map(getCameraName));
  const mapping = new Map(
    Object.entries({ ...LEROBOT_NAMES, ...cameraNameMapping }).map(([text, name]) => [
      getCameraName(text),
      name,
    ]),
  );
  const namedCameras = [...cameras].map((camera) => ({ camera, name: mapping.get(camera) ?? camera }));
  const keys = namedCameras.map(({ name }) => name);
  if (keys.length === 0)
    throw createInvalidArgumentError(
      'cameraName',
      "at least one camera (obsType 'state' renders none)",
      cameraName,
    );
  if (new Set(keys).size < keys.length)
    throw createInvalidArgumentError("The cameras' names in observations", 'different', keys);
  const unknownCamera = [...cameras, ...mapping.keys()].find((camera) => !CAMERAS.has(camera));
  if (unknownCamera !== undefined) throw createUnknownNameError('LIBERO camera', unknownCamera, CAMERAS);
  return namedCameras;
}

/** `sim.kwargs`, as LeRobot's own LIBERO config writes it. */
export function toLerobotKwargs(options: Options): Record<string, unknown> {
  return {
    gym_kwargs: {
      obs_type: options.obsType,
      render_mode: 'rgb_array',
      observation_height: options.observationHeight,
      observation_width: options.observationWidth,
      control_freq: getFps(options),
      hard_reset: options.hardReset,
      ...(options.taskIds && { task_ids: options.taskIds }),
      ...(options.numStepsWait !== SETTLING_STEPS && { num_steps_wait: options.numStepsWait }),
    },
    camera_name: options.cameraName,
    init_states: options.initStates,
    control_mode: options.controlMode,
    episode_length: options.episodeLength ?? null,
    camera_name_mapping: options.cameraNameMapping ?? null,
    is_libero_plus: options.isLiberoPlus,
  };
}
