// One native mjSpec, and which of its elements still exist. Elements are raw addresses, so every access is
// validated here.
import { basename } from 'node:path';
import { createUnknownNameError, MjgymError } from '../../common/errors.js';
import type { Engine } from '../engine.js';
import { callUnchecked } from '../functions/signatures.js';
import type { NativeFiles } from '../native.js';

const POINTER_BYTES = 8;

/** The kinds that the engine can list. */
export const LISTED_KINDS = [
  ...[
    'body',
    'frame',
    'joint',
    'geom',
    'site',
    'camera',
    'light',
    'flex',
    'mesh',
    'hfield',
    'skin',
    'texture',
  ],
  ...[
    'material',
    'pair',
    'exclude',
    'equality',
    'tendon',
    'actuator',
    'sensor',
    'numeric',
    'text',
    'tuple',
    'key',
    'plugin',
  ],
];

/** An element kind as it appears in the engine's names: mjsGeom, mjs_addGeom, mjs_asGeom. */
export const toTypeSuffix = (kind: string): string =>
  kind === 'hfield' ? 'HField' : kind[0].toUpperCase() + kind.slice(1);

export const ELEMENT_REF = Symbol('mjgym.elementRef');

/** A checked pointer to the struct of a Spec or one of its elements. */
export class ElementRef {
  readonly kind: string;
  isDeleted = false;

  constructor(
    readonly tree: SpecTree,
    readonly struct: string,
    private readonly address: number,
  ) {
    this.kind = struct.replace(/^mjs?/, '').toLowerCase();
  }

  /** The struct's address. Throws if the element has been deleted. */
  getAddress(): number {
    this.tree.getAddress();
    if (this.isDeleted) throw new MjgymError('DISPOSED', `This ${this.kind} has been deleted from its Spec.`);
    return this.address;
  }

  /** The address of its mjsElement, which is the first field of every struct. */
  getElementAddress(): number {
    return this.tree.readPointer(this.getAddress());
  }
}

export class SpecTree {
  /** Attached specs, kept alive because the engine holds pointers into them. */
  readonly attached: SpecTree[] = [];
  private handle: number;
  private readonly address: number;
  /** By the address of the element's struct. */
  private readonly refs = new Map<number, ElementRef>();
  private mayHaveDeleted = false;

  constructor(
    readonly engine: Engine,
    readonly files: NativeFiles,
    makeHandle: (owner: object) => number,
  ) {
    this.handle = makeHandle(this);
    this.address = engine.native.getSpecAddress(this.handle);
    this.call('mjs_setDeepCopy', this.address, 1);
  }

  /** The mjSpec's address. Marks deleted elements first, and throws if the spec is disposed of. */
  getAddress(): number {
    if (this.handle === 0)
      throw new MjgymError('DISPOSED', 'This Spec has been disposed of. Create a new one.');
    if (this.mayHaveDeleted) this.markDeletedElements();
    return this.address;
  }

  /** Compiling may fuse bodies and discard geoms, so this invalidates the elements. */
  getHandleForCompile(): number {
    this.getAddress();
    this.invalidateElements();
    return this.handle;
  }

  invalidateElements(): void {
    this.mayHaveDeleted = true;
  }

  copy(): SpecTree {
    const address = this.call('mj_copySpec', this.getAddress()) as number | null;
    if (address === null) throw this.createEngineError('copy the Spec');
    const copy = new SpecTree(this.engine, [...this.files], (owner) =>
      this.engine.native.adoptSpec(owner, address),
    );
    copy.attached.push(...this.attached);
    // mj_copySpec silently drops elements that refer to a missing element.
    const missingKind = LISTED_KINDS.slice(LISTED_KINDS.indexOf('flex'), -2).find(
      (kind) => copy.listAddresses(kind).length < this.listAddresses(kind).length,
    );
    if (missingKind)
      throw new MjgymError(
        'BAD_MODEL',
        `Cannot copy the Spec: some ${missingKind} names an element that does not exist. Compile it to see which.`,
      );
    return copy;
  }

  /** Whether the engine would read `path` from memory, where it matches base names in any letter case. */
  hasFile(path: string): boolean {
    const name = basename(path).toLowerCase();
    return this.files.some(([otherName]) => basename(otherName).toLowerCase() === name);
  }

  /** Adds in-memory files. */
  addFiles(files: NativeFiles): void {
    const added = files.filter(([name, content]) => {
      const existing = this.files.find(([otherName]) => otherName === name)?.[1];
      if (existing && Buffer.compare(existing, content) !== 0) {
        throw new MjgymError('BAD_MODEL', `There is already another asset named '${name}'. Rename one.`);
      }
      return !existing;
    });
    this.files.push(...added);
  }

  dispose(): void {
    this.engine.native.release(this.handle);
    this.handle = 0;
  }

  call(name: string, ...args: unknown[]): unknown {
    return callUnchecked(this.engine, name, ...args);
  }

  /** An error with the engine's message for the last failed call. */
  createEngineError(action: string): MjgymError {
    return new MjgymError('BAD_MODEL', `Cannot ${action}: ${this.call('mjs_getError', this.address)}`.trim());
  }

  read(address: number, bytes: number): ArrayBuffer {
    const buffer = new ArrayBuffer(bytes);
    if (bytes > 0) this.engine.native.readMemory(address, buffer);
    return buffer;
  }

  readPointer(address: number): number {
    return Number(new BigUint64Array(this.read(address, POINTER_BYTES))[0]);
  }

  getObjectType(kind: string): number {
    if (!LISTED_KINDS.includes(kind)) throw createUnknownNameError('kind of element', kind, LISTED_KINDS);
    return (this.engine.enums.mjtObj as unknown as Record<string, number>)[`mjOBJ_${kind.toUpperCase()}`];
  }

  /** The struct address of every element of a kind. */
  listAddresses(kind: string): number[] {
    const addresses: number[] = [];
    let element = this.call('mjs_firstElement', this.address, this.getObjectType(kind));
    for (; element !== null; element = this.call('mjs_nextElement', this.address, element)) {
      addresses.push(this.call(`mjs_as${toTypeSuffix(kind)}`, element) as number);
    }
    return addresses;
  }

  /** The unique reference to the struct, or mjsElement, at `address`. */
  getRef(address: number, struct: string): ElementRef {
    if (struct === 'mjsElement') {
      const [type] = new Int32Array(this.read(address, Int32Array.BYTES_PER_ELEMENT));
      const suffix = toTypeSuffix(LISTED_KINDS.find((kind) => this.getObjectType(kind) === type) as string);
      return this.getRef(this.call(`mjs_as${suffix}`, address) as number, `mjs${suffix}`);
    }
    if (!this.refs.has(address)) this.refs.set(address, new ElementRef(this, struct, address));
    return this.refs.get(address) as ElementRef;
  }

  private markDeletedElements(): void {
    this.mayHaveDeleted = false;
    const liveAddresses = new Map<string, Set<number>>();
    for (const [address, ref] of this.refs) {
      // Default classes are never deleted. A tendon's wraps cannot be listed, so they are treated as deleted.
      if (ref.kind === 'default') continue;
      if (!liveAddresses.has(ref.kind))
        liveAddresses.set(ref.kind, new Set(ref.kind === 'wrap' ? [] : this.listAddresses(ref.kind)));
      if (liveAddresses.get(ref.kind)?.has(address)) continue;
      ref.isDeleted = true;
      this.refs.delete(address);
    }
  }
}
