// Selects and opens an EGL device.
import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';

/** The device functions of native/addon/render.cc. */
export interface DeviceNative {
  /** For each EGL device, whether it draws in software. */
  listEglDevices(): boolean[];
  openEglDevice(owner: object, index: number): number;
  openGpuDevice(owner: object, index: number, coreCount: number): number;
  getEglDeviceName(device: number): string;
}

/** An index in EGL's list of devices, or `'gpu'` for any that is not a software renderer. */
export type DeviceChoice = number | 'gpu';

export interface EglDevice {
  readonly index: number;
  /** As OpenGL reports it. */
  readonly name: string;
  /** Whether it draws on the CPU, as Mesa's llvmpipe does. */
  readonly isSoftware: boolean;
}

export interface OpenDevice {
  readonly handle: number;
  readonly info: EglDevice;
}

/** A backend's rules for selecting and opening its device. */
export interface DeviceRules {
  /** Whether a software device may be used, with a warning, when none is named and no GPU starts. */
  allowsSoftwareDefault: boolean;
  /** The index of the GPU to try first, modulo the number of GPUs. */
  getDefaultOrdinal(): number;
  open(native: DeviceNative, owner: object, index: number): number;
}

const DEVICE_VARIABLE = 'MUJOCO_EGL_DEVICE_ID';

function readDeviceVariable(): number | undefined {
  const text = process.env[DEVICE_VARIABLE]?.trim();
  if (!text) return undefined;
  if (!/^\d+$/.test(text))
    throw createInvalidArgumentError(DEVICE_VARIABLE, "one device's index, from 0", text);
  return Number(text);
}

/** The indices of the devices that satisfy `choice`, in order of preference. */
function listCandidates(
  isSoftware: boolean[],
  choice: DeviceChoice | undefined,
  rules: DeviceRules,
): number[] {
  const indices = [...isSoftware.keys()];
  if (typeof choice === 'number') return indices.filter((index) => index === choice);
  const gpus = indices.filter((index) => !isSoftware[index]);
  if (gpus.length > 1) gpus.push(...gpus.splice(0, rules.getDefaultOrdinal() % gpus.length));
  return choice === 'gpu' ? gpus : [...gpus, ...indices.filter((index) => isSoftware[index])];
}

let hasWarned = false;

function warnOfSoftware(backend: string, name: string): void {
  if (hasWarned) return;
  hasWarned = true;
  const message = `The ${backend} renderer found no GPU, so ${name} draws in software. The cpu renderer is many times faster.`;
  process.emitWarning(message, 'MjgymWarning');
}

/** Opens a device for the lifetime of `owner`. `requested` overrides `MUJOCO_EGL_DEVICE_ID`. */
export function openDevice(
  native: DeviceNative,
  owner: object,
  backend: string,
  rules: DeviceRules,
  requested: DeviceChoice | undefined,
): OpenDevice {
  const choice = requested ?? readDeviceVariable() ?? (rules.allowsSoftwareDefault ? undefined : 'gpu');
  const isSoftware = native.listEglDevices();
  const failures: string[] = [];
  for (const index of listCandidates(isSoftware, choice, rules)) {
    try {
      const handle = rules.open(native, owner, index);
      const info = Object.freeze({
        index,
        name: native.getEglDeviceName(handle),
        isSoftware: isSoftware[index],
      });
      if (choice === undefined && info.isSoftware) warnOfSoftware(backend, info.name);
      return { handle, info };
    } catch (error) {
      // EGL also lists devices that this process may not open, as in a container.
      failures.push((error as Error).message);
    }
  }

  const source = requested === undefined ? ` (from ${DEVICE_VARIABLE})` : '';
  const expected =
    typeof choice === 'number' ? `device ${choice}${source}` : choice === 'gpu' ? 'GPU' : 'device';
  const deviceList = isSoftware.map((flag, index) => `${index} (${flag ? 'software' : 'GPU'})`).join(', ');
  throw new MjgymError(
    'EGL_UNAVAILABLE',
    [
      `The ${backend} renderer has no usable ${expected}. EGL lists: ${deviceList || 'nothing'}.`,
      ...failures,
      `Name a listed device in ${DEVICE_VARIABLE}, install your GPU's EGL driver or Mesa's (libegl-mesa0), or use the cpu renderer.`,
    ].join(' '),
  );
}
