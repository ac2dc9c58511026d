import { join } from 'node:path';
import t from 'tap';
import { createIkProblems, listArms } from '../../support/fixtures/ik-problems.js';
import { runPython } from '../../support/process/python.js';

/** In rad/s. The two QP solvers stop at different tolerances, which shows where the Hessian is nearly singular. */
const TOLERANCE = 1e-4;
const SETTINGS = {
  pose: { orientationWeight: [1, 0.3, 0.6], lmDamping: 0 },
  'pose with velocity limits': { orientationWeight: 1, lmDamping: 1, maxVelocity: 3 },
  position: { orientationWeight: 0, lmDamping: 1 },
};

const cases = Object.entries(listArms()).flatMap(([armName, arm]) =>
  Object.entries(SETTINGS).map(([name, settings]) => ({
    name: `${armName}, ${name}`,
    ...createIkProblems(arm, 200, settings),
  })),
);
const input = JSON.stringify(cases.map(({ job }) => job));
const results = JSON.parse(runPython('mink', join(import.meta.dirname, 'mink_solver.py'), [], { input }));

for (const [caseIndex, { name, job, computeVelocity }] of cases.entries()) {
  const errors = job.problems.flatMap((problem, index) =>
    Array.from(computeVelocity(problem), (value, joint) =>
      Math.abs(value - results[caseIndex].velocities[index][joint]),
    ),
  );
  t.ok(Math.max(...errors) < TOLERANCE, `${name}: velocities differ from mink's by ${Math.max(...errors)}`);
}
