import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Data, ENGINES, Model, mj } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { loadEngine } from '#lib/mujoco/engine.js';
import { ARM } from '../support/fixtures/models.js';

const TETRAHEDRON = 'v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n';
const WITH_MESH =
  '<mujoco><asset><mesh file="t.obj"/></asset><worldbody><geom type="mesh" mesh="t"/></worldbody></mujoco>';

function createBinaryStl() {
  const corners = [
    [0, 0, 0],
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
  ];
  const bytes = Buffer.alloc(84 + 4 * 50);
  bytes.writeUInt32LE(4, 80);
  for (const [face, ids] of [
    [0, 2, 1],
    [0, 1, 3],
    [0, 3, 2],
    [1, 2, 3],
  ].entries()) {
    for (const [index, value] of ids.flatMap((id) => corners[id]).entries())
      bytes.writeFloatLE(value, 96 + 50 * face + 4 * index);
  }
  return bytes;
}

const createUrdf = (uri) => `<robot name="r"><!-- <mesh filename="package://old/gone.stl"/> -->
  <link name="base"><collision><geometry><mesh filename="${uri}"/></geometry></collision></link>
  <link name="arm"><collision><geometry><box size="1 1 1"/></geometry></collision></link>
  <joint name="hinge" type="continuous"><parent link="base"/><child link="arm"/><axis xyz="0 0 1"/></joint></robot>`;

