// A request to one env (a reset, a chunk of actions or an observation), and the records that it produces.
import type { SlotReset } from './options.js';
import type { ChunkResult } from './results.js';
import { IDLE_RECORD, type RecordLayout, type StepRecord } from './step-record.js';

/** The steps of a chunk that are rendered: the last one executed, none, or those whose entry is truthy. */
export type StepFrames = boolean | ArrayLike<number | boolean>;

const NO_RECORDS: readonly StepRecord[] = [];

/** One instance per env, reused for all its requests. */
export class Command {
  /** True from `send` until `recv` returns the result. */
  isInFlight = false;
  reset: SlotReset | undefined = undefined;
  /** The number of actions; 0 for a reset or an observation. */
  chunkLength = 0;
  frames: StepFrames = false;
  /** Whether the step that ends the episode is rendered, whatever `frames` selects. */
  finalFrame = false;
  /** Whether the records before the last need their observations and metrics. */
  keepsObservations = false;

  /** The records before `lastRecord`. */
  earlierRecords = NO_RECORDS;
  /** It may be the env's live state, which is valid until the env's next command. */
  lastRecord = IDLE_RECORD;
  /** The reset that followed `lastRecord` under `autoreset: 'same-step'`. */
  resetRecord: StepRecord | undefined = undefined;

  /** [T, A], if T > 1. */
  #chunk: Float32Array | undefined;

  /** `action` is the env's row of a [B, A] array, and holds the action of the current step. */
  constructor(
    readonly index: number,
    readonly action: Float32Array,
  ) {}

  /** With `chunkLength` 1, the caller writes `action`. */
  initialize(chunkLength: number, frames: StepFrames, reset?: SlotReset): void {
    this.reset = reset;
    this.chunkLength = chunkLength;
    this.frames = frames;
    this.finalFrame = frames === true;
    this.keepsObservations = false;
    this.earlierRecords = NO_RECORDS;
    this.lastRecord = IDLE_RECORD;
    this.resetRecord = this.#chunk = undefined;
  }

  /** Copies `chunkLength` actions, starting at element `offset`. */
  setActions(actions: Float32Array, offset: number): void {
    const { action, chunkLength } = this;
    if (chunkLength > 1) this.#chunk = actions.slice(offset, offset + chunkLength * action.length);
    else for (let i = 0; i < action.length; i++) action[i] = actions[offset + i];
  }

  addEarlierRecord(record: StepRecord): void {
    if (this.earlierRecords === NO_RECORDS) this.earlierRecords = [record];
    else (this.earlierRecords as StepRecord[]).push(record);
  }

  /** Loads the action of the step that follows `earlierRecords`. */
  loadAction(): Float32Array {
    const { action } = this;
    const chunk = this.#chunk;
    if (chunk) {
      const offset = this.earlierRecords.length * action.length;
      for (let i = 0; i < action.length; i++) action[i] = chunk[offset + i];
    }
    return action;
  }

  /** Whether the record that follows `earlierRecords` ends the chunk. */
  isLastStep(isEpisodeRunning: boolean): boolean {
    return !isEpisodeRunning || this.earlierRecords.length >= this.chunkLength - 1;
  }

  /** Whether the record that follows `earlierRecords` needs images. */
  needsFrame(isEpisodeRunning: boolean): boolean {
    const { frames } = this;
    if (this.finalFrame && !isEpisodeRunning) return true;
    if (typeof frames === 'boolean') return frames && this.isLastStep(isEpisodeRunning);
    return Boolean(frames[this.earlierRecords.length]);
  }

  /** Whether images are requested for the command's final state. */
  get needsLastFrame(): boolean {
    const { frames } = this;
    return typeof frames === 'boolean' ? frames : Boolean(frames[frames.length - 1]);
  }

  /** In order, including `resetRecord`. */
  listRecords(): StepRecord[] {
    const records = [...this.earlierRecords, this.lastRecord];
    if (this.resetRecord) records.push(this.resetRecord);
    return records;
  }

  /** The record of a step of the chunk, or the last one if the episode ended earlier. */
  getRecord(step: number): StepRecord {
    return step < this.earlierRecords.length ? this.earlierRecords[step] : this.lastRecord;
  }
}

/** `images` are batches that already contain the images of each command's latest state. */
export function stackCommands(
  layout: RecordLayout,
  commands: readonly Command[],
  images?: readonly Uint8Array[],
): ChunkResult {
  const records = new Array<StepRecord>(commands.length);
  const stepCounts = new Int32Array(commands.length);
  let chunkLength = 1;
  let metricNames: readonly string[] = [];
  let hasResets = false;
  let hasFrames = false;
  for (let row = 0; row < commands.length; row++) {
    const command = commands[row];
    const record = command.lastRecord;
    records[row] = record;
    if (record.phase === 'stepped') stepCounts[row] = command.earlierRecords.length + 1;
    if (record.metricNames.length > metricNames.length) metricNames = record.metricNames;
    chunkLength = Math.max(chunkLength, command.chunkLength);
    hasFrames ||= command.needsLastFrame;
    hasResets ||= command.resetRecord !== undefined;
  }
  const result = layout.stack(records, metricNames, hasResets ? undefined : images) as ChunkResult;
  result.chunkLength = chunkLength;
  result.stepCounts = stepCounts;
  if (result.failures.length > 0)
    result.failures = result.failures.map(({ index, error }) => ({ index: commands[index].index, error }));
  if (chunkLength > 1) Object.assign(result, stackOutcomes(commands, chunkLength));
  if (hasResets) {
    result.finalObs = result.obs;
    const latestRecords = commands.map((command) => command.resetRecord ?? command.lastRecord);
    result.obs = layout.stackObservations(latestRecords, images);
    if (hasFrames) result.finalObs = layout.addMissingImages(result.finalObs, commands.length);
  }
  if (hasFrames) result.obs = layout.addMissingImages(result.obs, commands.length);
  return result;
}

function stackOutcomes(commands: readonly Command[], chunkLength: number) {
  const length = commands.length * chunkLength;
  const reward = new Float32Array(length);
  const [terminated, truncated, isSuccess] = [0, 1, 2].map(() => new Uint8Array(length));
  let offset = 0;
  for (const command of commands) {
    for (let step = 0; step < chunkLength; step++, offset++) {
      const { outcome } = command.getRecord(step);
      if (step <= command.earlierRecords.length) reward[offset] = outcome.reward;
      terminated[offset] = outcome.terminated ? 1 : 0;
      truncated[offset] = outcome.truncated ? 1 : 0;
      isSuccess[offset] = outcome.isSuccess ? 1 : 0;
    }
  }
  return { reward, terminated, truncated, isSuccess };
}
