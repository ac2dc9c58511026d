// One env displayed in a browser. After each step, call `showStep` and then `waitForStep`, which paces the episode.
import { setImmediate } from 'node:timers/promises';
import { createInvalidArgumentError } from '../../common/errors.js';
import type { StepResult, VectorEnv } from '../../env/index.js';
import { listenOnLoopback, type Viewer } from '../server.js';
import { ClientConnections, type ViewState } from './client-connections.js';
import { Controls } from './controls.js';
import { FrameSource } from './frame-source.js';
import { getPlottedStates, History } from './history.js';
import { serveLivePage } from './page.js';
import type { Command, Scene } from './protocol.js';

/** The maximum lag behind real time that the simulation catches up on. */
const MAX_LAG_MS = 150;

/** The user's request to end the episode. */
export type EndRequest = Extract<Command, { type: 'reset' | 'verdict' }>;

export class LiveView {
  readonly #driver: Scene['driver'];
  readonly #connections: ClientConnections;
  #server: Viewer | undefined;
  #env: { envs: VectorEnv; scene: Scene; frameSource: FrameSource; controls: Controls } | undefined;
  #history: History | undefined;
  #policyAction: number[] = [];
  #request: EndRequest | undefined;
  #note = '';
  #resetCount = 0;
  /** The simulation is blocked until the first client is ready. */
  #hasClient = false;
  #isPaused = false;
  #pendingStepCount = 0;
  #speed = 1;
  #dueTime = 0;
  #isClosed = false;
  #failure: { error: unknown } | undefined;
  #wake = () => {};

