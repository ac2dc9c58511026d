// One MuJoCo version: its addon and its field tables, loaded on first use.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { MjgymErrorCode } from '../common/error-codes.js';
import { createUnknownNameError, MjgymError } from '../common/errors.js';
import { getPackagePath } from '../common/paths.js';
import { loadAddon } from './addon.js';
import { ENGINES, type Enums } from './generated/fields.js';
import type { Native } from './native.js';
import type { Layout } from './structs.js';

export type EngineVersion = (typeof ENGINES)[number];

/** The default MuJoCo version. */
export const DEFAULT_ENGINE: EngineVersion = ENGINES[0];

/** In the order of the native `Access`. */
const ACCESS = ['live', 'copy', 'shared'] as const;

export interface ArrayField {
  readonly index: number;
  readonly name: string;
  /** The C type of an item. */
  readonly type: string;
  /** The size field that gives the row count, such as `nbody`. */
  readonly rows: string;
  readonly access: (typeof ACCESS)[number];
}

type ArrayRow = [name: string, type: string, rows: string, access: number];
type MemberRow = [struct: string, bytes: number, name: string, type: string, offset: number, count: number];

function createArrayTable(rows: ArrayRow[]): Map<string, ArrayField> {
  return new Map(
    rows.map(([name, type, rows, access], index) => [
      name,
      { index, name, type, rows, access: ACCESS[access] },
    ]),
  );
}

export class Engine {
  readonly native: Native;
  readonly enums: Enums;
  readonly modelArrays: Map<string, ArrayField>;
  readonly dataArrays: Map<string, ArrayField>;
  readonly layouts: Record<string, Layout> = {};
  readonly pipeline: Map<string, number>;
  /**
   * By queue id. Each entry keeps its queue, and so the buffers that threads are writing, from being
   * collected.
   */
  private readonly waiters = new Map<number, { queue: object; resolve: () => void }>();
  private capturedWarnings: string[] | undefined;

  constructor(readonly version: EngineVersion) {
    const name = `mujoco-${version}`;
    const { addon, directory } = loadAddon<Native>(name);
    // V8 stores the addon's exports in dictionary mode; a copy has fast properties.
    this.native = { ...addon };
    const loaded = addon.initialize(
      (code, message) => new MjgymError(code as MjgymErrorCode, message.trim()),
      (message) =>
        this.capturedWarnings
          ? this.capturedWarnings.push(message)
          : process.emitWarning(message, 'MujocoWarning'),
      (queueId) => this.onQueueReady(queueId),
      join(directory, 'plugin'),
    );
    if (loaded !== version) {
      throw new MjgymError(
        'ADDON_UNAVAILABLE',
        `MuJoCo ${loaded} is already loaded in place of ${version}. Use one process per engine.`,
      );
    }
    // process.exit() would otherwise destroy the engine's globals under a running step.
    process.once('exit', () => addon.shutDown());

    const freezeValue = (_: string, value: unknown) => Object.freeze(value);
    this.enums = JSON.parse(
      readFileSync(getPackagePath('prebuilds', name, 'enums.json'), 'utf8'),
      freezeValue,
    );
    const [model, data, members, stages]: [ArrayRow[], ArrayRow[], MemberRow[], [string][]] = JSON.parse(
      addon.describeLayouts(),
    );
    this.modelArrays = createArrayTable(model);
    this.dataArrays = createArrayTable(data);
    this.pipeline = new Map(stages.map(([stage], index) => [stage, index]));
    for (const [struct, bytes, name, type, offset, count] of members) {
      this.layouts[struct] ??= { bytes, members: [] };
      this.layouts[struct].members.push({ name, type, offset, count });
    }
  }

  /** Runs `action`. If `onWarning` is set, it receives the warnings instead of `process.emitWarning`. */
  runWithWarningHandler<Result>(
    onWarning: ((message: string) => void) | undefined,
    action: () => Result,
  ): Result {
    if (onWarning === undefined) return action();
    const capturedWarnings: string[] = [];
    this.capturedWarnings = capturedWarnings;
    try {
      return action();
    } finally {
      this.capturedWarnings = undefined;
      for (const message of capturedWarnings) onWarning(message);
    }
  }

  /**
   * Resolves when the queue reaches the `minCount` of its last `take`. Only this keeps the event loop alive.
   */
  waitForQueue(queueId: number, queue: object): Promise<void> {
    if (this.waiters.size === 0) this.native.setKeepAlive(1);
    return new Promise((resolve) => this.waiters.set(queueId, { queue, resolve }));
  }

  /** Resolves the queue's pending `waitForQueue`, if there is one. */
  onQueueReady(queueId: number): void {
    this.waiters.get(queueId)?.resolve();
    this.waiters.delete(queueId);
    if (this.waiters.size === 0) this.native.setKeepAlive(0);
  }

  /** The index of `mj_<name>(model, data)` among the pipeline's stages. */
  getStageIndex(name: string): number {
    const index = this.pipeline.get(name);
    if (index === undefined)
      throw createUnknownNameError(`pipeline stage of MuJoCo ${this.version}`, name, this.pipeline.keys());
    return index;
  }
}

const loaded = new Map<string, Engine>();
const firstEngineCallbacks: ((engine: Engine) => void)[] = [];

/** Calls `callback` as soon as any engine is loaded, without loading one. */
export function onFirstEngine(callback: (engine: Engine) => void): void {
  const [engine] = loaded.values();
  if (engine) callback(engine);
  else firstEngineCallbacks.push(callback);
}

export function loadEngine(version: string = DEFAULT_ENGINE): Engine {
  let engine = loaded.get(version);
  if (engine === undefined) {
    if (!ENGINES.includes(version as EngineVersion)) throw createUnknownNameError('engine', version, ENGINES);
    engine = new Engine(version as EngineVersion);
    loaded.set(version, engine);
    for (const callback of firstEngineCallbacks.splice(0)) callback(engine);
  }
  return engine;
}
