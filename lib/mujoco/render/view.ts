import { types } from 'node:util';
import { markAsUntransferable } from 'node:worker_threads';
import { createInvalidArgumentError } from '../../common/errors.js';
import { throwFailures } from '../batch.js';
import type { Data } from '../data.js';
import type { Engine } from '../engine.js';
import { runWork, Work } from '../work.js';
import { MODES, type RenderMode } from './options.js';
import type { ViewSettings } from './settings.js';

export interface PixelArrays {
  /** `[height, width, 3]` */
  rgb: Uint8Array;
  /** `[height, width]`: metres along the view axis; the far plane's distance for the background. */
  depth: Float32Array;
  /** `[height, width, 2]`: each object's id and `mjtObj` type; -1 and -1 for the background. */
  segmentation: Int32Array;
}

export interface Frame<Mode extends RenderMode = 'rgb'> {
  data: PixelArrays[Mode];
  shape: number[];
}

const FORMATS = {
  rgb: { ArrayType: Uint8Array, hasArrayType: types.isUint8Array, channels: [3] },
  depth: { ArrayType: Float32Array, hasArrayType: types.isFloat32Array, channels: [] },
  segmentation: { ArrayType: Int32Array, hasArrayType: types.isInt32Array, channels: [2] },
};

/** @internal The part of a renderer that its views use. */
export interface ViewHost {
  readonly engine: Engine;
  readonly threads: number;
  /** Throws once the renderer has been disposed of. */
  checkAlive(): void;
  createOperation(owner: object, settings: ViewSettings): number;
}

/** One camera with one set of options, checked once. Get it from `renderer.view`. */
export class View<Mode extends RenderMode = 'rgb'> {
  readonly mode: Mode;
  readonly shape: readonly number[];
  /** The number of elements in one frame. */
  readonly length: number;
  readonly #host: ViewHost;
  readonly #settings: ViewSettings;
  #operation = 0;

  /** @internal */
  constructor(host: ViewHost, settings: ViewSettings) {
    this.#host = host;
    this.#settings = settings;
    this.mode = MODES[settings.mode] as Mode;
    this.shape = Object.freeze([settings.height, settings.width, ...FORMATS[this.mode].channels]);
    this.length = this.shape.reduce((product, side) => product * side);
  }

  /** Allocates an array for `frames` frames. */
  allocate(frames = 1): PixelArrays[Mode] {
    return new FORMATS[this.mode].ArrayType(frames * this.length) as PixelArrays[Mode];
  }

  /** Draws `data` in its current state, on all the renderer's threads, into `output` or a new array. */
  render(data: Data, output: PixelArrays[Mode] = this.allocate()): Frame<Mode> {
    this.recordPrivately(new Work(data), output).run(this.#host.threads);
    return { data: output, shape: [...this.shape] };
  }

  /** Draws many simulations of the model, or of its clones, in parallel into one array, batch first. */
  renderBatch(batch: readonly Data[], output?: PixelArrays[Mode]): Frame<Mode> {
    if (!Array.isArray(batch)) throw createInvalidArgumentError('batch', 'an array of Data', batch);
    const frames = this.#checkOutput(output ?? this.allocate(batch.length), batch.length);
    const getFrame = (index: number) => frames.subarray(index * this.length, (index + 1) * this.length);
    const works = batch.map((data, index) =>
      this.recordPrivately(new Work(data), getFrame(index) as PixelArrays[Mode]),
    );
    runWork(works, this.#host.threads);
    throwFailures(works);
    return { data: frames, shape: [batch.length, ...this.shape] };
  }

  /**
   * Adds a frame of the state at this point of `work`. It is in `output` once the work has run. Native threads
   * may be writing to `output` while your code runs, so its buffer can no longer be transferred.
   */
  record(work: Work, output: PixelArrays[Mode]): Work {
    const { buffer } = this.#checkOutput(output, 1);
    if ((buffer as { resizable?: boolean }).resizable)
      throw createInvalidArgumentError('output', 'in a buffer of fixed length', buffer);
    markAsUntransferable(buffer);
    return this.recordPrivately(work, output);
  }

  /** @internal As `record`, for an `output` that no user code can access until the work has run. */
  recordPrivately(work: Work, output: PixelArrays[Mode]): Work {
    const { engine } = this.#host;
    this.#host.checkAlive();
    if (!(work instanceof Work)) throw createInvalidArgumentError('work', 'a Work', work);
    if (work.core.engine !== engine) {
      throw createInvalidArgumentError(
        "The Data's engine",
        `the renderer's, ${engine.version}`,
        work.core.engine.version,
      );
    }
    this.#checkOutput(output, 1);
    this.#operation ||= this.#host.createOperation(this, this.#settings);
    return work.addOperation(this.#operation, 0, output);
  }

  /** @internal Frees the native operation. A later frame creates it again. */
  release(): void {
    this.#host.engine.native.release(this.#operation);
    this.#operation = 0;
  }

  #checkOutput(output: PixelArrays[Mode], frames: number): PixelArrays[Mode] {
    const { ArrayType, hasArrayType } = FORMATS[this.mode];
    if (hasArrayType(output) && output.length === frames * this.length) return output;
    const shape = frames === 1 ? this.shape : [frames, ...this.shape];
    throw createInvalidArgumentError(
      'output',
      `a ${ArrayType.name} of ${shape.join(' x ')} = ${frames * this.length} items`,
      output,
    );
  }
}
