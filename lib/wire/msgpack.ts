// The MessagePack subset of LeRobot's protocol. No library fits: the protocol rejects duplicate keys,
// distinguishes 1 from 1.0 and limits node count and depth while parsing, and frames must be zero-copy.
import { createMalformedError } from './errors.js';

const MAX_STRING_BYTES = 16384;
export const MAX_ITEMS = 4096;
const MAX_NODES = 32768;
/** Maximum nesting depth of a message's body. */
export const MAX_DEPTH = 16;
const MAX_PARSE_DEPTH = MAX_DEPTH + 3; // adds the envelope and a tensor's shape to the body depth

/** A decoded value: integers are bigints and floats are numbers. Maps have no prototype. */
export type Unpacked = null | boolean | bigint | number | string | Uint8Array | Unpacked[] | UnpackedMap;
export type UnpackedMap = { [key: string]: Unpacked };

export function isMap(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype;
}

const utf8Decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

class MsgpackReader {
  readonly #bytes: Buffer;
  readonly #anyKeys: boolean;
  #offset = 0;
  #nodes = 0;

  constructor(bytes: Uint8Array, anyKeys: boolean) {
    this.#anyKeys = anyKeys;
    this.#bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  readMessage(): Unpacked {
    const value = this.#readNode(0);
    if (this.#offset < this.#bytes.length) throw createMalformedError('The message has bytes after its end.');
    return value;
  }

  #readNode(depth: number): Unpacked {
    if (++this.#nodes > MAX_NODES)
      throw createMalformedError(`The message has more than ${MAX_NODES} values.`);
    return this.#readValue(depth);
  }

  #readValue(depth: number): Unpacked {
    if (depth > MAX_PARSE_DEPTH)
      throw createMalformedError(`The message nests deeper than ${MAX_DEPTH} levels.`);
    const bytes = this.#bytes;
    const tag = this.#readUnsigned(1);
    if (tag < 0x80) return BigInt(tag);
    if (tag < 0x90) return this.#readMap(tag - 0x80, depth);
    if (tag < 0xa0) return this.#readArray(tag - 0x90, depth);
    if (tag < 0xc0) return this.#readString(tag - 0xa0);
    if (tag >= 0xe0) return BigInt(tag - 0x100);
    switch (tag) {
      case 0xc0:
        return null;
      case 0xc2:
      case 0xc3:
        return tag === 0xc3;
      case 0xc4:
      case 0xc5:
      case 0xc6:
        return this.#readBytes(this.#readUnsigned(1 << (tag - 0xc4)));
      case 0xca:
        return bytes.readFloatBE(this.#advance(4));
      case 0xcb:
        return bytes.readDoubleBE(this.#advance(8));
      case 0xcc:
      case 0xcd:
      case 0xce:
        return BigInt(this.#readUnsigned(1 << (tag - 0xcc)));
      case 0xcf:
        return bytes.readBigUInt64BE(this.#advance(8));
      case 0xd0:
      case 0xd1:
      case 0xd2:
        return BigInt(bytes.readIntBE(this.#advance(1 << (tag - 0xd0)), 1 << (tag - 0xd0)));
      case 0xd3:
        return bytes.readBigInt64BE(this.#advance(8));
      case 0xd9:
      case 0xda:
      case 0xdb:
        return this.#readString(this.#readUnsigned(1 << (tag - 0xd9)));
      case 0xdc:
      case 0xdd:
        return this.#readArray(this.#readUnsigned(2 << (tag - 0xdc)), depth);
      case 0xde:
      case 0xdf:
        return this.#readMap(this.#readUnsigned(2 << (tag - 0xde)), depth);
      default:
        throw createMalformedError('MessagePack extension types are not allowed.');
    }
  }

  /** Advances by `length` bytes and returns their start offset. */
  #advance(length: number): number {
    if (length > this.#bytes.length - this.#offset) throw createMalformedError('The message is truncated.');
    this.#offset += length;
    return this.#offset - length;
  }

  #readUnsigned(length: number): number {
    return this.#bytes.readUIntBE(this.#advance(length), length);
  }

  #readBytes(length: number): Uint8Array {
    return new Uint8Array(this.#bytes.buffer, this.#bytes.byteOffset + this.#advance(length), length);
  }

  #readString(length: number): string {
    const bytes = this.#readBytes(checkStringBytes(length));
    try {
      return utf8Decoder.decode(bytes);
    } catch {
      throw createMalformedError('A string is not UTF-8.');
    }
  }

  #readArray(length: number, depth: number): Unpacked[] {
    const items: Unpacked[] = [];
    for (let remaining = checkItemCount(length); remaining > 0; remaining--)
      items.push(this.#readNode(depth + 1));
    return items;
  }

  #readMap(length: number, depth: number): UnpackedMap {
    const map: UnpackedMap = Object.create(null);
    for (let remaining = checkItemCount(length); remaining > 0; remaining--) {
      let key = this.#readValue(depth + 1);
      if (this.#anyKeys) key = String(key instanceof Uint8Array ? Buffer.from(key) : key);
      if (typeof key !== 'string' || key in map)
        throw createMalformedError('A map key is repeated or not a string.');
      map[key] = this.#readNode(depth + 1);
    }
    return map;
  }
}

function checkItemCount(length: number): number {
  if (length > MAX_ITEMS)
    throw createMalformedError(`A list or map has ${length} items; the limit is ${MAX_ITEMS}.`);
  return length;
}

function checkStringBytes(length: number): number {
  if (length <= MAX_STRING_BYTES) return length;
  throw createMalformedError(`A string has ${length} bytes; the limit is ${MAX_STRING_BYTES}.`);
}

/** Decodes one value. Byte strings are views of `bytes`. With `anyKeys`, non-string keys are stringified. */
export function unpack(bytes: Uint8Array, { anyKeys = false } = {}): Unpacked {
  return new MsgpackReader(bytes, anyKeys).readMessage();
}

/** A map whose keys are encoded as byte strings, as in openpi's arrays. */
export class BinaryKeyMap {
  constructor(readonly fields: Record<string, unknown>) {}
}

const MIN_ZERO_COPY_BYTES = 4096; // a shorter byte string is cheaper to copy than to send separately
const CHUNK_BYTES = 2048;

class MsgpackWriter {
  readonly #parts: Uint8Array[] = [];
  #chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  #length = 0;

  writeMessage(value: unknown): Uint8Array[] {
    this.#writeValue(value);
    this.#flush();
    return this.#parts;
  }

  #writeValue(value: unknown): void {
    if (value === null || value === undefined) this.#writeTag(0xc0, 0);
    else if (typeof value === 'boolean') this.#writeTag(value ? 0xc3 : 0xc2, 0);
    else if (typeof value === 'bigint' || Number.isSafeInteger(value)) this.#writeInteger(value as number);
    else if (typeof value === 'number') {
      if (!Number.isFinite(value)) throw createMalformedError(`The protocol cannot encode ${value}.`);
      const offset = this.#writeTag(0xcb, 8);
      this.#chunk.writeDoubleBE(value, offset);
    } else if (typeof value === 'string') {
      const length = checkStringBytes(Buffer.byteLength(value));
      if (length < 32) this.#writeTag(0xa0 + length, 0);
      else this.#writeTagAndLength(0xda, 2, length);
      const offset = this.#reserve(length);
      this.#chunk.write(value, offset);
    } else if (value instanceof Uint8Array) this.#writeBytes(value);
    else if (Array.isArray(value)) {
      this.#writeContainerHeader(0x90, 0xdc, value.length);
      for (const item of value) this.#writeValue(item);
    } else if (isMap(value)) {
      const keys = Object.keys(value);
      this.#writeContainerHeader(0x80, 0xde, keys.length);
      for (const key of keys) {
        this.#writeValue(key);
        this.#writeValue(value[key]);
      }
    } else if (value instanceof BinaryKeyMap) {
      const entries = Object.entries(value.fields);
      this.#writeContainerHeader(0x80, 0xde, entries.length);
      for (const [key, fieldValue] of entries) {
        this.#writeBytes(Buffer.from(key));
        this.#writeValue(fieldValue);
      }
    } else throw createMalformedError(`The protocol cannot encode a ${Object(value).constructor?.name}.`);
  }

  #writeInteger(value: number | bigint): void {
    if (value >= 0 && value < 0x80) this.#writeTag(Number(value), 0);
    else {
      const offset = this.#writeTag(value < 0 ? 0xd3 : 0xcf, 8);
      if (value < 0) this.#chunk.writeBigInt64BE(BigInt(value), offset);
      else this.#chunk.writeBigUInt64BE(BigInt(value), offset);
    }
  }

  #writeBytes(bytes: Uint8Array): void {
    this.#writeTagAndLength(0xc6, 4, bytes.length);
    if (bytes.length < MIN_ZERO_COPY_BYTES) {
      const offset = this.#reserve(bytes.length);
      this.#chunk.set(bytes, offset);
    } else {
      this.#flush();
      this.#parts.push(bytes);
    }
  }

  #writeContainerHeader(shortTag: number, longTag: number, length: number): void {
    if (length < 16) this.#writeTag(shortTag + length, 0);
    else this.#writeTagAndLength(longTag, 2, checkItemCount(length));
  }

  #writeTagAndLength(tag: number, width: number, length: number): void {
    const offset = this.#writeTag(tag, width);
    this.#chunk.writeUIntBE(length, offset, width);
  }

  /** Writes `tag`, reserves `length` bytes after it, and returns their offset. */
  #writeTag(tag: number, length: number): number {
    const offset = this.#reserve(1 + length);
    this.#chunk[offset] = tag;
    return offset + 1;
  }

  /** May replace `#chunk`, so call it before reading `#chunk`. */
  #reserve(length: number): number {
    if (this.#length + length > this.#chunk.length) {
      this.#flush();
      this.#chunk = Buffer.allocUnsafe(Math.max(length, CHUNK_BYTES));
    }
    this.#length += length;
    return this.#length - length;
  }

  #flush(): void {
    if (this.#length > 0) this.#parts.push(this.#chunk.subarray(0, this.#length));
    this.#chunk = this.#chunk.subarray(this.#length);
    this.#length = 0;
  }
}

/**
 * Encodes one value as parts to concatenate. Large byte strings are not copied; safe integers encode as
 * integers.
 */
export function pack(value: unknown): Uint8Array[] {
  return new MsgpackWriter().writeMessage(value);
}
