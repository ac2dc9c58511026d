// The addon's functions. They do not validate their arguments, so only lib/mujoco may call them.

type Allocate = (bytes: number) => ArrayBuffer;
/** In-memory files, by name. */
export type NativeFiles = [string, Uint8Array][];

export interface Native {
  initialize(
    makeError: (code: string, message: string) => Error,
    onWarning: (message: string) => void,
    onQueueReady: (queue: number) => void,
    pluginDirectory: string,
  ): string;
  describeLayouts(): string;
  release(handle: number): void;
  clearDetachKey(buffer: ArrayBuffer): void;
  detach(buffer: ArrayBuffer): void;
  armSignalWatchdog(): void;
  acknowledgeSignal(): void;

  getArrayLayout(owner: number, array: number, rowsColumnsOffset: Float64Array): void;
  copyArray(owner: number, array: number): ArrayBuffer;
  readStruct(owner: number, offset: number, out: ArrayBuffer): void;

  parseSpec(owner: object, path: string, text: string | undefined, files: NativeFiles): number;
  /** Takes ownership of the mjSpec at `address`. */
  adoptSpec(owner: object, address: number): number;
  getSpecAddress(spec: number): number;
  readMemory(address: number, out: ArrayBuffer): void;
  writeMemory(address: number, bytes: ArrayBuffer): void;
  /** Calls an engine function by its index. See native/addon/functions.cc for how arguments are passed. */
  invoke(index: number, args: unknown[]): number | string | null | undefined;

  compileModel(owner: object, allocate: Allocate, spec: number, files: NativeFiles): number;
  loadModel(owner: object, allocate: Allocate, mjb: Uint8Array): number;
  cloneModel(owner: object, allocate: Allocate, model: number): number;
  /** Compiles on another thread. After `onFinished`, pass the result to `finishCompile`. */
  startCompile(owner: object, spec: number, files: NativeFiles, onFinished: () => void): number;
  finishCompile(owner: object, allocate: Allocate, compilation: number): number;
  saveModel(model: number): ArrayBuffer;
  writeModel(model: number, array: number, byteOffset: number, values: ArrayBufferView): void;
  diffModel(model: number, readsCompiled: 0 | 1): [array: number, byteOffset: number, values: ArrayBuffer][];
  bumpAssetRevision(model: number, type: number, id: number): void;
  getNames(model: number, type: number, count: number): string[];

  makeData(owner: object, allocate: Allocate, model: number): number;
  step(data: number, count: number): void;
  runPipelineStage(data: number, stage: number): void;
  reset(data: number, keyframe: number): void;
  copyData(target: number, source: number): void;
  setTime(data: number, seconds: number): void;
  getStateSize(data: number, signature: number): number;
  transferState(data: number, signature: number, state: Float64Array, isWrite: boolean): void;
  readContacts(data: number, rows: Float64Array): number;

  /** `arrays` are the members of the native OpenLoopArrays, which the caller keeps alive. */
  makeOpenLoopBatch(
    owner: object,
    steps: number,
    controlSignature: number,
    ...arrays: ArrayBufferView[]
  ): number;

  makeWorkQueue(): number;
  addWork(
    queue: number,
    words: Int32Array,
    length: number,
    outputs: ArrayBufferView[],
    threads: number,
  ): void;
  takeWork(
    queue: number,
    ids: Int32Array,
    errors: Error[],
    minCount: number,
    isBlocking: 0 | 1,
    seconds: Float64Array,
  ): number;
  setKeepAlive(keepsAlive: 0 | 1): void;
  /** The seconds during which a queue had queued or running work, summed over the queues. */
  getBusyTime(): number;
  cancelWork(queue: number): void;
  /** Blocks until all work has finished. */
  drain(): void;
  /** Cancels all work, and blocks until no other thread is in the engine. */
  shutDown(): void;
}
