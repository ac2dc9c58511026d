// A recorded run: gzipped JSON Lines, with a header and then one line per command. See docs/parity.md.
import { isUtf8 } from 'node:buffer';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { z } from '#zod';
import { MjgymError } from '../common/errors.js';
import { ARRAY_TYPES, getElementCount, type Tensor } from '../common/tensor.js';
import type { EnvCommand, ParityBackend, Sample } from './backend.js';

const FORMAT = 'mjgym-trace';
const VERSION = 1;
const MAX_LINE_BYTES = 2 ** 28;
const NEWLINE = 10;

const headerSchema = z.object({
  format: z.literal(FORMAT),
  version: z.literal(VERSION, `this release reads version ${VERSION} only`),
  source: z.string().nullish(),
  fps: z.number().positive().nullish(),
  engine: z.string().nullish(),
  renderer: z.string().nullish(),
  /** The env to compare with by default. */
  env: z
    .object({
      type: z.string(),
      suite: z.string(),
      task_id: z.int(),
      kwargs: z.record(z.string(), z.unknown()),
    })
    .nullish(),
});

export type TraceHeader = Omit<z.output<typeof headerSchema>, 'format' | 'version'>;

const tensorSchema = z
  .object({ dtype: z.enum(['uint8', 'float32']), shape: z.array(z.int().min(0)), data: z.string() })
  .transform(({ dtype, shape, data }) => ({
    ArrayType: ARRAY_TYPES[dtype],
    shape,
    bytes: Uint8Array.from(Buffer.from(data, 'base64')),
  }))
  .refine(
    ({ ArrayType, shape, bytes }) => bytes.length === getElementCount(shape) * ArrayType.BYTES_PER_ELEMENT,
    'its data does not fill its shape',
  )
  .transform(({ ArrayType, shape, bytes }): Tensor => ({ data: new ArrayType(bytes.buffer), shape }));

const entrySchema = z
  .object({
    seed: z.int().min(0).optional(),
    action: z.array(z.number()).optional(),
    obs: z.record(z.string(), tensorSchema),
    reward: z.number().default(0),
    terminated: z.boolean().default(false),
    truncated: z.boolean().default(false),
    is_success: z.boolean().default(false),
    elapsed_steps: z.int().default(0),
    task: z.string().optional(),
  })
  .refine(
    ({ seed, action }) => (seed === undefined) !== (action === undefined),
    'it needs a seed or an action',
  );

function serializeEntry([command, { obs, isSuccess, elapsedSteps, ...otherFields }]: [
  EnvCommand,
  Sample,
]): object {
  const encodeTensor = ({ data, shape }: Tensor) => ({
    dtype: data instanceof Uint8Array ? 'uint8' : 'float32',
    shape,
    data: Buffer.from((data instanceof Uint8Array ? data.slice() : Float32Array.from(data)).buffer).toString(
      'base64',
    ),
  });
  return {
    ...('seed' in command ? command : { action: [...command.action] }),
    obs: Object.fromEntries(Object.entries(obs).map(([key, tensor]) => [key, encodeTensor(tensor)])),
    ...otherFields,
    is_success: isSuccess,
    elapsed_steps: elapsedSteps,
  };
}

/** Writes atomically: the file appears only when it is complete. */
export async function writeTrace(
  path: string,
  header: TraceHeader,
  entries: AsyncIterable<[EnvCommand, Sample]>,
): Promise<void> {
  async function* generateLines() {
    yield `${JSON.stringify({ format: FORMAT, version: VERSION, ...header })}\n`;
    for await (const entry of entries) yield `${JSON.stringify(serializeEntry(entry))}\n`;
  }
  const temporaryPath = `${path}.${process.pid}.partial`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await pipeline(generateLines, createGzip({ level: 3 }), createWriteStream(temporaryPath));
    await rename(temporaryPath, path);
  } finally {
    await rm(temporaryPath, { force: true });
  }
}

