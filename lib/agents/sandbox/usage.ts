// Resource limits for a whole sandbox. Kernel rlimits are per process, and root is exempt from RLIMIT_NPROC.
import { readdirSync, readFileSync } from 'node:fs';

export const MAX_PROCESSES = 128;
const MAX_TOTAL_BYTES = 2 ** 30;

function getPrivateBytes(status: string): number {
  const sizes = [...status.matchAll(/^Rss(?:Anon|Shmem):\s+(\d+) kB/gm)];
  return sizes.reduce((sum, [, kibibytes]) => sum + 1024 * Number(kibibytes), 0);
}

/** Reads from /proc, where a process may exit at any moment. */
function readOrDefault<Result>(read: () => Result, fallback: Result): Result {
  try {
    return read();
  } catch {
    return fallback;
  }
}

/** The limit that a sandbox exceeds, if any. `pid` is its init process in the host's namespace. */
export function findExceededLimit(pid: number): 'processes' | 'memory' | undefined {
  const proc = `/proc/${pid}/root/proc`;
  // Until the sandbox has changed its root, that path shows the host's processes.
  const isSandboxRoot = readOrDefault(() => readFileSync(`${proc}/1/comm`, 'utf8'), '') === 'bwrap\n';
  const pids = isSandboxRoot
    ? readOrDefault(() => readdirSync(proc), []).filter((name) => /^\d/.test(name))
    : [];
  if (pids.length > MAX_PROCESSES) return 'processes';
  const sizes = pids.map((item) =>
    readOrDefault(() => getPrivateBytes(readFileSync(`${proc}/${item}/status`, 'utf8')), 0),
  );
  return sizes.reduce((sum, size) => sum + size, 0) > MAX_TOTAL_BYTES ? 'memory' : undefined;
}