  private constructor(driver: Scene['driver']) {
    this.#driver = driver;
    this.#connections = new ClientConnections({
      getState: () => this.#getState(),
      handleCommand: (command) => this.#handleCommand(command),
      // Otherwise a recording without a client would accumulate idle steps.
      onLastDisconnect: () => {
        this.#isPaused ||= driver === 'recording';
      },
      onError: (error) => {
        this.#failure ??= { error };
        this.#wake();
      },
    });
  }

  static async open(driver: Scene['driver'], port: number): Promise<LiveView> {
    const view = new LiveView(driver);
    view.#server = await listenOnLoopback(port, serveLivePage, view.#connections.upgrade);
    return view;
  }

  get url(): string {
    return this.#server?.url ?? '';
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Shows a reset's result. */
  startEpisode(envs: VectorEnv, start: { seed: number; episode?: number }, step: StepResult): void {
    if (envs.numEnvs !== 1)
      throw createInvalidArgumentError('The number of envs in a live view', '1', envs.numEnvs);
    const reused = this.#env?.envs === envs ? this.#env : undefined;
    if (!reused) this.#env?.frameSource.dispose();
    const { frameSource, controls } = reused ?? {
      frameSource: new FrameSource(envs),
      controls: new Controls(envs),
    };
    frameSource.startEpisode();
    controls.startEpisode(step);
    this.#env = {
      envs,
      frameSource,
      controls,
      scene: reused?.scene ?? this.#createScene(envs, frameSource, controls),
    };
    this.#history = new History(envs.descriptor, { ...start, resetCount: ++this.#resetCount }, step);
    this.#isPaused ||= this.#driver === 'recording';
    // That verdict applied to the previous episode.
    if (this.#request?.type === 'verdict' && this.#request.verdict !== 'stop') this.#request = undefined;
    this.#connections.refresh();
  }

  /** Shows a step's result, with the action if a policy chose it. */
  showStep(step: StepResult, action: ArrayLike<number> = []): void {
    this.#history?.add(step);
    this.#policyAction = Array.from(action);
    this.#connections.refresh();
  }

  takeRequest(): EndRequest | undefined {
    const request = this.#request;
    this.#request = undefined;
    return request;
  }

  setNote(note: string): void {
    this.#note = note;
    this.#connections.refresh();
  }

  /** The user's action for one step. */
  takeAction(): Float32Array {
    return this.#env?.controls.consumeAction() ?? new Float32Array();
  }

  /** Waits until the next step is due, or for `seconds`. Resolves to false if the episode must end instead. */
  async waitForStep(seconds?: number): Promise<boolean> {
    const periodMs = 1000 * (seconds ?? 1 / ((this.#env?.scene.fps ?? 1) * this.#speed));
    this.#dueTime = Math.max(this.#dueTime, performance.now() - MAX_LAG_MS) + periodMs;
    await setImmediate(); // handles client commands even when the simulation lags
    while (!this.#isClosed && !this.#request) {
      if (this.#failure) throw this.#failure.error;
      if (this.#pendingStepCount > 0) {
        this.#pendingStepCount--;
        return true;
      }
      const isBlocked = this.#isPaused || !this.#hasClient;
      const delayMs = this.#dueTime - performance.now();
      if (!isBlocked && delayMs <= 0) return true;
      await this.#sleep(isBlocked ? undefined : delayMs);
      if (isBlocked) this.#dueTime = performance.now();
    }
    this.#dueTime = performance.now();
    return false;
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#wake();
    this.#connections.close();
    this.#env?.frameSource.dispose();
    await this.#server?.close();
  }

  /** Any command wakes it early. */
  #sleep(milliseconds: number | undefined): Promise<void> {
    return new Promise((resolve) => {
      const timer = milliseconds === undefined ? undefined : setTimeout(resolve, milliseconds);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  #createScene(envs: VectorEnv, frameSource: FrameSource, controls: Controls): Scene {
    const { descriptor } = envs;
    return {
      type: 'scene',
      title: envs.getSlotInfo(0).name,
      fps: descriptor.fps,
      stepLimit: descriptor.maxEpisodeSteps,
      driver: this.#driver,
      hasOrbit: frameSource.orbit !== undefined,
      cameras: frameSource.cameraNames,
      stateNames: getPlottedStates(descriptor).map(({ name }) => name),
      controls: controls.list,
    };
  }

  #getState(): ViewState | undefined {
    const [env, history] = [this.#env, this.#history];
    const frames = history && env?.frameSource.renderFrames(history.latest);
    if (!env || !history || !frames) return undefined;
    const action = this.#driver === 'policy' ? this.#policyAction : env.controls.peekAction();
    const controls = { note: this.#note, isPaused: this.#isPaused, speed: this.#speed, action };
    return { scene: env.scene, history, frames, controls };
  }

  #handleCommand(command: Command): void {
    const isRecording = this.#driver === 'recording';
    switch (command.type) {
      case 'ready':
        this.#hasClient = true;
        break;
      case 'pause':
        this.#isPaused = command.isPaused;
        break;
      case 'step':
        this.#isPaused = true;
        this.#pendingStepCount++;
        break;
      case 'speed':
        this.#speed = command.speed;
        this.#dueTime = performance.now();
        break;
      case 'reset':
        if (!isRecording) this.#request = command;
        break;
      case 'verdict':
        // A `keep` intended for an episode that has just ended must not save an empty one.
        if (isRecording && (command.verdict !== 'keep' || this.#history?.sampleCount !== 1))
          this.#request = command;
        break;
      case 'input':
        this.#env?.controls.setDeflections(command.deflections);
        if (command.deflections.some(Boolean)) this.#startRecording();
        break;
      case 'set':
        this.#env?.controls.setValue(command.control, command.value);
        this.#startRecording();
        break;
      case 'orbit':
        this.#env?.frameSource.orbit?.move(command);
        break;
      case 'home':
        this.#env?.frameSource.orbit?.reset();
    }
    this.#wake();
    // While running, the next step's frame shows the input; rendering now would delay that frame.
    if (command.type !== 'ready' && (command.type !== 'input' || this.#isPaused)) this.#connections.refresh();
  }

  /** A recorded episode waits for the user's first input, so that it does not begin with idle frames. */
  #startRecording(): void {
    if (this.#driver === 'recording' && this.#history?.sampleCount === 1) this.#isPaused = false;
  }
}
