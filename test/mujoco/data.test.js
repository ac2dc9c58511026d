import { once } from 'node:events';
import { ContactList, Data, ENGINES, Model, mj } from 'mjgym';
import t from 'tap';
import { ARM, createBoxPileXml } from '../support/fixtures/models.js';

for (const engine of ENGINES) {
  t.test(`MuJoCo ${engine}`, async (t) => {
    const model = Model.fromString(ARM, { engine });

    t.test('views are live both ways', async (t) => {
      const data = new Data(model);
      const { qpos } = data;
      const tip = data.site('tip').xpos;
      qpos[0] = -Math.PI / 2;
      data.forward();
      t.same(
        [...tip].map((x) => Number(x.toFixed(9)) + 0),
        [0, 0.05, 1.5],
      );
      t.same(data.sensor('tip').data, tip);

      // Semi-implicit Euler in free fall, from rest.
      qpos[7] = 3;
      data.step(10);
      t.ok(Math.abs(qpos[7] - (3 - 9.81 * 0.002 ** 2 * 55)) < 1e-12);
      t.equal(data.qpos, qpos);
    });

    t.test("contact forces sum to the box's weight", async (t) => {
      const data = new Data(model);
      data.step(500);
      const force = new Float64Array(6);
      let total = 0;
      for (let id = 0; id < data.ncon; id++) {
        mj.mj_contactForce(model, data, id, force);
        total += force[0];
      }
      t.ok(Math.abs(total - 8 * 9.81) < 1e-3);

      const list = new ContactList().read(data);
      const rows = data.contact.map(({ geom, efc_address }) => [
        ...geom,
        efc_address,
        data.efc_force[efc_address],
      ]);
      t.same(
        rows.map((_, i) => [list.geom1(i), list.geom2(i), list.efcAddress(i), list.normalForce(i)]),
        rows,
      );
      t.same([list.count, rows[0].slice(0, 2)], [4, [0, model.id('geom', 'box')]]);
      t.throws(() => list.geom1(4), /from 0 to 3/);
    });

    t.test('a state or a copy continues bit for bit', async (t) => {
      const [original, restored, copied] = [new Data(model), new Data(model), new Data(model.clone())];
      const { qpos } = copied;
      original.ctrl.set([0.3, -0.2]);
      original.step(50);
      restored.setState(original.getState());
      copied.copyFrom(original);
      t.same(copied.xpos, original.xpos);
      for (const data of [original, restored, copied]) data.step(50);
      t.same(restored.getState(), original.getState());
      t.same(qpos, original.qpos);
      t.same(original.getState('qvel'), original.qvel);
      t.throws(() => restored.setState([1, 2]), /list of \d+ numbers/);
      t.throws(
        () => copied.copyFrom(new Data(Model.fromString(createBoxPileXml(1), { engine }))),
        /this model or one of its clones/,
      );
    });

    t.test('reset equals a new Data', async (t) => {
      const [used, fresh] = [new Data(model), new Data(model)];
      used.step(20);
      mj.mj_resetData(model, used);
      t.same(
        [used.getState(), used.xpos, used.cacc, used.ncon],
        [fresh.getState(), fresh.xpos, fresh.cacc, 0],
      );
      used.reset('raised');
      t.same(used.qpos, model.key_qpos);
    });

    t.test('divergence is an error each time', async (t) => {
      const data = new Data(model);
      for (const field of ['qpos', 'qvel', 'qvel']) {
        data[field][0] = Number.NaN;
        t.throws(() => data.step(5), { code: 'DIVERGED', message: new RegExp(`${field}\\[0\\]`) });
      }
      data.reset();
      data.step();
      t.equal(data.time, 0.002);
    });

    t.test('stages that would read missing or stale results are refused', async (t) => {
      const data = new Data(model.clone());
      t.throws(() => data.call('collision'), { code: 'OUT_OF_ORDER' });
      data.call('step1');
      data.model.opt.solver = model.enums.mjtSolver.mjSOL_PGS;
      t.throws(() => data.call('step2'), { code: 'OUT_OF_ORDER' });
      data.call('step1');
      t.ok(data.nefc > 0);
      data.call('step2');
      t.equal(data.time, 0.002);
    });

    t.test('a NaN pose never crashes the collider', async (t) => {
      for (const selectArray of [(data) => data.qpos, (data) => data.model.body_pos.subarray(6)]) {
        const data = new Data(model.clone());
        selectArray(data)[0] = Number.NaN;
        t.throws(() => [data.forward(), data.step()], { code: 'DIVERGED' });
      }
    });

    t.test('a non-finite size or margin beside a height field never crashes the collider', async (t) => {
      const terrain = Model.fromString(
        `<mujoco><asset><hfield name="h" nrow="4" ncol="4" size="1 1 .1 .1"/></asset><worldbody>
          <geom name="ground" type="hfield" hfield="h"/>
          <body pos="0 0 .09"><freejoint/><geom type="box" size=".1 .1 .1"/></body>
          <body pos=".5 0 .09"><freejoint/><geom name="ball" size=".1"/></body></worldbody>
          <contact><pair geom1="ground" geom2="ball"/></contact></mujoco>`,
        { engine },
      );
      const codes = new Set();
      for (const field of [
        'geom_size',
        'geom_margin',
        'geom_gap',
        'geom_rbound',
        'geom_aabb',
        'hfield_size',
        'pair_margin',
        'pair_gap',
      ]) {
        for (const index of terrain[field].keys()) {
          for (const value of [Number.NaN, Infinity, -Infinity, 1e300, -1, 0]) {
            const data = new Data(terrain.clone());
            data.model[field][index] = value;
            try {
              data.step(2);
              data.call('collision');
            } catch (error) {
              codes.add(error.code);
            }
            data.dispose();
          }
        }
      }
      t.same(
        [...codes].filter((code) => !/DIVERGED|ENGINE_ERROR/.test(code)),
        [],
      );
      if (engine === '4.2.0') {
        terrain.geom_size[3] = Number.NaN;
        t.throws(() => new Data(terrain).step(), { code: 'DIVERGED', message: /^geom_size/ });
      }
    });

    t.test('a bad control is a warning', async (t) => {
      const data = new Data(model);
      data.ctrl[0] = Number.NaN;
      data.step();
      t.match((await once(process, 'warning'))[0], { name: 'MujocoWarning', message: /CTRL/ });
    });

    t.test('too small an arena is reported, and the process does not crash', async (t) => {
      let reportCount = 0;
      const countReport = () => reportCount++;
      process.on('warning', countReport);
      for (const kilobytes of [60, 80, 120, 200]) {
        let data;
        try {
          data = new Data(
            Model.fromString(createBoxPileXml(16, `${kilobytes}K`), { engine, onWarning: countReport }),
          );
          for (let step = 0; step < 150; step++) data.step();
        } catch (error) {
          t.match(error.code, /ENGINE_ERROR|BAD_MODEL|DIVERGED/);
          reportCount++;
        }
        for (let id = 0; id < data?.ncon; id++) mj.mj_contactForce(data.model, data, id, new Float64Array(6));
        data?.reset();
      }
      await new Promise(setImmediate);
      process.off('warning', countReport);
      t.ok(reportCount > 0);
    });
  });
}
