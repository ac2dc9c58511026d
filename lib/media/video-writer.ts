import { mkdirSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { constants, getPriority, setPriority } from 'node:os';
import { dirname } from 'node:path';
import type { Tensor } from '../common/tensor.js';
import { type FfmpegProcess, startFfmpeg } from './ffmpeg.js';
import { createPartialPath, syncFile } from './media-file.js';

/** `write` applies backpressure above this many unencoded bytes per video. */
const MAX_QUEUED_BYTES = 16 * 2 ** 20;
const NICENESS = 10;

/** Encodes RGB frames to an MP4 file with ffmpeg. The file is renamed to `path` only when it is complete. */
export class VideoWriter {
  readonly #path: string;
  readonly #partialPath: string;
  readonly #ffmpeg: FfmpegProcess;
  readonly #signal: AbortSignal | undefined;
  /** An error that ffmpeg's exit status does not report. */
  #error: unknown;

  /** `encoderArguments` are ffmpeg's output options. `signal` kills ffmpeg, and `finish` rejects with its reason. */
  constructor(
    path: string,
    [height, width]: readonly number[],
    fps: number,
    encoderArguments: readonly string[],
    { signal }: { signal?: AbortSignal } = {},
  ) {
    this.#path = path;
    this.#partialPath = createPartialPath(path);
    const input = `-y -f rawvideo -pix_fmt rgb24 -s ${width}x${height} -r ${fps} -i - -filter_threads 1`;
    const output = ['-movflags', '+faststart', '-f', 'mp4', `file:${this.#partialPath}`];
    this.#ffmpeg = startFfmpeg([...input.split(' '), ...encoderArguments, ...output]);
    const { child, failure, kill } = this.#ffmpeg;

    // A dependent signal per video avoids the listener limit of the shared one.
    this.#signal = signal && AbortSignal.any([signal]);
    this.#signal?.addEventListener('abort', kill);
    void failure.then(() => this.#signal?.removeEventListener('abort', kill));
    if (signal?.aborted) kill();

    if (!child.pid) return;
    try {
      mkdirSync(dirname(path), { recursive: true }); // ffmpeg opens its output after the first frame
      // Encoding uses idle CPU time: preempting one simulation thread would stall its whole batch.
      setPriority(child.pid, Math.min(getPriority() + NICENESS, constants.priority.PRIORITY_LOW));
    } catch (error) {
      this.#error = error;
      kill();
    }
  }

  /** `frame` must not be modified afterwards. Await the result before the next call. `finish` reports errors. */
  write(frame: Tensor): Promise<unknown> | undefined {
    const { stdin } = this.#ffmpeg.child;
    if (!stdin?.writable) return undefined;
    const written = new Promise((resolve) => stdin.write(frame.data, resolve));
    return stdin.writableLength > MAX_QUEUED_BYTES ? written : undefined;
  }

  /** Resolves when the file is complete on disk. After a rejection, no file is left. */
  async finish(): Promise<void> {
    const { child, failure } = this.#ffmpeg;
    child.stdin?.end();
    try {
      const ffmpegError = await failure;
      if (ffmpegError) this.#signal?.throwIfAborted();
      if (this.#error ?? ffmpegError) throw this.#error ?? ffmpegError;
      if (!child.stdin?.writableFinished) throw new Error('ffmpeg failed: it exited before the last frame');
      await syncFile(this.#partialPath);
      await rename(this.#partialPath, this.#path);
    } catch (error) {
      await this.discard();
      throw error;
    }
  }

  /** Kills ffmpeg and removes the partial file. A pending `finish` rejects. */
  async discard(): Promise<void> {
    this.#ffmpeg.kill();
    await this.#ffmpeg.failure;
    await rm(this.#partialPath, { force: true }).catch(() => {}); // ENOTDIR if the directory was never created
  }
}
