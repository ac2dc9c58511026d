import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { Data, ENGINES, Model, mj, mjOn } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { loadEngine } from '#lib/mujoco/engine.js';
import { RULES } from '#lib/mujoco/functions/rules.js';
import { getSignatures } from '#lib/mujoco/functions/signatures.js';
import { getExclusionReason, REASONS } from '../../scripts/generate/excluded-functions.mjs';
import { ARM } from '../support/fixtures/models.js';

const maxAbsDifference = (a, b) => Math.max(...Array.from(a, (value, index) => Math.abs(value - b[index])));

for (const engine of ENGINES) {
  t.test(`MuJoCo ${engine}`, async (t) => {
    const model = Model.fromString(ARM, { engine });
    const data = new Data(model);
    const { nv } = model;
    data.step(40);
    data.forward();

    t.test('every function in the header is bound, or left out for a reason', async (t) => {
      const header = readFileSync(getPackagePath(`vendor/mujoco-${engine}/include/mujoco/mujoco.h`), 'utf8');
      const names = [...header.matchAll(/^MJAPI (?!extern)[^(]*?(\w+)\(/gm)].map((match) => match[1]);
      const signatures = getSignatures(loadEngine(engine));
      const isBound = (name) => typeof mj[name] === 'function' && signatures[name]?.isPublic;
      t.same(
        names.filter((name) => !isBound(name) && !REASONS.includes(getExclusionReason(name))),
        [],
      );
      t.ok(names.filter(isBound).length > 200);
    });

    t.test('every array of unstated length has a rule', async (t) => {
      const isUnsized = ({ isPointer, count, type, isConst }) =>
        isPointer &&
        !count &&
        /^(mjtNum|double|float|int|mjtByte|char)$/.test(type) &&
        !(type === 'char' && isConst);
      const missingRules = Object.entries(getSignatures(loadEngine(engine))).flatMap(
        ([name, { isPublic, parameters }]) => {
          if (!isPublic || parameters.some((parameter) => parameter.name === 'n')) return [];
          const args = Object.fromEntries(
            parameters.map((parameter) => [parameter.name, parameter.isPointer ? undefined : 1]),
          );
          const unsized = parameters.filter(isUnsized);
          const rules = unsized.length > 0 ? RULES[name]?.(args, model, data) : {};
          return unsized
            .filter((parameter) => !(parameter.name in (rules ?? {})))
            .map((parameter) => `${name}: ${parameter.name}`);
        },
      );
      t.same(missingRules, []);
    });

    t.test('a Jacobian agrees with finite differences', async (t) => {
      const jacobian = new Float64Array(3 * nv);
      mj.mj_jacSite(model, data, jacobian, null, model.id('site', 'tip'));
      const moved = new Data(model);
      for (let dof = 0; dof < nv; dof++) {
        moved.qpos = data.qpos;
        mj.mj_integratePos(
          model,
          moved.qpos,
          Array.from({ length: nv }, (_, i) => Number(i === dof)),
          1e-7,
        );
        mj.mj_kinematics(model, moved);
        const slope = moved.site('tip').xpos.map((x, axis) => (x - data.site('tip').xpos[axis]) / 1e-7);
        t.ok(
          maxAbsDifference(
            slope,
            [0, 1, 2].map((axis) => jacobian[axis * nv + dof]),
          ) < 1e-6,
        );
      }
    });

    t.test('inertia, rays, derivatives and constants', async (t) => {
      const [force, recoveredVelocity] = [new Float64Array(nv), new Float64Array(nv)];
      mj.mj_mulM(model, data, force, data.qvel);
      mj.mj_solveM(model, data, recoveredVelocity, force, 1);
      t.ok(maxAbsDifference(recoveredVelocity, data.qvel) < 1e-12);

      const geom = new Int32Array(1);
      t.equal(mj.mj_ray(model, data, [-1, -1, 2], [0, 0, -1], null, true, -1, geom), 2);
      t.equal(model.name('geom', geom[0]), 'floor');
      t.equal(mj.mj_ray(model, data, [-1, -1, 2], [0, 0, 1], null, true, -1), -1);

      // The filter's activation moves by timestep / timeconst per unit of control.
      const control = new Float64Array((2 * nv + 1) * 2);
      mj.mjd_transitionFD(model, data, 1e-6, true, null, control);
      t.ok(Math.abs(control.at(-1) - 0.002) < 1e-9);

      const heavy = model.clone();
      heavy.body('hand').mass[0] += 5;
      mj.mj_setConst(heavy, new Data(heavy));
      t.ok(Math.abs(heavy.body_subtreemass[0] - model.body_subtreemass[0] - 5) < 1e-12);
      // 4.x leaves the statistics as compiled.
      t.equal(heavy.stat.meanmass > model.stat.meanmass, engine.startsWith('3.'));

      heavy.opt.timestep = 1;
      mjOn(engine).mj_defaultOption(heavy.opt);
      t.same([heavy.opt.timestep, mjOn(engine).mj_versionString()], [0.002, engine]);
    });

    t.test('names the invalid argument', async (t) => {
      const jacobian = new Float64Array(3 * nv);
      t.throws(
        () => mj.mj_jacBody(model, data, new Float64Array(3), null, 1),
        /mj_jacBody's jacp must be a Float64Array of 30/,
      );
      t.throws(
        () => mj.mj_jacBody(model, data, jacobian, null, 4),
        /mj_jacBody's body must be an integer from 0 to 3; got 4/,
      );
      t.throws(() => mj.mj_step(Model.fromString(ARM, { engine }), data), /of this call's model/);
      t.throws(() => mj.mj_step(model, data, 10), /must be \(m, d\)/);
      t.throws(() => mj.mj_rayMesh(model, data, 0, [0, 0, 0], [0, 0, 1]), { code: 'ENGINE_ERROR' });
    });
  });
}

t.test('matrix products agree with plain loops', async (t) => {
  const size = fc.integer({ min: 1, max: 6 });
  fc.assert(
    fc.property(size, size, size, (rows, inner, columns) => {
      const a = Array.from({ length: rows * inner }, (_, i) => i - 3);
      const b = Array.from({ length: inner * columns }, (_, i) => (i * 7) % 5);
      const product = new Float64Array(rows * columns);
      mj.mju_mulMatMat(product, a, b, rows, inner, columns);
      const computeCell = (r, c) =>
        Array.from({ length: inner }, (_, k) => a[r * inner + k] * b[k * columns + c]).reduce(
          (x, y) => x + y,
        );
      return product.every(
        (value, index) => value === computeCell(Math.floor(index / columns), index % columns),
      );
    }),
    { seed: 1 },
  );
  t.throws(() => mj.mju_transpose(new Float64Array(4), [1, 2, 3, 4], -2, -2), /nr must be an integer from 0/);
  t.throws(
    () => mj.mju_sparse2dense(new Float64Array(2), [1], 1, 2, [1], [0], [5]),
    /colind must be indices below 2/,
  );
});
