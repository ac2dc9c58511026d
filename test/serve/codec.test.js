import { decode, ExtData, encode } from '@msgpack/msgpack';
import fc from 'fast-check';
import t from 'tap';
import { decodeMessage, encodeMessage } from '#lib/wire/envelope.js';
import { decodeJpeg, encodeJpeg } from '#lib/wire/jpeg.js';
import { pack, unpack } from '#lib/wire/msgpack.js';
import { toPlainValue, WireJpeg } from '#lib/wire/records.js';
import { computePsnr } from '../support/rendering/images.js';
import { createTensorRecord, runProgram } from '../support/servers/env-server.js';

const MAX_BYTES = 2 ** 20;
const HEADER = {
  version: 1,
  message_type: 'open',
  instance_id: '',
  session_id: '',
  generation: 0,
  request_id: 'r',
};
const encodeTestMessage = (body, fields) => encode({ ...HEADER, body, ...fields }, { maxDepth: 1000 });
const decodeTestMessage = (bytes) => decodeMessage(bytes, MAX_BYTES);
const createNestedArray = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], 0);
/** Returns a message whose body is `bytes`. */
const withBody = (...bytes) =>
  Buffer.concat([encodeTestMessage({}).subarray(0, -1), Buffer.from(bytes.flat())]);

const { value: values } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, false),
    fc.maxSafeInteger(),
    fc.integer({ min: -300, max: 70_000 }),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0),
    fc.string({ unit: 'binary', maxLength: 300, size: 'max' }),
    fc.uint8Array({ maxLength: 6000, size: 'max' }),
    fc.array(tie('value'), { maxLength: 20 }),
    fc.dictionary(fc.stringMatching(/^[a-z]{1,6}$/), tie('value'), { maxKeys: 20, noNullPrototype: true }),
  ),
}));

t.test('it reads and writes what another MessagePack library does', async (t) => {
  const matchesReference = (value) => {
    const expected = encode(value);
    const actual = new Uint8Array(Buffer.concat(pack(value)));
    return (
      Buffer.compare(encode(toPlainValue(unpack(expected))), expected) === 0 &&
      Buffer.compare(encode(decode(actual)), expected) === 0
    );
  };
  t.doesNotThrow(() => fc.assert(fc.property(values, matchesReference), { seed: 6, numRuns: 200 }));
});

t.test('integers stay integers, whatever their size', async (t) => {
  t.equal(unpack(Buffer.concat(pack(2 ** 40))), 2n ** 40n);
  const generation = 2n ** 63n - 1n;
  const request = { ...decodeTestMessage(encodeTestMessage({})), generation };
  t.equal(decodeTestMessage(Buffer.concat(encodeMessage(request, MAX_BYTES))).generation, generation);
});

t.test('frames are sent without a copy', async (t) => {
  const frame = new Uint8Array(100_000);
  t.ok(pack({ frame }).includes(frame));
});

t.test('tensors are read in either byte order, and from unaligned offsets', async (t) => {
  const littleEndian = createTensorRecord('float64', [2], Float64Array.of(1.5, -2));
  const bigEndian = {
    ...littleEndian,
    endianness: 'big',
    data: Buffer.from(littleEndian.data.slice()).swap64(),
  };
  const { body } = decodeTestMessage(encodeTestMessage({ little: littleEndian, b: bigEndian }));
  t.strictSame(body.little.toTypedArray(), Float64Array.of(1.5, -2));
  t.strictSame(body.b.toTypedArray(), Float64Array.of(1.5, -2));
});

t.test('a key named __proto__ is a key like any other', async (t) => {
  const { body } = decodeTestMessage(
    withBody(0x81, 0xa9, [...Buffer.from('__proto__')], 0x81, 0xa1, 0x78, 1),
  );
  t.same(Object.keys(body), ['__proto__']);
  t.equal(body.x, undefined);
});

