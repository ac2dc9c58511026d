// `model.opt`, `model.vis` and `model.stat`: objects over the start of a model's live memory.
import { checkInteger, createInvalidArgumentError, INT_MAX } from '../common/errors.js';
import type { Core } from './core.js';
import type { Enums } from './generated/fields.js';
import { checkNumbers, createMemberView, type Member } from './structs.js';

const ENUM_BY_FIELD: Record<string, keyof Enums | undefined> = {
  integrator: 'mjtIntegrator',
  cone: 'mjtCone',
  jacobian: 'mjtJacobian',
  solver: 'mjtSolver',
};

/** The convex collider overruns its buffers when it is allowed only a few iterations. */
const MINIMUM: Record<string, number | undefined> = { cameraid: -1, ccd_iterations: 6 };

/** These fields determine allocation sizes. */
const MAXIMUM: Record<string, number | undefined> = {
  ccd_iterations: 100_000,
  shadowsize: 16_384,
  offsamples: 64,
  offwidth: 16_384,
  offheight: 16_384,
  numslices: 1024,
  numstacks: 1024,
  numquads: 1024,
};

function checkScalar(core: Core, path: string, name: string, type: string, value: unknown): number {
  if (type !== 'int') {
    if (typeof value !== 'number' || Number.isNaN(value))
      throw createInvalidArgumentError(path, 'a number', value);
    return value;
  }
  core.getMutableHandle();
  const choices = ENUM_BY_FIELD[name] && core.engine.enums[ENUM_BY_FIELD[name]];
  if (choices && !Object.values(choices).includes(value)) {
    throw createInvalidArgumentError(path, `one of model.enums.${ENUM_BY_FIELD[name]}`, value);
  }
  return checkInteger(path, value, MINIMUM[name] ?? 0, MAXIMUM[name] ?? INT_MAX);
}

function defineMember(core: Core, target: object, path: string, member: Member, base: number): void {
  const name = member.name.split('.').at(-1) as string;
  const view = createMemberView(member, core.buffer, base);
  Object.defineProperty(target, name, {
    enumerable: true,
    get() {
      core.getHandle();
      return member.count === 0 ? view[0] : view;
    },
    set(value: unknown) {
      core.getHandle();
      if (member.count === 0) view[0] = checkScalar(core, path, name, member.type, value);
      else view.set(checkNumbers(path, value, member.count));
    },
  });
}

/** Sealed, so that a mistyped name is an error. */
export function createSettingsView(core: Core, name: 'opt' | 'vis' | 'stat'): object {
  core.getHandle();
  const { layouts } = core.engine;
  const { type, offset } = layouts.Settings.members.find((member) => member.name === name) as Member;
  const settings: Record<string, object> = {};
  for (const member of layouts[type].members) {
    const group = /^\w+(?=\.)/.exec(member.name)?.[0];
    if (group) settings[group] ??= {};
    defineMember(core, group ? settings[group] : settings, `${name}.${member.name}`, member, offset);
  }
  for (const group of Object.values(settings)) if (!ArrayBuffer.isView(group)) Object.seal(group);
  return Object.freeze(settings);
}

/** A copy of the memory behind `opt`, `vis` and `stat`. */
export function readSettings(core: Core): Uint8Array {
  core.getHandle();
  return new Uint8Array(core.buffer, 0, core.engine.layouts.Settings.bytes).slice();
}

/** Restores the result of `readSettings`, validating each scalar that changes. */
export function writeSettings(core: Core, settings: Uint8Array): void {
  if (Buffer.compare(settings, readSettings(core)) === 0) return;
  const { layouts } = core.engine;
  const { buffer } = Uint8Array.from(checkNumbers('settings', settings, layouts.Settings.bytes));
  for (const { name: structName, type, offset } of layouts.Settings.members) {
    for (const member of layouts[type].members) {
      const source = createMemberView(member, buffer, offset);
      const target = createMemberView(member, core.buffer, offset);
      const name = member.name.split('.').at(-1) as string;
      if (member.count === 0 && !Object.is(source[0], target[0]))
        checkScalar(core, `${structName}.${member.name}`, name, member.type, source[0]);
      target.set(source);
    }
  }
}
