import { Data, ENGINES, Model, Renderer, Rng, Spec } from 'mjgym';
import t from 'tap';
import { getSharedAssetMiB } from '../support/process/memory.js';

const TEXTURE_SIDE = 128;

function createPixels(seed) {
  const rng = new Rng(seed);
  return new Uint8Array(
    Float64Array.from({ length: (3 * TEXTURE_SIDE ** 2) / 8 }, () => rng.random()).buffer,
  );
}
const PIXELS = [0, 1, 2].map(createPixels);

/** A cube for each texture; the last one faces the camera. */
function createModel(engine, textureIndices, meshSize = 1) {
  const spec = Spec.fromString(
    '<mujoco><worldbody><light pos="0 0 9"/><camera name="top" pos="0 0 4"/></worldbody></mujoco>',
    { engine },
  );
  const corners = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((corner) =>
    [1, 2, 4].map((bit, axis) => (corner & bit ? 1 : -1) * [meshSize, 0.9, 0.8][axis]),
  );
  spec.add('mesh', { name: 'cube', uservert: corners });
  for (const index of textureIndices) {
    const name = `texture${index}`;
    spec.add('texture', {
      name,
      type: '2d',
      width: TEXTURE_SIDE,
      height: TEXTURE_SIDE,
      nchannel: 3,
      data: PIXELS[index],
    });
    spec.add('material', { name, textures: ['', name] });
  }
  spec.worldbody.add('geom', { type: 'mesh', meshname: 'cube', material: `texture${textureIndices.at(-1)}` });
  const model = spec.compile();
  spec.dispose();
  return model;
}

function createScene(model) {
  const [data, renderer] = [new Data(model), new Renderer(model, { width: 32, height: 32, camera: 'top' })];
  data.forward();
  return {
    render: () => Buffer.from(renderer.render(data).data),
    dispose() {
      for (const object of [renderer, data, model]) object.dispose();
    },
  };
}

for (const engine of ENGINES) {
  t.test(`MuJoCo ${engine}`, async (t) => {
    t.test(
      'a texture is stored once at any position in a model, and freed with its last model',
      async (t) => {
        // The 3 x 3 texture shifts the others within a memory page.
        const createTexture = (side, red) =>
          `<texture name="${side}-${red}" type="2d" builtin="checker" rgb1="${red} 0 0" width="${side}" height="${side}"/>`;
        const [small, red, black] = [createTexture(3, 1), createTexture(2048, 1), createTexture(2048, 0)];
        const load = (assets) => Model.fromString(`<mujoco><asset>${assets}</asset></mujoco>`, { engine });
        load(small).dispose();
        const baseline = process.memoryUsage.rss();
        const getGrowthMiB = () => (process.memoryUsage.rss() - baseline) / 2 ** 20;
        // Each loop would otherwise hold 240 MiB. The allocator retains a few textures of 12 MiB.
        const orders = [
          red + black,
          black + red,
          small + red + black,
          black + small + red,
          red + small + black,
        ];
        const models = [...orders, ...orders].map(load);
        t.ok(getGrowthMiB() < 120, `ten models with the same two textures take ${getGrowthMiB()} MiB`);
        for (const model of models) model.dispose();
        for (let index = 1; index <= 20; index++) load(createTexture(2048, index / 21)).dispose();
        t.ok(getGrowthMiB() < 120, `${getGrowthMiB()} MiB remain after 20 other textures`);
      },
    );

    t.test('equal meshes are stored once, and freed with their last model', async (t) => {
      const rng = new Rng(1);
      const uservert = Float32Array.from({ length: 9 * 10_000 }, () => rng.random());
      const baseline = getSharedAssetMiB();
      const storedMiB = [];
      const models = [1, 2, 3].map((radius) => {
        const spec = new Spec({ engine });
        spec.add('mesh', {
          name: 'soup',
          inertia: 'inertia_shell',
          uservert,
          userface: Array.from({ length: uservert.length / 3 }, (_, index) => index),
        });
        spec.worldbody.add('geom', { size: [radius] });
        const model = spec.compile();
        storedMiB.push(getSharedAssetMiB() - baseline);
        return model;
      });
      // Three copies without sharing. Arrays that also describe the sphere's body may differ.
      t.ok(storedMiB[0] > 1 && storedMiB[2] < 2 * storedMiB[0], `${storedMiB} MiB`);
      t.ok(models[0].mesh_vert.every((value, index) => value === models[2].mesh_vert[index]));
      for (const model of models) model.dispose();
      t.equal(getSharedAssetMiB(), baseline);
    });

    t.test('models that share assets render and change independently', async (t) => {
      const variants = [[[0, 1]], [[2, 1]], [[1, 0]], [[0, 1], 0.5]];
      const expected = variants.map((variant) => {
        const scene = createScene(createModel(engine, ...variant));
        const frame = scene.render();
        scene.dispose();
        return frame;
      });
      t.same(
        expected.map((frame) => frame.equals(expected[0])),
        [true, true, false, false],
      );

      const models = variants.map((variant) => createModel(engine, ...variant));
      const scenes = models.map(createScene);
      t.same(
        scenes.map((scene) => scene.render()),
        expected,
      );
      t.ok(Buffer.concat([PIXELS[2], PIXELS[1]]).equals(models[1].tex_data));
      models[0].setTexture('texture1', PIXELS[0]);
      t.same([scenes[0].render(), scenes[1].render()], [expected[2], expected[1]]);
      t.ok(Buffer.concat([PIXELS[0], PIXELS[0]]).equals(models[0].tex_data));
      scenes[0].dispose();
      t.same(scenes[1].render(), expected[1]);
      for (const scene of scenes) scene.dispose();
    });

    t.test('a background compilation equals a blocking one, and does not block', async (t) => {
      const xml = `<mujoco><asset><texture name="t" type="2d" builtin="checker" width="1024" height="1024"/></asset>
        <worldbody><geom size="1"/></worldbody></mujoco>`;
      let hasYielded = false;
      setImmediate(() => {
        hasYielded = true;
      });
      const models = await Promise.all([0, 1, 2, 3].map(() => Model.fromStringAsync(xml, { engine })));
      const expected = Model.fromString(xml, { engine });
      t.ok(hasYielded && models.every((model) => Buffer.from(model.toBytes()).equals(expected.toBytes())));
      t.same(models[0].source, expected.source);
      for (const model of [expected, ...models]) model.dispose();

      await t.rejects(
        Model.fromStringAsync(xml.replace('size="1"', 'material="missing" size="1"'), { engine }),
        { code: 'BAD_MODEL', message: /Cannot load the XML: .*missing/ },
      );
      await t.rejects(Model.fromFileAsync('missing.xml', { engine }), { code: 'FILE_NOT_FOUND' });
    });
  });
}

t.test('a background compilation passes its warnings to onWarning', async (t) => {
  const warnings = [];
  const xml =
    '<mujoco><compiler settotalmass="3"/><worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>';
  await Model.fromStringAsync(xml, { onWarning: (message) => warnings.push(message) });
  t.match(warnings, [/settotalmass/]);
});
