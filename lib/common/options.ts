// Validates an entry point's options against its zod schema, from which its types and flags derive too.
import { createRequire } from 'node:module';
import type { z } from '#zod';
import { createUnknownNameError, formatValue, MjgymError } from './errors.js';

type Path = readonly PropertyKey[];
type SchemaSource = z.ZodType | (() => z.ZodType);
type ResolvedSchema<Source> = Source extends () => infer Schema ? Schema : Source;

/** The options that a caller passes. */
export type OptionsInput<Source extends SchemaSource> = z.input<ResolvedSchema<Source>>;
/** The options after validation, with their defaults. */
export type OptionsOutput<Source extends SchemaSource> = z.output<ResolvedSchema<Source>>;

/** The CommonJS build: `require` of an ES module throws while an `import()` of it is in progress. */
export function loadZod(): typeof z {
  return createRequire(import.meta.url)('zod').z;
}

/** A schema that is built on first use, for modules that `import 'mjgym'` loads: zod would double its time. */
export function createLazySchema<Schema extends z.ZodType>(build: (zod: typeof z) => Schema): () => Schema {
  let schema: Schema | undefined;
  return () => (schema ??= build(loadZod()));
}

export function createCallbackSchema<Callback extends (...args: never[]) => unknown>() {
  return loadZod().custom<Callback>((value) => typeof value === 'function', 'must be a function');
}

export function createSignalSchema() {
  return loadZod().custom<AbortSignal>((value) => value instanceof AbortSignal, 'must be an AbortSignal');
}

/** The schemas that a value of `schema` can match, without wrappers such as `optional`. */
function listVariants(schema: z.core.$ZodType): z.core.$ZodTypes[] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if ('innerType' in def) return listVariants(def.innerType);
  if (def.type === 'pipe') return listVariants(def.in._zod.def.type === 'transform' ? def.out : def.in);
  return def.type === 'union' ? def.options.flatMap(listVariants) : [schema as z.core.$ZodTypes];
}

function findVariants(schema: z.core.$ZodType, [key, ...rest]: Path): z.core.$ZodTypes[] {
  if (key === undefined) return listVariants(schema);
  return listVariants(schema).flatMap(({ _zod: { def } }) => {
    if (def.type === 'array') return findVariants(def.element, rest);
    if (def.type === 'record') return findVariants(def.valueType, rest);
    const child = def.type === 'object' && def.shape[String(key)];
    return child ? findVariants(child, rest) : [];
  });
}

const TYPE_DESCRIPTIONS: Record<string, string> = {
  array: 'an array',
  boolean: 'true or false',
  null: 'null',
  number: 'a number',
  object: 'an object',
  record: 'an object',
  string: 'a string',
  tuple: 'an array',
};

function describeNumber(schema: z.ZodNumber): string {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum } = loadZod().toJSONSchema(schema);
  const typeDescription = schema.isInt ? 'an integer' : 'a number';
  const [min, max] = [minimum, maximum].map((bound) =>
    Math.abs(bound ?? 0) === Number.MAX_SAFE_INTEGER ? undefined : bound,
  );
  if (min !== undefined && max !== undefined) return `${typeDescription} from ${min} to ${max}`;
  const bounds = Object.entries({ '>=': min, '>': exclusiveMinimum, '<=': max, '<': exclusiveMaximum })
    .filter(([, bound]) => bound !== undefined)
    .map((comparison) => comparison.join(' '));
  return `${typeDescription} ${bounds.join(' and ')}`.trim();
}

function describeVariant(schema: z.core.$ZodTypes): string | undefined {
  const { def, values } = schema._zod;
  if (def.type === 'number') return describeNumber(schema as z.ZodNumber);
  return values ? [...values].map(formatValue).join(' or ') : TYPE_DESCRIPTIONS[def.type];
}

