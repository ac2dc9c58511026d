// Types for a Spec and its elements.
import { getSpecStructs } from './tables.mjs';
import { capitalize, generateMergedInterface } from './typescript.mjs';

const LISTS = {
  mjString: 'string',
  mjStringVec: 'readonly string[]',
  mjDoubleVec: 'ArrayLike<number>',
  mjFloatVec: 'ArrayLike<number>',
  mjIntVec: 'ArrayLike<number>',
  mjByteVec: 'ArrayLike<number>',
  mjIntVecVec: 'readonly ArrayLike<number>[]',
  mjFloatVecVec: 'readonly ArrayLike<number>[]',
};
const HIDDEN = new Set(['element', 'authored', 'name']);

/** `mjGEOM_BOX` is written 'box'. */
const getEnumLiterals = (values) =>
  Object.keys(values)
    .filter((key) => key.includes('_'))
    .map((key) => `'${key.slice(key.indexOf('_') + 1).toLowerCase()}'`);

function getFieldType({ type, count }, api) {
  if (type in LISTS) return LISTS[type];
  if (type in api.enums) return [...getEnumLiterals(api.enums[type]), 'number'].join(' | ');
  if (type in api.structs)
    return /^mjs|LROpt/.test(type) ? capitalize(type) : `Settable<fields.${capitalize(type)}>`;
  if (count) return type === 'char' ? 'string' : 'ArrayLike<number>';
  return /^mjtB(ool|yte)$/.test(type) ? 'boolean' : 'number';
}

export function generateSpecTypes(apis) {
  const structs = [...new Set(apis.flatMap(getSpecStructs))].filter(
    (name) => !/^mjs(Element|Authored)$/.test(name),
  );
  const isElement = (struct) => struct !== 'mjSpec' && apis[0].structs[struct][0].name === 'element';
  const createMemberLister = (struct) => (api) =>
    (api.structs[struct] ?? [])
      .filter(({ name }) => !HIDDEN.has(name))
      .map((field) => ({ name: field.name, doc: field.doc, type: getFieldType(field, api), writable: true }));
  const interfaces = structs.map((struct) =>
    generateMergedInterface(
      capitalize(struct) + (isElement(struct) ? ' extends SpecElement' : ''),
      apis,
      createMemberLister(struct),
    ),
  );
  const kinds = structs
    .filter(isElement)
    .map((struct) => `  ${struct.slice(3).toLowerCase()}: ${capitalize(struct)};\n`);
  return `import type { SpecElement } from '../spec/element.js';
import type * as fields from './fields.js';

/** In a Spec, arrays are read as frozen copies and written whole. */
type Settable<Struct> = {
  -readonly [Name in keyof Struct]: NonNullable<Struct[Name]> extends number ? number
    : NonNullable<Struct[Name]> extends ArrayLike<number> ? ArrayLike<number> : Settable<Struct[Name]>;
};

${interfaces.join('')}
export interface SpecKinds {\n${kinds.join('')}}\n`;
}
