// Types for the fields of Model and Data, their named rows, the plain structs and the enums.
import { getAccessMode, isArray } from './access.mjs';
import { getPipelineStages, PLAIN_STRUCTS } from './tables.mjs';
import { capitalize, generateMergedInterface, getArrayType } from './typescript.mjs';

/** Each kind of element: its mjtObj, its fields' prefix, and the sizes that count its rows. */
const KINDS = {
  body: { object: 'BODY', prefix: 'body', rows: ['nbody'] },
  joint: { object: 'JOINT', prefix: 'jnt', rows: ['njnt', 'nq', 'nv'] },
  geom: { object: 'GEOM', prefix: 'geom', rows: ['ngeom'] },
  site: { object: 'SITE', prefix: 'site', rows: ['nsite'] },
  camera: { object: 'CAMERA', prefix: 'cam', rows: ['ncam'] },
  light: { object: 'LIGHT', prefix: 'light', rows: ['nlight'] },
  flex: { object: 'FLEX', prefix: 'flex', rows: ['nflex'] },
  mesh: { object: 'MESH', prefix: 'mesh', rows: ['nmesh'] },
  skin: { object: 'SKIN', prefix: 'skin', rows: ['nskin'] },
  hfield: { object: 'HFIELD', prefix: 'hfield', rows: ['nhfield'] },
  texture: { object: 'TEXTURE', prefix: 'tex', rows: ['ntex'] },
  material: { object: 'MATERIAL', prefix: 'mat', rows: ['nmat'] },
  pair: { object: 'PAIR', prefix: 'pair', rows: ['npair'] },
  exclude: { object: 'EXCLUDE', prefix: 'exclude', rows: ['nexclude'] },
  equality: { object: 'EQUALITY', prefix: 'eq', rows: ['neq'] },
  tendon: { object: 'TENDON', prefix: '(tendon|ten)', rows: ['ntendon'] },
  actuator: { object: 'ACTUATOR', prefix: 'actuator', rows: ['nactuator', 'nu', 'nout'] },
  sensor: { object: 'SENSOR', prefix: 'sensor', rows: ['nsensor', 'nsensordata'] },
  numeric: { object: 'NUMERIC', prefix: 'numeric', rows: ['nnumeric', 'nnumericdata'] },
  tuple: { object: 'TUPLE', prefix: 'tuple', rows: ['ntuple', 'ntupledata'] },
  key: { object: 'KEY', prefix: 'key', rows: ['nkey'] },
};

function createMember(struct, field, api) {
  if (!isArray(field)) {
    const type = PLAIN_STRUCTS.includes(field.type) ? capitalize(field.type) : 'number';
    return { name: field.name, doc: `${field.doc}.`, type, writable: field.name === 'time' };
  }
  const shape = field.extent ? ` (${field.extent.join(' x ')})` : '';
  const isLive = getAccessMode(struct, field, api) === 'Live';
  const array = getArrayType(field.type);
  const type = array === undefined ? `${capitalize(field.type)}[]` : isLive ? array : `Readonly<${array}>`;
  return { name: field.name, doc: `${field.doc}${shape}. ${isLive ? 'A live view' : 'A copy'}.`, type };
}

const getPublicFields = (api, struct) =>
  api.structs[struct].filter(
    (field) => field.type !== 'void' && !['signature', 'threadlock'].includes(field.name),
  );

/** The arrays that have rows for this kind, each with its name on an element. */
function getRowFields(api, struct, { prefix, rows }) {
  const stripPrefix = (name) => name.replace(new RegExp(`^(${prefix}|dof)_|^sensor(?=data)`), '');
  const fields = api.structs[struct].filter(
    (field) => rows.includes(field.extent?.[0]) && !/^(name_|map_?|[BCDM]_|efm_)/.test(field.name),
  );
  const names = fields.map((field) => stripPrefix(field.name));
  // A joint has a per-joint and a per-dof solref: the later one keeps its full name.
  return fields.map((field, index) => ({
    field,
    name: names.indexOf(names[index]) === index ? names[index] : field.name,
  }));
}

