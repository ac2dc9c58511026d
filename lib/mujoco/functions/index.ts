// `mj`: the engine's own functions, under their own names and with C's order of arguments.
import { MjgymError } from '../../common/errors.js';
import { CORE, type Core } from '../core.js';
import { type Engine, type EngineVersion, loadEngine } from '../engine.js';
import { FUNCTION_NAMES, type Functions } from '../generated/functions.js';
import { wrapElement } from '../spec/element.js';
import { ELEMENT_REF, type ElementRef } from '../spec/tree.js';
import { CallArguments } from './marshal.js';
import { getSignatures } from './signatures.js';

/** These delete elements of a Spec. */
const PRUNES_SPEC = new Set(['mjs_fuseStatic', 'mjs_discardVisual', 'mjs_dedupAssets']);

function callFunction(engine: Engine, name: string, args: unknown[]): unknown {
  const signature = getSignatures(engine)[name];
  if (!signature)
    throw new MjgymError('UNSUPPORTED', `MuJoCo ${engine.version} has no ${name}. Use another engine.`);
  const marshal = new CallArguments(engine, name, signature, args);

  // These go through Data's checks; for example, mj_resetData alone would not clear the live buffer.
  const stage = engine.pipeline.get(name.slice('mj_'.length));
  if (stage !== undefined) return engine.native.runPipelineStage(marshal.values[1] as number, stage);
  if (name === 'mj_resetDataKeyframe')
    return engine.native.reset(marshal.values[1] as number, args[2] as number);
  if (PRUNES_SPEC.has(name)) marshal.tree?.invalidateElements();
  const result = engine.native.invoke(signature.index, marshal.values);
  marshal.finish();

  if (signature.returns.startsWith('mjs'))
    return marshal.tree && wrapElement(marshal.tree, result as number | null, signature.returns);
  if (name === 'mj_readCtrl' || name === 'mj_readSensor')
    return copyToResult(engine, result, args[4] as Float64Array);
  if (name === 'mju_strncpy') return args[0];
  return result;
}

/**
 * mj_readCtrl and mj_readSensor either fill `result` or return a pointer to the values. These bindings always fill
 * `result`.
 */
function copyToResult(engine: Engine, address: unknown, result: Float64Array): Float64Array {
  if (typeof address !== 'number') return result;
  const values = new Float64Array(result.length);
  engine.native.readMemory(address, values.buffer);
  result.set(values);
  return result;
}

function bindFunctions(selectEngine: (firstArgument: unknown) => Engine): Functions {
  const entries = FUNCTION_NAMES.map((name) => [
    name,
    (...args: unknown[]) => callFunction(selectEngine(args[0]), name, args),
  ]);
  return Object.freeze(Object.fromEntries(entries));
}

/**
 * MuJoCo's functions. Each runs on the engine of its Model, Data or Spec, or else on the default one.
 * Outputs are typed arrays of the exact size; an optional argument may be null or omitted.
 */
export const mj: Functions = bindFunctions((firstArgument) => {
  const owner = firstArgument as { [CORE]?: Core; [ELEMENT_REF]?: ElementRef } | undefined;
  return owner?.[CORE]?.engine ?? owner?.[ELEMENT_REF]?.tree.engine ?? loadEngine();
});

/** `mj` on a given engine, for functions that take no model, such as `mj_loadPluginLibrary`. */
export function mjOn(version: EngineVersion): Functions {
  const engine = loadEngine(version);
  return bindFunctions(() => engine);
}
