// The contract of every backend. `backend` holds the Renderer options that select one.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import fc from 'fast-check';
import { Batch, Data, ENGINES, Model, Renderer } from 'mjgym';
import { getPackagePath } from '#lib/common/paths.js';
import { runScript } from '../process/script.js';
import { createEditableScene, EDITS } from './editable-scene.js';

const [WIDTH, HEIGHT] = [61, 44];

// Seen from 2 m above: a floor that leaves the right of the frame empty, and a red box at the top left.
const MARKER_SCENE_XML = `<mujoco><statistic extent="1"/><worldbody>
  <camera name="above" pos="0 0 2"/>
  <geom name="floor" type="box" size="1 1 0.1" pos="-0.5 0 -0.1" rgba="0 0 1 1"/>
  <geom name="marker" type="box" size="0.3 0.3 0.25" pos="-0.7 0.5 0.25" rgba="1 0 0 1"/>
  <site name="veil" type="box" size="0.2 0.2 0.01" pos="0 0 0.99" rgba="0 1 0 0.5"/>
</worldbody></mujoco>`;

const hasSameBytes = (a, b) =>
  Buffer.compare(Buffer.from(a.slice().buffer), Buffer.from(b.slice().buffer)) === 0;

function readPixel({ data, shape }, x, y) {
  const channels = shape[2] ?? 1;
  return [...data.subarray((y * WIDTH + x) * channels, (y * WIDTH + x + 1) * channels)];
}