t.test('what the protocol forbids is malformed', async (t) => {
  const image = {
    __lerobot_type__: 'rgb',
    encoding: 'jpeg',
    dtype: 'uint8',
    channel_order: 'RGB',
    data: new Uint8Array(1),
  };
  const cases = [
    [/truncated/, new Uint8Array(0)],
    [/truncated/, encodeTestMessage({ a: 'text' }).subarray(0, -1)],
    [/truncated/, withBody(0x81, 0xa1, 0x61, 0xc6, 0xff, 0xff, 0xff, 0xff)],
    [/after its end/, withBody(0x80, 0)],
    [/must be a map/, encode([1])],
    [/body must be a map/, encodeTestMessage([])],
    [/lacks body/, encode(HEADER)],
    [/message type/, encodeTestMessage({}, { message_type: 'hello' })],
    [/generation/, encodeTestMessage({}, { generation: -1 })],
    [/generation/, encodeTestMessage({}, { generation: 0.5 })],
    [/instance_id/, encodeTestMessage({}, { instance_id: 'a/**' })],
    [/request_id/, encodeTestMessage({}, { request_id: 'line\n' })],
    [/instance_id/, encodeTestMessage({}, { message_type: 'control' })],
    [/repeated/, withBody(0x82, 0xa1, 0x61, 1, 0xa1, 0x61, 2)],
    [/not a string/, withBody(0x81, 1, 1)],
    [/UTF-8/, withBody(0x81, 0xa1, 0xff, 1)],
    [/extension/, encodeTestMessage({ a: new ExtData(1, new Uint8Array(4)) })],
    [/holds NaN/, encodeTestMessage({ a: [Number.NaN] })],
    [
      /NaN or infinity/,
      encodeTestMessage({ a: createTensorRecord('float32', [2], Float32Array.of(0, Infinity)) }),
    ],
    [
      /NaN or infinity/,
      encodeTestMessage({ a: createTensorRecord('float64', [1], Float64Array.of(Number.NaN)) }),
    ],
    [/NaN or infinity/, encodeTestMessage({ a: createTensorRecord('float16', [1], Uint16Array.of(0xfc00)) })],
    [/only 0 and 1/, encodeTestMessage({ a: createTensorRecord('bool', [1], Uint8Array.of(2)) })],
    [/dtype/, encodeTestMessage({ a: createTensorRecord('constructor', [1], Uint8Array.of(0)) })],
    [/shape needs 8/, encodeTestMessage({ a: createTensorRecord('float32', [2], Float32Array.of(0)) })],
    [/shape must be/, encodeTestMessage({ a: createTensorRecord('uint8', [0], new Uint8Array(0)) })],
    [
      /shape must be/,
      encodeTestMessage({ a: createTensorRecord('uint8', Array(9).fill(1), new Uint8Array(1)) }),
    ],
    [/record type/, encodeTestMessage({ a: { __lerobot_type__: 'pickle' } })],
    [/pixels/, encodeTestMessage({ a: { ...image, shape: [8192, 8192, 3] } })],
    [/decodes to more/, encodeTestMessage({ a: { ...image, shape: [1000, 1000, 3] } })],
    [/limit is 16384/, encodeTestMessage({ a: 'x'.repeat(16385) })],
    [/limit is 4096/, encodeTestMessage({ a: Array(4097).fill(0) })],
    [/32768 values/, encodeTestMessage({ a: Array(9).fill(Array(4096).fill(0)) })],
    [/deeper/, encodeTestMessage({ a: createNestedArray(16) })],
    [/deeper/, withBody(Array(100_000).fill(0x91))],
    [/more than 1048576 bytes/, encodeTestMessage({ a: new Uint8Array(MAX_BYTES) })],
  ];
  for (const [pattern, bytes] of cases)
    t.throws(() => decodeTestMessage(bytes), { code: 'malformed', message: pattern }, String(pattern));
  t.ok(
    decodeTestMessage(
      encodeTestMessage(
        { a: createNestedArray(15), b: 'x'.repeat(16384), c: Array(4096).fill(0) },
        { extra: 1 },
      ),
    ),
    'the limits themselves',
  );
});

t.test('another version is a protocol error', async (t) => {
  t.throws(() => decodeTestMessage(encodeTestMessage({}, { version: 2 })), { code: 'protocol' });
  t.throws(() => decodeTestMessage(encode({ ...HEADER, body: {} }, { forceIntegerToFloat: true })), {
    code: 'protocol',
  });
});

t.test('a JPEG must match the shape in its record', async (t) => {
  const shape = [24, 32, 3];
  const pixels = Uint8Array.from(
    { length: 24 * 32 * 3 },
    (_, offset) => [4 * ((offset / 3) % 32), offset / 24, 200][offset % 3],
  );
  const bytes = await encodeJpeg(pixels, shape, 90);
  t.ok(computePsnr(await decodeJpeg(new WireJpeg(shape, bytes)), pixels) > 35);
  await t.rejects(decodeJpeg(new WireJpeg([32, 24, 3], bytes)), { code: 'malformed', message: /24 x 32/ });
  await t.rejects(decodeJpeg(new WireJpeg(shape, bytes.subarray(0, -40))), { code: 'malformed' });
  await t.rejects(decodeJpeg(new WireJpeg(shape, Buffer.from('<svg/>'))), { code: 'malformed' });
});

t.test('fuzzed messages give a protocol error or a message, in little memory', async (t) => {
  const fuzzer = new URL('fixtures/fuzz.js', import.meta.url).pathname;
  const { code, stdout, stderr } = await runProgram(process.execPath, [
    '--max-old-space-size=48',
    fuzzer,
    '20000',
  ]);
  t.equal(code, 0, stderr);
  const { accepted, refused, peakMiB } = JSON.parse(stdout);
  t.ok(accepted > 500 && refused > 5000, stdout);
  t.ok(peakMiB < 200, stdout);
});