// readline has no line length limit, and a small gzip file can expand to an arbitrarily long line.
async function* readLines(path: string): AsyncGenerator<Buffer> {
  const gunzip = createGunzip({ chunkSize: 2 ** 18 });
  pipeline(createReadStream(path), gunzip).catch(() => {}); // the error also reaches the loop below
  let [parts, length] = [[] as Buffer[], 0];
  for await (let chunk of gunzip as AsyncIterable<Buffer>) {
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
      yield Buffer.concat([...parts, chunk.subarray(0, end)]);
      [parts, length, chunk] = [[], 0, chunk.subarray(end + 1)];
    }
    parts.push(chunk);
    length += chunk.length;
    if (length > MAX_LINE_BYTES) throw new Error(`a line is longer than ${MAX_LINE_BYTES} bytes`);
  }
  yield Buffer.concat(parts);
}

/** A backend that replays a trace. It can execute only the trace's commands, in order. */
export class TraceBackend implements ParityBackend {
  readonly name = 'trace';
  readonly freezesOnEnd = false;
  header: TraceHeader = {};

  readonly #path: string;
  readonly #generateLines: AsyncGenerator<Buffer>;
  #lineNumber = 0;
  #sample: Sample | undefined;

  private constructor(path: string) {
    this.#path = path;
    this.#generateLines = readLines(path);
  }

  static async open(path: string): Promise<TraceBackend> {
    const trace = new TraceBackend(path);
    const header = await trace.#readNext(headerSchema);
    if (!header) throw trace.#createError('it is empty');
    trace.header = header;
    return trace;
  }

  get metadata() {
    const { fps, engine, renderer } = this.header;
    return { fps: fps ?? undefined, engine: engine ?? undefined, renderer: renderer ?? undefined };
  }

  /** After each yielded command, `execute` returns the sample recorded for it. */
  async *readCommands(maxSteps = Infinity): AsyncGenerator<EnvCommand> {
    for (let entry = await this.#readNext(entrySchema); entry; entry = await this.#readNext(entrySchema)) {
      const {
        seed,
        action,
        is_success: isSuccess,
        elapsed_steps: elapsedSteps,
        reward,
        ...otherFields
      } = entry;
      if (!this.#sample && seed === undefined) throw this.#createError('it does not start with a reset');
      this.#sample = { ...otherFields, reward: Math.fround(reward), isSuccess, elapsedSteps };
      if (elapsedSteps <= maxSteps)
        yield action ? { action: Float32Array.from(action) } : { seed: seed as number };
    }
    if (!this.#sample) throw this.#createError('it has no episode');
  }

  async execute(): Promise<Sample> {
    return this.#sample as Sample;
  }

  async close(): Promise<undefined> {
    await this.#generateLines.return(undefined);
  }

  async #readNext<Schema extends z.ZodType>(schema: Schema): Promise<z.output<Schema> | undefined> {
    try {
      for (let line = await this.#generateLines.next(); !line.done; line = await this.#generateLines.next()) {
        this.#lineNumber++;
        if (!isUtf8(line.value)) throw new Error('the text is not UTF-8');
        const text = line.value.toString().trim();
        if (text !== '') return schema.parse(JSON.parse(text));
      }
      return undefined;
    } catch (cause) {
      if (cause instanceof Error && 'syscall' in cause) throw cause;
      const issue = cause instanceof z.ZodError ? cause.issues[0] : undefined;
      const reason = issue ? `${issue.path.join('.')}: ${issue.message}` : (cause as Error).message;
      throw this.#createError(
        this.#lineNumber > 0 ? `near line ${this.#lineNumber}, ${reason}` : reason,
        cause,
      );
    }
  }

  #createError(reason: string, cause?: unknown): MjgymError {
    return new MjgymError(
      'BAD_TRACE',
      `${this.#path} is not a usable trace (${reason}). Record one with --record, or with python/record_trace.py.`,
      { cause },
    );
  }
}
