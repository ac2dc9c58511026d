import { existsSync } from 'node:fs';
import { join } from 'node:path';

/** Returns the current local time as `YYYY-MM-DD` and `HH:MM:SS`. */
export function formatLocalTime(): string[] {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().split(/[T.]/).slice(0, 2);
}

/**
 * Uses LeRobot's layout, `outputs/<command>/<date>/<time>_<job>`, with a numeric suffix if that path exists.
 */
export function generateOutputDirectoryPath(command: string, jobName: string): string {
  const [date, time] = formatLocalTime();
  const base = join('outputs', command, date, `${time.replaceAll(':', '-')}_${jobName}`);
  let directory = base;
  for (let suffix = 2; existsSync(directory); suffix++) directory = `${base}_${suffix}`;
  return directory;
}
