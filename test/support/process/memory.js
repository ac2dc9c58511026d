import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';

/** Returns this process's peak RSS in MiB. On Linux, maxRSS would start at the parent process's value. */
export function getPeakRssMiB() {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS / 1024;
  return Number.parseInt(readFileSync('/proc/self/status', 'utf8').split('VmHWM:')[1], 10) / 1024;
}

/** The memory of the deduplicated meshes, which RSS counts once for each model that reads them. */
export function getSharedAssetMiB() {
  const paths = readdirSync('/proc/self/fd').map((fd) => `/proc/self/fd/${fd}`);
  const stores = paths.filter(
    (path) => existsSync(path) && readlinkSync(path).includes('memfd:mjgym-assets'),
  );
  return stores.reduce((sum, path) => sum + statSync(path).blocks / 2048, 0);
}
