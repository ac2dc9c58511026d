import { isUtf8 } from 'node:buffer';
import { inspect } from 'node:util';
import { createInvalidArgumentError, MjgymError } from '../common/errors.js';
import { defineArrays } from './arrays.js';
import { Catalog } from './catalog.js';
import { CORE, Core } from './core.js';
import { CATALOG, defineElements, ELEMENTS } from './elements.js';
import type { Engine, EngineVersion } from './engine.js';
import {
  type ElementKind,
  type Enums,
  MODEL_ROWS,
  type ModelElements,
  type ModelFields,
  OBJECT_TYPES,
} from './generated/fields.js';
import { checkFinite, type SettableIndex, setIndex, writeItems } from './model-edits.js';
import { createSettingsView } from './settings.js';
import {
  createStringSource,
  type LoadOptions,
  type ModelSource,
  readBytes,
  readFileSource,
  resolveEngine,
  resolvePath,
  runLoader,
  type Source,
} from './source.js';
import { compileInBackground } from './spec/background-compile.js';
import { parseSource } from './spec/parse.js';
import type { SpecTree } from './spec/tree.js';

const INTERNAL = Symbol('mjgym.internal');

const isBinaryPath = (path: string) => /\.mjb$/i.test(path);

export interface Model extends ModelFields, ModelElements {}

