// The interface of the two backends that a parity check compares. Each runs one env.

import type { Tensor } from '../common/tensor.js';
import type { Descriptor } from '../env/contract/descriptor.js';

/** A reset with its seed, or a step with its action. */
export type EnvCommand = { readonly seed: number } | { readonly action: Float32Array };

/** An env's result for one command. */
export interface Sample {
  /** Canonical keys, without the batch axis. */
  readonly obs: Readonly<Record<string, Tensor>>;
  readonly reward: number;
  readonly terminated: boolean;
  readonly truncated: boolean;
  readonly isSuccess: boolean;
  readonly elapsedSteps: number;
  /** The task instruction, if the backend provides one. */
  readonly task?: string;
}

/** A backend's declared settings. A field is compared only if both backends declare it. */
export interface BackendMetadata
  extends Partial<Pick<Descriptor, 'fps' | 'controlMode' | 'semantics' | 'features'>> {
  readonly engine?: string;
  /** `cpu` or `egl`; absent for any other program. */
  readonly renderer?: string;
  readonly actionSize?: number;
}

export interface ParityBackend {
  /** The label used in reports. */
  readonly name: string;
  readonly metadata: BackendMetadata;
  /** Whether it can be stepped after its episode has ended. */
  readonly freezesOnEnd: boolean;
  execute(command: EnvCommand): Promise<Sample>;
  /** Returns the scripted expert's next action, if the task has an expert. */
  getExpertAction?(): Float32Array | undefined;
  /** Returns the main camera's frame as videos receive it, if a camera is observed. */
  render?(): Promise<Tensor | undefined>;
  /** Releases all resources. Resolves to a description of any cleanup failure. */
  close(): Promise<string | undefined>;
}

export function hasEnded(sample: Sample): boolean {
  return sample.terminated || sample.truncated;
}

export function isImage({ data, shape }: Tensor): boolean {
  return data instanceof Uint8Array && shape.length === 3 && shape[2] === 3;
}
