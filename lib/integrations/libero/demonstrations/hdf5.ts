// Reads LIBERO demonstrations in robosuite's HDF5 layout (demo.hdf5) or in LIBERO's own (<task>_demo.hdf5).
// Both have data/demo_<n>/{states,actions} and a model_file attribute. h5wasm reads from disk on demand.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import h5wasm, { Dataset, File, Group } from 'h5wasm/node';
import { z } from '#zod';
import { checkInteger, formatValue, getErrorMessage, MjgymError } from '../../../common/errors.js';
import type { Tensor } from '../../../common/tensor.js';
import type { Demonstration, DemonstrationFile } from '../../../env/index.js';
import { type BodyPose, cacheHeader, createDemonstrationError, type DemonstrationHeader } from './header.js';

const ACTION_SIZE = 7;
/** Per array of one demonstration: 20 minutes of a scene with 100 objects. */
const MAX_ARRAY_ELEMENTS = 2 ** 25;
const OUTPUT_MAX = [0.05, 0.05, 0.05, 0.5, 0.5, 0.5];

/** robosuite's env arguments. The actions are valid in this env only for LIBERO's robot and controller. */
const envKwargsSchema = z.object({
  robots: z.preprocess(
    (robots) => String(robots ?? 'Panda'),
    z.string().regex(/^\w*Panda$/, 'must be one Panda'),
  ),
  control_freq: z.number().default(20),
  controller_configs: z
    .object({
      type: z.literal('OSC_POSE', 'must be OSC_POSE').optional(),
      control_delta: z.boolean().default(true),
      output_max: z
        .unknown()
        .refine((limits) => isDeepStrictEqual(limits, OUTPUT_MAX), `must be [${OUTPUT_MAX.join(', ')}]`)
        .optional(),
    })
    .prefault({}),
});

function readText(group: Group, name: string): string | undefined {
  const value = group.attrs[name]?.value;
  return typeof value === 'string' ? value : undefined;
}

function readEnvKwargs(data: Group): z.output<typeof envKwargsSchema> {
  const envArgs = JSON.parse(readText(data, 'env_args') ?? '{}');
  const result = envKwargsSchema.safeParse(
    envArgs.env_kwargs ?? JSON.parse(readText(data, 'env_info') ?? '{}'),
    {
      reportInput: true,
    },
  );
  if (result.success) return result.data;
  const [{ path, message, input }] = result.error.issues;
  throw new Error(`the env argument ${path.join('.')} ${message}; got ${formatValue(input)}`);
}

function getMatrix(group: Group, name: string): { dataset: Dataset; shape: number[] } {
  const dataset = group.get(name);
  const shape = dataset instanceof Dataset ? dataset.shape : undefined;
  if (shape?.length === 2 && shape[0] > 0 && shape[0] * shape[1] <= MAX_ARRAY_ELEMENTS)
    return { dataset: dataset as Dataset, shape };
  throw new Error(
    `${group.path}/${name} must be a matrix of 1 to ${MAX_ARRAY_ELEMENTS} values; got the shape ${formatValue(shape)}`,
  );
}

/** Reads the first `rowCount` rows, by default all. */
function readMatrix(group: Group, name: string, rowCount?: number): Tensor<Float64Array> {
  const { dataset, shape } = getMatrix(group, name);
  const rows = rowCount ?? shape[0];
  const data = Float64Array.from(dataset.slice([[0, rows]]) as ArrayLike<number>, Number);
  if (!data.every(Number.isFinite)) throw new Error(`${dataset.path} has a value that is not finite`);
  return { data, shape: [rows, shape[1]] };
}

/** The root body of each object and fixture, in document order. Compiling the model would take seconds. */
function parseBodyPoses(xml: string): Record<string, BodyPose> {
  const tags = xml.matchAll(/<body\s[^>]*?\bname="([^"]*_main)"[^>]*>/g);
  return Object.fromEntries(
    Array.from(tags, ([tag, name]) => {
      const readNumbers = (attribute: string, defaults: number[]) => {
        const text = tag.match(new RegExp(`\\s${attribute}="([^"]*)"`))?.[1];
        const values = text?.trim().split(/\s+/).map(Number) ?? defaults;
        if (values.length === defaults.length && values.every(Number.isFinite)) return values;
        throw new Error(`in model_file, the ${attribute} of ${name} is ${formatValue(text)}`);
      };
      const quat = readNumbers('quat', [1, 0, 0, 0]);
      return [
        name,
        { pos: readNumbers('pos', [0, 0, 0]), quat: quat.map((value) => value / Math.hypot(...quat)) },
      ];
    }),
  );
}

function readHeader(data: Group, names: readonly string[]): DemonstrationHeader {
  const starts = names.map((name) => {
    const group = data.get(name) as Group;
    const [stateCount] = getMatrix(group, 'states').shape;
    const [length, actionSize] = getMatrix(group, 'actions').shape;
    if (actionSize !== ACTION_SIZE || (stateCount !== length && stateCount !== length + 1))
      throw new Error(
        `${group.path} has ${stateCount} states and ${length} actions of ${actionSize} values; expected one action of ${ACTION_SIZE} values per state`,
      );
    const bodyPoses = parseBodyPoses(readText(group, 'model_file') ?? '');
    return { name, length, state: Array.from(readMatrix(group, 'states', 1).data), bodyPoses };
  });
  return {
    bddlPath: readText(data, 'bddl_file_name'),
    bddlText: readText(data, 'bddl_file_content'),
    starts,
  };
}

/** Runs `read`, and adds `path` to any error. */
function readWithPath<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (cause) {
    if (cause instanceof MjgymError) throw cause;
    // The HDF5 library's message is a stack of errors, whose last entry is the root cause.
    const message = getErrorMessage(cause);
    throw createDemonstrationError(path, [...message.matchAll(/\(\): (.*)/g)].at(-1)?.[1] ?? message, cause);
  }
}

export async function openDemonstrationFile(filePath: string): Promise<DemonstrationFile> {
  const path = resolve(filePath);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new MjgymError('FILE_NOT_FOUND', `There is no demonstration file at ${path}.`);
  (await h5wasm.ready).activate_throwing_error_handler();
  const file = readWithPath(path, () => new File(path, 'r'));
  let isClosed = false;
  const closeFile = () => {
    if (!isClosed) file.close();
    isClosed = true;
  };
  try {
    return readWithPath(path, () => {
      const data = file.get('data');
      const keys = data instanceof Group ? data.keys() : [];
      const names = keys
        .filter((key) => /^demo_\d+$/.test(key))
        .sort((a, b) => Number(a.slice(5)) - Number(b.slice(5)));
      if (!(data instanceof Group) || names.length === 0) throw new Error('it has no group data/demo_<n>');
      const { control_freq, controller_configs } = readEnvKwargs(data);
      cacheHeader(path, () => readHeader(data, names));

      const readDemonstration = (index: number): Demonstration => {
        if (isClosed) throw new MjgymError('CLOSED', `${path} is closed.`);
        const name = names[checkInteger('index', index, 0, names.length - 1)];
        const readArray = (arrayName: string) =>
          readWithPath(path, () => readMatrix(data.get(name) as Group, arrayName));
        return { name, states: readArray('states'), actions: readArray('actions') };
      };
      const controlMode = controller_configs.control_delta ? 'delta' : 'eef_pose';
      return {
        path,
        length: names.length,
        fps: control_freq,
        controlMode,
        read: readDemonstration,
        close: closeFile,
      };
    });
  } catch (error) {
    closeFile();
    throw error;
  }
}
