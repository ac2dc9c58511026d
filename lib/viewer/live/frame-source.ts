// The frames of one env, rendered only when a client requests them.

import { MjgymError } from '../../common/errors.js';
import { rowOf, type StepResult, type Task, type Tensor, type VectorEnv } from '../../env/index.js';
import { Cameras } from '../../env/runtime/cameras.js';
import { Renderer, type View, Work } from '../../mujoco/index.js';
import { OrbitCamera } from './orbit.js';

const ORBIT_SIZE = { width: 960, height: 576 };
/** Applies if the observation has no camera. */
const MAX_UNOBSERVED_CAMERAS = 3;

export class FrameSource {
  /** A served env has none. */
  readonly orbit: OrbitCamera | undefined;
  readonly cameraNames: string[];
  /** Undefined for a served env, which has no renderer. */
  readonly #local: VectorEnv | undefined;
  readonly #observedKeys: string[];
  /** Indices into the local env's cameras. */
  readonly #cameraIndices: number[];
  #cameras: Cameras | undefined;
  #renderer: Renderer | undefined;
  #orbitView: View | undefined;
  /** The env cameras' last frames, which stay valid when only the orbit camera moves. */
  #cachedFrames: { step: StepResult; frames: Tensor[] } | undefined;

  constructor(envs: VectorEnv) {
    this.#local = envs.renderer && envs;
    const cameras = this.#local?.cameras ?? [];
    this.#observedKeys = envs.descriptor.features
      .filter(({ kind }) => kind === 'rgb')
      .map(({ name }) => name);
    const isObserved = this.#observedKeys.length > 0;
    this.#cameraIndices = [...cameras.keys()].filter((index) =>
      isObserved ? cameras[index].observed : index < MAX_UNOBSERVED_CAMERAS,
    );
    this.cameraNames = isObserved
      ? this.#observedKeys
      : this.#cameraIndices.map((index) => cameras[index].name ?? 'main camera');
    this.orbit = this.#local && new OrbitCamera(cameras[0]);
  }

  startEpisode(): void {
    this.#cameras?.startEpisode();
  }

  /** The orbit camera's frame, then the others'. Undefined while the env is busy or closed. */
  renderFrames(step: StepResult): Tensor[] | undefined {
    const observed = this.#observedKeys.flatMap((key) => (step.obs[key] ? rowOf(step.obs[key], 0) : []));
    if (!this.#local || !this.orbit) return observed;
    const task = getIdleTask(this.#local);
    if (!task) return undefined;
    if (this.#cachedFrames?.step !== step)
      this.#cachedFrames = {
        step,
        frames: observed.length > 0 ? observed : this.#renderCameras(this.#local, task),
      };
    return [this.#renderOrbit(this.#local, this.orbit, task), ...this.#cachedFrames.frames];
  }

  dispose(): void {
    this.#cameras?.dispose();
    this.#renderer?.dispose();
  }

  #renderCameras({ cameras, renderer = 'cpu' }: VectorEnv, task: Task): Tensor[] {
    this.#cameras ??= new Cameras(task, cameras, renderer);
    const frames = this.#cameraIndices.map((index) => {
      const { height, width } = cameras[index];
      return { data: new Uint8Array(height * width * 3), shape: [height, width, 3] };
    });
    const outputs = frames.map(({ data }) => data);
    this.#cameras.record(this.#cameraIndices, outputs).run();
    return frames;
  }

  #renderOrbit({ renderer }: VectorEnv, orbit: OrbitCamera, task: Task): Tensor {
    const work = new Work(task.data);
    task.beforeRender?.(work);
    work.run();
    this.#renderer ??= new Renderer(task.model, { ...ORBIT_SIZE, backend: renderer });
    const view = this.#renderer.view(orbit.getView(task));
    // Each pose allocates a view with megabytes of native memory, which the garbage collector does not count.
    if (view !== this.#orbitView) this.#orbitView?.release();
    this.#orbitView = view;
    return view.render(task.data);
  }
}

function getIdleTask(envs: VectorEnv): Task | undefined {
  try {
    return envs.taskAt(0);
  } catch (error) {
    if (error instanceof MjgymError && ['BUSY', 'CLOSED'].includes(error.code)) return undefined;
    throw error;
  }
}
