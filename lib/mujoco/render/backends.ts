// The renderer backends. Every option, flag and check that lists them derives from this table.
import { resolveThreadCount } from '../work.js';
import type { DeviceRules } from './devices.js';
import { claimGpuOrdinal } from './gpu-ordinal.js';

export interface Backend {
  /** The native function that creates a view's operation. */
  makeView: 'makeCpuView' | 'makeEglView' | 'makeGpuView';
  /** Absent if the backend needs no device. */
  device?: DeviceRules;
}

export const BACKENDS = {
  cpu: { makeView: 'makeCpuView' },
  egl: {
    makeView: 'makeEglView',
    device: {
      allowsSoftwareDefault: true,
      getDefaultOrdinal: () => 0,
      open: (native, owner, index) => native.openEglDevice(owner, index),
    },
  },
  gpu: {
    makeView: 'makeGpuView',
    device: {
      allowsSoftwareDefault: false,
      getDefaultOrdinal: claimGpuOrdinal,
      open: (native, owner, index) => native.openGpuDevice(owner, index, resolveThreadCount(undefined)),
    },
  },
} satisfies Record<string, Backend>;

export type RendererBackend = keyof typeof BACKENDS;

export const RENDERER_BACKENDS = Object.keys(BACKENDS) as [RendererBackend, ...RendererBackend[]];
