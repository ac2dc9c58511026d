// The C++ tables that MuJoCo's X-macros do not provide on every engine.
import { getAccessMode, isArray } from './access.mjs';

/** Structs that JavaScript decodes from bytes. */
export const PLAIN_STRUCTS = [
  'mjOption',
  'mjVisual',
  'mjStatistic',
  'mjContact',
  'mjWarningStat',
  'mjTimerStat',
  'mjSolverStat',
];

/** The structs of a Spec. */
export const getSpecStructs = (api) =>
  Object.keys(api.structs).filter((name) => /^(mjs|mjSpec$|mjLROpt$)/.test(name));

const formatCType = ({ type, pointer }) => type + '*'.repeat(pointer);

export function generateAccessTable(api) {
  const formatConstants = (struct) =>
    api.structs[struct]
      .filter(isArray)
      .map((field) => `constexpr Access ${field.name} = Access::k${getAccessMode(struct, field, api)};\n`)
      .join('');
  return `namespace model_access {\n${formatConstants('mjModel')}}\nnamespace data_access {\n${formatConstants('mjData')}}\n`;
}

export function generateLayoutTable(api) {
  return [...PLAIN_STRUCTS, 'mjModel', 'mjData', ...getSpecStructs(api)]
    .flatMap((struct) =>
      api.structs[struct]
        .filter((field) => field.pointer === 0 || getSpecStructs(api).includes(struct))
        .map((field) => `X(${struct}, ${field.name}, "${formatCType(field)}", ${field.count ?? 0})\n`),
    )
    .join('');
}

/** The stages of the pipeline: functions that take a model and its data, and nothing else. */
export function getPipelineStages(api) {
  const isStage = ({ returns, parameters: [model, data, ...rest] }) =>
    returns.type === 'void' &&
    model?.type === 'mjModel' &&
    model.const &&
    data?.type === 'mjData' &&
    !data.const &&
    rest.length === 0;
  return Object.keys(api.functions)
    .filter((name) => name.startsWith('mj_') && isStage(api.functions[name]))
    .map((name) => name.slice('mj_'.length));
}

export const generatePipelineTable = (api) =>
  getPipelineStages(api)
    .map((name) => `X(${name})\n`)
    .join('');
