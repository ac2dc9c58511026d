// The functions of native/addon/render.cc.
import type { Engine } from '../engine.js';
import type { Native } from '../native.js';
import type { DeviceNative } from './devices.js';
import type { ViewSettings } from './settings.js';

/** Totals for a device's gpu renderer. Sizes are in bytes. */
export interface GpuStatistics {
  /** Including frames that were drawn again. */
  frameCount: number;
  submissionCount: number;
  dispatchCount: number;
  /** Uploaded transforms, materials and lights. */
  recordBytes: number;
  /** Uploaded meshes and textures. */
  assetBytes: number;
  readbackBytes: number;
  /** Currently allocated. */
  deviceMemory: number;
  hostMemory: number;
}

export interface RenderNative extends Native, DeviceNative {
  makeCpuView(owner: object, model: number, settings: ViewSettings, simd: number): number;
  makeEglView(owner: object, model: number, settings: ViewSettings, device: number): number;
  makeGpuView(owner: object, model: number, settings: ViewSettings, device: number): number;
  widestSimd(): number;
  getGpuStatistics(device: number): GpuStatistics;
}

export const getRenderNative = (engine: Engine) => engine.native as RenderNative;