for (const engine of ENGINES) {
  t.test(`MuJoCo ${engine}`, async (t) => {
    const model = Model.fromString(ARM, { engine });

    t.test('has sizes, names and rows', async (t) => {
      t.same([model.engine, model.nq, model.nv, model.nu, model.nbody], [engine, 12, 10, 2, 4]);
      t.same(model.listNames('joint'), ['shoulder', 'elbow', 'box']);
      t.same([...model.jnt_qposadr], [0, 1, 5]);
      t.same([...model.body('hand').pos], [0.3, 0, 0]);
      t.same([...model.joint('elbow').damping], [0.1, 0.1, 0.1]);
      t.same([...model.joint('box').qpos0], [1, 0, 0.099, 1, 0, 0, 0]);
      t.same([model.id('body', 'hand'), model.name('body', 2), model.key('raised').qpos[0]], [2, 'hand', -1]);
      t.throws(() => model.body('hnad'), /Unknown body 'hnad'\. Did you mean 'hand'\?/);
      t.throws(() => model.geom(99), /from 0 to 5; got 99/);
    });

    t.test('types and serves every array in the X-macros', async (t) => {
      const types = readFileSync(getPackagePath('dist/mujoco/generated/fields.d.ts'), 'utf8');
      const { modelArrays, dataArrays } = loadEngine(engine);
      const data = new Data(model);
      data.forward();
      for (const [owner, arrays, name] of [
        [model, modelArrays, 'ModelFields'],
        [data, dataArrays, 'DataFields'],
      ]) {
        const declared = types.slice(types.indexOf(`interface ${name} `)).split('\n}')[0];
        const missing = [...arrays.keys()].filter(
          (field) => !new RegExp(`readonly ${field}\\??:`).test(declared) || !(owner[field].length >= 0),
        );
        t.same(missing, []);
        t.ok(arrays.size > 100);
      }
    });

    t.test('writes to floats and settings reach the engine, and not a clone', async (t) => {
      const [light, heavy] = [model.clone(), model.clone()];
      light.opt.gravity[2] = -1;
      light.opt.timestep = 0.01;
      heavy.body('box').mass = [50];
      const data = new Data(light);
      data.joint('box').qpos[2] = 5;
      data.step();
      t.same([data.joint('box').qvel[2], data.time], [-0.01, 0.01]);
      t.same([model.opt.gravity[2], light.clone().opt.gravity[2]], [-9.81, -1]);
      t.equal(Math.round(mj.mj_getTotalmass(heavy) - mj.mj_getTotalmass(model)), 42);
      t.throws(
        () => Object.assign(light.opt, { integrator: 99 }),
        /one of model.enums.mjtIntegrator; got 99/,
      );
      t.throws(() => Object.assign(light.opt, { timestpe: 1 }), TypeError);
      t.throws(() => Object.assign(light, { body_mass: [1] }), /list of 4 numbers/);
    });

    t.test(
      'writes by the engine or through a view affect only that clone and its later clones',
      async (t) => {
        const compiled = model.toBytes();
        const [edited, unrelated] = [model.clone(), model.clone()];
        const data = new Data(edited);
        data.step(); // before the first view of any array
        mj.mj_setTotalmass(edited, 100);
        mj.mj_setConst(edited, data);
        const child = edited.clone();
        t.same(child.toBytes(), edited.toBytes());
        edited.body_mass.fill(1);
        t.equal(Math.round(mj.mj_getTotalmass(child)), 100);
        t.same([unrelated.toBytes(), model.toBytes()], [compiled, compiled]);
      },
    );

    t.test('index arrays are copies with checked setters', async (t) => {
      const clone = model.clone();
      clone.geom_bodyid.fill(1e9);
      t.same(clone.geom_bodyid, model.geom_bodyid);
      t.throws(() => Object.assign(clone, { geom_bodyid: model.geom_bodyid }), /read-only/);
      clone.setIndex('geom_matid', 3, 0);
      t.same([clone.geom(3).matid[0], model.geom(3).matid[0]], [0, -1]);
      t.throws(() => clone.setIndex('geom_matid', 3, 1), /from -1 to 0; got 1/);
      t.throws(() => clone.setIndex('geom_bodyid', 3, 1), /Unknown settable/);
    });

    t.test('assets are copied on write', async (t) => {
      const first = model.clone();
      first.setTexture('grid', new Uint8Array(24).fill(7));
      const second = first.clone();
      first.setTexture('grid', new Uint8Array(24).fill(9));
      first.setMesh('wedge', { vertices: model.mesh_vert.map((x) => 2 * x) });
      first.setHeightField('hill', [0, 1, 0, 1, 0, 1]);
      t.same(
        [model, second, first].map((item) => item.tex_data[0]),
        [255, 7, 9],
      );
      t.same([first.mesh_vert[0], second.mesh_vert[0]], [2 * model.mesh_vert[0], model.mesh_vert[0]]);
      t.same([first.hfield_data[1], model.hfield_data[1]], [1, 0]);
      t.throws(() => first.setTexture('grid', new Uint8Array(5)), /2 x 4 x 3 = 24 bytes/);
      t.throws(() => first.setHeightField('hill', [0, 1, 0, 1, 0, Number.NaN]), /finite/);
    });

    t.test('loads files with a BOM, CRLF, upper-case extensions and non-ASCII paths', async (t) => {
      const directory = t.testdir({
        'модель 1': {
          'Arm.XML': `\ufeff${ARM.replaceAll('\n', '\r\n')}`,
          'mesh.xml': WITH_MESH,
          't.obj': TETRAHEDRON,
        },
        'arm.MJB': Buffer.from(model.toBytes()),
        'utf16.xml': Buffer.from(`\ufeff${ARM}`, 'utf16le'),
        'cut.mjb': Buffer.from(model.toBytes().subarray(0, 2000)),
      });
      const loadModel = (name) => Model.fromFile(join(directory, name), { engine });
      t.same(loadModel('модель 1/Arm.XML').body_mass, model.body_mass);
      t.same(
        Model.fromFile(pathToFileURL(join(directory, 'arm.MJB')), { engine }).toBytes(),
        model.toBytes(),
      );
      t.equal(loadModel('модель 1/mesh.xml').nmeshface, 4);
      t.equal(
        Model.fromString(`\ufeff${WITH_MESH}`, { engine, assets: { 't.obj': TETRAHEDRON } }).nmeshface,
        4,
      );
      t.throws(() => loadModel('utf16.xml'), /utf16.xml is not UTF-8/);
      t.throws(() => loadModel('cut.mjb'), { code: 'BAD_MODEL' });
      t.throws(() => loadModel('nothing.xml'), /no file at .*nothing.xml/);
    });

    t.test('finds the meshes of a URDF from CAD', async (t) => {
      const uri = 'package://2R NEW/meshes/Fixed base.STL';
      const directory = t.testdir({
        '2R NEW': { meshes: { 'Fixed base.STL': createBinaryStl() }, 'robot.urdf': createUrdf(uri) },
      });
      const path = join(directory, '2R NEW', 'robot.urdf');
      for (const packageRoot of [directory, { '2R NEW': join(directory, '2R NEW') }]) {
        const robot = Model.fromFile(path, { engine, packageRoot });
        t.same([robot.nmeshface, robot.listNames('joint')], [4, ['hinge']]);
      }
      t.throws(() => Model.fromFile(path, { engine }), {
        message: `Cannot find ${uri}. Give the option packageRoot.`,
      });
    });

    t.test('reports the cause of a load error', async (t) => {
      t.throws(() => Model.fromString('<mujoco>\n<wordbody/></mujoco>', { engine }), /wordbody.*line 2/s);
      t.throws(() => Model.fromString(WITH_MESH, { engine }), /t\.obj/);
      t.throws(() => Model.fromString(`<mujoco>${'<body>'.repeat(100_000)}`, { engine }), {
        code: 'BAD_MODEL',
      });
      t.notOk(readdirSync('.').includes('MUJOCO_LOG.TXT'));
    });

    t.test("has the wheel's plugins", async (t) => {
      const xml = `<mujoco><extension><plugin plugin="mujoco.pid"/></extension>
        <worldbody><body><joint name="j" type="slide"/><geom size=".1"/></body></worldbody>
        <actuator><plugin joint="j" plugin="mujoco.pid"><config key="kp" value="40"/></plugin></actuator></mujoco>`;
      const data = new Data(Model.fromString(xml, { engine }));
      data.reset();
      data.ctrl[0] = 0.5;
      data.forward();
      t.equal(data.actuator_force[0], 20);
    });
  });
}

t.test('refuses unknown engines and options', async (t) => {
  t.throws(() => Model.fromString(ARM, { engine: '3.15' }), /Did you mean '3.15.0'/);
  t.throws(() => Model.fromString(ARM, { asset: {} }), /Did you mean 'assets'/);
  t.throws(
    () => Model.fromBytes(Model.fromString(ARM).toBytes(), { engine: '3.3.1' }),
    /only on the engine version/,
  );
});

t.test("passes a load's warnings to onWarning", async (t) => {
  const warnings = [];
  Model.fromString(ARM.replace('<asset>', '<compiler settotalmass="3"/><asset>'), {
    onWarning: (text) => warnings.push(text),
  });
  t.match(warnings, [/settotalmass/]);
});
