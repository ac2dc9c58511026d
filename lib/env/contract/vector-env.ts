import {
  checkInteger,
  createInvalidArgumentError,
  createUnknownNameError,
  MjgymError,
} from '../../common/errors.js';
import { parseOptions } from '../../common/options.js';
import type { Tensor } from '../../common/tensor.js';
import type { RendererBackend } from '../../mujoco/index.js';
import {
  type ActionsInput,
  type ChunkInput,
  checkFinite,
  EnvIdValidator,
  getChunkLength,
  isChunk,
  readActions,
  readChunk,
} from './arguments.js';
import { Command, type StepFrames, stackCommands } from './command.js';
import type { Descriptor } from './descriptor.js';
import {
  type ChunkOptions,
  type FrameChoice,
  type FrameOptions,
  getChunkSchema,
  getFrameSchema,
  getRecvSchema,
  getSlotResetSchema,
  getTaskRefSchema,
  getVectorResetSchema,
  type RecvOptions,
  type SlotReset,
  type TaskRef,
  type VectorResetOptions,
} from './options.js';
import type { ChunkResult, EnvTimings, RecvResult, SlotResult, StepResult } from './results.js';
import type { Box, Dict } from './spaces.js';
import type { RecordLayout } from './step-record.js';
import type { Camera, Task } from './task.js';

export interface SlotActions {
  index: number;
  /** Flat [T, A]. */
  actions: Float32Array;
  /** Default: true, which renders the last executed step. A list has one flag for each action. */
  frames?: StepFrames;
  /** Also renders the step that ends the episode. */
  finalFrame?: boolean;
}

/** A reset or a chunk of actions for one env. */
export type SlotCommand = (SlotReset & { frames?: boolean }) | SlotActions;

/** The task that an env currently runs. */
export interface SlotInfo {
  suite: string;
  taskId: number;
  name: string;
  descriptor: Descriptor;
}

const SLOT_ACTIONS_KEYS = ['index', 'actions', 'frames', 'finalFrame'];

/** A batch of envs, local or served. This class validates arguments and the order of calls. */
export abstract class VectorEnv {
  readonly numEnvs: number;
  /** The action space of one env. */
  readonly actionSpace: Box;
  /** The descriptor of the first task. */
  abstract readonly descriptor: Descriptor;
  /** The observation space of one env, under canonical keys. */
  abstract readonly observationSpace: Dict;
  abstract readonly hasExpert: boolean;
  /** Whether `render` is available. */
  abstract readonly hasCamera: boolean;
  /**
   * Whether a wrapper reads the images of every step. `step` then rejects `frames`, and chunks render every
   * step.
   */
  abstract readonly needsEveryFrame: boolean;
  /** Whether an env can be reset while other envs are mid-episode. */
  abstract readonly supportsPartialReset: boolean;
  abstract readonly timings: EnvTimings;
  /** @internal */
  abstract readonly cameras: readonly Camera[];
  /** @internal */
  abstract readonly renderer: RendererBackend | undefined;

  /** @internal The result format, after wrappers. */
  protected abstract readonly layout: RecordLayout;
  /** @internal By env. */
  protected readonly commands: readonly Command[];
  /** @internal The commands that have finished and await `recv`, oldest first. */
  protected finishedCommands: Command[] = [];
  protected hasStarted = false;

  readonly #actions: Float32Array;
  readonly #allEnvIds: Int32Array;
  readonly #envIdValidator: EnvIdValidator;
  #inFlightCount = 0;
  #isBusy = false;
  #isReceiving = false;
  #onIdle: (() => void) | undefined;
  #closePromise: Promise<void> | undefined;