/**
 * A compiled model, with MuJoCo's own field names. Float and flag arrays are live views of the engine's
 * memory. Index arrays, meshes and textures are copies: change them through the `set` methods.
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the fields are defined as each engine loads
export class Model {
  /** @internal */ readonly [CORE]: Core;
  /** @internal */ readonly [CATALOG]: Catalog;
  /** @internal */ readonly [ELEMENTS] = new Map();

  private constructor(key: symbol, engine: Engine, createHandle: (core: Core) => number, catalog?: Catalog) {
    if (key !== INTERNAL)
      throw new MjgymError('INVALID_ARGUMENT', 'Create a Model with Model.fromFile or Model.fromString.');
    defineFields(engine);
    const core = new Core('Model', engine);
    core.handle = createHandle(core);
    this[CORE] = core;
    this[CATALOG] = catalog ?? new Catalog(core);
  }

  /** Loads an MJCF (.xml), URDF or MJB file. */
  static fromFile(file: string | URL, options: LoadOptions = {}): Model {
    const path = resolvePath(file);
    if (!isBinaryPath(path)) return Model.fromSource(readFileSource(path, options), { path });
    return Model.fromBinary(path, readBytes(path), options);
  }

  /** Compiles MJCF or URDF text. Files that it names come from `options.assets`, or else from disk. */
  static fromString(xml: string, options: LoadOptions = {}): Model {
    return Model.fromSource(createStringSource(xml, options), { xml, assets: options.assets });
  }

  /** Like `fromFile`, but compiles on another thread, so the event loop is not blocked. */
  static async fromFileAsync(file: string | URL, options: LoadOptions = {}): Promise<Model> {
    const path = resolvePath(file);
    if (isBinaryPath(path)) return Model.fromFile(path, options);
    return Model.fromSourceAsync(readFileSource(path, options), { path });
  }

  /** Like `fromString`, but compiles on another thread, so the event loop is not blocked. */
  static async fromStringAsync(xml: string, options: LoadOptions = {}): Promise<Model> {
    return Model.fromSourceAsync(createStringSource(xml, options), { xml, assets: options.assets });
  }

  /** Loads what `toBytes` returned, on the same engine version. */
  static fromBytes(bytes: Uint8Array, options: Pick<LoadOptions, 'engine'> = {}): Model {
    if (!(bytes instanceof Uint8Array)) throw createInvalidArgumentError('bytes', 'a Uint8Array', bytes);
    return Model.fromBinary('the MJB', bytes, options);
  }

  /** @internal */
  static fromSpec(tree: SpecTree): Model {
    const { engine, files } = tree;
    return new Model(INTERNAL, engine, (core) =>
      engine.native.compileModel(core, core.allocate, tree.getHandleForCompile(), files),
    );
  }

  private static fromBinary(label: string, bytes: Uint8Array, options: LoadOptions): Model {
    const engine = resolveEngine(options);
    return runLoader(
      { engine, label, onWarning: options.onWarning },
      () => new Model(INTERNAL, engine, (core) => engine.native.loadModel(core, core.allocate, bytes)),
    );
  }

  private static fromSource(source: Source, origin: ModelSource): Model {
    const tree = parseSource(source);
    try {
      return Model.finishLoading(source, origin, () => Model.fromSpec(tree));
    } finally {
      tree.dispose();
    }
  }

  private static async fromSourceAsync(source: Source, origin: ModelSource): Promise<Model> {
    const { engine } = source;
    const tree = parseSource(source);
    const compilation = await compileInBackground(tree);
    return Model.finishLoading(
      source,
      origin,
      () =>
        new Model(INTERNAL, engine, (core) =>
          engine.native.finishCompile(core, core.allocate, compilation.handle),
        ),
    );
  }

  private static finishLoading(source: Source, origin: ModelSource, create: () => Model): Model {
    return runLoader(source, () => {
      const model = create();
      // The engine reads included files itself, and passes their bytes through.
      if (!isUtf8(model.names)) {
        model.dispose();
        const message = `A file that ${source.label} includes has a name that is not UTF-8 text. Save it as UTF-8.`;
        throw new MjgymError('BAD_MODEL', message);
      }
      model[CATALOG].source = origin;
      return model;
    });
  }

  /** The MuJoCo version that runs this model. */
  get engine(): EngineVersion {
    return this[CORE].engine.version;
  }

  /** The file or text that it was compiled from; undefined for an MJB or a Spec. */
  get source(): ModelSource | undefined {
    return this[CATALOG].source;
  }

  /** MuJoCo's enums. Their values differ between versions, so take them from the model that you use. */
  get enums(): Enums {
    return this[CORE].engine.enums;
  }

  /** A model with its own copy of every mutable field, sharing this one's meshes and textures. */
  clone(): Model {
    const { engine } = this[CORE];
    const handle = this[CORE].getHandle();
    return new Model(
      INTERNAL,
      engine,
      (core) => engine.native.cloneModel(core, core.allocate, handle),
      this[CATALOG],
    );
  }

  /** The id of a named element. A number is checked and returned. */
  id(kind: ElementKind, nameOrId: string | number): number {
    return this[CATALOG].getId(this[CORE], kind, nameOrId);
  }

  /** An element's name; empty if it has none. */
  name(kind: ElementKind, id: number): string {
    return this[CATALOG].listNames(this[CORE], kind)[this.id(kind, id)];
  }

  /** The names of all elements of a kind, by id. */
  listNames(kind: ElementKind): string[] {
    return [...this[CATALOG].listNames(this[CORE], kind)];
  }

  /** Sets one entry of an index array, such as a geom's material, after checking the value. */
  setIndex(array: SettableIndex, index: number, value: number): void {
    setIndex(this[CORE], this[CATALOG].sizes, array, index, value);
  }

  /** Replaces a texture's pixels (height x width x channels) in this model, and not in its clones. */
  setTexture(texture: string | number, pixels: Uint8Array): void {
    const { id, adr, height, width, nchannel } = this.texture(texture);
    const length = height[0] * width[0] * nchannel[0];
    if (!(pixels instanceof Uint8Array) || pixels.length !== length) {
      throw createInvalidArgumentError(
        'pixels',
        `a Uint8Array of ${height[0]} x ${width[0]} x ${nchannel[0]} = ${length} bytes`,
        pixels,
      );
    }
    writeItems(this[CORE], 'tex_data', Number(adr[0]), pixels);
    this.bumpRevision('texture', id);
  }

  /**
   * Replaces a mesh's vertices or normals (n x 3, in the mesh's compiled frame) in this model, and not in
   * its clones. Hulls, bounds and inertia stay as compiled: to change those, compile a `Spec`.
   */
  setMesh(
    mesh: string | number,
    arrays: { vertices?: ArrayLike<number>; normals?: ArrayLike<number> },
  ): void {
    const { id, vertadr, vertnum, normaladr, normalnum } = this.mesh(mesh);
    if (!arrays?.vertices && !arrays?.normals)
      throw createInvalidArgumentError('The new mesh', '{ vertices, normals }, or one of them', arrays);
    const vertices = arrays.vertices && checkFinite('vertices', arrays.vertices, 3 * vertnum[0]);
    const normals = arrays.normals && checkFinite('normals', arrays.normals, 3 * normalnum[0]);
    if (vertices) writeItems(this[CORE], 'mesh_vert', 3 * vertadr[0], vertices);
    if (normals) writeItems(this[CORE], 'mesh_normal', 3 * normaladr[0], normals);
    this.bumpRevision('mesh', id);
  }

  /** Replaces a height field's elevations (nrow x ncol, from 0 to 1) in this model, and not in its clones. */
  setHeightField(hfield: string | number, elevations: ArrayLike<number>): void {
    const { id, adr, nrow, ncol } = this.hfield(hfield);
    writeItems(this[CORE], 'hfield_data', adr[0], checkFinite('elevations', elevations, nrow[0] * ncol[0]));
    this.bumpRevision('hfield', id);
  }

  /** The model in MJB format. */
  toBytes(): Uint8Array {
    return new Uint8Array(this[CORE].engine.native.saveModel(this[CORE].getHandle()));
  }

  /**
   * Frees the model now and empties its views. Optional. Its Data objects become unusable; its clones stay
   * valid.
   */
  dispose(): void {
    this[CORE].dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  [inspect.custom](): string {
    const { nq, nv, nu, nbody, ngeom } = this[CATALOG].sizes;
    return `Model ${inspect({ engine: this.engine, nq, nv, nu, nbody, ngeom })}`;
  }

  private bumpRevision(kind: ElementKind, id: number): void {
    this[CORE].engine.native.bumpAssetRevision(
      this[CORE].getMutableHandle(),
      this.enums.mjtObj[OBJECT_TYPES[kind]],
      id,
    );
  }
}

defineElements(Model.prototype, MODEL_ROWS);

const enginesWithFields = new Set<Engine>();

function defineFields(engine: Engine): void {
  if (enginesWithFields.has(engine)) return;
  enginesWithFields.add(engine);
  defineArrays(Model.prototype, engine.modelArrays.keys());
  for (const { name } of engine.layouts.mjModel.members) {
    if (name in Model.prototype) continue;
    const isSettings = name === 'opt' || name === 'vis' || name === 'stat';
    Object.defineProperty(Model.prototype, name, {
      get(this: Model) {
        if (!isSettings) return this[CATALOG].sizes[name];
        const value = createSettingsView(this[CORE], name);
        Object.defineProperty(this, name, { value });
        return value;
      },
    });
  }
}
