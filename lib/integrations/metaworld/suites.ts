// Names, groups and instructions. They come from LeRobot's table, which its policies were trained on.
import { readFileSync } from 'node:fs';
import { createUnknownNameError } from '../../common/errors.js';
import { getAssetPath } from '../../common/paths.js';

interface LerobotTaskTable {
  TASK_DESCRIPTIONS: Record<string, string>;
  TASK_NAME_TO_ID: Record<string, number>;
  DIFFICULTY_TO_TASKS: Record<string, string[]>;
}

const table: LerobotTaskTable = JSON.parse(
  readFileSync(getAssetPath('lerobot', 'metaworld_config.json'), 'utf8'),
);
const ids = table.TASK_NAME_TO_ID;

const MT50 = Object.keys(ids).sort((a, b) => ids[a] - ids[b]);
const MT10 = [
  'reach-v3',
  'push-v3',
  'pick-place-v3',
  'door-open-v3',
  'drawer-open-v3',
  'drawer-close-v3',
  'button-press-topdown-v3',
  'peg-insert-side-v3',
  'window-open-v3',
  'window-close-v3',
];

export const SUITES: ReadonlyMap<string, readonly string[]> = new Map([
  ...Object.entries(table.DIFFICULTY_TO_TASKS),
  ['mt10', MT10],
  ['mt50', MT50],
]);

/** The tasks of a suite in id order, or the one task of this name. */
export function getTaskNames(suite: string): readonly string[] {
  const suiteName = suite.toLowerCase(); // papers write MT10
  const name = suiteName.replace(/^metaworld-/, '');
  const names = SUITES.get(suiteName) ?? (MT50.includes(name) ? [name] : undefined);
  if (!names) throw createUnknownNameError('Meta-World task or suite', name, [...SUITES.keys(), ...MT50]);
  return names;
}

export function getInstruction(name: string): string {
  return table.TASK_DESCRIPTIONS[name];
}
