// The tasks of LIBERO's suites, and a user's BDDL file or demonstration file as a suite of one.
import { existsSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { createUnknownNameError, formatValue } from '../../common/errors.js';
import { getAssetPath } from '../../common/paths.js';
import { parseProblem, readProblem } from './bddl.js';
import { demonstrationFormat } from './demonstrations/format.js';
import { createDemonstrationError, type DemonstrationStart, getHeader } from './demonstrations/header.js';
import type { Problem } from './problem.js';

/** LeRobot's step limits, each slightly above the suite's longest demonstration. */
export const STEP_LIMITS: Readonly<Record<string, number>> = {
  libero_spatial: 280,
  libero_object: 280,
  libero_goal: 300,
  libero_10: 520,
  libero_90: 400,
};

export interface TaskFiles {
  readonly name: string;
  readonly instruction: string;
  readonly bddl: string;
  /** The problem's text, if `bddl` is a demonstration file that embeds it. */
  readonly bddlText?: string;
  readonly startStates: string | undefined;
  /** These replace the start states, regardless of `initStates`. */
  readonly demonstrations?: { readonly path: string; readonly starts: readonly DemonstrationStart[] };
}

export function readTaskProblem({ bddl, bddlText }: Pick<TaskFiles, 'bddl' | 'bddlText'>): Problem {
  return bddlText === undefined ? readProblem(bddl) : parseProblem(bddlText, `${bddl} (bddl_file_content)`);
}

const BDDL_EXTENSION = /\.bddl$/i;

/** In the order of their ids. */
export function getSuiteTasks(suite: string): TaskFiles[] {
  if (BDDL_EXTENSION.test(suite)) return [loadCustomTask(suite)];
  if (demonstrationFormat.filePattern.test(suite)) return [loadDemonstrationTask(suite)];
  if (!Object.hasOwn(STEP_LIMITS, suite))
    throw createUnknownNameError('LIBERO suite or .bddl file', suite, Object.keys(STEP_LIMITS));
  // A Python dictionary of lists, which is JSON except for its assignment and trailing commas.
  const source = readFileSync(getAssetPath('libero', 'libero_suite_task_map.py'), 'utf8');
  const names: string[] = JSON.parse(source.slice(source.indexOf('{')).replace(/,(?=\s*[\]}])/g, ''))[suite];
  return names.map((name) => ({
    name,
    // Policies were trained on the file's name, which often differs from its :language.
    instruction: name.replace(/^.*SCENE\d+_/, '').replaceAll('_', ' '),
    bddl: getAssetPath('libero', 'bddl_files', suite, `${name}.bddl`),
    startStates: getAssetPath('libero', 'init_files', suite, `${name}.pruned_init`),
  }));
}

function loadCustomTask(bddl: string): TaskFiles {
  const name = basename(bddl).replace(BDDL_EXTENSION, '');
  const startStatesFile = bddl.replace(BDDL_EXTENSION, '.pruned_init');
  const instruction = readProblem(bddl).language || name.replaceAll('_', ' ');
  return { name, instruction, bddl, startStates: existsSync(startStatesFile) ? startStatesFile : undefined };
}

/** The problem is the embedded one; else that of the stock task with the file's or its BDDL file's name; else at the stored path. */
function loadDemonstrationTask(path: string): TaskFiles {
  const { bddlPath = '', bddlText, starts } = getHeader(path);
  const fileName = basename(path)
    .replace(demonstrationFormat.filePattern, '')
    .replace(/_demo$/, '');
  const bddlName = bddlPath.replace(/^.*[/\\]/, '').replace(BDDL_EXTENSION, '');
  const stockTasks = Object.keys(STEP_LIMITS).flatMap(getSuiteTasks);
  const stockTask =
    stockTasks.find(({ name }) => name === fileName) ?? stockTasks.find(({ name }) => name === bddlName);
  if (bddlText === undefined && !stockTask && !existsSync(bddlPath))
    throw createDemonstrationError(
      path,
      bddlPath
        ? `its BDDL file ${formatValue(bddlPath)} is neither one of LIBERO's nor on this machine. Copy it to that path, or name the file <task>_demo.hdf5 after a LIBERO task`
        : "it has neither bddl_file_content nor bddl_file_name. Only LIBERO's tasks are supported, not robosuite's own",
    );
  const source = { bddl: bddlText === undefined ? (stockTask?.bddl ?? bddlPath) : path, bddlText };
  const name = stockTask?.name ?? (bddlName || fileName);
  const instruction =
    stockTask?.instruction ?? (readTaskProblem(source).language || name.replaceAll('_', ' '));
  return { name, instruction, ...source, startStates: undefined, demonstrations: { path, starts } };
}
