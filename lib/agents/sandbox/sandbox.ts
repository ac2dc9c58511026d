/** A command is killed at this output size, since the model receives only a prefix of the output. */
export const MAX_OUTPUT_BYTES = 4 * 2 ** 20;

export interface CommandResult {
  stdout: string;
  stderr: string;
  /** Null if the command was killed. */
  exitCode: number | null;
  /** The limit that it exceeded. */
  stoppedAt?: 'time' | 'output' | 'memory' | 'processes';
}

/** Runs the commands of one rollout. Both methods reject only if the sandbox itself fails. */
export interface Sandbox {
  /** Runs bash at the root of the tree. */
  run(command: string, timeoutSeconds: number, signal?: AbortSignal): Promise<CommandResult>;
  close(): Promise<void>;
}

export type OpenSandbox = (signal?: AbortSignal) => Promise<Sandbox>;
