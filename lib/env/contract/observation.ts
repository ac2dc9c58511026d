// Observations under an env's own keys, and under LeRobot's canonical ones.
import { createInvalidArgumentError } from '../../common/errors.js';
import { isTensor, type Tensor } from '../../common/tensor.js';
import { flipImage, type Image } from '../../math/image.js';
import { Box, Dict, type Space } from './spaces.js';
import type { LoadedTask } from './task.js';

/** The observation of an `Env`: `pixels` (one image, or one for each camera), `agent_pos`, ... */
export type Observation = Record<string, Tensor | Record<string, Tensor>> & {
  pixels?: Tensor<Uint8Array> | Record<string, Tensor<Uint8Array>>;
  agent_pos?: Tensor;
  environment_state?: Tensor;
};

/** Observations under LeRobot's keys. */
export interface CanonicalObservation {
  [key: string]: Tensor;
  [imageKey: `observation.image${string}`]: Tensor<Uint8Array>;
}

/** One tensor of an observation. */
export interface Field {
  /** The canonical key. */
  readonly key: string;
  /** The key in `Observation`, and the nested key for a named camera. */
  readonly name: string;
  readonly cameraName?: string;
  /** For an image: its index in the task's `cameras`. */
  readonly camera?: number;
  readonly space: Box;
}

const STATE_KEYS = new Map([
  ['agent_pos', 'observation.state'],
  ['environment_state', 'observation.environment_state'],
]);

function getImageKey(cameraName: string | undefined): string {
  return cameraName === undefined ? 'observation.image' : `observation.images.${cameraName}`;
}

function getStateKey(name: string): string {
  return STATE_KEYS.get(name) ?? (name.startsWith('observation.') ? name : `observation.${name}`);
}

function sortCanonically(names: string[]): string[] {
  return [...new Set([...STATE_KEYS.keys(), ...names])].filter((name) => names.includes(name));
}

/** A task's observations, in canonical order: the cameras, then the states. */
export function listFields({ cameras, states }: LoadedTask): Field[] {
  const images = cameras.flatMap(({ name: cameraName, width, height, observed }, camera) => {
    const space = new Box(0, 255, [height, width, 3], 'uint8');
    return observed ? [{ key: getImageKey(cameraName), name: 'pixels', cameraName, camera, space }] : [];
  });
  if (
    images.length > 1 &&
    new Set(images.map((image) => image.cameraName).filter(Boolean)).size < images.length
  ) {
    throw createInvalidArgumentError(
      'The names of several observed cameras',
      'present and different',
      images.map((image) => image.cameraName),
    );
  }
  const stateFields = sortCanonically(Object.keys(states)).map((name) => ({
    key: getStateKey(name),
    name,
    space: states[name],
  }));
  return [...images, ...stateFields];
}

/** Arranges one value for each field as `Env` returns them. */
export function nestFields<T>(
  fields: readonly Field[],
  values: readonly T[],
): Record<string, T | Record<string, T>> {
  const nested: Record<string, T | Record<string, T>> = {};
  for (let i = 0; i < fields.length; i++) {
    const { name, cameraName } = fields[i];
    nested[name] = cameraName === undefined ? values[i] : { ...nested[name], [cameraName]: values[i] };
  }
  return nested;
}

export function createObservationSpace(fields: readonly Field[]): Dict {
  const nested = nestFields(
    fields,
    fields.map((field) => field.space),
  );
  const toSpace = (value: Box | Record<string, Box>): Space =>
    value instanceof Box ? value : new Dict(value);
  return new Dict(Object.fromEntries(Object.entries(nested).map(([name, value]) => [name, toSpace(value)])));
}

/** The space of one row of a vector env's observations. */
export function createCanonicalSpace(fields: readonly Field[]): Dict {
  const toFloat32 = (space: Box) => new Box(space.low, space.high, space.shape, 'float32');
  return new Dict(
    Object.fromEntries(
      fields.map(({ key, space }) => [key, space.dtype === 'float64' ? toFloat32(space) : space]),
    ),
  );
}

/**
 * One env's observation under LeRobot's keys: images unchanged (or rotated by 180 degrees with
 * `flipImages`), other tensors as float32, and anything else dropped.
 */
export function canonicalObservation(
  obs: Readonly<Record<string, unknown>>,
  { flipImages = false } = {},
): CanonicalObservation {
  const { pixels, ...rest } = obs;
  const canonical: CanonicalObservation = {};
  const images = isTensor(pixels) ? [[undefined, pixels] as const] : Object.entries(pixels ?? {});
  for (const [cameraName, image] of images) {
    const key = getImageKey(cameraName);
    if (
      !isTensor(image) ||
      !(image.data instanceof Uint8Array) ||
      image.shape.length !== 3 ||
      image.shape[2] !== 3
    ) {
      throw createInvalidArgumentError(key, 'a uint8 tensor of shape [H, W, 3]', image);
    }
    canonical[key] = flipImages ? flipImage(image as Image, 'both') : image;
  }
  for (const name of sortCanonically(Object.keys(rest))) {
    const value = rest[name];
    if (isTensor(value))
      canonical[getStateKey(name)] = { data: new Float32Array(value.data), shape: [...value.shape] };
  }
  return canonical;
}
