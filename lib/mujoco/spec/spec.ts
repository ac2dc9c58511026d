import { inspect } from 'node:util';
import { createInvalidArgumentError, createUnknownNameError, MjgymError } from '../../common/errors.js';
import { createLazySchema, parseOptions } from '../../common/options.js';
import { Data } from '../data.js';
import type { EngineVersion } from '../engine.js';
import type { MjSpec, MjsBody, MjsDefault, SpecKinds } from '../generated/spec.js';
import { Model } from '../model.js';
import {
  createStringSource,
  getLoadSchema,
  type LoadOptions,
  readFileSource,
  resolvePath,
  runLoader,
  toNativeFiles,
} from '../source.js';
import {
  addElement,
  BODY_KINDS,
  type BodyKind,
  getElementRef,
  listElements,
  type SpecFields,
  wrapElement,
} from './element.js';
import { defineFields } from './fields.js';
import { parseSource } from './parse.js';
import { configurePlugin, type PluginConfig } from './plugins.js';
import { checkCompiledFrom, recordElementIds, transferState } from './recompile.js';
import { ELEMENT_REF, ElementRef, LISTED_KINDS, SpecTree } from './tree.js';

const getCompileSchema = createLazySchema(() => getLoadSchema().pick({ onWarning: true }));

export type SpecKind = Exclude<keyof SpecKinds, 'default' | 'wrap'>;

const TOP_LEVEL_KINDS = LISTED_KINDS.filter((kind) => !BODY_KINDS.includes(kind as BodyKind));

export interface Spec extends MjSpec {}

