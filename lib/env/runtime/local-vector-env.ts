import { checkInteger, createInvalidArgumentError } from '../../common/errors.js';
import { parseOptions } from '../../common/options.js';
import type { Tensor } from '../../common/tensor.js';
import { type RendererBackend, runWorkAsync } from '../../mujoco/index.js';
import { resolveThreadCount } from '../../mujoco/work.js';
import type { Command } from '../contract/command.js';
import { createDescriptor, type Descriptor } from '../contract/descriptor.js';
import { createCanonicalSpace, type Field } from '../contract/observation.js';
import {
  type AutoresetMode,
  getVectorSchema,
  type SlotReset,
  type TaskRef,
  type VectorOptions,
} from '../contract/options.js';
import type { EnvTimings, StepResult } from '../contract/results.js';
import type { Dict } from '../contract/spaces.js';
import { getPhases, RecordLayout, repeatRecord, type StepRecord } from '../contract/step-record.js';
import type { Camera, Task } from '../contract/task.js';
import { type SlotInfo, VectorEnv } from '../contract/vector-env.js';
import type { BenchmarkTask } from '../registry/benchmark.js';
import { BatchBuffers } from './batch-buffers.js';
import { CommandRunner, type RunnerContext } from './command-runner.js';
import { WaitEstimate, WorkDispatcher } from './dispatcher.js';
import { EnvGroup } from './env-group.js';
import { restoreSnapshot, type Snapshot, takeSnapshot } from './snapshot.js';
import { wrapRecords } from './wrap-records.js';

/**
 * With more threads than this, `recv` blocks only for very short waits: while the main thread runs a work, it
 * cannot resubmit the envs of all the other threads.
 */
const MAX_THREADS_FOR_BLOCKING_RECV = 4;
const SHORT_WAIT_MS = 0.2;

function createLayout(fields: readonly Field[]): RecordLayout {
  return new RecordLayout(
    fields.map(({ key, space: { shape, dtype } }) => ({
      name: key,
      shape,
      dtype: dtype === 'uint8' ? dtype : 'float32',
    })),
  );
}

/** A vector env in this process. Its physics and rendering run on native threads. */
export class LocalVectorEnv extends VectorEnv {
  /** The first task. */
  readonly spec: BenchmarkTask;
  readonly descriptor: Descriptor;
  readonly observationSpace: Dict;
  readonly autoreset: AutoresetMode;
  readonly needsEveryFrame: boolean;
  readonly supportsPartialReset = true;
  /** @internal */
  protected readonly layout: RecordLayout;

  readonly #group: EnvGroup;
  readonly #threadCount: number;
  /** The record layout before wrappers are applied. */
  readonly #rawLayout: RecordLayout;
  readonly #buffers: BatchBuffers;
  readonly #context: RunnerContext;
  readonly #runners: readonly CommandRunner[];
  readonly #dispatcher: WorkDispatcher;
  readonly #estimates: Record<'reset' | 'physics' | 'rendering' | 'recv', WaitEstimate>;
  readonly #descriptors = new Map<BenchmarkTask, Descriptor>();
  /** The number of commands that the current lock-step call still waits for. */
  #lockStepCount = 0;
  /** The `minCount` of the pending `recv`. */
  #recvCount = 0;
  #isClosing = false;

