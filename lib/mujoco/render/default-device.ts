import type { EngineVersion } from '../engine.js';
import { Model } from '../model.js';
import { BACKENDS, type RendererBackend } from './backends.js';
import type { EglDevice } from './devices.js';
import { Renderer } from './renderer.js';

/** The device on which this process draws with `backend`; undefined for `'cpu'`. Throws if none starts. */
export function getDefaultDevice(backend: RendererBackend, engine?: EngineVersion): EglDevice | undefined {
  if (!('device' in BACKENDS[backend])) return undefined;
  using model = Model.fromString('<mujoco/>', { engine });
  using renderer = new Renderer(model, { backend });
  return renderer.device;
}
