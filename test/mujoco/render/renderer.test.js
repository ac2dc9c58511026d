import { join } from 'node:path';
import { Batch, Data, Model, Renderer, Work } from 'mjgym';
import t from 'tap';
import { createEditableScene } from '../../support/rendering/editable-scene.js';
import { computePsnr, writePng } from '../../support/rendering/images.js';

const data = createEditableScene();
const { model } = data;
const SMALL = { width: 40, height: 30 };

t.test('frames are tensors that belong to the caller', async (t) => {
  t.match(new Renderer(model), { width: 640, height: 480, backend: 'cpu', device: undefined });
  const otherData = createEditableScene(data);
  const renderer = new Renderer(otherData.model, { ...SMALL, camera: 'front' });
  const frame = renderer.render(otherData);
  const copy = frame.data.slice();
  t.strictSame(frame.shape, [30, 40, 3]);
  t.strictSame(renderer.render(otherData, { mode: 'depth' }).shape, [30, 40]);
  t.strictSame(renderer.render(otherData, { mode: 'segmentation' }).shape, [30, 40, 2]);

  otherData.step(100);
  const output = new Uint8Array(3600 + 2).fill(7);
  const secondFrame = renderer.render(otherData, { output: output.subarray(1, -1) });
  t.equal(computePsnr(frame, copy), Infinity, 'a later frame leaves it alone');
  t.ok(computePsnr(secondFrame, copy) < 40);
  t.equal(secondFrame.data.buffer, output.buffer, 'an output is used in place');
  t.same([output[0], output.at(-1)], [7, 7], 'and nothing around it is touched');
});

t.test("a frame's options override the renderer's", async (t) => {
  const renderFrame = (defaults, options) =>
    new Renderer(model, { ...SMALL, ...defaults }).render(data, options);
  const expected = renderFrame({}, { camera: 'front', flags: { shadow: false, skybox: false } });
  const defaults = { camera: 'rider', flags: { shadow: false } };
  t.equal(computePsnr(renderFrame(defaults, { camera: 0, flags: { skybox: false } }), expected), Infinity);
  t.equal(computePsnr(renderFrame(defaults, { camera: undefined }), renderFrame({}, defaults)), Infinity);
  t.equal(computePsnr(renderFrame({}, { camera: -1 }), renderFrame({}, { camera: {} })), Infinity);
  t.ok(computePsnr(renderFrame(defaults, {}), expected) < 30);
});

t.test('every instruction set gives the same bytes', async (t) => {
  const frames = [];
  for (let simd = 0; simd < 3; simd++) {
    const otherData = createEditableScene(data);
    try {
      const renderer = new Renderer(model, { width: 131, height: 77, camera: 'front', simd });
      const modes = ['rgb', 'rgb', 'rgb', 'depth', 'segmentation'];
      const images = modes.map((mode) => {
        otherData.step(30);
        return renderer.render(otherData, { mode }).data.join();
      });
      frames.push(images.join());
    } catch (error) {
      t.match(error.message, /^simd must be/, 'this processor has no wider one');
    }
  }
  t.equal(new Set(frames).size, 1, `${frames.length} of them`);
});

t.test('the smallest and the longest images', async (t) => {
  for (const [width, height] of [
    [1, 1],
    [8192, 1],
    [1, 8192],
  ]) {
    const { data: pixels } = new Renderer(model, { width, height, camera: 'front' }).render(data);
    t.ok(pixels.length === width * height * 3 && pixels.some((level) => level > 0), `${width} x ${height}`);
  }
});

