import { z } from '#zod';

const MAX_IMAGE_SIDE = 4096;

const imageSizeSchema = z.int().min(1).max(MAX_IMAGE_SIDE).default(480);
const boundSchema = z.union([z.number(), z.literal([-Infinity, Infinity])]);

const createWeightSchema = (description: string) =>
  z.number().optional().describe(`Weight of ${description}`);
const createRangeSchema = (description: string) =>
  z.tuple([boundSchema, boundSchema]).optional().describe(`[low, high] of ${description}`);
const createIncludeSchema = (field: string) => z.boolean().optional().describe(`Observe ${field}`);

const freeCameraSchema = z.strictObject({
  distance: z.number().optional(),
  azimuth: z.number().optional(),
  elevation: z.number().optional(),
  lookat: z.tuple([z.number(), z.number(), z.number()]).optional(),
  trackbodyid: z.int().optional(), // accepted for Gymnasium compatibility; a free camera ignores it
});

/** The options that every task takes. */
const commonOptions = {
  obsType: z
    .enum(['state', 'pixels', 'pixels_agent_pos'])
    .default('state')
    .describe(
      "Gymnasium's vector as environment_state, the camera alone, or the camera and that vector as agent_pos",
    ),
  width: imageSizeSchema.describe('Image width'),
  height: imageSizeSchema.describe('Image height'),
  cameraName: z
    .string()
    .optional()
    .describe("One of the model's cameras, such as track, in place of the free one"),
  cameraId: z.int().min(-1).optional().describe('The same by index; -1 is the free camera'),
  defaultCameraConfig: freeCameraSchema
    .optional()
    .describe("The free camera's distance, azimuth, elevation and lookat"),
  xmlFile: z.string().optional().describe("Another model: a path, or the name of one of Gymnasium's"),
  frameSkip: z.int().min(1).max(10_000).optional().describe('Physics steps in one env step'),
};

/** The options that only some tasks take. Each task defines their defaults. */
const taskOptions = z.object({
  resetNoiseScale: z.number().min(0).optional().describe('Size of the noise on the start state'),
  forwardRewardWeight: createWeightSchema('the reward for moving forward'),
  ctrlCostWeight: createWeightSchema('the cost of large actions'),
  contactCostWeight: createWeightSchema('the cost of contact forces'),
  impactCostWeight: createWeightSchema('the cost of contact forces, in HumanoidStandup'),
  uphCostWeight: createWeightSchema('the height reward; as in Gymnasium, it has no effect'),
  rewardDistWeight: createWeightSchema('the distance to the goal'),
  rewardNearWeight: createWeightSchema('the distance from the arm to the object'),
  rewardControlWeight: createWeightSchema('the cost of large actions, in Pusher and Reacher'),
  healthyReward: z.number().optional().describe('Reward for each step that ends healthy'),
  terminateWhenUnhealthy: z.boolean().optional().describe('End the episode on leaving a healthy range'),
  healthyZRange: createRangeSchema('a healthy torso height'),
  healthyAngleRange: createRangeSchema('a healthy torso angle'),
  healthyStateRange: createRangeSchema('every other healthy position and velocity'),
  contactForceRange: createRangeSchema('the contact forces that are observed and penalized'),
  contactCostRange: createRangeSchema('the contact cost'),
  impactCostRange: createRangeSchema('the impact cost'),
  mainBody: z
    .union([z.int().min(0), z.string()])
    .optional()
    .describe('The body whose speed is rewarded'),
  excludeCurrentPositionsFromObservation: z
    .boolean()
    .optional()
    .describe('Leave out the position on the floor'),
  includeCinertInObservation: createIncludeSchema('cinert'),
  includeCvelInObservation: createIncludeSchema('cvel'),
  includeQfrcActuatorInObservation: createIncludeSchema('qfrc_actuator'),
  includeCfrcExtInObservation: createIncludeSchema('cfrc_ext'),
});

export const options = z.object({ ...commonOptions, ...taskOptions.shape });
export const TASK_OPTION_NAMES = Object.keys(taskOptions.shape) as (keyof TaskParameters)[];

export type Options = z.output<typeof options>;
export type TaskParameters = Required<z.output<typeof taskOptions>>;
export type CameraConfig = z.output<typeof freeCameraSchema>;