export function testRendererContract(t, backend) {
  const options = { width: WIDTH, height: HEIGHT, camera: 'front', ...backend };
  const renderOnce = (data, overrides = {}) => {
    const renderer = new Renderer(data.model, { ...options, ...overrides });
    const { data: frame } = renderer.render(data);
    renderer.dispose();
    return frame;
  };

  t.test('a marker at the top left is where each mode and flip puts it', async (t) => {
    for (const engine of ENGINES) {
      const model = Model.fromString(MARKER_SCENE_XML, { engine });
      const data = new Data(model);
      data.forward();
      const renderer = new Renderer(model, { ...options, camera: 'above' });
      const { mjOBJ_GEOM, mjOBJ_SITE } = model.enums.mjtObj;
      for (const flip of ['none', 'vertical', 'horizontal', 'both']) {
        const readFlippedPixel = (frame, [x, y]) =>
          readPixel(
            frame,
            /hor|both/.test(flip) ? WIDTH - 1 - x : x,
            /ver|both/.test(flip) ? HEIGHT - 1 - y : y,
          );
        const samplePixels = (mode) => {
          const frame = renderer.render(data, { mode, flip });
          return [
            [4, 3],
            [4, 40],
            [30, 22],
            [58, 3],
          ].map((point) => readFlippedPixel(frame, point));
        };
        const channelMasks = samplePixels('rgb').map((color) =>
          color.map((level) => Number(level > 60)).join(''),
        );
        t.same(
          [channelMasks[0], channelMasks[1], channelMasks[3]],
          ['100', '001', '000'],
          `${engine} ${flip}: colours`,
        );
        t.same(
          samplePixels('depth').map(([meters]) => meters.toFixed(3)),
          ['1.500', '2.000', '1.000', '50.000'],
          'depth',
        );
        t.same(
          samplePixels('segmentation'),
          [
            [1, mjOBJ_GEOM],
            [0, mjOBJ_GEOM],
            [0, mjOBJ_SITE],
            [-1, -1],
          ],
          'ids',
        );
      }
    }
  });

  t.test('an orthographic camera above sees no side of a box', async (t) => {
    for (const engine of ['4.2.0', '3.3.1']) {
      const data = new Data(Model.fromString(MARKER_SCENE_XML, { engine }));
      data.forward();
      const countDistinctDepths = (orthographic) => {
        // On 3.3.1, orthographic fovy is in metres.
        data.model.vis.global.fovy = orthographic && engine === '3.3.1' ? 2 : 45;
        const camera = { lookat: [0, 0, 0], elevation: -90, distance: 2, orthographic };
        const depths = Array.from(renderOnce(data, { camera, mode: 'depth' }), (meters) => meters.toFixed(3));
        return new Set(depths).size;
      };
      t.equal(countDistinctDepths(true), 4, `${engine}: three flat tops and the background`);
      t.ok(countDistinctDepths(false) > 4, 'a perspective one does');
    }
  });

  t.test('an edit shows in the next frame, and not in a clone', async (t) => {
    for (const engine of ['4.2.0', '3.3.1']) {
      const original = createEditableScene({ engine });
      const renderer = new Renderer(original.model, options);
      const before = renderer.render(original).data;
      for (const [name, edit] of Object.entries(EDITS)) {
        const data = createEditableScene(original);
        renderer.render(data);
        edit(data.model, 0.5, data);
        data.forward();
        const after = renderer.render(data).data;

        // A model loaded from bytes shares no memory with the others.
        const copy = new Data(Model.fromBytes(data.model.toBytes(), { engine }));
        copy.setState(data.getState());
        copy.forward();
        const checks = [
          !hasSameBytes(after, before),
          hasSameBytes(after, renderOnce(copy)),
          hasSameBytes(renderer.render(original).data, before),
        ];
        t.same(checks, [true, true, true], `${engine}: ${name}`);
      }
    }
  });

  t.test('a warm renderer equals a cold one under random edits', async (t) => {
    const baseScene = createEditableScene();
    const change = fc.record({
      edits: fc.array(fc.tuple(fc.constantFrom(...Object.keys(EDITS)), fc.nat(8)), { maxLength: 2 }),
      steps: fc.constantFrom(0, 0, 20),
      frames: fc.constantFrom(1, 1, 4), // a layer is cached only after its geoms have been static
    });
    const history = fc.array(change, { minLength: 6, maxLength: 10 });
    const mode = fc.constantFrom('rgb', 'rgb', 'rgb', 'depth', 'segmentation');
    const property = fc.property(
      history,
      fc.constantFrom('front', 'front', 'rider'),
      mode,
      (changes, camera, mode) => {
        const data = createEditableScene(baseScene);
        const warm = new Renderer(data.model, { ...options, camera, mode });
        const matches = changes.every(({ edits, steps, frames }) => {
          for (const [name, eighths] of edits) EDITS[name](data.model, eighths / 8, data);
          data.step(steps);
          data.forward();
          const cold = renderOnce(data, { camera, mode });
          return Array.from({ length: frames }, () => warm.render(data).data).every((frame) =>
            hasSameBytes(frame, cold),
          );
        });
        warm.dispose();
        return matches;
      },
    );
    t.doesNotThrow(() => fc.assert(property, { seed: 3, numRuns: backend.device === undefined ? 40 : 6 }));
  });

  t.test('the bytes depend on neither threads nor batch size, and drawing changes no result', async (t) => {
    const { model } = createEditableScene();
    const createBatch = (size, threads) => {
      const batch = new Batch(model, { size, threads });
      for (const [index, data] of batch.data.entries()) {
        EDITS[index % 2 ? 'texture' : 'geom colour'](data.model, index / 8);
        data.qvel[0] = index / 4;
      }
      return batch;
    };
    const flags = { contactpoint: true, contactforce: true };
    const unrenderedBatch = createBatch(7, 1);
    unrenderedBatch.step(3 * 80);
    const expected = unrenderedBatch.data.map((data) => renderOnce(data, { flags, threads: 1 }));
    t.equal(new Set(expected.map(String)).size, 7, 'the envs differ');

    for (const [size, threads] of [
      [1, 5],
      [2, 7],
      [7, 1],
      [7, 3],
    ]) {
      const batch = createBatch(size, threads);
      const view = new Renderer(model, { ...options, threads }).view({ flags });
      const frames = view.allocate(size);
      const getFrame = (index) => frames.subarray(index * view.length, (index + 1) * view.length);
      for (let round = 0; round < 3; round++) {
        await batch.runAsync((work, index) => view.record(work.step(80), getFrame(index)));
      }
      t.ok(
        batch.data.every((_, index) => hasSameBytes(getFrame(index), expected[index])),
        `${size} on ${threads} threads`,
      );
      t.ok(
        batch.data.every((data, index) =>
          hasSameBytes(data.getState(), unrenderedBatch.data[index].getState()),
        ),
        'states',
      );
      t.strictSame(view.renderBatch(batch.data).shape, [size, HEIGHT, WIDTH, 3]);
      t.ok(hasSameBytes(view.renderBatch(batch.data).data, frames), 'renderBatch');
    }
  });

  t.test('disposing one renderer does not affect another', async (t) => {
    const data = createEditableScene();
    const [large, small] = [
      new Renderer(data.model, { ...options, width: 150 }),
      new Renderer(data.model, options),
    ];
    const first = small.render(data).data;
    large.render(data);
    t.ok(hasSameBytes(small.render(data).data, first), 'beside a larger one');
    large.dispose();
    t.ok(hasSameBytes(small.render(data).data, first), 'after it is disposed of');
  });

  t.test('a frame in the background finishes when its renderer is disposed of', async (t) => {
    const batch = new Batch(createEditableScene().model, { size: 1 });
    const renderer = new Renderer(batch.data[0].model, options);
    const frame = renderer.view().allocate();
    const running = batch.runAsync((work) => renderer.view().record(work.step(2000), frame));
    renderer.dispose();
    await running;
    t.ok(hasSameBytes(frame, renderOnce(batch.data[0])));
  });

  const script = `
    const { Renderer } = await import('${getPackagePath('dist/index.js')}');
    const { createEditableScene } = await import('${getPackagePath('test/support/rendering/editable-scene.js')}');
    const data = createEditableScene();
    const renderer = new Renderer(data.model, ${JSON.stringify(options)});
    const frame = renderer.render(data).data;`;

  t.test('a process that closes nothing exits cleanly', async (t) => {
    for (const exitStatement of ['', 'process.exit(0)']) {
      const { status, stderr } = runScript(`${script}; ${exitStatement}`);
      t.same({ status, stderr }, { status: 0, stderr: '' }, exitStatement || 'at the end of the script');
    }
  });

  t.test('workers draw the same bytes, and may be stopped while drawing', async (t) => {
    const expected = renderOnce(createEditableScene());
    const code = `(async () => { ${script}
      require('node:worker_threads').parentPort.postMessage(frame);
      for (;;) renderer.render(data);
    })()`;
    const workers = [0, 1].map(() => new Worker(code, { eval: true, execArgv: [] }));
    const framePromises = workers.map(async (worker) => {
      const [frame] = await once(worker, 'message');
      await worker.terminate();
      return frame;
    });
    for (const frame of await Promise.all(framePromises)) t.ok(hasSameBytes(frame, expected));
    t.ok(hasSameBytes(renderOnce(createEditableScene()), expected), 'the main thread still renders');
  });
}
