// The VectorEnv contract on LeRobot's protocol, which has one task for each session, resets whole batches only,
// renders every step, and (on LeRobot's server) gives env i of B episode i + k × B at its k-th reset.
import { EventEmitter, once } from 'node:events';
import { performance } from 'node:perf_hooks';
import { checkInteger, createUnknownNameError, MjgymError } from '../../common/errors.js';
import type { Command } from '../../env/contract/command.js';
import type { Descriptor } from '../../env/contract/descriptor.js';
import type { SlotReset, TaskRef } from '../../env/contract/options.js';
import type { EnvTimings, StepResult } from '../../env/contract/results.js';
import { Box, type BoxDType, Dict } from '../../env/contract/spaces.js';
import { IDLE_RECORD, RecordLayout, type StepRecord } from '../../env/contract/step-record.js';
import { type SlotInfo, VectorEnv } from '../../env/contract/vector-env.js';
import { checkSameSpaces } from '../../env/runtime/task-pool.js';
import type { Phase } from '../../env/wrappers/wrapper.js';
import { ProtocolError } from '../../wire/errors.js';
import type { ServedDescriptor } from '../protocol/descriptor.js';
import { RemoteSession, type RemoteTask } from './remote-session.js';

type TaskKey = Required<TaskRef>;

export interface RemoteOptions {
  numEnvs: number;
  reuseBuffers: boolean;
  /** Connects to the server again and validates another task. */
  connect(task: TaskKey): Promise<RemoteTask>;
}

interface RemoteSlot {
  task: TaskKey;
  /** The server's env that runs this slot's episode. */
  row: number;
  isRunning: boolean;
  /** Whether `stop` ended the episode. */
  isTruncated: boolean;
  /** The reply that contains its latest state. */
  result: StepResult | undefined;
}

function formatTask({ suite, taskId }: TaskKey): string {
  return `${suite}/${taskId}`;
}

function describeSpaces({ features, actionFeature, origin }: ServedDescriptor): Record<string, unknown> {
  return {
    'action shape': actionFeature.shape,
    'action bounds': [origin?.action_low, origin?.action_high],
    'observation shapes': features.map(({ name, shape }) => `${name} [${shape}]`),
  };
}

/** Envs that an env server steps. */
export class RemoteVectorEnv extends VectorEnv {
  readonly observationSpace: Dict;
  readonly hasExpert = false;
  readonly hasCamera = false;
  readonly needsEveryFrame = false;
  readonly supportsPartialReset = false;
  readonly cameras = [];
  readonly renderer = undefined;
  protected readonly layout: RecordLayout;

  readonly #options: RemoteOptions;
  readonly #firstTask: TaskKey;
  readonly #slots: RemoteSlot[];
  /** By `formatTask`. */
  readonly #descriptors = new Map<string, ServedDescriptor>();
  /** Emits `change` whenever a pending `recv` should check its condition again. */
  readonly #events = new EventEmitter();
  /** Commands with actions left to execute. */
  readonly #pendingSteps = new Set<Command>();
  /** Resets that wait for the running episodes to end, oldest first. */
  #pendingResets: Command[] = [];
  #session: RemoteSession;
  #isRequestInFlight = false;
  /** The error of a failed request that was sent for queued commands. */
  #failure: unknown;
  #isClosing = false;
  #lastReply: StepResult | undefined;
  #requestSeconds = 0;

