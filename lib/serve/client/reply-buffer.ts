import type { Allocate } from '../../wire/zenoh/transport.js';

const PAGE_BYTES = 4096;
/** Smaller allocations are too cheap to be worth preallocating. */
const MIN_PREALLOCATION_BYTES = 2 ** 18;

/** Allocates the buffers that receive a session's replies. Decoded frames are views of them. */
export class ReplyBuffer {
  #preallocated: Uint8Array | undefined;
  #lastLength = 0;

  constructor(readonly isReused: boolean) {}

  /** Call while the server is stepping: page faults for a batch of frames take as long as receiving it. */
  preallocate(): void {
    if (this.#preallocated || this.#lastLength < MIN_PREALLOCATION_BYTES) return;
    this.#preallocated = this.#allocate(this.#lastLength);
    for (let offset = 0; offset < this.#preallocated.length; offset += PAGE_BYTES)
      this.#preallocated[offset] = 0;
  }

  readonly take: Allocate = (length) => {
    const buffer =
      this.#preallocated && this.#preallocated.length >= length ? this.#preallocated : this.#allocate(length);
    this.#preallocated = this.isReused ? buffer : undefined;
    this.#lastLength = length;
    return buffer.subarray(0, length);
  };

  // Adds one page, because a step's reply is longer than a reset's by its metrics.
  #allocate(length: number): Uint8Array {
    return Buffer.allocUnsafeSlow(length + PAGE_BYTES).fill(0, length);
  }
}
