import type { Work } from '../../mujoco/index.js';
import type { Command } from '../contract/command.js';
import type { AutoresetMode } from '../contract/options.js';
import type { EnvGroup } from './env-group.js';
import { allocateFrames } from './frame-memory.js';
import type { Slot } from './slot.js';

/** The state that the runners of one vector env share. */
export interface RunnerContext {
  readonly group: EnvGroup;
  readonly autoreset: AutoresetMode;
  /** In a lock-step call: [B, H, W, 3] for each observed camera. Each env's latest state is rendered into it. */
  imageBatches: readonly Uint8Array[] | undefined;
  /** In a lock-step call: the first rendering error, which the call throws. */
  renderError: unknown;
  onFinished(command: Command): void;
}

/** Executes one slot's commands as a sequence of works: a reset or steps, each optionally followed by a frame. */
export class CommandRunner {
  readonly #context: RunnerContext;
  readonly #command: Command;
  readonly #slot: Slot;
  readonly #cameraCount: number;
  #renderWork: Work | undefined;
  /** Whether the current record is the reset of `autoreset: 'same-step'`. */
  #isAutoresetting = false;
  /** The images of a frozen env, so that repeated results are not rendered again. */
  #frozenImages: Uint8Array[] | undefined;

  constructor(context: RunnerContext, command: Command) {
    this.#context = context;
    this.#command = command;
    this.#slot = context.group.slots[command.index];
    this.#cameraCount = context.group.observedCameras.length;
  }

  /** Starts the command and returns its first work, as `advance` does. A reset's task must have been set. */
  start(): Work | undefined {
    const command = this.#command;
    const slot = this.#slot;
    this.#isAutoresetting = false;
    slot.isNextStepReset =
      !command.reset && command.chunkLength > 0 && slot.hasEnded && this.#context.autoreset === 'next-step';
    if (command.chunkLength > 0 && slot.status === 'running')
      return this.#run(slot.startStep(command.loadAction()));
    if (command.reset) {
      const { seed, episode, state } = command.reset;
      const defaultEpisode = command.index + slot.resetCount * this.#context.group.slots.length;
      this.clearFrozenImages();
      return this.#run(slot.startReset(seed ?? undefined, episode ?? defaultEpisode, state));
    }
    if (slot.isNextStepReset) return this.#run(this.#startNextEpisode());
    slot.phase = 'unchanged';
    slot.outcome.reward = 0;
    return this.#run(undefined);
  }

  /** Returns the next work to run before calling this again, or undefined once the command has finished. */
  advance(): Work | undefined {
    if (!this.#renderWork) return this.#run(this.#slot.advance());
    const { error } = this.#renderWork;
    this.#renderWork = undefined;
    if (error) this.#failRendering(error);
    else if (this.#slot.phase === 'unchanged' && this.#slot.status !== 'running')
      this.#frozenImages = this.#slot.observations
        .slice(0, this.#cameraCount)
        .map((image) => (image as Uint8Array).slice());
    return this.#finishRecord() ? undefined : this.#run(this.#startNextRecord());
  }

  /** Finishes a reset whose task could not be loaded. */
  failReset(error: unknown): void {
    const slot = this.#slot;
    slot.phase = 'reset';
    slot.isNextStepReset = false;
    slot.elapsedSteps = 0;
    slot.fail(error);
    this.#isAutoresetting = false;
    this.#run(undefined);
  }

  clearFrozenImages(): void {
    this.#frozenImages = undefined;
  }

  /** Drops the references to images that have been returned, so that they can be collected early. */
  releaseImages(): void {
    this.#slot.observations.fill(undefined, 0, this.#cameraCount);
  }

  /** Returns `simulationWork` if there is one. Otherwise the slot has a new record, and the command continues. */
  #run(simulationWork: Work | undefined): Work | undefined {
    let work = simulationWork;
    while (!work) {
      if (this.#cameraCount > 0) this.#renderWork = this.#startRendering();
      if (this.#renderWork) return this.#renderWork;
      if (this.#finishRecord()) return undefined;
      work = this.#startNextRecord();
    }
    return work;
  }

  #isLastStep(): boolean {
    return this.#slot.phase !== 'stepped' || this.#command.isLastStep(this.#slot.status === 'running');
  }

  #needsAutoreset(): boolean {
    const slot = this.#slot;
    return (
      this.#context.autoreset === 'same-step' &&
      slot.hasEnded &&
      this.#command.chunkLength > 0 &&
      !this.#isAutoresetting
    );
  }

  /** Stores the slot's current record in the command, and returns whether that finishes the command. */
  #finishRecord(): boolean {
    const command = this.#command;
    const slot = this.#slot;
    if (!this.#isLastStep()) {
      const { isActive } = this.#context.group.wrappers;
      command.addEarlierRecord(slot.copyRecord(command.keepsObservations || isActive));
      return false;
    }
    if (this.#needsAutoreset()) {
      command.lastRecord = slot.copyRecord(true);
      return false;
    }
    if (this.#isAutoresetting) command.resetRecord = slot;
    else command.lastRecord = slot;
    this.#context.onFinished(command);
    return true;
  }

  #startNextRecord(): Work | undefined {
    if (!this.#slot.hasEnded) return this.#slot.startStep(this.#command.loadAction());
    this.#isAutoresetting = true;
    return this.#startNextEpisode();
  }

  /** Seeds and episodes advance by the batch size, so that episode e has the same seed at any size. */
  #startNextEpisode(): Work | undefined {
    const { seed, episode } = this.#slot;
    const numEnvs = this.#context.group.slots.length;
    this.clearFrozenImages();
    return this.#slot.startReset(seed === undefined ? undefined : seed + numEnvs, episode + numEnvs);
  }

  #needsFrame(): boolean {
    const command = this.#command;
    const slot = this.#slot;
    if (slot.resetCount === 0 || slot.error) return false;
    if (this.#context.group.wrappers.needsFrames) return true;
    return slot.phase === 'stepped' ? command.needsFrame(slot.status === 'running') : command.needsLastFrame;
  }

  /** Sets the images of the slot's current record, and returns the work that renders them, if any. */
  #startRendering(): Work | undefined {
    const { group, imageBatches } = this.#context;
    const { observations } = this.#slot;
    const { index } = this.#command;
    const batches = imageBatches && this.#isLastStep() && !this.#needsAutoreset() ? imageBatches : undefined;
    const needsFrame = this.#needsFrame();
    if (!needsFrame && !batches) return void this.releaseImages();

    const images = group.observedCameras.map((_, field) => {
      const { size } = group.fields[field].space;
      const image = batches
        ? batches[field].subarray(index * size, (index + 1) * size)
        : allocateFrames(size);
      observations[field] = image;
      if (!needsFrame) image.fill(0);
      else if (this.#frozenImages) image.set(this.#frozenImages[field]);
      return image;
    });
    if (!needsFrame || this.#frozenImages) return undefined;
    try {
      return this.#slot.instance.cameras.recordObserved(images);
    } catch (error) {
      return void this.#failRendering(error);
    }
  }

  #failRendering(error: unknown): void {
    this.releaseImages();
    // The other envs of a lock-step call would fail too, so the call throws and the episodes are unchanged.
    if (this.#command.isInFlight) this.#slot.fail(error);
    else this.#context.renderError ??= error;
  }
}
