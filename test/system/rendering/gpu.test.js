// Compares the gpu renderer with the cpu renderer, on the first EGL device.
import fc from 'fast-check';
import { Batch, Benchmark, Data, ENGINES, Model, make, makeVec, Renderer } from 'mjgym';
import t from 'tap';
import { useLiberoAssets } from '../../support/benchmarks/libero-assets.js';
import { createEditableScene } from '../../support/rendering/editable-scene.js';
import { generateFeatureScenes } from '../../support/rendering/feature-scenes.js';
import { assertSameGeometry, computePsnrScores } from '../../support/rendering/frames.js';
import { computePsnr } from '../../support/rendering/images.js';
import { testRendererContract } from '../../support/rendering/renderer-contract.js';
import { GPU, renderEpisode, renderGeometry } from '../../support/rendering/replay.js';

const MIN_PSNR = 45;

process.env.MUJOCO_EGL_DEVICE_ID = String(GPU.device);
useLiberoAssets();

// While these are alive, each engine's shaders stay compiled.
const renderers = ENGINES.map((engine) => new Renderer(Model.fromString('<mujoco/>', { engine }), GPU));
for (const renderer of renderers) t.match(renderer.device, { index: GPU.device });
const getStatistics = () => renderers[0].getGpuStatistics();

function assertScores(t, scores) {
  const lowest = Math.min(...scores.map(([, score]) => score));
  const failures = scores.filter(([, score]) => !(score >= MIN_PSNR));
  t.same(failures, [], `${scores.length} frames reach ${MIN_PSNR} dB; worst ${lowest.toFixed(1)}`);
}

testRendererContract(t, GPU);

for (const engine of ENGINES) {
  t.test(`each feature of MuJoCo ${engine} is drawn, or refused by name`, async (t) => {
    const scores = [];
    const unsupportedFeatures = {};
    for (const { name, on } of generateFeatureScenes(engine)) {
      const options = { width: 127, height: 101, ...on.view };
      try {
        const frames = renderEpisode(on, { ...options, ...GPU });
        scores.push(...computePsnrScores(name, frames, renderEpisode(on, options)));
        assertSameGeometry(t, name, renderGeometry(on, { ...options, ...GPU }), renderGeometry(on, options));
      } catch (error) {
        if (error.code !== 'UNSUPPORTED') throw error;
        unsupportedFeatures[name] = /does not draw (\w+)/.exec(error.message)[1];
      }
    }
    assertScores(t, scores);
    t.same(unsupportedFeatures, {
      lines: 'lines',
      'bounding boxes': 'lines',
      ...(engine !== '3.3.1' && { 'cameras, lights and inertia': 'lines' }),
      wireframe: 'wireframes',
    });
  });
}

t.test('the built-in benchmarks give the same images through an env', async (t) => {
  const cases = [
    { type: 'metaworld', task: 'pick-place-v3' },
    {
      type: 'metaworld',
      task: 'door-open-v3',
      cameraName: 'gripperPOV',
      observationWidth: 84,
      observationHeight: 84,
    },
    { type: 'metaworld', task: 'pick-out-of-hole-v3', cameraName: 'corner' },
    { type: 'aloha', task: 'AlohaInsertion-v0' },
    { type: 'libero', task: 'libero_10', taskId: 2, observationWidth: 128, observationHeight: 128 },
    ...new Benchmark({ type: 'gymnasium', task: 'all' }).tasks.map(({ name }) => ({
      type: 'gymnasium',
      task: name,
    })),
  ];
  const scores = [];
  for (const options of cases) {
    const [gpuFrames, cpuFrames] = ['gpu', 'cpu'].map((renderer) => {
      const env = make({ ...options, renderer });
      env.reset({ seed: 3 });
      for (let step = 0; step < 3; step++) env.step(new Float32Array(env.actionSpace.size).fill(0.3));
      const frames = (options.type === 'libero' ? ['image', 'image2'] : [undefined]).map((name) =>
        env.render(name),
      );
      env.close();
      return frames;
    });
    scores.push(...computePsnrScores(options.task, gpuFrames, cpuFrames));
  }
  assertScores(t, scores);
});

t.test('a vector env gives the bytes of single envs', async (t) => {
  const options = { type: 'metaworld', renderer: 'gpu', observationWidth: 33, observationHeight: 21 };
  const envs = await makeVec({ ...options, task: 'push-v3', numEnvs: 5, threads: 32 });
  const { data } = (await envs.reset({ seed: 5 })).obs['observation.image'];
  await envs.close();
  const env = make({ ...options, task: 'push-v3' });
  for (let index = 0; index < 5; index++) {
    const { pixels } = env.reset({ seed: 5 + index, episode: index }).obs;
    t.equal(
      computePsnr(pixels, data.subarray(index * pixels.data.length, (index + 1) * pixels.data.length)),
      Infinity,
    );
  }
});

t.test('frames of any sizes, modes and cameras give the same bytes together as alone', async (t) => {
  const { model } = createEditableScene();
  const batch = new Batch(model, { size: 6, threads: 3 });
  batch.forward();
  const frameOptions = fc.record({
    width: fc.integer({ min: 1, max: 70 }),
    height: fc.integer({ min: 1, max: 70 }),
    mode: fc.constantFrom('rgb', 'depth', 'segmentation'),
    flip: fc.constantFrom('none', 'both'),
    camera: fc.record({ azimuth: fc.nat(359), elevation: fc.integer({ min: -89, max: 20 }) }),
  });
  const property = fc.property(fc.array(frameOptions, { minLength: 6, maxLength: 6 }), (optionsList) => {
    const views = optionsList.map((options) => new Renderer(model, { ...options, ...GPU }).view());
    const frames = views.map((view) => view.allocate());
    batch.run((work, index) => views[index].record(work, frames[index]));
    return views.every((view, index) => view.render(batch.data[index]).data.join() === frames[index].join());
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 10 }));
});

