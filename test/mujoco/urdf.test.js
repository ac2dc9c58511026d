import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ENGINES, Model, Spec } from 'mjgym';
import t from 'tap';

/** Every size from 1 to 9 gives a file of the same length. */
const createTetrahedron = (size) =>
  `v 0 0 0\nv ${size} 0 0\nv 0 ${size} 0\nv 0 0 ${size}\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n`;
const createCollision = (uri, attributes = '') =>
  `<collision><geometry><mesh filename="${uri}" ${attributes}/></geometry></collision>`;
const createUrdf = (content, extra = '') =>
  `<robot name="r">${extra}<link name="base">${content}</link></robot>`;
const SPHERE = '<collision><geometry><sphere radius=".2"/></geometry></collision>';

/** Returns each geom's tetrahedron size. Size 1 has a bounding radius of 1.1637. */
const getSizes = (model) => Array.from(model.geom_rbound, (radius) => Math.round(radius / 1.1637));

const packageRoot = t.testdir({
  arm: { 'base.obj': createTetrahedron(1), wrist: { 'base.obj': createTetrahedron(3) } },
  hand: { 'base.obj': createTetrahedron(2), 'a&b.obj': createTetrahedron(4) },
  robots: { 'base.obj': createTetrahedron(5) },
});
const [ARM_URDF, HAND_URDF] = ['arm', 'hand'].map((name) =>
  createUrdf(createCollision(`package://${name}/base.obj`)),
);

for (const engine of ENGINES) {
  t.test(`MuJoCo ${engine}`, async (t) => {
    const options = { engine, packageRoot };

    t.test('equal file names in two packages are different meshes', async (t) => {
      const sizes = [ARM_URDF, HAND_URDF].map((xml) => {
        const path = join(packageRoot, 'robots', 'robot.urdf');
        writeFileSync(path, xml);
        return [Model.fromString(xml, options), Model.fromFile(path, options)].flatMap(getSizes);
      });
      t.same(sizes, [
        [1, 1],
        [2, 2],
      ]);
    });

    t.test('one URDF may repeat a file name or a scale', async (t) => {
      const xml = createUrdf(
        [
          createCollision('package://arm/base.obj'),
          createCollision('package://arm/wrist/base.obj'),
          createCollision('package://arm/base.obj', 'scale="6 6 6"'),
          createCollision('package://arm/base.obj', 'scale="6 6 6"'),
          createCollision('package://hand/a&amp;b.obj'),
          createCollision('base.obj'),
        ].join(''),
      );
      const model = Model.fromString(xml, { ...options, assets: { 'base.obj': createTetrahedron(7) } });
      t.same(getSizes(model), [1, 3, 6, 6, 4, 7]);
      t.same(model.listNames('mesh'), ['base1', 'base2', 'base3', 'a&b', 'base']);
    });

    t.test('two robots compose, and the saved MJCF loads alone', async (t) => {
      const createJointed = (content) =>
        createUrdf(
          '',
          `<link name="tip">${content}</link><joint name="j" type="continuous"><parent link="base"/><child link="tip"/></joint>`,
        );
      const scene = Spec.fromString(createUrdf(SPHERE), { engine });
      for (const name of ['arm', 'hand']) {
        const robot = Spec.fromString(createJointed(createCollision(`package://${name}/base.obj`)), options);
        scene.worldbody.attach(robot, { prefix: `${name}/` });
      }
      t.same(getSizes(scene.compile()), [0, 1, 2]);
      t.same(getSizes(Model.fromString(scene.toXML(), { engine })), [0, 1, 2]);

      const assets = { 'base.obj': createTetrahedron(7) };
      scene.worldbody.attach(
        Spec.fromString(createJointed(createCollision('base.obj')), { engine, assets }),
        { prefix: 'tool/' },
      );
      t.same(getSizes(scene.compile()), [0, 1, 2, 7], 'an in-memory file does not replace them');
    });

    t.test('a file that the engine never opens is not required', async (t) => {
      const visual = '<visual><geometry><mesh filename="package://cameras/lens.dae"/></geometry></visual>';
      const gazebo = '<gazebo><plugin name="p" filename="package://plugins/libp.so"/></gazebo>';
      for (const xml of [createUrdf(visual + SPHERE), createUrdf(SPHERE, gazebo)])
        t.equal(Model.fromString(xml, { engine }).ngeom, 1);
    });

    t.test('strippath finds the bare name in assets or meshdir', async (t) => {
      const collision = createCollision('package://other/meshes/base.obj');
      const createCompiler = (attributes) => `<mujoco><compiler strippath="true" ${attributes}/></mujoco>`;
      const assets = { 'base.obj': createTetrahedron(7) };
      t.same(getSizes(Model.fromString(createUrdf(collision, createCompiler('')), { engine, assets })), [7]);
      const path = join(packageRoot, 'robots', 'stripped.urdf');
      writeFileSync(path, createUrdf(collision, createCompiler('meshdir="../hand"')));
      t.same(getSizes(Model.fromFile(path, { engine })), [2]);
    });

    t.test('a missing mesh is reported by its URI', async (t) => {
      t.throws(() => Model.fromString(createUrdf(createCollision('package://arm/elbow.obj')), options), {
        code: 'FILE_NOT_FOUND',
        message: `Cannot find package://arm/elbow.obj. It is not at ${join(packageRoot, 'arm', 'elbow.obj')}`,
      });
    });

    t.test('in-memory files of equal name and length are not confused', async (t) => {
      const xml = createUrdf(createCollision('base.obj'));
      const sizes = [1, 2, 3].flatMap((size) =>
        getSizes(Model.fromString(xml, { engine, assets: { 'base.obj': createTetrahedron(size) } })),
      );
      t.same(sizes, [1, 2, 3]);
    });
  });
}
