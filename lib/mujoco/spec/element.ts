import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { inspect } from 'node:util';
import { createInvalidArgumentError, createUnknownNameError } from '../../common/errors.js';
import { createLazySchema, type OptionsInput, parseOptions } from '../../common/options.js';
import { getSignatures } from '../functions/signatures.js';
import type { MjSpec, MjsDefault, MjsFrame, MjsMesh, MjsSite, SpecKinds } from '../generated/spec.js';
import { assignFields, defineFields } from './fields.js';
import { ELEMENT_REF, type ElementRef, type SpecTree, toTypeSuffix } from './tree.js';

/** The reference of a user's argument, which must be a `struct`; `mjsElement` matches any listed element. */
export function getElementRef(value: unknown, struct: string, label: string): ElementRef {
  const ref = (value as { [ELEMENT_REF]?: ElementRef } | null | undefined)?.[ELEMENT_REF];
  const isAny = struct === 'mjsElement' && ref && !['spec', 'default', 'wrap'].includes(ref.kind);
  if (ref && (isAny || ref.struct === struct)) return ref;
  throw createInvalidArgumentError(
    label,
    struct === 'mjSpec' ? 'a Spec' : `a Spec's ${struct.slice(3).toLowerCase()}`,
    value,
  );
}

type DeepPartial<Value> = Value extends ArrayLike<unknown> | number | boolean
  ? Value
  : { [Name in keyof Value]?: DeepPartial<Value[Name]> };

/** The fields to set on a new element. `class` is the default class that it starts from. */
export type SpecFields<Element> = DeepPartial<Omit<Element, Exclude<keyof SpecElement, 'name'>>> & {
  class?: MjsDefault;
};

export const BODY_KINDS = ['body', 'frame', 'joint', 'geom', 'site', 'camera', 'light'] as const;
export type BodyKind = (typeof BODY_KINDS)[number];

const CHILD_KINDS = [...BODY_KINDS, 'freejoint'] as const;
type ChildKinds = Pick<SpecKinds, BodyKind> & { freejoint: SpecKinds['joint'] };

const getListChildrenSchema = createLazySchema((z) =>
  z.strictObject({ recursive: z.boolean().default(false) }),
);

export type ListChildrenOptions = OptionsInput<typeof getListChildrenSchema>;

const getAttachSchema = createLazySchema((z) =>
  z.strictObject({
    /** Prepended to each attached name. */
    prefix: z.string().default(''),
    suffix: z.string().default(''),
  }),
);

export type AttachOptions = OptionsInput<typeof getAttachSchema>;

/** Calls `mjs_add<Kind>` and sets the fields. If a field is invalid, the element is deleted again. */
export function addElement(parent: ElementRef, kind: string, fields: unknown = {}): SpecElement {
  if (typeof fields !== 'object' || fields === null)
    throw createInvalidArgumentError('fields', 'an object', fields);
  const { class: defaults, ...values } = fields as { class?: unknown };
  const { tree } = parent;
  const add = kind === 'freejoint' ? 'mjs_addFreeJoint' : `mjs_add${toTypeSuffix(kind)}`;
  const base = defaults === undefined ? undefined : getElementRef(defaults, 'mjsDefault', 'class');
  if (base && (base.tree !== tree || getSignatures(tree.engine)[add]?.parameters[1]?.type !== 'mjsDefault')) {
    throw createInvalidArgumentError(
      'class',
      'a default class of this Spec, for a kind of element that has defaults',
      defaults,
    );
  }
  const element = wrapElement(
    tree,
    tree.call(add, parent.getAddress(), base?.getAddress()) as number | null,
    kind === 'freejoint' ? 'mjsJoint' : `mjs${toTypeSuffix(kind)}`,
  );
  if (element === null) throw tree.createEngineError(`add a ${kind}`);
  try {
    assignFields(element, `a ${kind}`, values);
  } catch (error) {
    if (kind !== 'frame') element.delete();
    throw error;
  }
  return element;
}

export function listElements(tree: SpecTree, kind: string): SpecElement[] {
  tree.getAddress();
  return tree
    .listAddresses(kind)
    .map((address) => wrapElement(tree, address, `mjs${toTypeSuffix(kind)}`) as SpecElement);
}

