// Resolves validated view options against a model, into the numbers that the addon reads.
import { createUnknownNameError, MjgymError } from '../../common/errors.js';
import type { Model } from '../model.js';
import { checkFinite } from '../model-edits.js';
import {
  type FreeCamera,
  GROUP_COUNT,
  MODE_FLAGS,
  MODES,
  type RenderFlags,
  type ViewOptions,
} from './options.js';

type GroupOption = Extract<keyof ViewOptions, `${string}Groups`>;

/** Arrays of flags are sparse: a missing element keeps MuJoCo's default. */
export interface ViewSettings extends Partial<Record<GroupOption, boolean[]>> {
  width: number;
  height: number;
  mode: number;
  flipX: boolean;
  flipY: boolean;
  camera: Omit<FreeCamera, 'trackBody'> & { fixed: number; trackedBody: number };
  renderFlags: boolean[];
  visualFlags: boolean[];
}

function resolveCamera(model: Model, camera: ViewOptions['camera'] = -1): ViewSettings['camera'] {
  if (camera === -1) return { fixed: -1, trackedBody: -1 };
  if (typeof camera !== 'object') return { fixed: model.id('camera', camera), trackedBody: -1 };
  const { lookat, trackBody, ...pose } = camera;
  return {
    fixed: -1,
    trackedBody: trackBody === undefined ? -1 : model.id('body', trackBody),
    lookat: lookat === undefined ? undefined : Array.from(checkFinite('camera.lookat', lookat, 3)),
    ...pose,
  };
}

function resolveFlags(
  { enums }: Model,
  flags: RenderFlags = {},
): Pick<ViewSettings, 'renderFlags' | 'visualFlags'> {
  const resolved = { renderFlags: [] as boolean[], visualFlags: [] as boolean[] };
  const [renderIndices, visualIndices]: Record<string, number>[] = [
    { ...enums.mjtRndFlag },
    { ...enums.mjtVisFlag },
  ];
  for (const [name, value] of Object.entries(flags)) {
    if (Object.hasOwn(MODE_FLAGS, name)) {
      const mode = MODE_FLAGS[name as keyof typeof MODE_FLAGS];
      throw new MjgymError('INVALID_ARGUMENT', `flags.${name} is not supported. Use mode: '${mode}'.`);
    }
    const suffix = name === name.toLowerCase() ? name.toUpperCase() : '';
    const renderIndex = renderIndices[`mjRND_${suffix}`];
    const index = renderIndex ?? visualIndices[`mjVIS_${suffix}`];
    if (index === undefined) {
      const names = Object.keys({ ...renderIndices, ...visualIndices }).flatMap(
        (key) => /^mj(?:RND|VIS)_(.*)/.exec(key)?.[1].toLowerCase() ?? [],
      );
      throw createUnknownNameError(
        'render flag',
        name,
        names.filter((validName) => !Object.hasOwn(MODE_FLAGS, validName)),
      );
    }
    if (value !== undefined)
      (renderIndex === undefined ? resolved.visualFlags : resolved.renderFlags)[index] = value;
  }
  return resolved;
}

export function resolveView(model: Model, width: number, height: number, options: ViewOptions): ViewSettings {
  const { camera, mode = 'rgb', flip, flags, ...groups } = options;
  const settings: ViewSettings = {
    width,
    height,
    mode: MODES.indexOf(mode),
    flipX: flip === 'horizontal' || flip === 'both',
    flipY: flip === 'vertical' || flip === 'both',
    camera: resolveCamera(model, camera),
    ...resolveFlags(model, flags),
  };
  for (const [name, visible] of Object.entries(groups)) {
    if (visible)
      settings[name as GroupOption] = Array.from({ length: GROUP_COUNT }, (_, group) =>
        visible.includes(group),
      );
  }
  return settings;
}

/** `options` override `defaults`. Flags are merged individually. */
export function mergeOptions(defaults: ViewOptions, options: ViewOptions): ViewOptions {
  const defined = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  const flags = defaults.flags && options.flags && { flags: { ...defaults.flags, ...options.flags } };
  return { ...defaults, ...defined, ...flags };
}