  constructor(task: RemoteTask, options: RemoteOptions) {
    const { origin, actionFeature, features } = task.descriptor;
    const low = origin?.action_low.map((bound) => bound ?? -Infinity) ?? -Infinity;
    const high = origin?.action_high.map((bound) => bound ?? Infinity) ?? Infinity;
    super(options.numEnvs, new Box(low, high, actionFeature.shape));
    const spaces = features.map(({ name, shape, dtype }) => [
      name,
      dtype === 'uint8'
        ? new Box(0, 255, shape, dtype)
        : new Box(-Infinity, Infinity, shape, dtype as BoxDType),
    ]);
    this.observationSpace = new Dict(Object.fromEntries(spaces));
    this.layout = new RecordLayout(features);
    this.#options = options;
    this.#firstTask = { suite: task.suite, taskId: task.taskId };
    this.#descriptors.set(formatTask(task), task.descriptor);
    this.#session = new RemoteSession(task, options.numEnvs, options.reuseBuffers);
    this.#slots = this.commands.map(({ index }) => ({
      task: this.#firstTask,
      row: index,
      isRunning: false,
      isTruncated: false,
      result: undefined,
    }));
  }

  /** From LeRobot's server, `maxEpisodeSteps` is correct only after the first reset. */
  get descriptor(): ServedDescriptor {
    return this.#descriptors.get(formatTask(this.#firstTask)) as ServedDescriptor;
  }

  get timings(): EnvTimings {
    return { physicsSeconds: this.#requestSeconds, renderSeconds: 0, loadSeconds: 0 };
  }

  getSlotInfo(index: number): SlotInfo {
    const { task } = this.#slots[checkInteger("An env's index", index, 0, this.numEnvs - 1)];
    const name = formatTask(task);
    return { ...task, name, descriptor: this.#descriptors.get(name) as Descriptor };
  }

  taskAt(): undefined {
    return undefined;
  }

  async render(): Promise<never> {
    throw new MjgymError(
      'NO_CAMERA',
      'A served env cannot render on request. Use the images in its observations.',
    );
  }

  expertActions(): never {
    throw new MjgymError('NO_EXPERT', 'A served env has no scripted expert.');
  }

  protected checkReset(reset: SlotReset): void {
    if (reset.state) throw new MjgymError('UNSUPPORTED', "LeRobot's protocol cannot reset to a given state.");
    this.#findTask(reset, this.#slots[reset.index].task);
  }

  protected async loadTaskDescriptor(taskRef: TaskRef): Promise<Descriptor> {
    const task = this.#findTask(taskRef, this.#firstTask);
    if (!this.#descriptors.has(formatTask(task))) await (await this.#connect(task)).connection.close();
    return this.#descriptors.get(formatTask(task)) as Descriptor;
  }

  protected stopSlot(index: number): void {
    const slot = this.#slots[index];
    slot.isTruncated ||= slot.isRunning;
    slot.isRunning = false;
    this.#startNextRequest();
  }

  protected async runLockStep(kind: 'reset' | 'step' | 'observe'): Promise<StepResult> {
    const { commands } = this;
    const isActive = commands.map(({ index, reset }) =>
      kind === 'step' ? this.#slots[index].isRunning : reset !== undefined,
    );
    const activeCommands = commands.filter(({ index }) => isActive[index]);
    let reply: StepResult | undefined;
    if (kind === 'step') reply = await this.#step(activeCommands);
    else if (activeCommands.length > 0) reply = await this.#resetLockStep(activeCommands);

    // The reply is returned without copying if it already has every slot's state in that slot's row.
    const isReplyExact = this.#slots.every(
      (slot, index) =>
        slot.result === reply && slot.row === index && !slot.isTruncated && commands[index].frames,
    );
    if (reply && isReplyExact) return reply;
    const phase = kind === 'step' ? 'stepped' : 'reset';
    const records = commands.map((command) =>
      this.#createRecord(command, isActive[command.index] ? phase : 'unchanged', command.needsLastFrame),
    );
    return this.layout.stack(records, Object.keys(reply?.metrics ?? {}));
  }

  protected async runChunks(): Promise<undefined> {
    this.#enqueueSteps(this.commands);
    while (this.#pendingSteps.size > 0) await this.#stepPendingCommands();
    return undefined;
  }

  protected startCommands(commands: readonly Command[]): void {
    for (const command of commands) {
      if (!command.reset) continue;
      const slot = this.#slots[command.index];
      slot.isTruncated ||= slot.isRunning;
      slot.isRunning = false;
      this.#pendingResets.push(command);
    }
    this.#enqueueSteps(commands.filter(({ reset }) => !reset));
    this.#startNextRequest();
  }

  /** Returns early if the other commands cannot proceed until the caller has handled the finished ones. */
  protected async waitForCommands(minCount: number): Promise<void> {
    while (!this.#isClosing && this.finishedCommands.length < minCount) {
      if (!this.#isRequestInFlight) {
        if (this.finishedCommands.length > 0) return;
        if (this.#failure !== undefined) throw this.#failure;
        // Resets start only here, so that as many as possible share one batch.
        if (!this.#slots.some((slot) => slot.isRunning)) this.#runInBackground(this.#resetPendingCommands());
      }
      await once(this.#events, 'change');
    }
  }

  protected transformRecords(): void {}

  protected closeEnvs(): Promise<void> {
    this.#isClosing = true;
    this.#events.emit('change');
    // The server would answer a `close` request only after the one in flight.
    return this.#isRequestInFlight
      ? this.#session.task.connection.close({ notifyServer: false })
      : this.#session.close();
  }

  #findTask({ suite, taskId }: TaskRef, current: TaskKey): TaskKey {
    if (suite === undefined || suite === current.suite)
      return { suite: current.suite, taskId: taskId ?? current.taskId };
    const { tasks } = this.descriptor;
    if (!Object.hasOwn(tasks, suite)) throw createUnknownNameError('suite', suite, Object.keys(tasks));
    return { suite, taskId: taskId ?? tasks[suite][0] };
  }

  #getResetTask({ index, reset }: Command): TaskKey {
    return this.#findTask(reset as SlotReset, this.#slots[index].task);
  }

  async #connect(key: TaskKey): Promise<RemoteTask> {
    const task = await this.#options.connect(key);
    try {
      const names = [this.#firstTask, key].map(formatTask);
      checkSameSpaces(names, describeSpaces(this.descriptor), describeSpaces(task.descriptor));
      if (this.#isClosing) throw new MjgymError('CLOSED', 'This vector env is closed.');
    } catch (error) {
      await task.connection.close();
      throw error;
    }
    if (!this.#descriptors.has(formatTask(key))) this.#descriptors.set(formatTask(key), task.descriptor);
    return task;
  }

  /** The server's env for a reset, and on LeRobot's server the number of resets that must precede it. */
  #locateEpisode({ index, reset }: Command): { row: number; round: number | undefined } {
    const episode = reset?.episode;
    if (this.descriptor.origin || episode === undefined) return { row: index, round: undefined };
    return { row: episode % this.numEnvs, round: Math.floor(episode / this.numEnvs) };
  }

  /** The first command, and those of the others that can start in the same request. */
  #selectCompatibleResets(commands: readonly Command[]): Command[] {
    const getKey = (command: Command) =>
      `${formatTask(this.#getResetTask(command))} ${this.#locateEpisode(command).round}`;
    const firstKey = getKey(commands[0]);
    const usedRows = new Set<number>();
    return commands.filter((command) => {
      const { row } = this.#locateEpisode(command);
      return getKey(command) === firstKey && !usedRows.has(row) && usedRows.add(row);
    });
  }

  #resetLockStep(commands: readonly Command[]): Promise<StepResult> {
    if (this.#slots.some((slot, index) => slot.isRunning && !this.commands[index].reset)) {
      throw new MjgymError(
        'UNSUPPORTED',
        "LeRobot's protocol resets whole batches only. Reset or stop every running env, or run the envs locally.",
      );
    }
    if (this.#selectCompatibleResets(commands).length < commands.length) {
      throw new ProtocolError(
        'unsupported',
        "A served batch runs one task. Only an mjgym server lets a client choose episodes freely: on LeRobot's, they must be distinct and from k × B to (k + 1) × B - 1.",
      );
    }
    return this.#reset(commands);
  }

  async #resetPendingCommands(): Promise<void> {
    const commands = this.#selectCompatibleResets(this.#pendingResets);
    this.#pendingResets = this.#pendingResets.filter((command) => !commands.includes(command));
    await this.#reset(commands);
    for (const command of commands)
      this.#finishCommand(command, this.#createRecord(command, 'reset', command.needsLastFrame));
  }

  /** Starts compatible resets. The server's other envs run too, and their results are ignored. */
  async #reset(commands: readonly Command[]): Promise<StepResult> {
    const { numEnvs } = this;
    const task = this.#getResetTask(commands[0]);
    const { round } = this.#locateEpisode(commands[0]);
    if (
      formatTask(task) !== formatTask(this.#session.task) ||
      (round ?? Infinity) < this.#session.resetCount
    ) {
      const previousSession = this.#session;
      this.#session = new RemoteSession(await this.#connect(task), numEnvs, this.#options.reuseBuffers);
      await previousSession.close();
    }
    const session = this.#session;
    while (session.resetCount < (round ?? 0)) await this.#awaitReply(session.reset(Array(numEnvs).fill(0)));

    const seeds: (number | null)[] = Array(numEnvs).fill(commands[0].reset?.seed ?? null);
    const episodes = this.commands.map(({ index }) => index + session.resetCount * numEnvs);
    for (const command of commands) {
      const { row } = this.#locateEpisode(command);
      seeds[row] = command.reset?.seed ?? null;
      episodes[row] = command.reset?.episode ?? episodes[row];
    }
    const hasEpisodes = this.descriptor.origin && commands.some(({ reset }) => reset?.episode !== undefined);
    const reply = await this.#awaitReply(session.reset(seeds, hasEpisodes ? episodes : undefined));
    this.#descriptors.set(formatTask(task), session.descriptor);
    for (const command of commands) {
      const slot = this.#slots[command.index];
      Object.assign(slot, { task, row: this.#locateEpisode(command).row, isTruncated: false });
      updateSlot(slot, reply);
    }
    return reply;
  }

  async #step(commands: readonly Command[]): Promise<StepResult> {
    const { size } = this.actionSpace;
    const actions = new Float32Array(this.numEnvs * size);
    for (const command of commands) actions.set(command.loadAction(), this.#slots[command.index].row * size);
    const previous = this.#lastReply;
    const reply = await this.#awaitReply(this.#session.step(actions));
    // The server repeats the result of a finished env, but keeps stepping one that was stopped here.
    for (const slot of this.#slots)
      if (slot.result === previous && !slot.isTruncated) updateSlot(slot, reply);
    return reply;
  }

  #enqueueSteps(commands: readonly Command[]): void {
    for (const command of commands) {
      if (this.#slots[command.index].isRunning) this.#pendingSteps.add(command);
      else this.#finishCommand(command, this.#createRecord(command, 'unchanged', command.needsLastFrame));
    }
  }

  async #stepPendingCommands(): Promise<void> {
    const commands = [...this.#pendingSteps];
    await this.#step(commands);
    for (const command of commands) {
      const { isRunning } = this.#slots[command.index];
      const record = this.#createRecord(command, 'stepped', command.needsFrame(isRunning));
      if (command.isLastStep(isRunning)) this.#finishCommand(command, record);
      else command.addEarlierRecord(record);
    }
  }

  #finishCommand(command: Command, record: StepRecord): void {
    command.lastRecord = record;
    this.#pendingSteps.delete(command);
    if (command.isInFlight) this.finishedCommands.push(command);
  }

  /** Sends a step if every running slot has an action. */
  #startNextRequest(): void {
    const isReady =
      this.#pendingSteps.size > 0 &&
      this.#pendingSteps.size === this.#slots.filter((slot) => slot.isRunning).length;
    if (isReady && !this.#isRequestInFlight && !this.#isClosing && this.#failure === undefined)
      this.#runInBackground(this.#stepPendingCommands());
    this.#events.emit('change');
  }

  #runInBackground(request: Promise<void>): void {
    this.#isRequestInFlight = true;
    request
      .catch((error) => {
        this.#failure = error;
      })
      .then(() => {
        this.#isRequestInFlight = false;
        this.#startNextRequest();
      });
  }

  #createRecord({ index }: Command, phase: Phase, hasImages: boolean): StepRecord {
    const { result, row, isTruncated } = this.#slots[index];
    if (!result) return IDLE_RECORD;
    const record = this.layout.extractRecord(result, row, phase);
    // A record may outlive a reused reply buffer.
    const observations = record.observations.map((values) => {
      if (values instanceof Uint8Array && !hasImages) return undefined;
      return values instanceof Uint8Array && !this.#options.reuseBuffers ? values : values?.slice();
    });
    return {
      ...record,
      observations,
      outcome: { ...record.outcome, truncated: record.outcome.truncated || isTruncated },
    };
  }

  async #awaitReply(request: Promise<StepResult>): Promise<StepResult> {
    const startTime = performance.now();
    const reply = await request;
    this.#lastReply = reply;
    this.#requestSeconds += (performance.now() - startTime) / 1000;
    return reply;
  }
}

function updateSlot(slot: RemoteSlot, reply: StepResult): void {
  slot.result = reply;
  slot.isRunning = !reply.terminated[slot.row] && !reply.truncated[slot.row];
}
