// LIBERO's `.pruned_init` files: a NumPy array saved by torch.save. The pickle inside is read as data:
// what it would import and call is only recorded.
import { readFileSync } from 'node:fs';
import { unzipSync } from 'fflate';
import { MjgymError } from '../../common/errors.js';

const MAX_BYTES = 2 ** 26;

/** A REDUCE call in the pickle, with the state that BUILD sets on its result. */
interface Call {
  callee: unknown;
  args: unknown[];
  state?: unknown[];
}

/** Parses the subset of pickle protocol 2 that an array uses. */
function readPickle(bytes: Buffer): unknown {
  const stack: unknown[] = [];
  const marks: number[] = [];
  const memo: unknown[] = [];
  let offset = 0;
  const readBytes = (count: number) => {
    offset += count;
    return bytes.subarray(offset - count, offset);
  };
  const readLine = () =>
    readBytes(Math.max(0, bytes.indexOf('\n', offset) + 1 - offset))
      .toString()
      .trim();
  const pushValue = (value: unknown) => stack.push(value);
  const pushTuple = (start: number) => pushValue(stack.splice(start));
  const operations: Record<string, () => unknown> = {
    '\x80': () => readBytes(1), // PROTO
    c: () => pushValue(`${readLine()}.${readLine()}`), // GLOBAL
    N: () => pushValue(null),
    '\x88': () => pushValue(true),
    '\x89': () => pushValue(false),
    K: () => pushValue(readBytes(1).readUInt8()),
    M: () => pushValue(readBytes(2).readUInt16LE()),
    J: () => pushValue(readBytes(4).readInt32LE()),
    X: () => pushValue(readBytes(readBytes(4).readUInt32LE()).toString()), // BINUNICODE
    '(': () => marks.push(stack.length),
    t: () => pushTuple(marks.pop() ?? 0),
    '\x85': () => pushTuple(-1),
    '\x86': () => pushTuple(-2),
    '\x87': () => pushTuple(-3),
    q: () => memo.splice(readBytes(1).readUInt8(), 1, stack.at(-1)), // BINPUT, numbered in order
    h: () => pushValue(memo[readBytes(1).readUInt8()]), // BINGET
    R: () => pushValue({ args: stack.pop(), callee: stack.pop() }), // REDUCE
    b: () => Object.assign(stack.at(-2) as Call, { state: stack.pop() }), // BUILD
  };
  for (let code = readBytes(1).toString('latin1'); code !== '.'; code = readBytes(1).toString('latin1')) {
    if (!Object.hasOwn(operations, code))
      throw new Error(`its pickle contains more than an array, at byte ${offset - 1}`);
    operations[code]();
  }
  return stack.pop();
}

function readRows(archive: Uint8Array): Float64Array[] {
  const [pickle] = Object.values(
    unzipSync(archive, {
      filter: ({ name, originalSize }) => name.endsWith('/data.pkl') && originalSize <= MAX_BYTES,
    }),
  );
  if (!pickle) throw new Error(`it has no data.pkl of up to ${MAX_BYTES} bytes`);
  const array = readPickle(Buffer.from(pickle)) as Call;
  if (!/^numpy\._?core\.multiarray\._reconstruct$/.test(String(array.callee)))
    throw new Error('it is not a NumPy array');
  const [, shape, dtype, isFortranOrder, content] = array.state as [number, number[], Call, boolean, Call];
  if (
    shape.length !== 2 ||
    shape[0] < 1 ||
    dtype.args[0] !== 'f8' ||
    dtype.state?.[1] !== '<' ||
    isFortranOrder
  ) {
    throw new Error('its array is not rows of little-endian float64');
  }
  // Protocol 2 has no bytes type: each character encodes one byte.
  const values = new Float64Array(new Uint8Array(Buffer.from(content.args[0] as string, 'latin1')).buffer);
  const [count, width] = shape;
  if (width < 1 || values.length !== count * width || !values.every(Number.isFinite))
    throw new Error('its values are damaged');
  return Array.from({ length: count }, (_, row) => values.subarray(row * width, (row + 1) * width));
}

/** Each state is the time, then qpos, then qvel: `width` values. */
export function readStartStates(file: string, width: number): Float64Array[] {
  try {
    const states = readRows(readFileSync(file));
    if (states[0].length !== width)
      throw new Error(`its states have ${states[0].length} values, and this scene's have ${width}`);
    return states;
  } catch (cause) {
    const reason = `Cannot use the start states in ${file}: ${(cause as Error).message}`;
    throw new MjgymError(
      'INVALID_START_STATES',
      `${reason}. Set initStates to false to sample them instead.`,
      {
        cause,
      },
    );
  }
}
