import { join } from 'node:path';
import { Data, ENGINES, Model, Rng, rollout } from 'mjgym';
import t from 'tap';
import { getAssetPath } from '#lib/common/paths.js';
import { ARM } from '../../support/fixtures/models.js';
import { runPython } from '../../support/process/python.js';

const VENVS = { '4.2.0': 'gymnasium', '3.15.0': 'metaworld', '3.3.1': 'aloha' };
const [BATCH_SIZE, STEPS] = [4, 100];
const paths = [join(t.testdir({ 'arm.xml': ARM }), 'arm.xml'), getAssetPath('gymnasium/humanoid.xml')];

for (const engine of ENGINES) {
  t.test(`rollout equals mujoco.rollout bit for bit on ${engine}`, async (t) => {
    const rng = new Rng(7);
    const sampleValues = (length) => Array.from({ length }, () => rng.uniform(-0.4, 0.4));
    const actual = [];
    const jobs = paths.map((path) => {
      const model = Model.fromFile(path, { engine, onWarning: (text) => t.comment(text) });
      const data = new Data(model);
      const initialState = Array.from({ length: BATCH_SIZE }, () => {
        data.step(30);
        return [...data.getState('fullphysics')];
      });
      const controlSpec = model.enums.mjtState.mjSTATE_CTRL | model.enums.mjtState.mjSTATE_QFRC_APPLIED;
      const options = {
        steps: STEPS,
        controlSpec,
        control: sampleValues(BATCH_SIZE * STEPS * data.getState(controlSpec).length),
        initialWarmstart: sampleValues(BATCH_SIZE * model.nv),
      };
      const { state, sensordata } = rollout(model, {
        ...options,
        initialState: initialState.flat(),
        threads: 3,
      });
      actual.push([state, sensordata].map((tensor) => Buffer.from(tensor.data.buffer).toString('hex')));
      return { ...options, initialState, path };
    });
    const script = join(import.meta.dirname, 'open_loop.py');
    const expected = JSON.parse(runPython(VENVS[engine], script, [], { input: JSON.stringify(jobs) }));
    for (const [index, path] of paths.entries())
      t.ok(String(actual[index]) === String(expected[index]), path);
  });
}
