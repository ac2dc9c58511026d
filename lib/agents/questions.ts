// A question file: YAML or JSON, or JSON Lines with one question on each line.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse as parseYaml } from 'yaml';
import { z } from '#zod';
import { formatValue, MjgymError } from '../common/errors.js';
import { formatDifferences } from '../common/json-diff.js';
import { readTextFile } from '../common/text.js';

const MAX_FILE_BYTES = 64 * 2 ** 20;

const nonEmptyString = z
  .string({ error: ({ input }) => (input === undefined ? 'is missing or null' : undefined) })
  .trim()
  .min(1);
const labelSchema = nonEmptyString.toLowerCase().default('unlabelled');

const questionSchema = z.object({
  id: nonEmptyString,
  question: nonEmptyString,
  answer: nonEmptyString,
  category: labelSchema,
  difficulty: labelSchema,
  evidence: z
    .array(z.object({ path: nonEmptyString, symbols: z.array(nonEmptyString).default([]) }))
    .default([]),
});

const repositorySchema = z.strictObject({
  /** The repository's directory under /workspace. */
  name: nonEmptyString.regex(/^[^./\p{Cc}][^/\p{Cc}]*$/u, 'expected a single directory name'),
  /** The repository's name in prompts. */
  title: nonEmptyString.optional(),
  url: nonEmptyString.optional(),
  /** A tag or branch, whose head must be `commit`. */
  ref: nonEmptyString.optional(),
  commit: nonEmptyString
    .toLowerCase()
    .regex(/^[0-9a-f]{40}$/, 'expected a full commit hash')
    .optional(),
});

const fileSchema = z.strictObject({
  version: z.coerce.number().max(1, 'this format is newer than mjgym').optional(),
  repository: repositorySchema.default({ name: 'repository' }),
  questions: z.array(questionSchema).min(1),
});

export type Question = z.output<typeof questionSchema>;
export type Repository = z.output<typeof repositorySchema>;
export type QuestionSet = z.output<typeof fileSchema>;

/** Scalars stay text, so that an answer of 1.20 is not read as 1.2. An unquoted null is a missing value. */
const readYaml = (source: string): unknown =>
  parseYaml(source, (_, value) => value ?? undefined, { schema: 'failsafe', customTags: ['null'] });

function readLine(line: string, index: number): unknown[] {
  if (line.trim() === '') return [];
  try {
    return [questionSchema.parse(readYaml(line.trim()))];
  } catch (error) {
    throw new Error(`line ${index + 1}: ${describeError(error)}`);
  }
}

function describeError(error: unknown): string {
  const [issue] = error instanceof z.ZodError ? error.issues : [];
  // The later lines of a YAML error quote the source.
  if (!issue) return (error as Error).message.replace(/:?\n.*/s, '');
  return `${issue.path.join('.') || 'its top level'}: ${issue.message}`;
}

function parseFile(path: string): unknown {
  if (statSync(path).size > MAX_FILE_BYTES) throw new Error('it is over 64 MiB');
  const source = readTextFile(path, 'BAD_QUESTIONS');
  const value = /\.jsonl$/i.test(path) ? source.split(/\r?\n/).flatMap(readLine) : readYaml(source);
  return Array.isArray(value) ? { questions: value } : value;
}

export function readQuestions(path: string): QuestionSet {
  try {
    const set = fileSchema.parse(parseFile(path));
    const ids = new Set<string>();
    for (const { id } of set.questions) {
      if (ids.has(id)) throw new Error(`the id ${formatValue(id)} is used twice`);
      ids.add(id);
    }
    return set;
  } catch (error) {
    if (error instanceof MjgymError) throw error;
    throw new MjgymError('BAD_QUESTIONS', `Cannot read the questions in ${path} (${describeError(error)}).`);
  }
}

function hasWord(source: string, word: string): boolean {
  return new RegExp(`(?<!\\w)${word.replace(/[^\w\s]/g, '\\$&')}(?!\\w)`).test(source);
}

/** Throws if `tree` lacks a cited path or symbol: on another revision, correct answers would be graded incorrect. */
export function checkEvidence({ repository, questions }: QuestionSet, tree: string): void {
  const missing = questions.flatMap(({ id, evidence }) =>
    evidence.flatMap(({ path, symbols }) => {
      const file = join(tree, path);
      if (!existsSync(file)) return `${id}: no ${path}`;
      const source = statSync(file).isFile() ? readFileSync(file, 'utf8') : '';
      return symbols.filter((item) => !hasWord(source, item)).map((item) => `${id}: no ${item} in ${path}`);
    }),
  );
  if (missing.length === 0) return;
  const expected = [repository.name, repository.ref].filter(Boolean).join(' ');
  throw new MjgymError(
    'WRONG_SOURCE',
    `${tree} is not the tree that the questions are about (${expected}). Give the root of that revision.${formatDifferences(missing)}`,
  );
}
