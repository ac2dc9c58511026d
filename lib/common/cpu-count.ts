// The number of CPUs that this process can use. Every default thread count derives from it.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { posix } from 'node:path';

/** The lines of a kernel file; empty if it is missing (not Linux, or no such cgroup controller). */
function readLines(root: string, ...path: string[]): string[] {
  try {
    return readFileSync(posix.join(root, ...path), 'utf8').split('\n');
  } catch {
    return [];
  }
}

/** One cgroup's own quota in CPUs, or Infinity. Unlimited is `max` in v2 and -1 in v1. */
function readQuota(root: string, directory: string, version: 1 | 2): number {
  const readValue = (name: string) => readLines(root, directory, name)[0] ?? '';
  const [quota, period] =
    version === 2
      ? readValue('cpu.max').split(' ')
      : [readValue('cpu.cfs_quota_us'), readValue('cpu.cfs_period_us')];
  const cpuCount = Number(quota) / Number(period);
  return cpuCount > 0 ? cpuCount : Infinity;
}

/**
 * The lowest CPU quota of this process's cgroup and its ancestors, in CPUs, or Infinity. `root` is prepended
 * to every path. The formats are in cgroups(7) and proc_pid_mountinfo(5).
 */
export function readCgroupCpuQuota(root = '/'): number {
  const memberships = readLines(root, 'proc/self/cgroup').map(
    (line) => /^\d+:([^:]*):(.*)$/.exec(line) ?? [],
  );
  let quota = Infinity;
  for (const line of readLines(root, 'proc/self/mountinfo')) {
    const [, mountRoot, mountPoint, type, options] =
      /^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$/.exec(line) ?? [];
    const version = type === 'cgroup2' ? 2 : 1;
    if (version === 1 && !options?.split(',').includes('cpu')) continue;
    const cgroup = memberships.find(([, controllers]) =>
      version === 2 ? controllers === '' : controllers?.split(',').includes('cpu'),
    )?.[2];
    if (cgroup === undefined) continue;
    // A container without a cgroup namespace mounts only its own subtree. mountinfo has octal escapes.
    const unescapePath = (path: string) =>
      path.replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
    const relative = posix.relative(unescapePath(mountRoot), cgroup);
    const segments = relative.startsWith('..') ? [] : relative.split('/');
    for (let depth = 0; depth <= segments.length; depth++) {
      const directory = posix.join(unescapePath(mountPoint), ...segments.slice(0, depth));
      quota = Math.min(quota, readQuota(root, directory, version));
    }
  }
  return quota;
}

let cpuCount: number | undefined;

/** The CPUs in this process's affinity mask, limited by its cgroup quota rounded up. */
export function getCpuCount(): number {
  cpuCount ??= Math.min(availableParallelism(), Math.ceil(readCgroupCpuQuota()));
  return cpuCount;
}
