// Readers of a checkpoint's JSON and safetensors files.
import { open, readFile } from 'node:fs/promises';
import { z } from '#zod';
import { MjgymError } from '../../common/errors.js';
import { getElementCount } from '../../common/tensor.js';
import { decodeText } from '../../common/text.js';

/** The safetensors format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
const ARRAY_TYPES: Record<string, typeof Float32Array | typeof Float64Array> = {
  F32: Float32Array,
  F64: Float64Array,
};

const countSchema = z.int().min(0);
const tensorEntrySchema = z.object({
  dtype: z.string(),
  shape: z.array(countSchema),
  data_offsets: z.tuple([countSchema, countSchema]),
});

export function createCheckpointError(message: string): MjgymError {
  return new MjgymError('BAD_CHECKPOINT', message);
}

/** Parses `value` with `schema`. Errors name the file at `path`. */
export function parseFileValue<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  path: string,
): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [{ path: keys, message }] = error.issues;
  throw createCheckpointError(`${[path, keys.join('.'), message].filter(Boolean).join(': ')}.`);
}

export async function readJson(path: string): Promise<unknown> {
  const text = decodeText(await readFile(path), path, 'BAD_CHECKPOINT');
  try {
    return JSON.parse(text);
  } catch (error) {
    throw createCheckpointError(`${path} is not JSON in UTF-8: ${(error as Error).message}`);
  }
}

/** Reads the float tensors whose names match `names`, flattened. No other tensor is read. */
export async function readTensors(path: string, names = /./): Promise<Map<string, Float32Array>> {
  const file = await open(path);
  const { size } = await file.stat();
  const createCorruptFileError = () =>
    createCheckpointError(
      `${path} is not a complete safetensors file. Download it again, or run git lfs pull.`,
    );
  const readRange = async (start: number, length: number) => {
    if (start + length > size) throw createCorruptFileError();
    return (await file.read(Buffer.alloc(length), 0, length, start)).buffer;
  };
  try {
    const length = Number((await readRange(0, 8)).readBigUInt64LE());
    if (length > MAX_HEADER_BYTES) throw createCorruptFileError();
    const { __metadata__: _, ...header } = JSON.parse((await readRange(8, length)).toString());
    const tensors = new Map<string, Float32Array>();
    for (const [name, entry] of Object.entries(header).filter(([name]) => names.test(name))) {
      const {
        dtype,
        shape,
        data_offsets: offsets,
      } = parseFileValue(tensorEntrySchema, entry, `${path}: ${name}`);
      const type = ARRAY_TYPES[dtype];
      if (!type) continue;
      const { buffer } = await readRange(
        8 + length + offsets[0],
        getElementCount(shape) * type.BYTES_PER_ELEMENT,
      );
      tensors.set(name, Float32Array.from(new type(buffer)));
    }
    return tensors;
  } catch (error) {
    throw error instanceof SyntaxError ? createCorruptFileError() : error;
  } finally {
    await file.close();
  }
}
