import cliProgress, { type Options } from 'cli-progress';

const { Format, Presets, SingleBar } = cliProgress;

/** Interval of the plain progress lines that replace the bar in logs, such as Slurm's. */
const LOG_INTERVAL_MS = 10_000;

function formatDuration(milliseconds: number): string {
  if (!Number.isFinite(milliseconds)) return '?';
  return Format.TimeFormat(Math.round(milliseconds / 1000), { autopaddingChar: '' } as Options, 1);
}

/** A progress bar on standard error. It appears at the first update. */
export class Progress {
  readonly #unit: string;
  readonly #bar = process.stderr.isTTY
    ? new SingleBar(
        { format: '{bar} {text}', barsize: 24, clearOnComplete: true, linewrap: true },
        Presets.shades_classic,
      )
    : undefined;
  #first: { done: number; time: number } | undefined;
  #lastLogTime = performance.now();

  /** `unit` is what is counted, such as `episodes`. */
  constructor(unit: string) {
    this.#unit = unit;
  }

  update(done: number, total: number, status: string): void {
    const now = performance.now();
    const isFirst = this.#first === undefined;
    this.#first ??= { done, time: now };
    // Items finish in bursts, so the rate is averaged over the whole run, excluding resumed items.
    const elapsed = now - this.#first.time;
    const remaining = (elapsed / (done - this.#first.done)) * (total - done);
    const text = `${done}/${total} ${this.#unit} | ${formatDuration(elapsed)}, ${formatDuration(remaining)} left | ${status}`;
    if (isFirst) this.#bar?.start(total, done, { text });
    else this.#bar?.update(done, { text });
    if (this.#bar || now - this.#lastLogTime < LOG_INTERVAL_MS) return;
    this.#lastLogTime = now;
    console.error(text);
  }

  /** Prints a line above the bar. */
  note(message: string): void {
    console.error(`${this.#bar ? '\r\x1b[K' : ''}${message}`);
  }

  stop(): void {
    this.#bar?.stop();
  }
}
