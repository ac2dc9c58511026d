import { z } from '#zod';
import type { ImageSize } from '../policy.js';

/** The policy types that can read images unresized, with the field of config.json that makes each resize them. */
const RESIZE_FIELDS: Readonly<Record<string, string | null>> = {
  act: null,
  gaussian_actor: null,
  tdmpc: null,
  vqbet: null,
  diffusion: 'resize_shape',
  multi_task_dit: 'image_resize_shape',
  smolvla: 'resize_imgs_with_padding',
  xvla: 'resize_imgs_with_padding',
};

const configSchema = z.looseObject({
  type: z.string(),
  input_features: z.record(z.string(), z.object({ type: z.string(), shape: z.array(z.int()) })),
});

/**
 * The size of the cameras that a checkpoint was trained on. Undefined if the model or one of its
 * `preprocessorNames` resizes images, or if its cameras have several sizes.
 */
export function getTrainingImageSize(
  config: unknown,
  preprocessorNames: readonly string[],
): ImageSize | undefined {
  const { data } = configSchema.safeParse(config);
  if (!data || !Object.hasOwn(RESIZE_FIELDS, data.type)) return undefined;
  const resizeField = RESIZE_FIELDS[data.type];
  if ((resizeField && data[resizeField]) || preprocessorNames.some((name) => /resize/i.test(name)))
    return undefined;
  const shapes = Object.entries(data.input_features)
    .filter(([key, { type }]) => type === 'VISUAL' && !key.includes('empty_camera'))
    .map(([, { shape }]) => shape);
  if (new Set(shapes.map(String)).size !== 1 || shapes[0].length !== 3 || shapes[0][0] !== 3)
    return undefined;
  return { height: shapes[0][1], width: shapes[0][2] };
}
