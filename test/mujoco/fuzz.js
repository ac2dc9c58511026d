// Calls the bindings in random order, with valid and invalid arguments: `node fuzz.js <seed> <calls>`. It
// passes if the process does not crash, and prints how many calls returned or threw. FUZZ_LOG logs each call.
import { writeSync } from 'node:fs';
import { Batch, Data, ENGINES, MjgymError, Model, mjOn, Rng, Spec } from 'mjgym';
import { loadEngine } from '#lib/mujoco/engine.js';
import { RULES } from '#lib/mujoco/functions/rules.js';
import { getSignatures } from '#lib/mujoco/functions/signatures.js';
import { ARRAY_TYPES } from '#lib/mujoco/structs.js';
import { ARM, createBoxPileXml } from '../support/fixtures/models.js';

const [seed, calls] = process.argv.slice(2).map(Number);
const rng = new Rng(seed);
const sampleItem = (items) => items[Math.floor(rng.random() * items.length)];
const sampleBoolean = (probability) => rng.random() < probability;
const log = (text) => process.env.FUZZ_LOG && writeSync(2, `${text}\n`);

const engine = ENGINES[seed % ENGINES.length];
const mj = mjOn(engine);
const HAS_SIDE_EFFECTS = /print|loadPlugin/;
const functions = Object.entries(getSignatures(loadEngine(engine))).filter(
  ([name, { isPublic }]) => isPublic && !HAS_SIDE_EFFECTS.test(name),
);
const KINDS = [
  'body',
  'joint',
  'geom',
  'site',
  'frame',
  'camera',
  'tendon',
  'actuator',
  'sensor',
  'mesh',
  'material',
  'key',
];

let model;
let data;
let spec;
function resetFixtures() {
  const xml = sampleItem([ARM, ARM, createBoxPileXml(4)]);
  model = Model.fromString(xml, { engine });
  data = new Data(model);
  if (sampleBoolean(0.7)) data.step(sampleItem([1, 80]));
  spec = Spec.fromString(xml, { engine });
}

const sampleInvalidValue = () =>
  sampleItem([
    undefined,
    null,
    -1,
    0,
    1.5,
    2 ** 31,
    Number.NaN,
    'box',
    '',
    {},
    [],
    [1, 2, 3],
    new Float64Array(3),
    new Uint8Array(0),
    1n,
    model,
    data,
    spec,
    () => 0,
  ]);
const sampleNumber = () =>
  sampleBoolean(0.03)
    ? sampleItem([Number.NaN, 1e300, Number.NEGATIVE_INFINITY])
    : sampleItem([0, 1, rng.uniform(-1, 1)]);
const sampleElement = (kind = sampleItem(KINDS)) => sampleItem(spec.list(kind));

function sampleArguments(name, parameters) {
  const args = {};
  for (const { name, type, isPointer, isConst } of parameters) {
    if (!isPointer)
      args[name] = /^(mjtNum|double)$/.test(type) ? sampleNumber() : sampleItem([0, 1, 1, 2, 3, 4, 6]);
    else if (type === 'char' && isConst) args[name] = sampleItem(['tip', 'shoulder', 'xyz', 'grid', '']);
    else if (/^mj(Model|Data|Spec|Contact)$/.test(type))
      args[name] = { mjModel: model, mjData: data, mjSpec: spec }[type] ?? {
        ...data.contact[0],
        efc_address: -1,
      };
    else if (type.startsWith('mjs'))
      args[name] = sampleElement(KINDS.find((kind) => kind === type.slice(3).toLowerCase()));
  }
  const rules = RULES[name]?.(args, model, data) ?? {};
  return parameters
    .filter(({ type }) => type !== 'mjVFS')
    .map(({ name, type, count, isOptional }) => {
      if (name in args) return args[name];
      if (!ARRAY_TYPES[type]) return {};
      if (isOptional && sampleBoolean(0.3)) return null;
      return new ARRAY_TYPES[type](Math.max(count ?? rules[name] ?? args.n, 0) || 0).map(sampleNumber);
    });
}

const listPublicNames = (object) => {
  const names = [...Object.keys(object), ...Object.getOwnPropertyNames(Object.getPrototypeOf(object))];
  return names.filter((name) => !/^(constructor|tree|__)/.test(name));
};

function callFunction() {
  const [name, { parameters }] = sampleItem(functions);
  const args = sampleArguments(name, parameters).map((value) =>
    sampleBoolean(0.03) ? sampleInvalidValue() : value,
  );
  log(`${name} ${args.map((value) => (typeof value === 'object' ? value?.length : String(value)))}`);
  mj[name](...args);
}

function accessMember() {
  const target = sampleItem([model, data, spec, model.opt, sampleElement() ?? spec]);
  const name = sampleItem(listPublicNames(target));
  log(`${target.constructor.name}.${name}`);
  const value = target[name];
  if (typeof value === 'function')
    value.call(target, ...[sampleInvalidValue(), sampleInvalidValue()].slice(0, sampleItem([0, 1, 2])));
  else if (ArrayBuffer.isView(value) && sampleBoolean(0.7)) value[sampleItem([0, 1, 2])] = sampleNumber();
  else target[name] = sampleItem([sampleInvalidValue(), 0, 1, 2]);
}

function editSpec() {
  const action = sampleItem(['add', 'delete', 'attach', 'compile', 'clone']);
  log(`spec ${action}`);
  if (action === 'add') sampleElement('body').add(sampleItem(KINDS), sampleItem([{}, { size: [0.1] }]));
  if (action === 'delete') sampleElement()?.delete();
  if (action === 'attach')
    sampleElement(sampleItem(['body', 'site']))?.attach(sampleItem([spec, sampleElement('body')]), {
      prefix: `${rng.random()}`,
    });
  if (action === 'compile') new Data(spec.compile()).step();
  if (action === 'clone') spec = spec.clone();
}

function runSimulation() {
  log('simulate');
  sampleItem([
    () => data.step(3),
    () => data.forward(),
    () => new Batch(model, { size: 2 }).step(2),
    () => new Data(model).copyFrom(data),
  ])();
}

process.removeAllListeners('warning');
const outcomes = { returned: 0, threw: 0 };
for (let call = 0; call < calls; call++) {
  if (call % 40 === 0) {
    log('reset fixtures');
    resetFixtures();
  }
  try {
    sampleItem([
      callFunction,
      callFunction,
      callFunction,
      accessMember,
      accessMember,
      editSpec,
      runSimulation,
    ])();
    outcomes.returned++;
  } catch (error) {
    if (!(error instanceof MjgymError || error instanceof TypeError || error instanceof RangeError))
      throw error;
    outcomes.threw++;
  }
}
console.log(JSON.stringify(outcomes));