/** Reads the file at `path` into memory under a name that no other file has, and returns that name. */
export function embedFile(tree: SpecTree, path: string): string {
  const content = readFileSync(path);
  const name = `${createHash('sha256').update(content).digest('hex').slice(0, 12)}-${basename(path)}`;
  tree.addFiles([[name, content]]);
  return name;
}

/** Prevents the in-memory files of `other` from shadowing same-named meshes of `tree` on disk. */
function embedShadowedMeshes(tree: SpecTree, other: SpecTree): void {
  if (other.files.length === 0) return;
  for (const mesh of listElements(tree, 'mesh') as MjsMesh[]) {
    const { file } = mesh;
    if (isAbsolute(file) && other.hasFile(file) && !tree.hasFile(file) && existsSync(file))
      mesh.file = embedFile(tree, file);
  }
}

function getParentBody(element: SpecElement): SpecElement {
  const { tree } = element[ELEMENT_REF];
  return wrapElement(
    tree,
    tree.call('mjs_getParent', element[ELEMENT_REF].getElementAddress()) as number,
    'mjsBody',
  ) as SpecElement;
}

/** A frame with the pose of this frame, site or body. A body gets one only if `isRequired`. */
function createAttachmentFrame(element: SpecElement, isRequired: boolean): SpecElement | undefined {
  const { tree, kind } = element[ELEMENT_REF];
  if (kind === 'frame') return element;
  if (kind === 'body') return isRequired ? element.add('frame') : undefined;
  const site = element as MjsSite;
  const frame = getParentBody(site).add('frame', { pos: site.pos, quat: site.quat, alt: { ...site.alt } });
  const parentFrame = tree.call('mjs_getFrame', site[ELEMENT_REF].getElementAddress());
  if (parentFrame !== null) tree.call('mjs_setFrame', frame[ELEMENT_REF].getElementAddress(), parentFrame);
  return frame;
}

/** An element of a Spec, with the fields of MuJoCo's `mjs` struct for its kind. */
export class SpecElement {
  /** @internal */ readonly [ELEMENT_REF]: ElementRef;
  declare name: string;

  /** @internal */
  constructor(ref: ElementRef) {
    this[ELEMENT_REF] = ref;
    const { tree } = ref;
    // Later engines keep the name outside the struct.
    if (getSignatures(tree.engine).mjs_setName && ref.kind !== 'wrap') {
      Object.defineProperty(this, 'name', {
        enumerable: true,
        get: () => tree.call('mjs_getString', tree.call('mjs_getName', ref.getElementAddress())),
        set(name: unknown) {
          if (typeof name !== 'string')
            throw createInvalidArgumentError(`${ref.kind}.name`, 'a string', name);
          if (tree.call('mjs_setName', ref.getElementAddress(), name) !== 0)
            throw tree.createEngineError(`name this ${ref.kind}`);
        },
      });
    }
    defineFields(this, tree, ref.struct, () => ref.getAddress(), ref.kind);
    Object.preventExtensions(this);
  }

  /** Adds a child to this body. A `'freejoint'` is a free joint that inherits no default class. */
  add<Kind extends keyof ChildKinds>(kind: Kind, fields?: SpecFields<ChildKinds[Kind]>): ChildKinds[Kind] {
    if (!CHILD_KINDS.includes(kind)) throw createUnknownNameError('child of a body', kind, CHILD_KINDS);
    return addElement(getElementRef(this, 'mjsBody', 'The parent'), kind, fields) as ChildKinds[Kind];
  }

  /** This body's children of one kind, in order; with `recursive`, those of its whole subtree. */
  listChildren<Kind extends BodyKind>(kind: Kind, options?: ListChildrenOptions): SpecKinds[Kind][] {
    const { recursive } = parseOptions('listChildren()', getListChildrenSchema, options);
    if (!BODY_KINDS.includes(kind)) throw createUnknownNameError('child of a body', kind, BODY_KINDS);
    const ref = getElementRef(this, 'mjsBody', 'The parent');
    const { tree } = ref;
    const children: SpecElement[] = [];
    let child = tree.call('mjs_firstChild', ref.getAddress(), tree.getObjectType(kind), 0);
    for (; child !== null; child = tree.call('mjs_nextChild', ref.getAddress(), child, 0))
      children.push(wrapElement(tree, child as number, 'mjsElement') as SpecElement);
    if (!recursive) return children as SpecKinds[Kind][];
    const descendants = this.listChildren('body').flatMap((body) => [
      ...(kind === 'body' ? [body] : []),
      ...body.listChildren(kind, options),
    ]);
    return [...(kind === 'body' ? [] : children), ...descendants] as SpecKinds[Kind][];
  }

