// Spreads the processes of one host, such as shards or queue workers, over its GPUs.
import { mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { tryLock } from '../../common/writer-lock.js';

let claimedOrdinal: number | undefined;

/** The lowest number that no other running process of this user and host has claimed. It is held until exit. */
export function claimGpuOrdinal(): number {
  if (claimedOrdinal !== undefined) return claimedOrdinal;
  // Not the cache directory, which the hosts of a cluster may share.
  const directory = join(tmpdir(), `mjgym-gpu-ordinals-${process.getuid?.()}`);
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  let ordinal = 0;
  while (!tryLock(join(directory, `${ordinal}.lock`))) ordinal++;
  claimedOrdinal = ordinal;
  return ordinal;
}