  /** Env i starts with task i modulo their number. Only the first is loaded; envs are built on first use. */
  constructor(tasks: BenchmarkTask | readonly BenchmarkTask[], options: VectorOptions = {}) {
    const settings = parseOptions('LocalVectorEnv', getVectorSchema, options);
    const threadCount = resolveThreadCount(settings.threads);
    const specs = [tasks].flat();
    if (specs.length === 0 || specs.some((spec) => typeof spec?.load !== 'function'))
      throw createInvalidArgumentError('tasks', 'one or more entries of Benchmark.tasks', tasks);
    const group = new EnvGroup(specs, settings.numEnvs, settings.wrappers);
    super(settings.numEnvs, group.loaded.actionSpace);
    this.#group = group;
    this.#threadCount = threadCount;
    this.spec = specs[0];
    this.autoreset = settings.autoreset;
    this.descriptor = this.#getDescriptor(this.spec);
    this.observationSpace = createCanonicalSpace(group.wrappers.fields);
    this.needsEveryFrame = group.wrappers.needsFrames;
    this.layout = createLayout(group.wrappers.fields);
    this.#rawLayout = createLayout(group.fields);
    this.#buffers = new BatchBuffers(group, this.#rawLayout, settings.reuseBuffers);
    this.#context = {
      group,
      autoreset: this.autoreset,
      imageBatches: undefined,
      renderError: undefined,
      onFinished: (command) =>
        command.isInFlight ? this.finishedCommands.push(command) : this.#lockStepCount--,
    };
    this.#runners = this.commands.map((command) => new CommandRunner(this.#context, command));
    this.#dispatcher = new WorkDispatcher(threadCount, {
      advance: (index) => (this.#isClosing ? undefined : this.#runners[index].advance()),
      countMissing: () =>
        this.#isClosing
          ? this.#dispatcher.pendingCount
          : this.#lockStepCount || this.#recvCount - this.finishedCommands.length,
    });
    this.#estimates = {
      reset: new WaitEstimate(),
      physics: new WaitEstimate(),
      rendering: new WaitEstimate(),
      recv: new WaitEstimate(threadCount > MAX_THREADS_FOR_BLOCKING_RECV ? SHORT_WAIT_MS : undefined),
    };
  }

  get hasExpert(): boolean {
    return this.#group.hasExpert;
  }

  get hasCamera(): boolean {
    return this.cameras.length > 0;
  }

  get timings(): EnvTimings {
    const [physicsSeconds, renderSeconds] = this.#dispatcher.threadSeconds;
    return { physicsSeconds, renderSeconds, loadSeconds: this.#group.pool.loadSeconds };
  }

  /** @internal */
  get cameras(): readonly Camera[] {
    return this.#group.loaded.cameras;
  }

  /** @internal */
  get renderer(): RendererBackend {
    return this.spec.benchmark.renderer;
  }

  getSlotInfo(index: number): SlotInfo {
    const { spec } = this.#group.slots[checkInteger("An env's index", index, 0, this.numEnvs - 1)];
    return { suite: spec.suite, taskId: spec.id, name: spec.name, descriptor: this.#getDescriptor(spec) };
  }

  /** One env's task, with its `model` and `data`. Do not access them while the env is running a call. */
  taskAt(index: number): Task {
    this.checkCallable(false);
    return this.#group.slots[this.checkIdleSlot(index)].instance.task;
  }

  async render(indices?: readonly number[], camera?: string): Promise<Tensor<Uint8Array>[]> {
    if (indices !== undefined && typeof indices?.[Symbol.iterator] !== 'function')
      throw createInvalidArgumentError('indices', 'an array of env indices', indices);
    const envIds = Array.from(indices ?? this.commands.keys());
    this.acquireLock(true, envIds);
    try {
      const images = new Map<number, Tensor<Uint8Array>>();
      const works = [...new Set(envIds)].flatMap((index) => {
        const slot = this.#group.slots[index];
        const cameraIndex = this.#group.findCamera(slot, camera);
        const { height, width } = slot.instance.loaded.cameras[cameraIndex];
        const data = new Uint8Array(height * width * 3);
        images.set(index, { data, shape: [height, width, 3] });
        return slot.resetCount > 0 && !slot.error ? slot.instance.cameras.record([cameraIndex], [data]) : [];
      });
      await runWorkAsync(works, this.#threadCount);
      for (const { error } of works) if (error) throw error;
      return envIds.map((index) => images.get(index) as Tensor<Uint8Array>);
    } finally {
      this.releaseLock();
    }
  }

  expertActions(envIds: ArrayLike<number> = [...this.commands.keys()]): Float32Array {
    this.checkCallable(true);
    if (!Array.isArray(envIds) && !ArrayBuffer.isView(envIds))
      throw createInvalidArgumentError('envIds', 'an array of env indices', envIds);
    const slots = Array.from(
      envIds as ArrayLike<number>,
      (index) => this.#group.slots[this.checkIdleSlot(index)],
    );
    const { size } = this.actionSpace;
    const actions = new Float32Array(slots.length * size);
    for (const [row, slot] of slots.entries()) {
      if (slot.status === 'running')
        this.#group.writeExpertAction(slot, actions.subarray(row * size, (row + 1) * size));
    }
    return actions;
  }

  snapshot(): Snapshot {
    this.acquireLock(true);
    try {
      return takeSnapshot(this.#group);
    } finally {
      this.releaseLock();
    }
  }

  /** Continues, bit for bit, from a snapshot of a vector env of the same tasks, options and size. */
  restore(snapshot: Snapshot): void {
    this.acquireLock(false);
    try {
      restoreSnapshot(this.#group, snapshot, true);
      for (const runner of this.#runners) runner.clearFrozenImages();
      this.hasStarted = true;
    } finally {
      this.releaseLock();
    }
  }

  /** @internal */
  protected checkReset(reset: SlotReset): void {
    this.#findTask(reset);
  }

  /** @internal */
  protected async loadTaskDescriptor(task: TaskRef): Promise<Descriptor> {
    const spec = this.#group.findTask(task, this.spec);
    await this.#group.pool.loadAsync(spec);
    if (!this.#isClosing) this.#group.pool.trim();
    return this.#getDescriptor(spec);
  }

  /** @internal */
  protected stopSlot(index: number): void {
    this.#group.slots[index].stop();
  }

  /** @internal */
  protected runLockStep(
    kind: 'reset' | 'step' | 'observe',
    hasFrames: boolean,
  ): StepResult | Promise<StepResult> {
    if (kind === 'reset') return this.#runResets(hasFrames);
    const wait = this.#runAllCommands(hasFrames, 1);
    return wait
      ? wait.then(() => this.#stackLockStep(kind === 'step'))
      : this.#stackLockStep(kind === 'step');
  }

  /** @internal */
  protected async runChunks(hasFrames: boolean): Promise<readonly Uint8Array[] | undefined> {
    await this.#runAllCommands(hasFrames, this.commands[0].chunkLength);
    const images = this.#takeImageBatches();
    this.transformRecords(this.commands);
    return this.#group.wrappers.isActive ? undefined : images;
  }

  /** @internal */
  protected startCommands(commands: readonly Command[]): void {
    let hasResets = false;
    for (const { index, reset } of commands) {
      if (reset) this.#startReset(reset);
      else this.#dispatcher.submit(index, this.#runners[index].start());
      hasResets ||= reset !== undefined;
    }
    this.#dispatcher.flush();
    this.#dispatcher.schedulePoll();
    if (hasResets) this.#group.pool.trim();
  }

  /** @internal */
  protected waitForCommands(minCount: number, mayBlock: boolean): Promise<void> | undefined {
    this.#recvCount = minCount;
    return this.#dispatcher.wait(this.#estimates.recv, Math.ceil(minCount / this.#threadCount), mayBlock);
  }

  /** @internal */
  protected transformRecords(commands: readonly Command[]): void {
    if (this.#group.wrappers.isActive) wrapRecords(commands, this.#group, this.#rawLayout, this.layout);
  }

  protected async closeEnvs(): Promise<void> {
    this.#isClosing = true;
    this.#dispatcher.cancel();
    if (this.#dispatcher.pendingCount > 0) await this.#dispatcher.wait(new WaitEstimate(), 1, false);
    this.#group.dispose();
  }

  #findTask(reset: SlotReset): BenchmarkTask {
    return this.#group.findTask(reset, this.#group.slots[reset.index].spec);
  }

  #getDescriptor(spec: BenchmarkTask): Descriptor {
    const group = this.#group;
    const descriptor =
      this.#descriptors.get(spec) ??
      createDescriptor(spec, group.wrappers.fields, this.actionSpace, group.getStepLimit(spec));
    this.#descriptors.set(spec, descriptor);
    return descriptor;
  }

  /** Starts an asynchronous reset, at once or after its task has loaded in the background. */
  #startReset(reset: SlotReset): void {
    const { index } = reset;
    const { pool, slots } = this.#group;
    const spec = this.#findTask(reset);
    const start = () => this.#dispatcher.submit(index, this.#runners[index].start());
    slots[index].setTask(spec);
    const pendingLoad = pool.loadAsync(spec);
    if (!pendingLoad) return void start();
    pendingLoad
      .then(() => this.#isClosing || start())
      .catch((error) => this.#runners[index].failReset(error))
      .then(this.#dispatcher.poll);
  }

  /** A task that cannot be loaded or a state of the wrong length throws before any env changes. */
  async #runResets(hasFrames: boolean): Promise<StepResult> {
    const { pool, slots } = this.#group;
    const resets = this.commands.flatMap(({ reset }) =>
      reset ? { ...reset, spec: this.#findTask(reset) } : [],
    );
    await Promise.all([...new Set(resets.map(({ spec }) => spec))].map((spec) => pool.loadAsync(spec)));
    for (const { state, spec } of resets) if (state) this.#group.checkState(state, spec);
    for (const { index, spec } of resets) slots[index].setTask(spec);
    await this.#runAllCommands(hasFrames, 1, this.#estimates.reset);
    pool.trim();
    return this.#stackLockStep(slots.some((slot) => slot.elapsedSteps > 0));
  }

  #runAllCommands(
    hasFrames: boolean,
    chunkLength: number,
    estimate?: WaitEstimate,
  ): Promise<void> | undefined {
    const hasImages = hasFrames && this.#group.observedCameras.length > 0;
    const dispatcher = this.#dispatcher;
    const runners = this.#runners;
    this.#context.imageBatches = hasImages ? this.#buffers.takeImages() : undefined;
    this.#context.renderError = undefined;
    this.#lockStepCount = runners.length;
    this.#recvCount = 0;
    for (let index = 0; index < runners.length; index++) dispatcher.submit(index, runners[index].start());
    dispatcher.flush();
    this.#buffers.preallocate(hasImages);
    const units = chunkLength * Math.ceil(runners.length / this.#threadCount);
    return dispatcher.wait(
      estimate ?? (hasImages ? this.#estimates.rendering : this.#estimates.physics),
      units,
    );
  }

  #takeImageBatches(): readonly Uint8Array[] | undefined {
    const { imageBatches, renderError } = this.#context;
    this.#context.imageBatches = undefined;
    if (renderError) throw renderError;
    return imageBatches;
  }

  #stackLockStep(hasMetrics: boolean): StepResult {
    const { commands } = this;
    const images = this.#takeImageBatches();
    const metricNames = hasMetrics ? this.#group.loaded.metricNames : [];
    let result: StepResult;
    if (this.autoreset === 'same-step' && commands.some((command) => command.resetRecord)) {
      const { isActive } = this.#group.wrappers;
      const finalRecords = commands.map((command) => command.lastRecord);
      const latestRecords = commands.map(
        ({ resetRecord, lastRecord }) => resetRecord ?? (isActive ? repeatRecord(lastRecord) : lastRecord),
      );
      result = this.#rawLayout.stack(finalRecords, metricNames);
      if (images) result.obs = this.#rawLayout.addMissingImages(result.obs, this.numEnvs);
      this.#applyWrappers(finalRecords, result);
      result.finalObs = result.obs;
      const arrays = this.#buffers.takeArrays();
      result.obs = isActive
        ? this.#applyWrappers(latestRecords, this.#rawLayout.stack(latestRecords, [], images, arrays)).obs
        : this.#rawLayout.stackObservations(latestRecords, images, arrays.states);
    } else {
      const { slots } = this.#group;
      result = this.#applyWrappers(
        slots,
        this.#rawLayout.stack(slots, metricNames, images, this.#buffers.takeArrays()),
      );
    }
    if (images) for (const runner of this.#runners) runner.releaseImages();
    return result;
  }

  #applyWrappers(records: readonly StepRecord[], result: StepResult): StepResult {
    const { wrappers } = this.#group;
    if (wrappers.isActive) wrappers.apply({ ...result, ...getPhases(records) });
    return result;
  }
}