/**
 * A model that can still be edited, with the fields of MuJoCo's `mjSpec`. Arrays are read as frozen copies and
 * written whole; enums are lower-case names such as `'box'`.
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the fields are defined from the engine's tables
export class Spec {
  /** @internal */ readonly [ELEMENT_REF]: ElementRef;

  /** An empty model. */
  constructor(options?: LoadOptions);
  /** @internal */
  constructor(tree: SpecTree);
  constructor(from: LoadOptions | SpecTree = {}) {
    const tree = from instanceof SpecTree ? from : parseSource(createStringSource('<mujoco/>', from));
    this[ELEMENT_REF] = new ElementRef(tree, 'mjSpec', tree.getAddress());
    defineFields(this, tree, 'mjSpec', () => tree.getAddress(), 'spec');
    Object.preventExtensions(this);
  }

  /** Parses an MJCF or URDF file. */
  static fromFile(file: string | URL, options: LoadOptions = {}): Spec {
    return new Spec(parseSource(readFileSource(resolvePath(file), options)));
  }

  static fromString(xml: string, options: LoadOptions = {}): Spec {
    return new Spec(parseSource(createStringSource(xml, options)));
  }

  get engine(): EngineVersion {
    return this.tree.engine.version;
  }

  get worldbody(): MjsBody {
    return this.find('body', 'world');
  }

  /** Adds an element that belongs to no body, such as an actuator or a mesh. Bodies have their own `add`. */
  add<Kind extends Exclude<SpecKind, BodyKind>>(
    kind: Kind,
    fields?: SpecFields<SpecKinds[Kind]>,
  ): SpecKinds[Kind] {
    if (!TOP_LEVEL_KINDS.includes(kind))
      throw createUnknownNameError('top-level kind of element', kind, TOP_LEVEL_KINDS);
    return addElement(this[ELEMENT_REF], kind, fields) as SpecKinds[Kind];
  }

  /**
   * Adds an instance of a plugin, such as `'mujoco.pid'`, with its attributes. An element uses it by setting its
   * `plugin` to `{ active: true, name, plugin_name }`.
   */
  addPlugin(pluginName: string, name: string, config: PluginConfig = {}): SpecKinds['plugin'] {
    const instance = this.add('plugin', { name, plugin_name: pluginName, active: true });
    try {
      configurePlugin(instance[ELEMENT_REF], pluginName, config);
    } catch (error) {
      instance.delete();
      throw error;
    }
    return instance;
  }

  /** Adds in-memory files that meshes and textures can reference. */
  addAssets(assets: LoadOptions['assets']): void {
    this.tree.addFiles(toNativeFiles(assets));
  }

  list<Kind extends SpecKind>(kind: Kind): SpecKinds[Kind][] {
    return listElements(this.tree, kind) as SpecKinds[Kind][];
  }

  find<Kind extends SpecKind>(kind: Kind, name: string): SpecKinds[Kind] {
    if (typeof name !== 'string' || name === '') throw createInvalidArgumentError('name', 'a name', name);
    const { tree } = this;
    const found = wrapElement(
      tree,
      tree.call('mjs_findElement', tree.getAddress(), tree.getObjectType(kind), name) as number | null,
      'mjsElement',
    );
    if (found) return found as SpecKinds[Kind];
    // The engine updates its name index only when it compiles.
    const elements = this.list(kind);
    const renamed = elements.find((element) => element.name === name);
    if (renamed) return renamed;
    throw createUnknownNameError(
      kind,
      name,
      elements.map((element) => element.name),
    );
  }

  /** Returns a default class; `'main'` is the root. Its values apply to elements added later. */
  defaultClass(name = 'main'): MjsDefault {
    const { tree } = this;
    const address = typeof name === 'string' ? tree.call('mjs_findDefault', tree.getAddress(), name) : null;
    if (address === null) throw createInvalidArgumentError('name', 'a default class of this Spec', name);
    return wrapElement(tree, address as number, 'mjsDefault') as MjsDefault;
  }

  addDefaultClass(name: string, parent: MjsDefault = this.defaultClass()): MjsDefault {
    const { tree } = this;
    const base = getElementRef(parent, 'mjsDefault', 'parent');
    const address =
      typeof name === 'string' && base.tree === tree
        ? tree.call('mjs_addDefault', tree.getAddress(), name, base.getAddress())
        : null;
    if (address === null)
      throw createInvalidArgumentError('A default class', 'a new name, under a class of this Spec', name);
    return wrapElement(tree, address as number, 'mjsDefault') as MjsDefault;
  }

  compile(options?: Pick<LoadOptions, 'onWarning'>): Model {
    const { onWarning } = parseOptions('compile()', getCompileSchema, options);
    const { tree } = this;
    const model = runLoader({ engine: tree.engine, label: 'the Spec', onWarning }, () =>
      Model.fromSpec(tree),
    );
    recordElementIds(tree, model);
    return model;
  }

  /**
   * Compiles, and continues `data`, which belongs to an earlier compilation and is not changed. The new Data has its
   * time and the state of each joint, actuator and mocap body that still exists.
   */
  recompile(data: Data, options?: Pick<LoadOptions, 'onWarning'>): { model: Model; data: Data } {
    checkCompiledFrom(this.tree, data);
    const model = this.compile(options);
    const newData = new Data(model);
    transferState(this.tree, data, newData);
    return { model, data: newData };
  }

  /** The model as MJCF. It must compile. */
  toXML(): string {
    this.compile().dispose();
    const { tree } = this;
    const decodeString = (bytes: Buffer) => bytes.toString('utf8', 0, bytes.indexOf(0));
    const error = Buffer.alloc(1000);
    // If the buffer is too small, mj_saveXMLString returns the required size.
    for (let size = 2 ** 16; ; ) {
      const xml = Buffer.alloc(size + 1);
      size = tree.call('mj_saveXMLString', tree.getAddress(), xml, xml.length, error, error.length) as number;
      if (size === 0) return decodeString(xml);
      if (size < 0) throw new MjgymError('BAD_MODEL', `Cannot write the Spec as XML: ${decodeString(error)}`);
    }
  }

  clone(): Spec {
    return new Spec(this.tree.copy());
  }

  /** Frees it now. Optional. Models compiled from it stay valid. */
  dispose(): void {
    this.tree.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  [inspect.custom](): string {
    return `Spec { engine: '${this.engine}' }`;
  }

  private get tree(): SpecTree {
    return this[ELEMENT_REF].tree;
  }
}