  constructor(numEnvs: number, actionSpace: Box) {
    const { size } = actionSpace;
    this.numEnvs = numEnvs;
    this.actionSpace = actionSpace;
    this.#actions = new Float32Array(numEnvs * size);
    this.#allEnvIds = Int32Array.from({ length: numEnvs }, (_, index) => index);
    this.#envIdValidator = new EnvIdValidator(numEnvs);
    this.commands = Array.from(
      this.#allEnvIds,
      (index) => new Command(index, this.#actions.subarray(index * size, (index + 1) * size)),
    );
  }

  /** Loads a task in the background for a later reset, and returns its descriptor. */
  async loadTask(task: TaskRef): Promise<Descriptor> {
    this.checkCallable(false);
    return this.loadTaskDescriptor(parseOptions('loadTask()', getTaskRefSchema, task));
  }

  abstract getSlotInfo(index: number): SlotInfo;
  /** One env's task, with its `model` and `data`. Undefined for a served env. */
  abstract taskAt(index: number): Task | undefined;
  /** Images of some envs or all, from the main camera or a named one, whether or not it is observed. */
  abstract render(indices?: readonly number[], camera?: string): Promise<Tensor<Uint8Array>[]>;
  /** The scripted expert's actions, [B, A] or one row for each of `envIds`. Call it once for each step. */
  abstract expertActions(envIds?: ArrayLike<number>): Float32Array;

  /** Starts an episode in every env. */
  async reset(options: VectorResetOptions = {}): Promise<StepResult> {
    const { seed, episodes } = parseOptions('reset()', getVectorResetSchema, options);
    if (typeof seed === 'number') checkInteger('seed', seed, 0, Number.MAX_SAFE_INTEGER - (this.numEnvs - 1));
    else if (seed && seed.length !== this.numEnvs)
      throw createInvalidArgumentError('seed', `an integer or a list of ${this.numEnvs} entries`, seed);
    if (episodes && episodes.length !== this.numEnvs)
      throw createInvalidArgumentError('episodes', `a list of ${this.numEnvs} entries`, episodes);
    const resets = Array.from(this.#allEnvIds, (index) => ({
      index,
      seed: typeof seed === 'number' ? seed + index : seed?.[index],
      episode: episodes?.[index],
    }));
    const result = await this.#resetLockStep(resets, true);
    // A failure in every env indicates a configuration error, not an episode error.
    if (result.failures.length === this.numEnvs) throw result.failures[0].error;
    return result;
  }

  /** Starts an episode in some envs, optionally of another task. The others are unchanged, with reward 0. */
  async resetSlots(resets: readonly SlotReset[], options?: FrameOptions): Promise<StepResult> {
    if (!Array.isArray(resets))
      throw createInvalidArgumentError('resets', 'a list of { index, seed, episode }', resets);
    const parsedResets = Array.from(resets, (reset) =>
      parseOptions('resetSlots()', getSlotResetSchema, reset),
    );
    const indices = parsedResets.map(({ index }) => index);
    this.#envIdValidator.check('The indices of resets', indices);
    return this.#resetLockStep(parsedResets, this.#parseLockStepFrames('resetSlots()', options));
  }

  /** Advances every unfinished env once. Invalid actions are rejected before any env steps. */
  async step(actions: ActionsInput, options?: FrameOptions): Promise<StepResult> {
    this.acquireLock(true);
    try {
      const flat = readActions(actions, this.numEnvs, this.actionSpace.size);
      checkFinite(flat, this.actionSpace.size);
      const frames = this.#parseLockStepFrames('step()', options);
      this.#actions.set(flat);
      this.#initializeCommands(1, frames);
      return await this.runLockStep('step', frames !== false);
    } finally {
      this.releaseLock();
    }
  }

  /** Executes [B, T, A] actions and renders only the last step. An env stops at the end of its episode. */
  async stepChunk(actions: ChunkInput, options?: ChunkOptions): Promise<ChunkResult> {
    this.acquireLock(true);
    try {
      const { numEnvs, actionSpace, commands } = this;
      const flat = readChunk(actions, numEnvs, actionSpace.size);
      const chunkLength = getChunkLength(flat.length, numEnvs, actionSpace.size);
      checkFinite(flat, actionSpace.size, chunkLength);
      const { frames, observeSteps } = parseOptions('stepChunk()', getChunkSchema, options);
      const stepFrames = new Uint8Array(chunkLength).fill(1, -1);
      for (const step of observeSteps ?? [])
        stepFrames[checkInteger('Each entry of observeSteps', step, 0, chunkLength - 1)] = 1;

      this.#initializeCommands(chunkLength, checkFrames(frames, numEnvs));
      for (const command of commands) {
        command.setActions(flat, command.index * chunkLength * actionSpace.size);
        command.keepsObservations = observeSteps !== undefined;
        if (command.frames) command.frames = stepFrames;
      }
      const result = stackCommands(this.layout, commands, await this.runChunks(frames !== false));
      if (observeSteps) {
        result.stepObs = observeSteps.map((step) =>
          this.layout.stackObservations(commands.map((command) => command.getRecord(step))),
        );
      }
      return result;
    } finally {
      this.releaseLock();
    }
  }

  /** Returns the current observations, including images that an earlier call skipped. */
  async observe(options?: FrameOptions): Promise<StepResult['obs']> {
    this.acquireLock(true);
    try {
      const frames = this.#parseLockStepFrames('observe()', options);
      this.#initializeCommands(0, frames);
      return (await this.runLockStep('observe', frames !== false)).obs;
    } finally {
      this.releaseLock();
    }
  }

  /** Freezes one env until it is reset. If its episode was running, it is reported as truncated. */
  stop(index: number): void {
    this.checkCallable(true);
    this.stopSlot(this.checkIdleSlot(index));
  }

  /** Starts [n, A] actions or [n, T, A] chunks in the envs `envIds` (default: all), and returns immediately. */
  send(actions: ChunkInput, envIds: ArrayLike<number> = this.#allEnvIds, options?: FrameOptions): void {
    this.checkCallable(true);
    this.#checkSendable('envIds', envIds);
    const rowCount = envIds.length;
    const { size } = this.actionSpace;
    const flat = isChunk(actions)
      ? readChunk(actions, rowCount, size)
      : readActions(actions as ActionsInput, rowCount, size);
    const chunkLength = getChunkLength(flat.length, rowCount, size);
    checkFinite(flat, size, chunkLength, envIds);
    const frames =
      options === undefined || checkFrames(parseOptions('send()', getFrameSchema, options).frames, rowCount);

    const commands = new Array<Command>(rowCount);
    for (let row = 0; row < rowCount; row++) {
      const command = this.commands[envIds[row]];
      command.initialize(chunkLength, isFrameSelected(frames, row));
      command.setActions(flat, row * chunkLength * size);
      commands[row] = command;
    }
    this.#dispatch(commands);
  }

  /** Starts a reset or a chunk in each listed env, and returns immediately. If one is invalid, none starts. */
  sendSlots(requests: readonly SlotCommand[]): void {
    this.checkCallable(false);
    if (!Array.isArray(requests))
      throw createInvalidArgumentError(
        'commands',
        'a list of { index, actions } or { index, seed }',
        requests,
      );
    const resets = Array.from(requests, (request) => this.#checkSlotCommand(request));
    const indices = requests.map(({ index }) => index);
    this.#checkSendable('The indices of commands', indices);

    const commands = requests.map((request, row) => {
      const command = this.commands[request.index];
      const { actions, frames = true, finalFrame } = request as SlotActions;
      const chunkLength = resets[row] ? 0 : getChunkLength(actions.length, 1, this.actionSpace.size);
      command.initialize(chunkLength, typeof frames === 'boolean' ? frames : Array.from(frames), resets[row]);
      if (chunkLength > 0) command.setActions(actions, 0);
      command.finalFrame ||= finalFrame === true;
      command.keepsObservations = true;
      return command;
    });
    this.hasStarted ||= commands.length > 0;
    this.#dispatch(commands);
  }

  /** Waits until `minCount` of the envs in flight have finished, and returns their results as a batch. */
  recv(options?: RecvOptions): Promise<RecvResult> {
    return this.#receive('recv()', options, (commands) => {
      if (commands.length === 0)
        throw new MjgymError('OUT_OF_ORDER', 'recv() has no env in flight to wait for. Call send() first.');
      const result = stackCommands(this.layout, commands) as RecvResult;
      result.envIds = new Int32Array(commands.length);
      for (let row = 0; row < commands.length; row++) result.envIds[row] = commands[row].index;
      return result;
    });
  }

  /** Like `recv`, with a separate result for each env and step. Empty if no env is in flight. */
  recvSlots(options?: RecvOptions): Promise<SlotResult[]> {
    return this.#receive('recvSlots()', options, (commands) =>
      commands.map((command) => ({
        index: command.index,
        task: command.lastRecord.instruction,
        steps: command.listRecords().map((record) => this.layout.toSlotStep(record)),
      })),
    );
  }

  /** Waits for a lock-step call in progress, cancels the commands in flight, and frees everything. Idempotent. */
  close(): Promise<void> {
    this.#closePromise ??= (async () => {
      if (this.#isBusy) await new Promise<void>((resolve) => (this.#onIdle = resolve));
      await this.closeEnvs();
    })();
    return this.#closePromise;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal Throws if `reset` names an unknown task or uses an unsupported option. */
  protected abstract checkReset(reset: SlotReset): void;
  /** @internal Runs all `commands`, each of which produces one record. */
  protected abstract runLockStep(
    kind: 'reset' | 'step' | 'observe',
    hasFrames: boolean,
  ): StepResult | Promise<StepResult>;
  /** @internal Runs all `commands`. Returns image batches if it rendered the latest states into them. */
  protected abstract runChunks(hasFrames: boolean): Promise<readonly Uint8Array[] | undefined>;
  /** @internal Starts commands, each of which is appended to `finishedCommands` later. */
  protected abstract startCommands(commands: readonly Command[]): void;
  /** @internal Waits for `minCount` finished commands, or for `closeEnvs`. Undefined if there is no need to wait. */
  protected abstract waitForCommands(minCount: number, mayBlock: boolean): Promise<void> | undefined;
  /** @internal Applies wrappers to the records of commands that are about to be returned. */
  protected abstract transformRecords(commands: readonly Command[]): void;
  /** @internal */
  protected abstract loadTaskDescriptor(task: TaskRef): Promise<Descriptor>;
  /** @internal */
  protected abstract stopSlot(index: number): void;
  protected abstract closeEnvs(): Promise<void> | void;

  /** @internal */
  protected checkCallable(needsEpisode: boolean): void {
    this.#checkOpen();
    if (this.#isBusy)
      throw new MjgymError('BUSY', 'This vector env is still running a call: await it first.');
    if (needsEpisode && !this.hasStarted) throw new MjgymError('NEEDS_RESET', 'Call reset() first.');
  }

  /** @internal Returns `index` if it is an env that is not in flight. */
  protected checkIdleSlot(index: number): number {
    if (this.commands[checkInteger("An env's index", index, 0, this.numEnvs - 1)].isInFlight)
      throw new MjgymError('BUSY', `Env ${index} is in flight: receive its result with recv() first.`);
    return index;
  }

  /** @internal Starts an exclusive call on the envs `envIds` (default: all). Pair it with `releaseLock`. */
  protected acquireLock(needsEpisode: boolean, envIds?: Iterable<number>): void {
    this.checkCallable(needsEpisode);
    if (envIds || this.#inFlightCount > 0)
      for (const index of envIds ?? this.#allEnvIds) this.checkIdleSlot(index);
    this.#isBusy = true;
  }

  /** @internal */
  protected releaseLock(): void {
    this.#isBusy = false;
    this.#onIdle?.();
  }

  #checkOpen(): void {
    if (this.#closePromise) throw new MjgymError('CLOSED', 'This vector env is closed.');
  }

  async #resetLockStep(resets: readonly SlotReset[], frames: FrameChoice): Promise<StepResult> {
    this.acquireLock(false);
    try {
      for (const reset of resets) this.checkReset(reset);
      this.#initializeCommands(0, frames);
      for (const reset of resets) this.commands[reset.index].reset = reset;
      const result = await this.runLockStep('reset', frames !== false);
      this.hasStarted = true;
      return result;
    } finally {
      this.releaseLock();
    }
  }

  #initializeCommands(chunkLength: number, frames: FrameChoice): void {
    const { commands } = this;
    for (let index = 0; index < commands.length; index++)
      commands[index].initialize(chunkLength, isFrameSelected(frames, index));
  }

  #parseLockStepFrames(entryPoint: string, options: FrameOptions | undefined): FrameChoice {
    if (options === undefined) return true;
    const frames = checkFrames(parseOptions(entryPoint, getFrameSchema, options).frames, this.numEnvs);
    if (frames !== true && this.needsEveryFrame)
      throw new MjgymError('INVALID_ARGUMENT', 'A wrapper of this env needs every frame: omit `frames`.');
    return frames;
  }

  /** Returns the parsed reset, if `request` is one. Actions skip zod, since they arrive at every step. */
  #checkSlotCommand(request: SlotCommand): SlotReset | undefined {
    const { actions, frames = true } = (request ?? {}) as SlotActions;
    if (actions === undefined) {
      const { frames: _, ...fields } = request ?? {};
      const reset = parseOptions('sendSlots()', getSlotResetSchema, fields);
      if (typeof frames !== 'boolean') throw createInvalidArgumentError('frames', 'true or false', frames);
      checkInteger("An env's index", reset.index, 0, this.numEnvs - 1);
      this.checkReset(reset);
      return reset;
    }
    this.checkCallable(true);
    for (const key in request)
      if (!SLOT_ACTIONS_KEYS.includes(key))
        throw createUnknownNameError('sendSlots() option', key, SLOT_ACTIONS_KEYS);
    const { size } = this.actionSpace;
    const chunkLength = getChunkLength(actions?.length, 1, size);
    if (!(actions instanceof Float32Array) || !Number.isInteger(chunkLength) || chunkLength < 1)
      throw createInvalidArgumentError('actions', `a Float32Array of T x ${size} values`, actions);
    checkFinite(actions, size, chunkLength, [request.index]);
    checkFrames(frames, chunkLength);
    return undefined;
  }

  #checkSendable(name: string, envIds: ArrayLike<number>): void {
    this.#envIdValidator.check(name, envIds);
    for (let row = 0; row < envIds.length; row++) this.checkIdleSlot(envIds[row]);
  }

  #dispatch(commands: readonly Command[]): void {
    for (const command of commands) command.isInFlight = true;
    this.#inFlightCount += commands.length;
    this.startCommands(commands);
  }

  async #receive<Result>(
    entryPoint: string,
    options: RecvOptions | undefined,
    createResult: (commands: readonly Command[]) => Result,
  ): Promise<Result> {
    this.checkCallable(false);
    if (this.#isReceiving) throw new MjgymError('BUSY', `${entryPoint} is already pending: await it first.`);
    const { minCount, maxCount = Infinity, mayBlock } = parseOptions(entryPoint, getRecvSchema, options);
    if (this.#inFlightCount === 0) return createResult([]);
    this.#isReceiving = true;
    try {
      const wait = this.waitForCommands(Math.min(minCount, maxCount, this.#inFlightCount), mayBlock);
      if (wait) await wait;
    } finally {
      this.#isReceiving = false;
    }
    this.#checkOpen();
    const commands = this.finishedCommands;
    this.finishedCommands = commands.length > maxCount ? commands.splice(maxCount) : [];
    for (const command of commands) command.isInFlight = false;
    this.#inFlightCount -= commands.length;
    this.transformRecords(commands);
    return createResult(commands);
  }
}

function checkFrames(frames: FrameChoice, length: number): FrameChoice {
  if (typeof frames === 'boolean' || (typeof frames === 'object' && frames?.length === length)) return frames;
  throw createInvalidArgumentError('frames', `true, false or a list of ${length} flags`, frames);
}

function isFrameSelected(frames: FrameChoice, row: number): boolean {
  return typeof frames === 'boolean' ? frames : Boolean(frames[row]);
}
