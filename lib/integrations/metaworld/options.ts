import { z } from '#zod';

const CAMERAS = ['corner2', 'corner', 'corner3', 'topview', 'behindGripper', 'gripperPOV'] as const;
const imageSizeSchema = z.int().min(1).max(4096).default(480);

export const options = z.object({
  obsType: z
    .enum(['pixels_agent_pos', 'pixels', 'state'])
    .default('pixels_agent_pos')
    .describe("The camera and the hand's 4 values, the camera alone, or those 4 and the 39 native values"),
  cameraName: z.enum(CAMERAS).default('corner2').describe('The camera for observations and videos'),
  observationWidth: imageSizeSchema.describe('Image width in pixels'),
  observationHeight: imageSizeSchema.describe('Image height in pixels'),
  terminateOnSuccess: z
    .boolean()
    .default(true)
    .describe("End the episode at its first success, as LeRobot does; false plays the original's 500 steps"),
});

export type Options = z.output<typeof options>;