t.test('bad options are named', async (t) => {
  const cases = [
    [{ width: 0 }, /width must be an integer from 1 to 8192; got 0/],
    [{ height: 8193 }, /height must be an integer from 1 to 8192/],
    [{ widht: 4 }, /Unknown Renderer option 'widht'. Did you mean 'width'/],
    [{ backend: 'gl' }, /Unknown backend 'gl'/],
    [{ device: 0 }, /backend must be 'gpu' or 'egl' when `device` is set/],
    [{ backend: 'egl', device: 'cuda' }, /device must be an integer >= 0 or 'gpu'/],
    [{ threads: 0 }, /threads must be/],
    [{ camera: 'frnt' }, /Unknown camera 'frnt'. Did you mean 'front'/],
    [{ camera: 2 }, /camera id must be an integer from 0 to 1/],
    [{ camera: null }, /camera must be a string or a number or an object; got null/],
    [{ camera: { lookat: [0, 0] } }, /camera.lookat must be/],
    [{ camera: { distance: Number.NaN } }, /camera.distance must be a number; got NaN/],
    [{ camera: { trackBody: 'bal' } }, /Unknown body 'bal'/],
    [{ mode: 'rgba' }, /Unknown mode 'rgba'/],
    [{ flip: true }, /flip must be 'none' or .*; got true/],
    [{ geomGroups: [6] }, /geomGroups\[0\] must be an integer from 0 to 5/],
    [{ siteGroups: 1 }, /siteGroups must be an array/],
    [{ flags: { shadows: false } }, /Unknown render flag 'shadows'. Did you mean 'shadow'/],
    [{ flags: { shadow: 0 } }, /flags.shadow must be true or false/],
    [{ flags: { segment: true } }, /Use mode: 'segmentation'/],
    [{ label: 'geom' }, /Unknown Renderer option 'label'/],
  ];
  for (const [options, message] of cases)
    t.throws(() => new Renderer(model, options), message, String(message));
  t.throws(() => new Renderer(data), /model must be a Model/);
});

