// Each engine's function signatures, as scripts/generate wrote them.
import { readFileSync } from 'node:fs';
import { getPackagePath } from '../../common/paths.js';
import type { Engine } from '../engine.js';

export interface Parameter {
  readonly name: string;
  /** The C type, without `const` or `*`. */
  readonly type: string;
  readonly isPointer: boolean;
  readonly isConst: boolean;
  /** The length of a fixed-size array. */
  readonly count?: number;
  readonly isOptional: boolean;
  /** Whether this engine says that it accepts a null pointer here. */
  readonly takesNull: boolean;
}

export interface Signature {
  readonly index: number;
  readonly isPublic: boolean;
  readonly returns: string;
  readonly parameters: Parameter[];
}

const loaded = new Map<Engine, Record<string, Signature | undefined>>();

export function signaturesOf(engine: Engine): Record<string, Signature | undefined> {
  let signatures = loaded.get(engine);
  if (signatures === undefined) {
    const path = getPackagePath('prebuilds', `mujoco-${engine.version}`, 'functions.json');
    signatures = JSON.parse(readFileSync(path, 'utf8')) as Record<string, Signature>;
    loaded.set(engine, signatures);
  }
  return signatures;
}

/** Calls an engine function with no checks. Missing arguments are null. */
export function callUnchecked(engine: Engine, name: string, ...args: unknown[]): unknown {
  const { index, parameters } = signaturesOf(engine)[name] as Signature;
  return engine.native.invoke(
    index,
    parameters.map((_, at) => args[at] ?? null),
  );
}
