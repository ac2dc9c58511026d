// Validates one call's arguments, and converts them to the addon's representation.
import { checkInteger, createInvalidArgumentError, INT_MAX } from '../../common/errors.js';
import { CORE, getCore } from '../core.js';
import type { Data } from '../data.js';
import { CATALOG } from '../elements.js';
import type { Engine } from '../engine.js';
import type { Model } from '../model.js';
import { getElementRef } from '../spec/element.js';
import type { SpecTree } from '../spec/tree.js';
import {
  ARRAY_TYPES,
  type ArrayType,
  checkNumbers,
  decodeStructs,
  encodeStruct,
  type NumberArray,
} from '../structs.js';
import { RULES, type Rule } from './rules.js';
import type { Parameter, Signature } from './signatures.js';

/** Plain structs with value semantics: copied in, and copied back if the engine may write to them. */
const BY_COPY = new Set(['mjContact', 'mjOption', 'mjVisual', 'mjLROpt', 'mjsOrientation']);

const isSpecPart = ({ type }: Parameter) => !BY_COPY.has(type) && /^(mjs|mjSpec$)/.test(type);

function assignDeep(target: Record<string, unknown>, values: Record<string, unknown>): void {
  for (const [path, value] of Object.entries(values)) {
    const [group, name] = path.split('.');
    if (name !== undefined && target[group] === undefined) target[group] = {};
    const owner = name === undefined ? target : (target[group] as Record<string, unknown>);
    owner[name ?? group] = value;
  }
}

export class CallArguments {
  readonly values: unknown[];
  /** The Spec that the arguments belong to, if any. */
  tree: SpecTree | undefined;
  private model: Model | undefined;
  private data: Data | undefined;
  private readonly byName: Record<string, unknown> = {};
  private readonly outputCopies: (() => void)[] = [];

  constructor(
    private readonly engine: Engine,
    private readonly name: string,
    { parameters }: Signature,
    args: unknown[],
  ) {
    let argumentCount = 0;
    for (const parameter of parameters) {
      if (parameter.type !== 'mjVFS') this.byName[parameter.name] = args[argumentCount++];
    }
    if (args.length > argumentCount) {
      throw createInvalidArgumentError(
        `The arguments of ${name} on MuJoCo ${engine.version}`,
        `(${Object.keys(this.byName).join(', ')})`,
        `${args.length} of them`,
      );
    }
    // Convert objects and numbers first, since the array lengths depend on them.
    this.values = parameters.map((parameter) => this.convertObjectOrNumber(parameter));
    const rules =
      RULES[name]?.(this.byName as Record<string, number>, this.model as Model, this.data as Data) ?? {};
    for (const [index, parameter] of parameters.entries()) {
      if (!parameter.isPointer) this.checkRange(parameter, this.values[index], rules[parameter.name]);
    }
    for (const [index, parameter] of parameters.entries()) {
      if (this.values[index] === undefined)
        this.values[index] = this.convertPointer(parameter, rules[parameter.name]);
    }
  }

  /** Copies back the structs that the engine wrote. */
  finish(): void {
    for (const copy of this.outputCopies) copy();
  }

  private formatLabel(parameter: Parameter): string {
    return `${this.name}'s ${parameter.name}`;
  }

  private convertObjectOrNumber(parameter: Parameter): unknown {
    const value = this.byName[parameter.name];
    if (parameter.type === 'mjModel' || parameter.type === 'mjData')
      return this.convertHandle(parameter, value);
    if (isSpecPart(parameter))
      return value == null && parameter.isOptional ? null : this.convertAddress(parameter, value);
    if (parameter.isPointer) return undefined;
    if (parameter.type === 'mjtNum' || parameter.type === 'double') {
      if (typeof value !== 'number')
        throw createInvalidArgumentError(this.formatLabel(parameter), 'a number', value);
      return value;
    }
    const integer = typeof value === 'boolean' ? Number(value) : value;
    if (!Number.isInteger(integer) || Math.abs(integer as number) > INT_MAX)
      throw createInvalidArgumentError(this.formatLabel(parameter), 'a 32-bit integer', value);
    return integer;
  }

