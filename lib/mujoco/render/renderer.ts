import { checkInteger, createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import { parseOptions } from '../../common/options.js';
import { type Core, getCore } from '../core.js';
import type { Data } from '../data.js';
import type { Model } from '../model.js';
import { resolveThreadCount } from '../work.js';
import { BACKENDS, type Backend, type RendererBackend } from './backends.js';
import { type DeviceChoice, type EglDevice, type OpenDevice, openDevice } from './devices.js';
import { type GpuStatistics, getRenderNative } from './native.js';
import {
  getRendererSchema,
  getRenderSchema,
  getViewSchema,
  type RendererOptions,
  type RenderMode,
  type ViewOptions,
} from './options.js';
import { mergeOptions, resolveView, type ViewSettings } from './settings.js';
import { type Frame, type PixelArrays, View, type ViewHost } from './view.js';

/** A view caches its last frame, so the most recently used views are kept. */
const MAX_CACHED_VIEWS = 16;

/**
 * Renders a model or its clones like MuJoCo's classic renderer. Nothing is allocated until the first frame.
 */
export class Renderer<DefaultMode extends RenderMode = 'rgb'> {
  readonly width: number;
  readonly height: number;
  readonly backend: RendererBackend;
  readonly #model: Model;
  readonly #core: Core;
  readonly #defaults: ViewOptions;
  readonly #deviceChoice: DeviceChoice | undefined;
  readonly #simd: number;
  readonly #host: ViewHost;
  /** Keyed by settings, least recently used first. */
  readonly #views = new Map<string, View<RenderMode>>();
  #device: OpenDevice | undefined;
  #isDisposed = false;

  constructor(model: Model, options: RendererOptions<DefaultMode> = {}) {
    this.#core = getCore(model, 'Model');
    this.#model = model;
    const { engine } = this.#core;
    const widestSimd = getRenderNative(engine).widestSimd();
    const {
      width,
      height,
      backend,
      device,
      threads,
      simd = widestSimd,
      ...defaults
    } = parseOptions('Renderer', getRendererSchema, options);
    if (device !== undefined && backend === 'cpu')
      throw createInvalidArgumentError('backend', "'gpu' or 'egl' when `device` is set", backend);
    this.width = width;
    this.height = height;
    this.backend = backend;
    this.#deviceChoice = device;
    this.#simd = checkInteger('simd', simd, 0, widestSimd);
    resolveView(model, width, height, defaults);
    this.#defaults = structuredClone(defaults);
    this.#host = {
      engine,
      threads: resolveThreadCount(threads),
      checkAlive: () => this.#checkAlive(),
      createOperation: (owner, settings) => this.#createOperation(owner, settings),
    };
  }

  /** The EGL device that draws, opened on first use. Undefined for `'cpu'`. */
  get device(): EglDevice | undefined {
    return this.#openDevice()?.info;
  }

  /**
   * Renders the current state of `data`. The caller owns the frame, which is overwritten only if passed as
   * `output`.
   */
  render<Mode extends RenderMode = DefaultMode>(
    data: Data,
    options: ViewOptions<Mode> & { output?: PixelArrays[NoInfer<Mode>] } = {},
  ): Frame<Mode> {
    const { output, ...view } = parseOptions('render()', getRenderSchema, options);
    return this.#getView<Mode>(view).render(data, output as PixelArrays[Mode] | undefined);
  }

  /** Validates options once, for many frames or for batches. */
  view<Mode extends RenderMode = DefaultMode>(options: ViewOptions<Mode> = {}): View<Mode> {
    return this.#getView(parseOptions('view()', getViewSchema, options));
  }

  #getView<Mode extends RenderMode>(options: ViewOptions): View<Mode> {
    this.#checkAlive();
    const settings = resolveView(this.#model, this.width, this.height, mergeOptions(this.#defaults, options));
    const key = JSON.stringify(settings);
    const view = this.#views.get(key) ?? new View(this.#host, settings);
    this.#views.delete(key);
    this.#views.set(key, view);

    // The caller may still reference the evicted view, so the garbage collector frees it.
    if (this.#views.size > MAX_CACHED_VIEWS) this.#views.delete(this.#views.keys().next().value as string);
    return view as View<Mode>;
  }

  /** Frees its memory now; frames being drawn in the background finish. Optional. */
  dispose(): void {
    this.#isDisposed = true;
    for (const view of this.#views.values()) view.release();
    this.#views.clear();
    if (this.#device) this.#core.engine.native.release(this.#device.handle);
    this.#device = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #checkAlive(): void {
    if (this.#isDisposed)
      throw new MjgymError('DISPOSED', 'This Renderer has been disposed of. Make a new one.');
  }

  /** @internal For `'gpu'`. */
  getGpuStatistics(): GpuStatistics {
    return getRenderNative(this.#core.engine).getGpuStatistics(this.#openDevice()?.handle ?? 0);
  }

  #openDevice(): OpenDevice | undefined {
    const { device: rules }: Backend = BACKENDS[this.backend];
    if (!rules) return undefined;
    this.#checkAlive();
    this.#device ??= openDevice(
      getRenderNative(this.#core.engine),
      this,
      this.backend,
      rules,
      this.#deviceChoice,
    );
    return this.#device;
  }

  #createOperation(owner: object, settings: ViewSettings): number {
    const target = this.#openDevice()?.handle ?? this.#simd;
    return getRenderNative(this.#core.engine)[BACKENDS[this.backend].makeView](
      owner,
      this.#core.getHandle(),
      settings,
      target,
    );
  }
}