  /**
   * Copies another Spec, or one body of it, to this body, frame or site, with everything that refers to it.
   * Returns the frame or body that holds the copy. `child` is not changed.
   */
  attach(child: MjSpec | SpecElement, options?: AttachOptions): MjsFrame | SpecElement {
    const { prefix, suffix } = parseOptions('attach()', getAttachSchema, options);
    const { tree, kind } = this[ELEMENT_REF];
    if (!['body', 'frame', 'site'].includes(kind))
      throw createInvalidArgumentError('The parent', 'a body, frame or site', this);
    const source =
      child instanceof SpecElement
        ? getElementRef(child, 'mjsBody', 'child')
        : getElementRef(child, 'mjSpec', 'child');
    if (source.tree.engine !== tree.engine)
      throw createInvalidArgumentError('child', `on MuJoCo ${tree.engine.version}`, child);

    const copy = source.tree.copy();
    embedShadowedMeshes(tree, copy);
    embedShadowedMeshes(copy, tree);
    tree.addFiles(copy.files);
    const bodyIndex = source.tree.listAddresses('body').indexOf(source.getAddress());
    const struct = bodyIndex > 0 ? copy.listAddresses('body')[bodyIndex] : copy.getAddress();
    // The engine attaches a body to a frame, and a whole spec to a body. Its other forms crash 3.3.1 on failure.
    const frame = createAttachmentFrame(this, bodyIndex > 0);
    const parent = frame === undefined ? this : bodyIndex > 0 ? frame : getParentBody(frame);
    tree.attached.push(copy);
    const attached = tree.call(
      'mjs_attach',
      parent[ELEMENT_REF].getElementAddress(),
      copy.readPointer(struct),
      prefix,
      suffix,
    );
    tree.invalidateElements();
    if (attached === null) throw tree.createEngineError('attach');
    if (frame && parent !== frame) tree.call('mjs_setFrame', attached, frame[ELEMENT_REF].getAddress());
    tree.getAddress();
    return wrapElement(tree, attached as number, 'mjsElement') as SpecElement;
  }

  /** Removes it from its Spec. Deleting a body also deletes its subtree and the elements that refer to it. */
  delete(): void {
    const ref = getElementRef(this, 'mjsElement', 'The element to delete');
    const { tree } = ref;
    if (ref.getAddress() === tree.listAddresses('body')[0])
      throw createInvalidArgumentError('The element to delete', 'other than the world body', this);
    if (ref.kind === 'frame')
      throw createInvalidArgumentError(
        'The element to delete',
        'other than a frame, which MuJoCo cannot remove',
        this,
      );
    const { mjs_detachBody } = getSignatures(tree.engine);
    const status = !mjs_detachBody
      ? tree.call('mjs_delete', tree.getAddress(), ref.getElementAddress())
      : ref.kind === 'body'
        ? tree.call('mjs_detachBody', tree.getAddress(), ref.getAddress())
        : tree.call('mjs_delete', ref.getElementAddress());
    tree.invalidateElements();
    if (status !== 0) throw tree.createEngineError(`delete this ${ref.kind}`);
  }

  /** @internal */
  [inspect.custom](): string {
    return `SpecElement (${this[ELEMENT_REF].kind})`;
  }
}

const elementsByRef = new WeakMap<ElementRef, SpecElement>();

/** The unique SpecElement for the struct, or mjsElement, at `address`. */
export function wrapElement(tree: SpecTree, address: number | null, struct: string): SpecElement | null {
  if (address === null) return null;
  const ref = tree.getRef(address, struct);
  if (!elementsByRef.has(ref)) elementsByRef.set(ref, new SpecElement(ref));
  return elementsByRef.get(ref) as SpecElement;
}
