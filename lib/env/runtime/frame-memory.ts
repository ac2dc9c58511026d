import { setFlagsFromString } from 'node:v8';

let needsV8Flag = process.versions.v8.startsWith('13.');

/** Allocates uninitialized memory, for frames that will be fully overwritten. */
export function allocateFrames(byteLength: number): Uint8Array {
  // Node 24's V8 starts a full collection after every 64 MiB of ArrayBuffers, however large the heap is. With
  // this flag they count toward the heap's own limit, and minor collections free short-lived frames.
  if (needsV8Flag) setFlagsFromString('--external-memory-accounted-in-global-limit');
  needsV8Flag = false;
  return new Uint8Array(Buffer.allocUnsafeSlow(byteLength).buffer);
}
