// The compiled models that benchmarks share, so that no model is compiled twice while it is in use.
import { type EngineVersion, Model } from '../../mujoco/index.js';

/** Of the models that no task uses. Meshes and textures that models share count once for each. */
const MAX_IDLE_BYTES = 512 * 2 ** 20;

/** A file that does not change while the process runs, or MJCF text. */
export type CachedModelSource = { readonly path: string } | { readonly xml: string };

/** A private clone of a cached model. Disposing of the lease disposes of the clone. */
export interface ModelLease extends Disposable {
  readonly model: Model;
}

interface CacheEntry {
  readonly key: string;
  readonly model: Model;
  leaseCount: number;
}

/** Weak, so that an env that is dropped without `close` still frees its model. */
const entries = new Map<string, WeakRef<CacheEntry>>();
/** Least recently used first. */
const idleEntries = new Set<CacheEntry>();
const pendingCompiles = new Map<string, Promise<CacheEntry>>();

function getKey(source: CachedModelSource, engine: EngineVersion): string {
  return 'path' in source ? `${engine} path ${source.path}` : `${engine} xml ${source.xml}`;
}

function addEntry(key: string, model: Model): CacheEntry {
  const entry = { key, model, leaseCount: 0 };
  entries.set(key, new WeakRef(entry));
  return entry;
}

/** Evicts down to the limit, or all idle models once none is in use. */
function evictIdleEntries(): void {
  for (const [key, reference] of entries) if (!reference.deref()) entries.delete(key);
  const limit = entries.size > idleEntries.size ? MAX_IDLE_BYTES : 0;
  let idleBytes = [...idleEntries].reduce((total, { model }) => total + model.nbuffer, 0);
  for (const entry of idleEntries) {
    if (idleBytes <= limit) break;
    idleBytes -= entry.model.nbuffer;
    idleEntries.delete(entry);
    if (entries.get(entry.key)?.deref() === entry) entries.delete(entry.key);
    entry.model.dispose();
  }
}

function createLease(entry: CacheEntry): ModelLease {
  const model = entry.model.clone();
  let isDisposed = false;
  entry.leaseCount++;
  idleEntries.delete(entry);
  return {
    model,
    [Symbol.dispose]() {
      if (isDisposed) return;
      isDisposed = true;
      model.dispose();
      if (--entry.leaseCount > 0) return;
      idleEntries.add(entry);
      evictIdleEntries();
    },
  };
}

/** Compiles the model unless it is cached. */
export function acquireModel(source: CachedModelSource, engine: EngineVersion): ModelLease {
  const key = getKey(source, engine);
  const compile = () =>
    'path' in source ? Model.fromFile(source.path, { engine }) : Model.fromString(source.xml, { engine });
  return createLease(entries.get(key)?.deref() ?? addEntry(key, compile()));
}

/** Like `acquireModel`, but compiles on another thread. It suits a task's `preload`. */
export async function acquireModelAsync(
  source: CachedModelSource,
  engine: EngineVersion,
): Promise<ModelLease> {
  const key = getKey(source, engine);
  if (!entries.get(key)?.deref()) {
    const compile = () =>
      'path' in source
        ? Model.fromFileAsync(source.path, { engine })
        : Model.fromStringAsync(source.xml, { engine });
    const pendingCompile =
      pendingCompiles.get(key) ??
      compile()
        .then((model) => entries.get(key)?.deref() ?? addEntry(key, model))
        .finally(() => pendingCompiles.delete(key));
    pendingCompiles.set(key, pendingCompile);
    await pendingCompile;
  }
  return acquireModel(source, engine);
}
