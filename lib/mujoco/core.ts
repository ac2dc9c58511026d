// The native handle and the live buffer of a Model or a Data.
import { markAsUntransferable } from 'node:worker_threads';
import { createInvalidArgumentError, MjgymError } from '../common/errors.js';
import type { Engine } from './engine.js';

export const CORE = Symbol('mjgym.core');

const EMPTY_VIEW = new Uint8Array(0);

export class Core {
  handle = 0;
  buffer = EMPTY_VIEW.buffer;
  /** Whether this simulation is in a work queue. */
  isBusy = false;
  /** The number of queued or running works that read this model. */
  readerCount = 0;
  /** Lazily created arrays, indexed by `getCacheSlot`. */
  cache: unknown[] = [];
  /** Has length 0 once `buffer` is detached, by `dispose` or by a user's transfer. */
  private detachProbe = EMPTY_VIEW;

  constructor(
    readonly kind: 'Model' | 'Data',
    readonly engine: Engine,
    readonly model?: Core,
  ) {}

  /** The addon calls this with the size of the live buffer. */
  readonly allocate = (bytes: number): ArrayBuffer => {
    this.buffer = new ArrayBuffer(bytes);
    markAsUntransferable(this.buffer);
    this.detachProbe = new Uint8Array(this.buffer, 0, 1);
    return this.buffer;
  };

  /** Throws if this object is busy or disposed of. */
  getHandle(): number {
    if (this.isBusy || this.detachProbe.length === 0 || this.model?.detachProbe.length === 0)
      throw this.createUnusableError();
    return this.handle;
  }

  /** Also throws if queued or running work reads this model. */
  getMutableHandle(): number {
    if (this.readerCount > 0)
      throw new MjgymError(
        'BUSY',
        'This Model is in use by an async step. Await the step before changing it.',
      );
    return this.getHandle();
  }

  dispose(): void {
    if (this.handle === 0) return;
    const { native } = this.engine;
    if (this.isBusy || this.readerCount > 0) native.drain();
    native.release(this.handle);
    this.handle = 0;
    this.detachProbe = EMPTY_VIEW;
    this.cache = [];
    detachBuffer(this.buffer, this.engine);
  }

  private createUnusableError(): MjgymError {
    if (this.detachProbe.length === 0) {
      const cause = this.handle === 0 ? 'has been disposed of' : 'lost its memory to a transfer';
      return new MjgymError('DISPOSED', `This ${this.kind} ${cause}. Create a new one.`);
    }
    if (this.isBusy)
      return new MjgymError('BUSY', 'This Data is in an async step. Await the step before using it.');
    return new MjgymError('DISPOSED', "This Data's Model has been disposed of. Create a new Model and Data.");
  }
}

function detachBuffer(buffer: ArrayBuffer, { native }: Engine): void {
  const { transfer } = buffer as { transfer?: (length: number) => ArrayBuffer };
  if (!transfer) return void native.detach(buffer);
  native.clearDetachKey(buffer);
  try {
    transfer.call(buffer, 0);
  } catch {
    // Already detached by a transfer, or not detachable in this runtime. The views are safe either way.
  }
}

/** Returns the Core of a user's argument, and throws unless it is of this `kind`. */
export function getCore(value: unknown, kind: Core['kind'], label: string = kind.toLowerCase()): Core {
  const core = (value as { [CORE]?: Core } | null | undefined)?.[CORE];
  if (core?.kind !== kind) throw createInvalidArgumentError(label, `a ${kind}`, value);
  return core;
}
