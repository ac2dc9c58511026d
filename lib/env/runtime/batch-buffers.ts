import { markAsUntransferable } from 'node:worker_threads';
import type { RecordLayout, ResultArrays } from '../contract/step-record.js';
import type { EnvGroup } from './env-group.js';
import { allocateFrames } from './frame-memory.js';

/** Preallocating images increases garbage collection cost, so it is faster only for large batches. */
const MIN_ENVS_TO_PREALLOCATE_IMAGES = 16;

/** Provides the arrays of lock-step results: new ones for each call, or the same ones with `reuseBuffers`. */
export class BatchBuffers {
  readonly #group: EnvGroup;
  readonly #layout: RecordLayout;
  readonly #isReused: boolean;
  #arrays: ResultArrays | undefined;
  #images: Uint8Array[] | undefined;

  constructor(group: EnvGroup, layout: RecordLayout, isReused: boolean) {
    this.#group = group;
    this.#layout = layout;
    this.#isReused = isReused;
  }

  /** Call it while the threads are busy, since allocation may trigger garbage collection. */
  preallocate(hasImages: boolean): void {
    this.#arrays ??= this.#allocateArrays();
    if (hasImages && this.#group.slots.length >= MIN_ENVS_TO_PREALLOCATE_IMAGES)
      this.#images ??= this.#allocateImages();
  }

  takeArrays(): ResultArrays {
    const arrays = this.#arrays ?? this.#allocateArrays();
    this.#arrays = this.#isReused ? arrays : undefined;
    return arrays;
  }

  /** Uninitialized [B, H, W, 3] for each observed camera. */
  takeImages(): Uint8Array[] {
    const images = this.#images ?? this.#allocateImages();
    this.#images = this.#isReused ? images : undefined;
    return images;
  }

  #allocateArrays(): ResultArrays {
    return this.#layout.allocate(this.#group.slots.length, this.#group.loaded.metricNames.length);
  }

  #allocateImages(): Uint8Array[] {
    const { fields, slots, observedCameras } = this.#group;
    const images = observedCameras.map((_, field) => allocateFrames(slots.length * fields[field].space.size));
    // The caller references reused images while native threads render into them.
    if (this.#isReused) for (const { buffer } of images) markAsUntransferable(buffer);
    return images;
  }
}
