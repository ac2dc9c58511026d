import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { Data, ENGINES, Model, Rng, rollout } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { ARM } from '../support/fixtures/models.js';

/** Simulates one trajectory on a new Data. */
function simulateTrajectory(model, initialState, controls, controlSpec = 'ctrl') {
  const data = new Data(model);
  data.setState(initialState, 'fullphysics');
  const rows = controls.map((control) => {
    data.setState(control, controlSpec);
    data.step();
    return [[...data.getState('fullphysics')], [...data.sensordata]];
  });
  data.dispose();
  return [0, 1].map((column) => rows.flatMap((row) => row[column]));
}

for (const engine of ENGINES) {
  t.test(`equals a loop of steps at any size and thread count, on MuJoCo ${engine}`, async (t) => {
    const model = Model.fromString(ARM, { engine });
    const data = new Data(model);
    const size = fc.integer({ min: 1, max: 6 });
    const property = fc.property(
      size,
      size,
      size,
      fc.boolean(),
      fc.constantFrom('ctrl', 'qfrc_applied'),
      (batchSize, steps, threads, isStateShared, controlSpec) => {
        const rng = new Rng(batchSize + 10 * steps);
        const createArray = (length, create) => Array.from({ length }, create);
        const states = createArray(batchSize, () => {
          data.step(3);
          return [...data.getState('fullphysics')];
        });
        if (isStateShared) states.fill(states[0]);
        const controls = createArray(batchSize, () =>
          createArray(steps, () => createArray(data.getState(controlSpec).length, () => rng.uniform(-1, 1))),
        );
        const result = rollout(model, {
          initialState: isStateShared ? states[0] : states.flat(),
          control: controls.flat(2),
          controlSpec,
          steps,
          threads,
        });
        const expected = states.map((state, index) =>
          simulateTrajectory(model, state, controls[index], controlSpec),
        );
        return (
          String(result.state.shape) === String([batchSize, steps, states[0].length]) &&
          [result.state, result.sensordata].every(
            (tensor, column) =>
              String(tensor.data) === String(expected.flatMap((trajectory) => trajectory[column])),
          )
        );
      },
    );
    t.doesNotThrow(() => fc.assert(property, { seed: 3, numRuns: 25 }));
  });
}

const model = Model.fromString(ARM);
const initialState = new Data(model).getState('fullphysics');

t.test('a diverged trajectory is NaN and listed, and affects no other', async (t) => {
  const unstable = initialState.with(1 + model.nq, 1e300);
  const { state, diverged } = rollout(model, {
    initialState: [...initialState, ...unstable, ...initialState],
    steps: 3,
    threads: 1,
  });
  const length = 3 * initialState.length;
  t.same(diverged, [1]);
  t.ok(state.data.subarray(length, 2 * length).every(Number.isNaN));
  t.same(state.data.subarray(2 * length), state.data.subarray(0, length));
  t.equal(state.data[2 * initialState.length], 0.006);
});

t.test('a later call sees edits to the model', async (t) => {
  const edited = model.clone();
  const runRollout = () => rollout(edited, { initialState, steps: 1 }).state.data[0];
  t.equal(runRollout(), 0.002);
  edited.opt.timestep = 0.01;
  t.equal(runRollout(), 0.01);
  edited.dispose();
  t.throws(runRollout, { code: 'DISPOSED' });
});

t.test('invalid options are named in the error', async (t) => {
  for (const [options, message] of [
    [{ initialState: [1, 2] }, /length of `initialState` must be \d+, or B x \d+; got 2/],
    [{ initialState: [[...initialState]] }, /initialState must be a flat array/],
    [
      { initialState: [...initialState, ...initialState], control: new Float64Array(12) },
      /`control` must be 4, or 2 x 4; got 12/,
    ],
    [{ control: [] }, /`control`/],
    [{ controlSpec: 'qpos' }, /controlSpec must be a part of the 'user' state/],
    [{ steps: 0 }, /steps must be/],
    [{ steps: 2e9 }, /output values must be at most/],
    [{ nstep: 2 }, /Unknown rollout\(\) option 'nstep'/],
  ]) {
    t.throws(() => rollout(model, { initialState, steps: 2, ...options }), message);
  }
});

t.test('the sampling MPC example swings the pole up', async (t) => {
  const output = execFileSync(process.execPath, [getPackagePath('examples/sampling-mpc/main.js')], {
    encoding: 'utf8',
  });
  const [angle, position] = output.match(/-?\d+\.\d+/g).map(Number);
  t.ok(angle < 0.1 && Math.abs(position) < 0.5, output);
});
