// The engine's functions: the list that the addon can call, their signatures, and the type of `mj`.
import { getExclusionReason, isUsedBySpec } from './excluded-functions.mjs';
import { capitalize, formatDocComment, getArrayType } from './typescript.mjs';

const isPublic = (name) => getExclusionReason(name) === undefined;
const getCallableNames = (api) =>
  Object.keys(api.functions).filter((name) => isPublic(name) || isUsedBySpec(name));

export const generateFunctionTable = (api) =>
  getCallableNames(api)
    .map((name) => `X(${name})\n`)
    .join('');

/** Older engines do not declare nullable pointers, so that information is taken from the newer ones. */
function getParameters(name, api, apis) {
  const isNullable = (parameter) =>
    apis.some((other) =>
      other.functions[name]?.parameters.some(
        (candidate) => candidate.name === parameter && candidate.nullable,
      ),
    );
  return api.functions[name].parameters.map((parameter) => ({
    name: parameter.name,
    type: parameter.type,
    isPointer: parameter.pointer > 0 || parameter.count !== undefined,
    isConst: parameter.const,
    count: parameter.count,
    isOptional: isNullable(parameter.name),
    takesNull: parameter.nullable,
  }));
}

/** As lib/mujoco/functions/signatures.ts reads them. */
export function generateSignatures(api, apis) {
  return Object.fromEntries(
    getCallableNames(api).map((name, index) => {
      const { returns } = api.functions[name];
      return [
        name,
        {
          index,
          isPublic: isPublic(name),
          returns: returns.type,
          parameters: getParameters(name, api, apis),
        },
      ];
    }),
  );
}

const CLASSES = { mjModel: 'Model', mjData: 'Data', mjSpec: 'Spec', mjsElement: 'SpecElement' };
const STRUCTS = {
  mjContact: 'fields.MjContact',
  mjOption: 'fields.MjOption',
  mjVisual: 'fields.MjVisual',
  mjLROpt: 'spec.MjLROpt',
  mjsOrientation: 'spec.MjsOrientation',
};

const getObjectType = (type) => CLASSES[type] ?? `spec.${capitalize(type)}`;

function getParameterType({ name, type, isPointer, isConst }) {
  if (!isPointer) return name.startsWith('flg_') || /^mjtB/.test(type) ? 'boolean | number' : 'number';
  if (type === 'char' && isConst) return 'string';
  if (STRUCTS[type]) return `Partial<${STRUCTS[type]}>`;
  if (getArrayType(type)) return isConst ? 'ArrayLike<number>' : getArrayType(type);
  return getObjectType(type);
}

function getResultType({ type, pointer }) {
  if (pointer === 0) return type === 'void' ? 'void' : 'number';
  if (type === 'char') return 'string | null';
  return type === 'mjtNum' ? 'Float64Array' : `${getObjectType(type)} | null`;
}

function formatDeclaration(name, api, apis) {
  // The mjVFS parameter is omitted because each Spec owns a virtual file system.
  const parameters = getParameters(name, api, apis).filter(({ type }) => type !== 'mjVFS');
  const lastRequiredIndex = parameters.findLastIndex(({ isOptional }) => !isOptional);
  const list = parameters.map((parameter, index) => {
    const label = { m: parameter.isPointer ? 'model' : 'm', d: 'data' }[parameter.name] ?? parameter.name;
    return `${label}${index > lastRequiredIndex ? '?' : ''}: ${getParameterType(parameter)}${parameter.isOptional ? ' | null' : ''}`;
  });
  return `${name}(${list.join(', ')}): ${getResultType(api.functions[name].returns)};`;
}

export function generateFunctionTypes(apis) {
  const names = [...new Set(apis.flatMap((api) => Object.keys(api.functions).filter(isPublic)))];
  const overloads = names.flatMap((name) => {
    const apisByDeclaration = new Map();
    for (const api of apis.filter((candidate) => name in candidate.functions)) {
      const text = formatDeclaration(name, api, apis);
      apisByDeclaration.set(text, [...(apisByDeclaration.get(text) ?? []), api]);
    }
    return [...apisByDeclaration].map(([text, declaringApis]) => {
      const note =
        declaringApis.length === apis.length
          ? ''
          : ` On ${declaringApis.map(({ version }) => version).join(' and ')}.`;
      return `  ${formatDocComment(declaringApis[0].functions[name].doc + note)}${text}\n`;
    });
  });
  return `import type { Data } from '../data.js';
import type { Model } from '../model.js';
import type { SpecElement } from '../spec/element.js';
import type { Spec } from '../spec/spec.js';
import type * as fields from './fields.js';
import type * as spec from './spec.js';

export interface Functions {\n${overloads.join('')}}

/** @internal */ export const FUNCTION_NAMES: string[] = ${JSON.stringify(names)};\n`;
}