function createScene(asset, body) {
  const data = new Data(
    Model.fromString(`<mujoco><asset>${asset}</asset><worldbody>${body}</worldbody></mujoco>`),
  );
  data.forward();
  return data;
}

/** Renders with both backends. Returns the PSNR, and the change in the gpu renderer's statistics. */
function compareBackends(data, options) {
  const before = getStatistics();
  const [actual, expected] = [GPU, {}].map((backend) =>
    new Renderer(data.model, { ...options, ...backend }).render(data),
  );
  const changes = Object.entries(getStatistics()).map(([name, value]) => [name, value - before[name]]);
  return { psnr: computePsnr(actual, expected), ...Object.fromEntries(changes) };
}

t.test('a step uploads only records, and reads back only pixels and status words', async (t) => {
  const data = createEditableScene();
  const renderer = new Renderer(data.model, { width: 40, height: 30, camera: 'front', ...GPU });
  renderer.render(data);
  data.step(5);
  const { assetBytes, recordBytes, readbackBytes, frameCount } = compareBackends(data, {
    width: 40,
    height: 30,
    camera: 'front',
  });
  t.same({ assetBytes, frameCount }, { assetBytes: 0, frameCount: 1 });
  t.ok(recordBytes < 16_384, `${recordBytes} bytes up`);
  t.ok(readbackBytes < 40 * 30 * 3 + 256, `${readbackBytes} bytes down`);
  renderer.dispose();
});

t.test('a large mipmap level is uploaded when a frame first reads it', async (t) => {
  const data = createScene(
    `<texture name="noise" type="2d" builtin="flat" mark="random" markrgb="1 0 0" random="0.5" width="2048" height="2048"/>
     <material name="noise" texture="noise"/>`,
    '<geom type="plane" size="1 1 1" material="noise"/>',
  );
  const holder = new Renderer(data.model, { width: 1, height: 1, mode: 'rgb', ...GPU });
  holder.render(data); // keeps the converted texture alive
  const getOptions = (distance) => ({ width: 64, height: 64, camera: { distance, elevation: -90 } });
  t.match(compareBackends(data, getOptions(3)), { frameCount: 1, assetBytes: 0 });
  const near = compareBackends(data, getOptions(0.05));
  t.ok(
    near.psnr >= MIN_PSNR && near.frameCount === 2 && near.assetBytes > 2048 * 2048 * 4,
    'magnified',
    near,
  );
  holder.dispose();
});

t.test('a frame that overflows the triangle pool is drawn again in a larger one', async (t) => {
  // The top faces are coplanar and overlap, so the image also depends on depth rounding.
  const cylinders = Array.from({ length: 3000 }, (_, index) => {
    const [x, y] = [(index % 60) / 30 - 1, Math.floor(index / 60) / 25 - 1];
    return `<geom type="cylinder" size="0.02 0.03" pos="${x} ${y} 0.1" contype="0" conaffinity="0"/>`;
  });
  const data = createScene(
    '',
    `<light pos="0 -1 3" dir="0 0.3 -1"/><geom type="plane" size="1 1 1"/>${cylinders.join('')}`,
  );
  Object.assign(data.model.vis.quality, { numslices: 16, numstacks: 4 });
  const result = compareBackends(data, { width: 200, height: 150 });
  t.ok(result.psnr >= MIN_PSNR && result.frameCount > 1, 'the same image', result);
});

t.test('GPU memory stays flat while textures are replaced', async (t) => {
  const data = createScene(
    '<texture name="flat" type="2d" builtin="flat" width="1024" height="1024"/><material name="flat" texture="flat"/>',
    '<geom type="box" size="1 1 1" material="flat"/>',
  );
  const renderer = new Renderer(data.model, { width: 4, height: 4, ...GPU });
  const pixels = new Uint8Array(1024 * 1024 * 3);
  const replaceTextures = (count) => {
    for (let level = 0; level < count; level++) {
      data.model.setTexture(0, pixels.fill(200 + level));
      renderer.render(data);
    }
    return getStatistics();
  };
  const [before, after] = [replaceTextures(25), replaceTextures(50)];
  t.equal(
    after.deviceMemory,
    before.deviceMemory,
    `after ${(after.assetBytes - before.assetBytes) >> 20} MiB of uploads`,
  );
  t.ok(compareBackends(data, { width: 32, height: 32 }).psnr >= MIN_PSNR);
});

t.test('a frame past the limits is refused, and the renderer stays usable', async (t) => {
  const data = createScene('', '<geom size="1"/>'.repeat(5000));
  Object.assign(data.model.vis.quality, { numslices: 64, numstacks: 64 });
  t.throws(() => compareBackends(data, { width: 8, height: 8 }), {
    code: 'GPU_ERROR',
    message: /limit of \d+ triangles/,
  });
  t.ok(compareBackends(createEditableScene(), { width: 32, height: 32 }).psnr >= MIN_PSNR);
});

t.test('non-finite and out-of-range values do not crash or hang', async (t) => {
  const scene = createEditableScene();
  for (const field of [
    'geom_size',
    'geom_rgba',
    'mat_texrepeat',
    'light_dir',
    'light_cutoff',
    'cam_fovy',
    'body_pos',
  ]) {
    const render = (value) => {
      const copy = createEditableScene(scene);
      copy.model[field].fill(value);
      copy.call('kinematics');
      copy.call('camlight');
      return new Renderer(copy.model, { width: 40, height: 30, camera: 'front', ...GPU }).render(copy);
    };
    t.doesNotThrow(() => [Number.NaN, Infinity, -1, 0, 1e30].map(render), field);
  }
});
