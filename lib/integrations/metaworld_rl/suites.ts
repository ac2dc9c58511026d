// The task lists of the `metaworld` package's benchmarks, in its order, which fixes the goals and one-hot ids.
import { createUnknownNameError } from '../../common/errors.js';

const toTaskNames = (text: string) =>
  text
    .trim()
    .split(/\s+/)
    .map((name) => `${name}-v3`);

const MT50 = toTaskNames(`
  assembly basketball bin-picking box-close button-press-topdown button-press-topdown-wall button-press
  button-press-wall coffee-button coffee-pull coffee-push dial-turn disassemble door-close door-lock door-open
  door-unlock hand-insert drawer-close drawer-open faucet-open faucet-close hammer handle-press-side handle-press
  handle-pull-side handle-pull lever-pull pick-place-wall pick-out-of-hole pick-place plate-slide plate-slide-side
  plate-slide-back plate-slide-back-side peg-insert-side peg-unplug-side soccer stick-push stick-pull push
  push-wall push-back reach reach-wall shelf-place sweep-into sweep window-open window-close`);
const MT25 = toTaskNames(`
  reach push pick-place door-open drawer-open drawer-close button-press-topdown peg-insert-side window-open
  window-close coffee-pull pick-out-of-hole disassemble pick-place-wall basketball stick-pull button-press-wall
  faucet-open door-lock lever-pull sweep-into faucet-close coffee-button button-press-topdown-wall dial-turn`);
const ML10_TRAIN = toTaskNames(`
  reach push pick-place door-open drawer-close button-press-topdown peg-insert-side window-open sweep basketball`);
const ML45_TRAIN = toTaskNames(`
  assembly basketball button-press-topdown button-press-topdown-wall button-press button-press-wall coffee-button
  coffee-pull coffee-push dial-turn disassemble door-close door-open drawer-close drawer-open faucet-open
  faucet-close hammer handle-press-side handle-press handle-pull-side handle-pull lever-pull pick-place-wall
  pick-out-of-hole push-back pick-place plate-slide plate-slide-side plate-slide-back plate-slide-back-side
  peg-insert-side peg-unplug-side soccer stick-push stick-pull push-wall push reach-wall reach shelf-place
  sweep-into sweep window-open window-close`);

const TASK_NAMES: Readonly<Record<string, readonly string[]>> = {
  mt10: MT25.slice(0, 10),
  mt25: MT25,
  mt50: MT50,
  'ml10-train': ML10_TRAIN,
  'ml10-test': toTaskNames('drawer-open door-close shelf-place sweep-into lever-pull'),
  'ml25-train': MT25,
  // The package has basketball in both splits.
  'ml25-test': toTaskNames('basketball door-close shelf-place sweep button-press'),
  'ml45-train': ML45_TRAIN,
  'ml45-test': toTaskNames('bin-picking box-close hand-insert door-lock door-unlock'),
};

/** Each is followed by a task's name, as in `ml1-test-push-v3`. */
const SINGLE_TASK_PREFIXES = ['mt1-', 'ml1-train-', 'ml1-test-'];

export const LISTED_SUITES = [
  ...Object.keys(TASK_NAMES),
  ...SINGLE_TASK_PREFIXES.map((prefix) => `${prefix}reach-v3`),
];

export interface Suite {
  readonly taskNames: readonly string[];
  readonly isGoalHidden: boolean;
  readonly isTestSplit: boolean;
  /** Added to the benchmark seed. ML1's splits have the same task, and differ only in this offset. */
  readonly seedOffset: number;
}

export function getSuite(suiteName: string): Suite {
  const name = suiteName.toLowerCase();
  const prefix = SINGLE_TASK_PREFIXES.find((candidate) => name.startsWith(candidate));
  const taskName = name.slice(prefix?.length);
  if (prefix && !MT50.includes(taskName)) throw createUnknownNameError('Meta-World task', taskName, MT50);
  if (!prefix && !Object.hasOwn(TASK_NAMES, name))
    throw createUnknownNameError('Meta-World benchmark', suiteName, LISTED_SUITES);
  return {
    taskNames: prefix ? [taskName] : TASK_NAMES[name],
    isGoalHidden: name.startsWith('ml'),
    isTestSplit: /^ml\d+-test/.test(name),
    seedOffset: prefix === 'ml1-test-' ? 1 : 0,
  };
}