t.test('a frame that is refused leaves the renderer usable', async (t) => {
  const renderer = new Renderer(model, SMALL);
  const expected = renderer.render(data);
  const createEditedCopy = (edit) => {
    const copy = createEditableScene(data);
    edit(copy.model);
    return copy;
  };
  const cases = [
    [model, {}, /must be a Data/],
    [data, { output: new Uint8Array(5) }, /output must be a Uint8Array of 30 x 40 x 3 = 3600 items/],
    [data, { output: new Uint8Array(1200), mode: 'depth' }, /output must be a Float32Array/],
    [data, { width: 3 }, /Unknown render\(\) option 'width'/],
    [new Data(model), {}, /call data.forward\(\)/],
    [createEditableScene(), {}, /belongs to another model/],
    [createEditableScene({ engine: '3.3.1' }), {}, /engine must be the renderer's/],
    [createEditedCopy(({ vis }) => Object.assign(vis.map, { znear: 0 })), {}, /znear and zfar/],
    [createEditedCopy(({ stat }) => Object.assign(stat, { extent: Infinity })), {}, /stat.extent/],
    [
      createEditedCopy(({ vis }) => Object.assign(vis.quality, { numslices: 0 })),
      {},
      /numslices must be from 1 to 1024/,
    ],
    [
      createEditedCopy(({ vis }) => Object.assign(vis.quality, { numstacks: 1 })),
      {},
      /numstacks must be from 2/,
    ],
  ];
  for (const [input, options, message] of cases)
    t.throws(() => renderer.render(input, options), message, String(message));
  t.throws(() => renderer.view().renderBatch([data, new Data(model)]), /Simulation 1 failed/);
  t.equal(computePsnr(renderer.render(data), expected), Infinity);
});

t.test('non-finite and out-of-range values do not crash', async (t) => {
  const fields = [
    'geom_size',
    'geom_rgba',
    'mat_texrepeat',
    'mat_shininess',
    'mat_reflectance',
    'hfield_size',
  ];
  fields.push('light_dir', 'light_cutoff', 'light_exponent', 'cam_fovy', 'cam_pos', 'body_pos', 'site_size');
  for (const field of fields) {
    const renderFrame = (value) => {
      const copy = createEditableScene(data);
      copy.model[field].fill(value);
      copy.call('kinematics');
      copy.call('camlight');
      return new Renderer(copy.model, { ...SMALL, camera: 'front' }).render(copy);
    };
    t.doesNotThrow(() => [Number.NaN, Infinity, -1, 0, 1e30].map(renderFrame), field);
  }
});

t.test('a scene grows for any number of decorations', async (t) => {
  const warnings = t.capture(process, 'emitWarning');
  for (const engine of ['4.2.0', '3.3.1']) {
    // Lights are listed after cameras, and only the light is visible.
    const renderFrame = (cameras) => {
      const xml = `<mujoco><statistic extent="1" center="0 0 0" meansize="1"/>
        <visual><quality numslices="4" numstacks="2" numquads="1"/></visual>
        <worldbody><light/>${'<camera pos="0 -40 0"/>'.repeat(cameras)}</worldbody></mujoco>`;
      const cameraScene = new Data(Model.fromString(xml, { engine }));
      cameraScene.forward();
      return new Renderer(cameraScene.model, SMALL).render(cameraScene, {
        flags: { camera: true, light: true },
      });
    };
    const frame = renderFrame(6000);
    t.ok(frame.data.some((level) => level > 0) && computePsnr(frame, renderFrame(0)) === Infinity, engine);
  }
  t.same(warnings(), []);
});

t.test('dispose ends the renderer and its views', async (t) => {
  const renderer = new Renderer(model, SMALL);
  const view = renderer.view();
  const recorded = view.record(new Work(data), view.allocate());
  renderer[Symbol.dispose]();
  renderer.dispose();
  for (const operation of [() => renderer.render(data), () => view.render(data), () => recorded.run()]) {
    t.throws(operation, { code: 'DISPOSED' });
  }
});

t.test('a texture that the model only refers to is read at the first frame', async (t) => {
  const directory = t.testdir();
  writePng(join(directory, 'paint.png'), new Renderer(model, SMALL).render(data));
  const renderFrame = (embed, file = 'paint.png') => {
    const xml = `<mujoco>
      <asset><texture name="paint" type="2d" file="${join(directory, file)}" embed="${embed}"/>
        <material name="paint" texture="paint"/></asset>
      <worldbody><geom type="box" size="1 1 1" material="paint"/></worldbody></mujoco>`;
    const boxData = new Data(Model.fromString(xml, { engine: '4.2.0' }));
    boxData.forward();
    t.equal(boxData.model.ntexdata > 0, embed);
    return new Renderer(boxData.model, SMALL).render(boxData);
  };
  t.equal(computePsnr(renderFrame(false), renderFrame(true)), Infinity);
  t.throws(() => renderFrame(false, 'gone.png'), /Texture 0 cannot be read.*gone\.png/s);
});

t.test('memory stays flat in a loop that frees nothing and never yields', async (t) => {
  const renderer = new Renderer(model, { width: 64, height: 64, threads: 1, flags: { shadow: false } });
  const allocateRepeatedly = (iterationCount) => {
    for (let iteration = 0; iteration < iterationCount; iteration++) {
      renderer.render(data, { camera: { azimuth: iteration } });
      new Renderer(model, { ...SMALL, threads: 1, mode: 'depth' }).render(data);
    }
    return process.memoryUsage.rss() / 2 ** 20;
  };
  const before = allocateRepeatedly(700);
  const growth = allocateRepeatedly(2100) - before;
  t.ok(growth < 50, `it grew by ${growth.toFixed(0)} MiB`);
});

t.test('an output that threads are drawing into cannot be transferred', async (t) => {
  const batch = new Batch(Model.fromString('<mujoco><worldbody><geom size="1"/></worldbody></mujoco>'), {
    size: 1,
  });
  const view = new Renderer(batch.data[0].model, { width: 64, height: 64 }).view();
  const frame = view.allocate();
  const pendingRender = batch.runAsync((work) => view.record(work.call('forward'), frame));
  try {
    structuredClone(frame, { transfer: [frame.buffer] });
  } catch (error) {
    t.equal(error.name, 'DataCloneError'); // Node 20 copies the buffer instead of throwing
  }
  await pendingRender;
  t.same(frame, view.render(batch.data[0]).data);
  const resizable = new Uint8Array(new ArrayBuffer(view.length, { maxByteLength: view.length }));
  t.throws(() => batch.run((work) => view.record(work, resizable)), /fixed length/);
});
