// Converts a command's zod schema to a tree of dotted flags.
import { z } from '#zod';
import { toSnakeCase } from '../env/registry/options.js';

type JsonSchema = z.core.JSONSchema.JSONSchema;

export interface Flag {
  /** Command-line spelling, without dashes: `eval.n_episodes`. */
  name: string;
  /** Its key in the schema: `nEpisodes`. */
  key: string;
  /** Accepted JSON types; empty if any type is accepted. */
  types: string[];
  choices?: unknown[];
  description?: string;
  default?: unknown;
  /** Each occurrence appends one string to a list. Set with `.meta({ repeatable: true })` in the schema. */
  repeatable: boolean;
  /** Keyed by the last name segment. Undefined for a record with arbitrary keys. */
  children?: Map<string, Flag>;
}

/** Normalizes camelCase and kebab-case to LeRobot's snake_case. */
export function toFlagName(key: string): string {
  return toSnakeCase(key).replaceAll('-', '_');
}

function flattenUnion(schema: JsonSchema): JsonSchema[] {
  return (schema.anyOf ?? schema.oneOf)?.flatMap(flattenUnion) ?? [schema];
}

function toFlag(schema: JsonSchema, name: string, key: string): Flag {
  const variants = flattenUnion(schema);
  const properties = variants.find((variant) => variant.properties)?.properties;
  const children = Object.entries(properties ?? {}).map(([childKey, child]): [string, Flag] => {
    const part = toFlagName(childKey);
    return [part, toFlag(child as JsonSchema, name ? `${name}.${part}` : part, childKey)];
  });
  return {
    name,
    key,
    types: variants.flatMap((variant) => variant.type ?? []),
    choices: variants.find((variant) => variant.enum)?.enum,
    description: schema.description ?? variants[0].description,
    default: schema.default,
    repeatable: schema.repeatable === true,
    children: children.length > 0 ? new Map(children) : undefined,
  };
}

export function buildFlagTree(schema: z.ZodType): Flag {
  return toFlag(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), '', '');
}

export function getLeafFlags(flag: Flag): Flag[] {
  return flag.children ? [...flag.children.values()].flatMap(getLeafFlags) : [flag];
}

/** Looks up a dotted name. Returns undefined for a key inside a record with arbitrary keys. */
export function findFlag(root: Flag, name: string): Flag | undefined {
  return name
    .split('.')
    .reduce<Flag | undefined>((flag, part) => flag?.children?.get(toFlagName(part)), root);
}
