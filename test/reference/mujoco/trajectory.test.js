import { join } from 'node:path';
import { Data, ENGINES, Model, Rng } from 'mjgym';
import t from 'tap';
import { getAssetPath } from '#lib/common/paths.js';
import { ARM, createBoxPileXml } from '../../support/fixtures/models.js';
import { runPython } from '../../support/process/python.js';

const VENVS = { '4.2.0': 'gymnasium', '3.15.0': 'metaworld', '3.3.1': 'aloha' };
const SUBSTEPS = 5;

const directory = t.testdir({ 'arm.xml': ARM, 'pile.xml': createBoxPileXml(6) });
const paths = [
  join(directory, 'arm.xml'),
  join(directory, 'pile.xml'),
  getAssetPath('gymnasium/humanoid.xml'),
  getAssetPath('aloha/bimanual_viperx_insertion.xml'),
];

for (const engine of ENGINES) {
  t.test(`mj_step equals Python's bit for bit on ${engine}`, async (t) => {
    const rng = new Rng(5);
    const jobs = paths.map((path) => {
      const model = Model.fromFile(path, { engine, onWarning: (text) => t.comment(text) });
      const controls = Array.from({ length: 200 }, () =>
        Array.from({ length: model.nu }, () => rng.uniform(-0.4, 0.4)),
      );
      const data = new Data(model);
      const states = controls.map((control) => {
        data.ctrl.set(control);
        data.step(SUBSTEPS);
        return Buffer.from(
          Float64Array.of(...data.qpos, ...data.qvel, ...data.act, ...data.sensordata).buffer,
        ).toString('hex');
      });
      return { path, controls, substeps: SUBSTEPS, states };
    });
    const script = join(import.meta.dirname, 'trajectory.py');
    const python = JSON.parse(runPython(VENVS[engine], script, [], { input: JSON.stringify(jobs) }));
    t.equal(python.engine, engine);
    for (const [index, { path, states }] of jobs.entries()) {
      t.equal(
        states.findIndex((state, step) => state !== python.trajectories[index][step]),
        -1,
        path,
      );
    }
  });
}
