import { Renderer, type RendererBackend, type View, Work } from '../../mujoco/index.js';
import type { Camera, Task } from '../contract/task.js';

/** One env's cameras. A camera's renderer and view are created at its first frame. */
export class Cameras {
  readonly #task: Task;
  readonly #cameras: readonly Camera[];
  readonly #observedIndices: readonly number[];
  readonly #backend: RendererBackend;
  readonly #renderers = new Map<string, Renderer>();
  readonly #views: (View | undefined)[] = [];
  readonly #work: Work;

  constructor(task: Task, cameras: readonly Camera[], backend: RendererBackend) {
    this.#task = task;
    this.#cameras = cameras;
    this.#observedIndices = cameras.flatMap(({ observed }, index) => (observed ? index : []));
    this.#backend = backend;
    this.#work = new Work(task.data);
  }

  /** Invalidates the views that depend on the episode. */
  startEpisode(): void {
    for (let index = 0; index < this.#views.length; index++) {
      if (typeof this.#cameras[index].view === 'function') this.#views[index] = undefined;
    }
  }

  /** Returns the work that renders camera `indices[i]` into `outputs[i]`. */
  record(indices: readonly number[], outputs: readonly Uint8Array[]): Work {
    const views = indices.map((index) => this.#getView(index));
    this.#work.clear();
    this.#task.beforeRender?.(this.#work);
    for (const [i, view] of views.entries()) view.recordPrivately(this.#work, outputs[i]);
    return this.#work;
  }

  /** Like `record`, for the observed cameras. */
  recordObserved(outputs: readonly Uint8Array[]): Work {
    return this.record(this.#observedIndices, outputs);
  }

  dispose(): void {
    for (const renderer of this.#renderers.values()) renderer.dispose();
  }

  #getView(index: number): View {
    if (this.#views[index]) return this.#views[index];
    const { width, height, view } = this.#cameras[index];
    const sizeKey = `${width}x${height}`;
    const renderer =
      this.#renderers.get(sizeKey) ??
      new Renderer(this.#task.model, { width, height, backend: this.#backend });
    this.#renderers.set(sizeKey, renderer);
    this.#views[index] = renderer.view(typeof view === 'function' ? view(this.#task) : view);
    return this.#views[index];
  }
}