  private convertHandle(parameter: Parameter, value: unknown): number {
    const isData = parameter.type === 'mjData';
    const core = getCore(value, isData ? 'Data' : 'Model', this.formatLabel(parameter));
    if (isData) this.data = value as Data;
    this.model ??= isData ? (value as Data).model : (value as Model);
    if (core.engine !== this.engine || (value as Model)[CATALOG] !== this.model[CATALOG]) {
      throw createInvalidArgumentError(
        this.formatLabel(parameter),
        `of this call's model, on MuJoCo ${this.engine.version}`,
        value,
      );
    }
    return isData || parameter.isConst ? core.getHandle() : this.model[CORE].getMutableHandle();
  }

  private convertAddress(parameter: Parameter, value: unknown): number {
    const ref = getElementRef(value, parameter.type, this.formatLabel(parameter));
    this.tree ??= ref.tree;
    if (ref.tree !== this.tree || ref.tree.engine !== this.engine)
      throw createInvalidArgumentError(this.formatLabel(parameter), "part of this call's Spec", value);
    return parameter.type === 'mjsElement' ? ref.getElementAddress() : ref.getAddress();
  }

  private checkRange(parameter: Parameter, value: unknown, rule: Rule | undefined): void {
    if (parameter.type === 'mjtNum' || parameter.type === 'double') return;
    const choices = this.engine.enums[parameter.type as keyof Engine['enums']];
    const maxValue = choices
      ? Math.max(...Object.values(choices))
      : parameter.type.startsWith('mjtB')
        ? 255
        : INT_MAX;
    const [low, high] = Array.isArray(rule) ? rule : [0, maxValue];
    checkInteger(this.formatLabel(parameter), value, low, high);
  }

  private convertPointer(parameter: Parameter, rule: Rule | undefined): unknown {
    if (parameter.type === 'mjVFS') return this.tree?.files;
    const value = this.byName[parameter.name];
    if (parameter.type === 'char' && parameter.isConst) {
      if (typeof value === 'string' || (value == null && parameter.isOptional)) return value ?? null;
      throw createInvalidArgumentError(this.formatLabel(parameter), 'a string', value);
    }
    if (BY_COPY.has(parameter.type)) return this.convertStruct(parameter, value);
    const length = parameter.count ?? rule ?? this.byName.n;
    if (typeof length !== 'number')
      throw new Error(`mjgym has no size rule for ${this.formatLabel(parameter)}.`);
    return this.convertArray(parameter, value, length);
  }

  private convertArray(parameter: Parameter, value: unknown, length: number): NumberArray | null {
    const TypedArray = ARRAY_TYPES[parameter.type] as ArrayType;
    const allocateArray = () => new TypedArray(new ArrayBuffer(length * TypedArray.BYTES_PER_ELEMENT));
    if (value == null && parameter.isOptional) {
      // Pass a scratch array unless the engine documents that this output may be null.
      return parameter.takesNull || parameter.isConst || length === 0 ? null : allocateArray();
    }
    if (value instanceof TypedArray && value.length === length) return value;
    if (!parameter.isConst)
      throw createInvalidArgumentError(
        this.formatLabel(parameter),
        `a ${TypedArray.name} of ${length}`,
        value,
      );
    const numbers = checkNumbers(this.formatLabel(parameter), value, length);
    const copy = allocateArray();
    copy.set(numbers);
    return copy;
  }

  private convertStruct(parameter: Parameter, value: unknown): ArrayBuffer {
    if (typeof value !== 'object' || value === null)
      throw createInvalidArgumentError(
        this.formatLabel(parameter),
        `an object with the fields of ${parameter.type}`,
        value,
      );
    const layout = this.engine.layouts[parameter.type];
    const fields = value as Record<string, unknown>;
    const bytes = parameter.isConst
      ? encodeStruct(layout, fields, this.formatLabel(parameter))
      : new ArrayBuffer(layout.bytes);
    if (!parameter.isConst) this.outputCopies.push(() => assignDeep(fields, decodeStructs(layout, bytes)[0]));
    return bytes;
  }
}
