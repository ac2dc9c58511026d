export type { RendererBackend } from './backends.js';
export type { EglDevice } from './devices.js';
export type { Flip, FreeCamera, RendererOptions, RenderFlags, RenderMode, ViewOptions } from './options.js';
export { Renderer } from './renderer.js';
export type { Frame, View } from './view.js';
