// Editing and merging MJCF files, with the naming and ordering that robosuite gives them.

import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { DOMParser, type Document, type Element, onErrorStopParsing } from '@xmldom/xmldom';
import { MjgymError } from '../../common/errors.js';
import { readTextFile, XML_COMMENT_PATTERN } from '../../common/text.js';

export type Attributes = Record<string, string | number | readonly number[]>;

// Attributes that contain an element's name, or refer to one.
const NAME_ATTRIBUTES = new Set(
  `name objname material texture mesh hfield site slidesite cranksite target actuator body body1 body2
   geom geom1 geom2 joint joint1 joint2 jointinparent tendon tendon1 tendon2`.split(/\s+/),
);
const MERGED_SECTIONS = ['actuator', 'sensor', 'tendon', 'equality', 'contact'];

export function getChildren(parent: Element): Element[] {
  return [...parent.childNodes].filter((node) => node.nodeType === node.ELEMENT_NODE) as Element[];
}

/** In document order. */
export function getDescendants(parent: Element, tag = '*'): Element[] {
  return [...parent.getElementsByTagName(tag)];
}

export function setAttributes(element: Element, attributes: Attributes): Element {
  for (const [name, value] of Object.entries(attributes))
    element.setAttribute(name, [value].flat().join(' '));
  return element;
}

export function appendElement(parent: Element, tag: string, attributes: Attributes = {}): Element {
  return parent.appendChild(
    setAttributes((parent.ownerDocument as Document).createElement(tag), attributes),
  ) as Element;
}

export function readNumbers(element: Element, attribute: string): number[] {
  return (element.getAttribute(attribute) ?? '').trim().split(/\s+/).map(Number);
}

export function isCollider(geom: Element): boolean {
  return (geom.getAttribute('group') ?? '0') === '0';
}

export function requireFile(path: string): string {
  if (existsSync(path)) return path;
  const hint = process.env.MJGYM_LIBERO_ASSETS
    ? 'MJGYM_LIBERO_ASSETS must name a full copy of the assets; unset it to download one'
    : 'Delete the asset directory to download it again';
  throw new MjgymError('MISSING_ASSET', `LIBERO needs ${path}, which does not exist. ${hint}.`);
}

/** One MJCF file, with its default classes inlined and its file paths made absolute. */
export class MjcfDocument {
  readonly root: Element;

  constructor(readonly file: string) {
    const text = readTextFile(requireFile(file), 'BAD_MODEL', { commentPattern: XML_COMMENT_PATTERN });
    const document = new DOMParser({ onError: onErrorStopParsing }).parseFromString(text, 'text/xml');
    this.root = document.documentElement as Element;
    this.#inlineDefaults();
    for (const asset of getChildren(this.getSection('asset'))) {
      const path = asset.getAttribute('file');
      if (path) setAttributes(asset, { file: resolve(dirname(file), path) });
    }
  }

  /** A top-level element, added if absent. */
  getSection(tag: string): Element {
    return (
      getChildren(this.root).find((candidate) => candidate.tagName === tag) ?? appendElement(this.root, tag)
    );
  }

  findElement(tag: string, name: string): Element | undefined {
    return getDescendants(this.root, tag).find((candidate) => candidate.getAttribute('name') === name);
  }

  getElement(tag: string, name: string): Element {
    const element = this.findElement(tag, name);
    if (!element)
      throw new MjgymError('MISSING_ASSET', `${this.file} is not LIBERO's: it has no ${tag} named ${name}.`);
    return element;
  }

  prefixNames(prefix: string): void {
    for (const element of getDescendants(this.root)) {
      for (const { name, value } of [...element.attributes]) {
        if (NAME_ATTRIBUTES.has(name) && !value.startsWith(prefix))
          element.setAttribute(name, prefix + value);
      }
    }
  }

  /** Collision geoms are hidden in images; the color distinguishes them in a viewer. */
  setColliderColor(rgba: readonly number[]): void {
    for (const geom of getDescendants(this.getSection('worldbody'), 'geom').filter(isCollider)) {
      if (geom.getAttribute('name') !== 'floor') setAttributes(geom, { rgba }).removeAttribute('material');
    }
  }

  /** Moves another document's bodies into `parent`, and its assets, actuators and so on into this one. */
  merge(other: MjcfDocument, parent: Element = this.getSection('worldbody')): void {
    for (const element of getChildren(other.getSection('worldbody'))) parent.appendChild(element);
    this.mergeAssets(other);
    for (const tag of MERGED_SECTIONS) {
      for (const element of getChildren(other.getSection(tag))) this.getSection(tag).appendChild(element);
    }
  }

  /** If two assets have the same name, the first is kept, even within one file. */
  mergeAssets(other: MjcfDocument): void {
    const assets = this.getSection('asset');
    const getAssetKey = (asset: Element) => `${asset.tagName} ${asset.getAttribute('name')}`;
    const assetKeys = new Set(getChildren(assets).map(getAssetKey));
    for (const asset of getChildren(other.getSection('asset'))) {
      if (!assetKeys.has(getAssetKey(asset))) assets.appendChild(asset);
      assetKeys.add(getAssetKey(asset));
    }
  }

  #inlineDefaults(): void {
    const classes = getChildren(this.root.removeChild(this.getSection('default')) as Element);
    for (const element of getDescendants(this.root).filter((candidate) => candidate.hasAttribute('class'))) {
      const owner = classes.find(
        (candidate) => candidate.getAttribute('class') === element.getAttribute('class'),
      );
      const defaults = owner && getChildren(owner).find((candidate) => candidate.tagName === element.tagName);
      for (const { name, value } of defaults?.attributes ?? []) {
        if (!element.hasAttribute(name)) element.setAttribute(name, value);
      }
      element.removeAttribute('class');
    }
  }
}
