// Helpers that generate TypeScript source text.

const ARRAYS = {
  mjtNum: 'Float64Array',
  double: 'Float64Array',
  float: 'Float32Array',
  int: 'Int32Array',
  mjtByte: 'Uint8Array',
  mjtBool: 'Uint8Array',
  char: 'Uint8Array',
  mjtSize: 'BigInt64Array',
  size_t: 'BigUint64Array',
  uintptr_t: 'BigUint64Array',
};

/** The typed array for a C element type; undefined for a struct. */
export const getArrayType = (type) => ARRAYS[type];

export const capitalize = (word) => word[0].toUpperCase() + word.slice(1);

export const formatDocComment = (text) =>
  text ? `/** ${text.replace(/\s+/g, ' ').replaceAll('*/', '* /').trim()} */ ` : '';

/**
 * One interface for all engines. `listMembers(api)` lists `{ name, type, doc, writable }`;
 * a member that some engine lacks is optional, and its comment names the engines that have it.
 */
export function generateMergedInterface(name, apis, listMembers, { always = false } = {}) {
  const merged = new Map();
  for (const api of apis) {
    for (const member of listMembers(api)) {
      if (!merged.has(member.name))
        merged.set(member.name, { ...member, types: new Set(), versions: new Set() });
      merged.get(member.name).types.add(member.type);
      merged.get(member.name).versions.add(api.version);
    }
  }
  const lines = [...merged.values()].map(({ name, doc, writable, types, versions }) => {
    const isInAllEngines = versions.size === apis.length;
    const note = isInAllEngines ? '' : ` Only on ${[...versions].join(' and ')}.`;
    const type = types.size === 1 ? [...types][0] : [...types].map((variant) => `(${variant})`).join(' | ');
    return `  ${formatDocComment((doc ?? '') + note)}${writable ? '' : 'readonly '}${name}${isInAllEngines || always ? '' : '?'}: ${type};\n`;
  });
  return `export interface ${name} {\n${lines.join('')}}\n`;
}