function generateElementTypes(apis, struct, owner) {
  const kinds = Object.keys(KINDS).filter((kind) =>
    apis.every((api) => getRowFields(api, struct, KINDS[kind]).length > 0),
  );
  const interfaces = kinds.map((kind) =>
    generateMergedInterface(`${owner}${capitalize(kind)} extends Named`, apis, (api) =>
      getRowFields(api, struct, KINDS[kind]).map(({ field, name }) => ({
        ...createMember(struct, field, api),
        name,
      })),
    ),
  );
  const methods = kinds.map(
    (kind) =>
      `  /** This ${kind}'s rows of each array. */ ${kind}(nameOrId: string | number): ${owner}${capitalize(kind)};\n`,
  );
  const getMemberNames = (kind) =>
    Object.fromEntries(
      apis.flatMap((api) =>
        getRowFields(api, struct, KINDS[kind]).map(({ field, name }) => [field.name, name]),
      ),
    );
  const table = Object.fromEntries(kinds.map((kind) => [kind, getMemberNames(kind)]));
  return `${interfaces.join('')}export interface ${owner}Elements {\n${methods.join('')}}
/** @internal For each kind of element, its arrays and their names on the element. */
export const ${owner.toUpperCase()}_ROWS: Record<string, Record<string, string>> = ${JSON.stringify(table)};\n`;
}

function generatePlainStruct(apis, struct) {
  const createMemberLister = (prefix) => (api) =>
    api.structs[struct]
      .filter((field) => field.name.startsWith(prefix))
      .map((field) => ({
        name: field.name.slice(prefix.length),
        doc: field.doc,
        type: field.count ? getArrayType(field.type) : 'number',
        writable: !field.count,
      }));
  const groups = [...new Set(apis[0].structs[struct].flatMap(({ name }) => name.match(/^\w+(?=\.)/) ?? []))];
  if (groups.length === 0) return generateMergedInterface(capitalize(struct), apis, createMemberLister(''));
  const getGroupTypeName = (group) => capitalize(struct) + capitalize(group);
  return [
    ...groups.map((group) =>
      generateMergedInterface(getGroupTypeName(group), apis, createMemberLister(`${group}.`)),
    ),
    generateMergedInterface(capitalize(struct), apis, () =>
      groups.map((name) => ({ name, type: getGroupTypeName(name) })),
    ),
  ].join('');
}

function generateEnumTypes(apis) {
  const names = [...new Set(apis.flatMap((api) => Object.keys(api.enums)))];
  const createValueLister = (name) => (api) =>
    Object.keys(api.enums[name] ?? {}).map((key) => ({ name: key, type: 'number' }));
  return [
    ...names.map((name) => generateMergedInterface(capitalize(name), apis, createValueLister(name))),
    generateMergedInterface('Enums', apis, (api) =>
      Object.keys(api.enums).map((name) => ({ name, type: capitalize(name) })),
    ),
  ].join('');
}

export function generateFieldTypes(apis) {
  const createFieldLister = (struct) => (api) =>
    getPublicFields(api, struct).map((field) => createMember(struct, field, api));
  const formatUnion = (names) => [...new Set(names)].map((name) => `'${name}'`).join(' | ');
  const objects = Object.fromEntries(
    Object.entries(KINDS).map(([kind, { object }]) => [kind, `mjOBJ_${object}`]),
  );
  return [
    `/** The MuJoCo versions in this package. The first is the default. */
export const ENGINES = ${JSON.stringify(apis.map((api) => api.version))} as const;\n`,
    `export type ElementKind = ${formatUnion(Object.keys(KINDS))};\n`,
    `/** @internal */ export const OBJECT_TYPES = ${JSON.stringify(objects)} as const;\n`,
    `/** An engine function \`mj_<name>(model, data)\`. */\nexport type PipelineStage = ${formatUnion(apis.flatMap(getPipelineStages))};\n`,
    'export interface Named { readonly id: number; readonly name: string }\n',
    generateMergedInterface('ModelFields', apis, createFieldLister('mjModel')),
    generateMergedInterface('DataFields', apis, createFieldLister('mjData')),
    generateElementTypes(apis, 'mjModel', 'Model'),
    generateElementTypes(apis, 'mjData', 'Data'),
    ...PLAIN_STRUCTS.map((struct) => generatePlainStruct(apis, struct)),
    generateEnumTypes(apis),
  ].join('\n');
}
