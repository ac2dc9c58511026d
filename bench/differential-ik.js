// One differential IK step versus mink's, in CPU time on the same problems: node bench/differential-ik.js
import { getPackagePath } from '#lib/common/paths.js';
import { createIkProblems, listArms } from '../test/support/fixtures/ik-problems.js';
import { runPython } from '../test/support/process/python.js';
import { printComparison } from './support/table.js';

const PROBLEM_COUNT = 2000;
const ROUND_COUNT = 20;

const rows = Object.entries(listArms()).map(([name, arm]) => {
  const { job, computeVelocity } = createIkProblems(arm, PROBLEM_COUNT, {
    orientationWeight: 1,
    lmDamping: 1,
    maxVelocity: 3,
  });
  const solveAll = () => {
    for (let round = 0; round < ROUND_COUNT; round++) job.problems.forEach(computeVelocity);
  };
  solveAll();
  const start = process.cpuUsage();
  solveAll();
  const { user, system } = process.cpuUsage(start);
  const script = getPackagePath('test/reference/mujoco/mink_solver.py');
  const [{ seconds }] = JSON.parse(
    runPython('mink', script, [], { input: JSON.stringify([job]), env: { OMP_NUM_THREADS: '1' } }),
  );
  return {
    name,
    ours: (1e6 * ROUND_COUNT * PROBLEM_COUNT) / (user + system),
    peer: 'mink',
    theirs: 1 / seconds,
    target: 10,
  };
});
printComparison('Differential IK: solves per second', rows);