/** Formats `issue` as a message suffix: "must be an integer from 1 to 8". */
function describeIssue(issue: z.core.$ZodIssue, variants: z.core.$ZodTypes[]): string {
  if (issue.message !== GENERATED_MESSAGE) return issue.message;
  if ((issue.code === 'too_small' || issue.code === 'too_big') && /array|string/.test(issue.origin)) {
    if (issue.code === 'too_big') return `must have a length of at most ${issue.maximum}`;
    return issue.minimum === 1 ? 'must not be empty' : `must have a length of at least ${issue.minimum}`;
  }
  if (issue.code === 'invalid_format') return `must match ${issue.pattern ?? `the format ${issue.format}`}`;
  const expected = variants.flatMap((variant) => describeVariant(variant) ?? []);
  if (issue.code === 'custom' || issue.code === 'invalid_key' || expected.length === 0) return 'is invalid';
  return `must be ${expected.join(' or ')}`;
}

/** Marks the issues for which the schema has no message. */
const GENERATED_MESSAGE = '\0';
const PARSE_CONTEXT = { reportInput: true, error: () => GENERATED_MESSAGE };

/** `['gripper', 'closing', 0]` is `gripper.closing[0]`. */
export function formatOptionPath(path: Path): string {
  return loadZod().core.toDotPath(path as PropertyKey[]);
}

/** Replaces the issue of a union by those of the one variant whose type the value has. */
function expandUnionIssue(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const matches = issue.errors.filter((issues) =>
    issues.every(({ code, path }) => path.length > 0 || code === 'unrecognized_keys'),
  );
  if (matches.length !== 1) return [issue];
  return matches[0].flatMap((inner) => expandUnionIssue({ ...inner, path: [...issue.path, ...inner.path] }));
}

function createOptionsError(
  entryPoint: string,
  schema: z.ZodType,
  issues: z.core.$ZodIssue[],
  formatPath: (path: Path) => string,
): MjgymError {
  // An unknown option is reported first, since a misspelling also causes a missing required option.
  const unknownKeys = issues.find((issue) => issue.code === 'unrecognized_keys');
  if (unknownKeys) {
    const { path, keys } = unknownKeys;
    const names = findVariants(schema, path).flatMap(({ _zod: { def } }) =>
      def.type === 'object' ? Object.keys(def.shape) : [],
    );
    return createUnknownNameError(
      `${path.length > 0 ? formatPath(path) : entryPoint} option`,
      keys[0],
      names,
    );
  }
  const [first] = issues;
  if (
    first.code === 'invalid_value' &&
    first.message === GENERATED_MESSAGE &&
    typeof first.input === 'string'
  )
    return createUnknownNameError(formatPath(first.path), first.input, first.values.map(String));

  const messages = issues.slice(0, MAX_REPORTED_ISSUES).map((issue) => {
    const predicate = describeIssue(issue, findVariants(schema, issue.path));
    // The message of a multi-option refinement already names the options.
    if (issue.path.length === 0 && issue.code === 'custom') return `${predicate}.`;
    const name = formatPath(issue.path) || `The options of ${entryPoint}`;
    return `${name}${/^(must|is) /.test(predicate) ? '' : ':'} ${predicate}; got ${formatValue(issue.input)}.`;
  });
  return new MjgymError('INVALID_ARGUMENT', [...new Set(messages)].join(' '));
}

const MAX_REPORTED_ISSUES = 5;

/**
 * Returns `options` with their defaults, or throws an error that names the option and its value.
 * `entryPoint` is what the user called, such as `evaluate()`. `formatPath` spells an option as it was typed.
 */
export function parseOptions<Source extends SchemaSource>(
  entryPoint: string,
  source: Source,
  options: unknown,
  formatPath: (path: Path) => string = formatOptionPath,
): OptionsOutput<Source> {
  const schema: z.ZodType = typeof source === 'function' ? source() : source;
  const input = options === undefined ? {} : options;
  // A parse context costs more than a small parse, and `step` and `render` call this.
  const result = schema.safeParse(input);
  if (result.success) return result.data as OptionsOutput<Source>;
  const { issues } = schema.safeParse(input, PARSE_CONTEXT).error ?? result.error;
  throw createOptionsError(entryPoint, schema, issues.flatMap(expandUnionIssue), formatPath);
}
