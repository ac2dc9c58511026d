import { Data, ENGINES, Model, mj, Spec } from 'mjgym';
import t from 'tap';
import { ARM } from '../support/fixtures/models.js';

const GRIPPER = `<mujoco><asset><mesh name="pad" file="pad.obj"/></asset><worldbody><geom name="stand" size=".01"/>
  <body name="palm" pos="0 0 .1"><joint name="slide" type="slide"/><geom type="mesh" mesh="pad"/></body></worldbody>
  <actuator><position name="grip" joint="slide" kp="7"/></actuator></mujoco>`;
const PAD = 'v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n';

for (const engine of ENGINES) {
  t.test(`MuJoCo ${engine}`, async (t) => {
    t.test('a model built in code moves as the same one in XML', async (t) => {
      const spec = new Spec({ engine });
      spec.option.timestep = 0.004;
      const heavy = spec.addDefaultClass('heavy');
      heavy.geom.density = 3000;
      const body = spec.worldbody.add('body', { name: 'bob', pos: [0, 0, 1] });
      body.add('joint', { name: 'pivot', axis: [0, 1, 0] });
      body.add('geom', { class: heavy, type: 'capsule', size: [0.05], fromto: [0, 0, 0, 0.4, 0, 0] });
      spec.add('actuator', { trntype: 'joint', target: 'pivot', gear: [2] });
      const xml = `<mujoco><option timestep=".004"/><worldbody><body pos="0 0 1"><joint name="pivot" axis="0 1 0"/>
        <geom type="capsule" density="3000" size=".05" fromto="0 0 0 .4 0 0"/></body></worldbody>
        <actuator><motor joint="pivot" gear="2"/></actuator></mujoco>`;
      const [built, parsed, saved] = [
        spec.compile(),
        Model.fromString(xml, { engine }),
        Model.fromString(spec.toXML(), { engine }),
      ].map((model) => {
        const data = new Data(model);
        data.ctrl[0] = 1;
        data.step(100);
        return data.qpos[0];
      });
      t.equal(built, parsed);
      t.ok(Math.abs(saved - parsed) < 1e-4);
    });

    t.test('reads and writes each kind of field', async (t) => {
      const spec = Spec.fromString(ARM, { engine });
      const [box, mesh, material] = [
        spec.find('geom', 'box'),
        spec.find('mesh', 'wedge'),
        spec.find('material', 'grid'),
      ];
      t.same(
        [spec.modelname, spec.compiler.eulerseq, spec.compiler.degree, spec.visual.quality.shadowsize],
        ['arm', 'xyz', true, 4096],
      );
      t.same(
        [box.type, box.size, box.condim, mesh.uservert.length, material.textures[1]],
        ['box', [0.1, 0.1, 0.1], 3, 12, 'grid'],
      );
      t.equal(mj.mjs_getParent(box), spec.find('body', 'box'));
      Object.assign(box, { name: 'коробка', type: 'sphere', rgba: [1, 0, 0, 1], userdata: [4, 5] });
      material.textures = [];
      spec.memory = 2 ** 20;
      const model = spec.compile();
      t.same([...model.geom('коробка').user, ...model.geom('коробка').rgba], [4, 5, 1, 0, 0, 1]);
      t.same([model.mat_texid[1], model.narena, spec.find('geom', 'коробка') === box], [-1, 2 ** 20, true]);
      t.throws(() => box.size.fill(1), TypeError);
      t.throws(() => Object.assign(box, { type: 'cube' }), /Unknown geom.type 'cube'/);
      t.throws(() => Object.assign(box, { size: [1, 2, 3, 4] }), /list of 3 numbers/);
      t.throws(() => spec.worldbody.add('geom', { colour: [1] }), /Unknown field of a geom 'colour'/);
      t.equal(spec.list('geom').length, 6);
    });

    t.test('attaches copies of another spec, without modifying it', async (t) => {
      const [arm, gripper] = [
        Spec.fromString(ARM, { engine }),
        Spec.fromString(GRIPPER, { engine, assets: { 'pad.obj': PAD } }),
      ];
      arm.find('key', 'raised').delete();
      arm.find('site', 'tip').attach(gripper, { prefix: 'a/' });
      arm.worldbody.attach(gripper.find('body', 'palm'), { prefix: 'b/' });
      t.same(gripper.compile().listNames('actuator'), ['grip']);
      gripper.dispose();
      const model = arm.clone().compile();
      t.same(model.listNames('actuator'), ['lift', 'pull', 'a/grip', 'b/grip']);
      t.same(
        [model.name('body', model.body('a/palm').parentid[0]), ...model.body('a/palm').pos],
        ['hand', 0.2, 0.05, 0.1],
      );
      t.same(
        model.listNames('geom').filter((name) => name.includes('stand')),
        ['a/stand'],
      );
    });

    t.test('accessing a deleted element throws', async (t) => {
      const spec = Spec.fromString(ARM, { engine });
      const [hand, tip, cord, box] = [
        spec.find('body', 'hand'),
        spec.find('site', 'tip'),
        spec.find('tendon', 'cord'),
        spec.find('geom', 'box'),
      ];
      spec.find('key', 'raised').delete();
      hand.delete();
      for (const element of [hand, tip, cord]) t.throws(() => element.name, /has been deleted/);
      t.same(spec.compile().listNames('body'), ['world', 'upper', 'box']);

      const visualOnly = new Spec({ engine });
      const visualGeom = visualOnly.worldbody.add('geom', { size: [1], contype: 0, conaffinity: 0 });
      visualOnly.compiler.discardvisual = true;
      t.equal(visualOnly.compile().ngeom, 0);
      // Some engines also delete the visual geom from the spec.
      if (visualOnly.list('geom').length === 0) t.throws(() => visualGeom.size, /has been deleted/);
      spec.dispose();
      t.throws(() => box.size, /disposed/);
    });

    t.test("lists a body's children and its subtree", async (t) => {
      const spec = Spec.fromString(ARM, { engine });
      const listNames = (body, kind, options) => body.listChildren(kind, options).map(({ name }) => name);
      const model = spec.compile();
      t.same(listNames(spec.worldbody, 'body'), ['upper', 'box']);
      t.same(listNames(spec.worldbody, 'geom'), ['floor', 'hill', 'wedge']);
      t.same(listNames(spec.worldbody, 'body', { recursive: true }), model.listNames('body').slice(1));
      t.same(listNames(spec.worldbody, 'geom', { recursive: true }), model.listNames('geom'));
      t.same(listNames(spec.find('body', 'upper'), 'joint', { recursive: true }), ['shoulder', 'elbow']);
      t.same(listNames(spec.find('body', 'box'), 'camera'), []);
      t.throws(() => spec.find('geom', 'box').listChildren('geom'), /must be a Spec's body/);
    });

    t.test('a freejoint inherits no default class', async (t) => {
      const spec = Spec.fromString('<mujoco><default><joint damping="3" armature="2"/></default></mujoco>', {
        engine,
      });
      const body = spec.worldbody.add('body');
      body.add('geom', { size: [1] });
      const joint = body.add('freejoint', { name: 'root' });
      const model = spec.compile();
      t.same([joint.type, model.nq, ...model.joint('root').armature], ['free', 7, 0, 0, 0, 0, 0, 0]);
    });

    t.test('recompile keeps the state of the elements that remain, named or not', async (t) => {
      const createBall = (name, joint) =>
        `<body ${name}><joint ${joint}/><geom size=".1" contype="0"/></body>`;
      const spec = Spec.fromString(
        `<mujoco><worldbody>${createBall('name="first"', 'name="a" type="slide"')}${createBall('', 'type="ball"')}
          ${createBall('', 'name="c" type="slide"')}<body name="target" mocap="true"/></worldbody>
          <actuator><motor joint="a"/><general joint="c" dyntype="filter"/></actuator></mujoco>`,
        { engine },
      );
      const before = new Data(spec.compile().clone());
      before.ctrl.set([1, 2]);
      before.qvel.set([0, 1, 2, 3]);
      before.mocap_pos.set([4, 5, 6]);
      before.step(20);

      spec.find('body', 'first').delete();
      const added = spec.worldbody.add('body', { pos: [0, 0, 9] });
      added.add('freejoint');
      added.add('geom', { size: [0.1] });
      spec.compile();
      const { model, data } = spec.recompile(before);
      t.equal(data.model, model);
      t.same([...data.qpos], [...before.qpos.subarray(1), 0, 0, 9, 1, 0, 0, 0]);
      t.same([...data.qvel], [...before.qvel.subarray(1), 0, 0, 0, 0, 0, 0]);
      t.same(
        [data.time, ...data.ctrl, ...data.act, ...data.mocap_pos],
        [before.time, 2, before.act[0], 4, 5, 6],
      );
      t.throws(() => spec.clone().recompile(data), /a Data of a model that this Spec compiled/);
    });

    t.test('a plugin instance takes attributes', async (t) => {
      const spec = Spec.fromString(
        '<mujoco><worldbody><body><joint name="j" type="slide"/><geom size=".1"/></body></worldbody></mujoco>',
        { engine },
      );
      const addPid = () => spec.addPlugin('mujoco.pid', 'pid', { kp: 40 });
      if (engine === '3.3.1') return void t.throws(addPid, { code: 'UNSUPPORTED' });
      t.throws(() => spec.addPlugin('mujoco.missing', 'pid'), /mujoco.missing/);
      addPid();
      spec.add('actuator', {
        trntype: 'joint',
        target: 'j',
        plugin: { active: true, name: 'pid', plugin_name: 'mujoco.pid' },
      });
      for (const model of [spec.compile(), Model.fromString(spec.toXML(), { engine })]) {
        const data = new Data(model);
        data.ctrl[0] = 0.5;
        data.forward();
        t.equal(data.actuator_force[0], 20);
      }
    });

    t.test('every vector field takes a plain or a typed array', async (t) => {
      const spec = Spec.fromString(ARM, { engine });
      const geom = spec.find('geom', 'box');
      for (const convert of [(values) => values, (values) => Float32Array.from(values)]) {
        Object.assign(geom, {
          pos: convert([1, 2, 3]),
          alt: { euler: convert([0, 0, 90]) },
          userdata: convert([7]),
        });
        spec.option.gravity = convert([0, 0, -1]);
        t.same(
          [geom.pos, geom.alt.euler, geom.userdata, spec.option.gravity],
          [[1, 2, 3], [0, 0, 90], [7], [0, 0, -1]],
        );
      }
    });

    t.test('a missing target is an error, never a dropped element', async (t) => {
      const spec = Spec.fromString(ARM, { engine });
      spec.add('actuator', { trntype: 'joint', target: 'knee' });
      t.throws(() => spec.compile(), /knee/);
      t.throws(() => spec.clone().compile(), /knee|does not exist/);
    });
  });
}
