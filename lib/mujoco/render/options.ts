// The options of `Renderer`, `renderer.view` and `renderer.render`.
import { createLazySchema, type OptionsInput } from '../../common/options.js';
import type { Enums } from '../generated/fields.js';
import { RENDERER_BACKENDS } from './backends.js';

export const MODES = ['rgb', 'depth', 'segmentation'] as const;
const FLIPS = ['none', 'vertical', 'horizontal', 'both'] as const;
export const GROUP_COUNT = 6; // mjNGROUP
const MAX_SIDE = 8192;

/** MuJoCo's flags for other image types, which `mode` returns as numbers. */
export const MODE_FLAGS = { depth: 'depth', segment: 'segmentation', idcolor: 'segmentation' } as const;

export type RenderMode = (typeof MODES)[number];
export type Flip = (typeof FLIPS)[number];

type FlagName<Key> = Key extends `mj${'VIS' | 'RND'}_${infer Name}` ? Lowercase<Name> : never;
type Flag = FlagName<keyof Enums['mjtVisFlag'] | keyof Enums['mjtRndFlag']>;

/** MuJoCo's `mjRND_*` and `mjVIS_*` flags in lower case, such as `shadow` or `contactpoint`. */
export type RenderFlags = Partial<Record<Exclude<Flag, keyof typeof MODE_FLAGS>, boolean>>;

const getFreeCameraSchema = createLazySchema((z) =>
  z.strictObject({
    lookat: z.custom<ArrayLike<number>>().optional(),
    /** Metres from `lookat`. */
    distance: z.number().optional(),
    /** Degrees. */
    azimuth: z.number().optional(),
    /** Degrees; negative looks down. */
    elevation: z.number().optional(),
    /** Engine 4 keeps the image's height at `lookat`; earlier ones read `vis.global.fovy` as that height. */
    orthographic: z.boolean().optional(),
    /** Looks at the centre of mass of this body's subtree, instead of at `lookat`. */
    trackBody: z.union([z.string(), z.number()]).optional(),
  }),
);

/** A camera that orbits a point. Unset fields follow the model's default free camera. */
export type FreeCamera = OptionsInput<typeof getFreeCameraSchema>;

export const getViewSchema = createLazySchema((z) => {
  const groups = z
    .array(
      z
        .int()
        .min(0)
        .max(GROUP_COUNT - 1),
    )
    .readonly()
    .optional();
  return z.strictObject({
    /** One of the model's cameras by name or id, or a free one. The default, -1, is the model's free camera. */
    camera: z.union([z.string(), z.number(), getFreeCameraSchema()]).optional(),
    mode: z.enum(MODES).optional(),
    /** Unflipped, the image is upright and its top row comes first. */
    flip: z.enum(FLIPS).optional(),
    flags: z.record(z.string(), z.boolean().optional()).optional(),
    /** The visible groups (0 to 5). The default for each kind of element is `[0, 1, 2]`. */
    geomGroups: groups,
    siteGroups: groups,
    jointGroups: groups,
    tendonGroups: groups,
    actuatorGroups: groups,
    flexGroups: groups,
    skinGroups: groups,
  });
});

export const getRenderSchema = createLazySchema((z) =>
  getViewSchema().extend({ output: z.unknown().optional() }),
);

export const getRendererSchema = createLazySchema((z) =>
  getViewSchema().extend({
    /** Pixels, up to 8192. The default is 640. */
    width: z.int().min(1).max(MAX_SIDE).default(640),
    /** Pixels, up to 8192. The default is 480. */
    height: z.int().min(1).max(MAX_SIDE).default(480),
    /** `'cpu'` (the default) and `'gpu'` are mjgym's rasterizers. `'egl'` is MuJoCo's OpenGL renderer. */
    backend: z.enum(RENDERER_BACKENDS).default('cpu'),
    /** For `'gpu'` and `'egl'`: an index in EGL's device list, or `'gpu'`. The default is `MUJOCO_EGL_DEVICE_ID`. */
    device: z.union([z.int().min(0), z.literal('gpu')]).optional(),
    /** The default is one per core. Images do not depend on it. */
    threads: z.int().min(1).optional(),
    /** For tests: the instruction set, from 0 for the narrowest. The default is the widest that runs here. */
    simd: z.int().optional(),
  }),
);

/** The options whose types depend on the mode or the engine. */
interface TypedOptions<Mode> {
  /** The default is `'rgb'`. */
  mode?: Mode;
  flags?: RenderFlags;
}

export type ViewOptions<Mode extends RenderMode = RenderMode> = Omit<
  OptionsInput<typeof getViewSchema>,
  'mode' | 'flags'
> &
  TypedOptions<Mode>;

/** The view options here are the defaults of every frame. */
export type RendererOptions<Mode extends RenderMode = RenderMode> = Omit<
  OptionsInput<typeof getRendererSchema>,
  'mode' | 'flags'
> &
  TypedOptions<Mode>;
