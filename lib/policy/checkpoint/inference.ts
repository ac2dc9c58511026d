// The client of model-runner.ts, which runs a model on ONNX Runtime in another thread or process.
import { createRequire } from 'node:module';
import { getCpuCount } from '../../common/cpu-count.js';
import { checkInteger, createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import type { Tensor } from '../../env/index.js';
import { startModelHost } from './model-host.js';
import type { ModelSpec } from './model-spec.js';

export interface Hardware {
  /** The CUDA device index; undefined for the CPU. */
  readonly gpu?: number;
  readonly threads: number;
}

/** One row of a batch. */
export interface InferenceRow {
  /** For each of the model's inputs, its observations, oldest first. */
  readonly inputs: readonly (readonly Tensor[])[];
  /** The entropy of the row's noise generator. */
  readonly seed: readonly number[];
}

export interface InferenceBatch {
  /** For each input, all rows' observations concatenated, and the shape of one observation. */
  readonly inputs: readonly Tensor[];
  readonly seeds: readonly InferenceRow['seed'][];
}

export function parseHardware(device: string, threads = getCpuCount()): Hardware {
  const match = /^(?:cpu|(cuda)(?::(\d{1,3}))?)$/.exec(device);
  if (!match) throw createInvalidArgumentError("An exported policy's device", 'cpu, cuda or cuda:N', device);
  return {
    gpu: match[1] ? Number(match[2] ?? 0) : undefined,
    threads: checkInteger('threads', threads, 1, 1024),
  };
}

export function checkRuntime(): void {
  try {
    createRequire(import.meta.url).resolve('onnxruntime-node');
  } catch (cause) {
    throw new MjgymError(
      'MISSING_PACKAGE',
      'An exported checkpoint needs an optional package: npm install onnxruntime-node. Or give --policy.runtime=lerobot to run it in Python.',
      { cause },
    );
  }
}

function concatenateRows(rows: readonly Tensor[]): Tensor {
  const [{ data: first, shape }] = rows;
  const data = new (first instanceof Uint8Array ? Uint8Array : Float32Array)(rows.length * first.length);
  for (const [index, row] of rows.entries()) data.set(row.data, index * first.length);
  return { data, shape };
}

/** The runner replies to messages in order. Its reply to a successful setup has neither field. */
export interface RunnerReply {
  readonly actions?: Float32Array;
  readonly error?: string;
}

export interface RunnerSetup {
  readonly spec: ModelSpec;
  readonly hardware: Hardware;
}

const createInferenceError = (reason?: string) =>
  new MjgymError('INFERENCE_FAILED', `ONNX Runtime failed: ${reason}`);

/** npm may block the package's install script, which is what downloads the CUDA provider. */
export function getCudaInstallCommand(): string {
  const script = createRequire(import.meta.url).resolve('onnxruntime-node/script/install.js');
  return `ONNXRUNTIME_NODE_INSTALL=cuda12 node ${JSON.stringify(script)}`;
}

function createLoadError({ spec, hardware: { gpu } }: RunnerSetup, reason: string): MjgymError {
  const hint =
    gpu === undefined
      ? 'Export it again'
      : `That needs an NVIDIA GPU, CUDA, cuDNN, and the CUDA provider, which this installs: ${getCudaInstallCommand()}\nOr give --policy.device=cpu`;
  const deviceName = gpu === undefined ? 'the CPU' : `cuda:${gpu}`;
  const message = `ONNX Runtime cannot run ${spec.modelPath} on ${deviceName} (${reason.trim()}). ${hint}.`;
  return new MjgymError('INFERENCE_FAILED', message);
}

export class InferenceClient {
  readonly #host = startModelHost();
  readonly #pendingReplies: ((reply: RunnerReply) => void)[] = [];
  #lastReply?: Promise<RunnerReply>;
  #stopReason?: Error;
  readonly ready: Promise<void>;

  constructor(spec: ModelSpec, hardware: Hardware) {
    const onEnd = (error: string) => {
      this.#stopReason ??= createInferenceError(error);
      for (const reply of this.#pendingReplies.splice(0)) reply({ error });
    };
    this.#host.events
      .on('message', (reply: RunnerReply) => {
        this.#pendingReplies.shift()?.(reply);
        if (this.#pendingReplies.length === 0) this.#host.keepAlive(false);
      })
      .on('error', ({ message }) => onEnd(message))
      .on('exit', (code, signal) => onEnd(`it ended with ${signal ?? `code ${code}`}`));
    const setup: RunnerSetup = { spec, hardware };
    this.ready = this.#send(setup).then(({ error }) => {
      if (error !== undefined) throw createLoadError(setup, error);
    });
  }

  async close(): Promise<void> {
    this.#stopReason ??= new MjgymError('CLOSED', 'The policy is closed.');
    this.#host.interrupt();
    await this.#lastReply;
    await this.#host.stop();
  }

  #send(message: RunnerSetup | InferenceBatch, transfer?: ArrayBuffer[]): Promise<RunnerReply> {
    this.#host.keepAlive(true);
    this.#host.send(message, transfer);
    this.#lastReply = new Promise((reply) => this.#pendingReplies.push(reply));
    return this.#lastReply;
  }

  /** Returns each row's actions, [actionSteps, A]. The rows must have equal shapes. */
  async run(requests: InferenceRow[]): Promise<Float32Array[]> {
    if (this.#stopReason) throw this.#stopReason;
    const inputs = requests[0].inputs.map((_, index) =>
      concatenateRows(requests.flatMap((request) => request.inputs[index])),
    );
    const batch: InferenceBatch = { inputs, seeds: requests.map(({ seed }) => seed) };
    const buffers = inputs.map(({ data }) => data.buffer as ArrayBuffer);
    const { actions, error } = await this.#send(batch, buffers);
    if (!actions) throw createInferenceError(error);
    const size = actions.length / requests.length;
    return requests.map((_, index) => actions.subarray(index * size, (index + 1) * size));
  }
}
