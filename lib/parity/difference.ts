// Finds the differences between two samples.
import type { Tensor } from '../common/tensor.js';
import { type BackendMetadata, isImage, type Sample } from './backend.js';

export interface Tolerances {
  /** For numbers: absolute up to a magnitude of 1, and relative above. 0 requires bitwise equality. */
  tolerance: number;
  /** For images, in dB. Infinity requires bytewise equality. */
  minPsnr: number;
}

export const CHECKS = [
  'settings',
  'observations',
  'rendering',
  'rewards',
  'success',
  'episode_length',
  'freezing',
  'clean_up',
] as const;

export type CheckName = (typeof CHECKS)[number];

export interface Difference {
  check: CheckName;
  /** An observation's key, or a field of the result. */
  field: string;
  /** The first differing element of the observation: a component's name or index, or a pixel. */
  component?: string;
  expected: unknown;
  actual: unknown;
  /** In dB, for two images of the same shape. */
  psnr?: number;
}

function isClose(expected: number, actual: number, tolerance: number): boolean {
  if (tolerance === 0) return Object.is(expected, actual);
  return Math.abs(expected - actual) <= tolerance * Math.max(1, Math.abs(expected));
}

export function hasSameShape(a: Tensor, b: Tensor): boolean {
  return a.shape.join() === b.shape.join();
}

/** Peak signal-to-noise ratio in dB: Infinity for identical images, and 0 for different shapes. */
export function computePsnr(a: Tensor, b: Tensor): number {
  if (!hasSameShape(a, b)) return 0;
  if (Buffer.compare(a.data as Uint8Array, b.data as Uint8Array) === 0) return Infinity;
  let squaredError = 0;
  for (let index = 0; index < a.data.length; index++) squaredError += (a.data[index] - b.data[index]) ** 2;
  return 10 * Math.log10((255 ** 2 * a.data.length) / squaredError);
}

export function formatComponent(metadata: BackendMetadata, field: string, index: number): string {
  const name = metadata.features?.find((feature) => feature.name === field)?.names[index];
  return name ? `${index} (${name})` : String(index);
}

export function compareTensors(
  field: string,
  expected: Tensor | undefined,
  actual: Tensor | undefined,
  tolerances: Tolerances,
  metadata: BackendMetadata,
): Difference | undefined {
  const check = [expected, actual].every((tensor) => !tensor || isImage(tensor))
    ? 'rendering'
    : 'observations';
  if (!expected || !actual || !hasSameShape(expected, actual)) {
    return {
      check,
      field,
      component: 'shape',
      expected: expected?.shape ?? null,
      actual: actual?.shape ?? null,
    };
  }
  if (check === 'observations') {
    const mismatchIndex = expected.data.findIndex(
      (value, index) => !isClose(value, actual.data[index], tolerances.tolerance),
    );
    if (mismatchIndex < 0) return undefined;
    return {
      check,
      field,
      component: formatComponent(metadata, field, mismatchIndex),
      expected: expected.data[mismatchIndex],
      actual: actual.data[mismatchIndex],
    };
  }

  const psnr = computePsnr(expected, actual);
  if (psnr >= tolerances.minPsnr) return undefined;
  const pixel = Math.floor(expected.data.findIndex((value, index) => value !== actual.data[index]) / 3);
  const getPixelColor = ({ data }: Tensor) => [...data.subarray(3 * pixel, 3 * pixel + 3)];
  const component = `row ${Math.floor(pixel / expected.shape[1])}, column ${pixel % expected.shape[1]}`;
  return { check, field, component, expected: getPixelColor(expected), actual: getPixelColor(actual), psnr };
}

/** Returns every differing field. States precede images, because a wrong state explains a wrong image. */
export function compareSamples(
  expected: Sample,
  actual: Sample,
  tolerances: Tolerances,
  metadata: BackendMetadata,
): Difference[] {
  const keys = new Set([...Object.keys(expected.obs), ...Object.keys(actual.obs)]);
  const obsDifferences = [...keys].flatMap(
    (key) => compareTensors(key, expected.obs[key], actual.obs[key], tolerances, metadata) ?? [],
  );
  const compareField = (
    check: CheckName,
    name: string,
    key: keyof Sample,
    isSame = expected[key] === actual[key],
  ): Difference[] => (isSame ? [] : [{ check, field: name, expected: expected[key], actual: actual[key] }]);
  return [
    ...obsDifferences.filter(({ check }) => check === 'observations'),
    ...obsDifferences.filter(({ check }) => check === 'rendering'),
    ...compareField(
      'observations',
      'task',
      'task',
      (expected.task ?? actual.task) === (actual.task ?? expected.task),
    ),
    ...compareField(
      'rewards',
      'reward',
      'reward',
      isClose(expected.reward, actual.reward, tolerances.tolerance),
    ),
    ...compareField('success', 'is_success', 'isSuccess'),
    ...compareField('episode_length', 'terminated', 'terminated'),
    ...compareField('episode_length', 'truncated', 'truncated'),
    ...compareField('episode_length', 'elapsed_steps', 'elapsedSteps'),
  ];
}

/** Gymnasium rounds the rate that it declares. */
export function hasDifferentFps(
  { fps: expected }: BackendMetadata,
  { fps: actual }: BackendMetadata,
): boolean {
  if (expected === undefined || actual === undefined) return false;
  return (
    !isClose(expected, actual, 1e-9) && Math.round(expected) !== actual && Math.round(actual) !== expected
  );
}

/** Returns the conventions that both backends declare with different values. */
export function compareMetadata(expected: BackendMetadata, actual: BackendMetadata): Difference[] {
  const getComponentNames = (metadata: BackendMetadata, key: string) =>
    metadata.features?.find(({ name }) => name === key)?.names.join(', ');
  const pairs: [string, unknown, unknown][] = [
    ['fps', hasDifferentFps(expected, actual) ? expected.fps : undefined, actual.fps],
    ['action size', expected.actionSize, actual.actionSize],
    ['control_mode', expected.controlMode, actual.controlMode],
    ['semantics', expected.semantics, actual.semantics],
    [
      'state_names',
      getComponentNames(expected, 'observation.state'),
      getComponentNames(actual, 'observation.state'),
    ],
  ];
  return pairs
    .filter(([, first, second]) => first !== undefined && second !== undefined && first !== second)
    .map(([field, first, second]) => ({ check: 'settings', field, expected: first, actual: second }));
}
