// Each env with an injected fault must fail the parity check with the expected cause.
import { join } from 'node:path';
import { checkParity, register } from 'mjgym';
import t from 'tap';
import { generateSeededCommands } from '#lib/parity/commands.js';
import { ParityComparison } from '#lib/parity/comparison.js';
import { parityOptions } from '#lib/parity/options.js';
import { recordTrace } from '#lib/parity/record.js';
import { createLocalBackend } from '#lib/parity/vector-backend.js';
import { Simulator } from '#lib/serve/server/simulator.js';
import { readPng } from '../support/rendering/images.js';
import { startServer } from '../support/servers/env-server.js';
import faulty from './fixtures/faulty.js';

register(faulty);
const outputDir = t.testdir();
const trace = join(outputDir, 'good.trace');
const createSimOptions = (...faults) => ({ type: 'faulty', kwargs: { faults } });
await recordTrace(parityOptions.parse({ sim: createSimOptions() }), trace);

const checkFaults = (faults, options) =>
  checkParity({ sim: createSimOptions(...faults), trace, outputDir, ...options });
const getCauseIds = ({ mismatch }) => mismatch.causes.map(({ id }) => id);

t.test('an env without a fault passes every check', async (t) => {
  const report = await checkFaults([]);
  t.match(report, { ok: true, episodes: 2, steps: 10, tolerance: 0, min_psnr: null, mismatch: null });
  t.same(new Set(Object.values(report.checks)), new Set(['passed']));
  t.match((await checkFaults([], { steps: 1 })).checks, {
    success: 'not_reached',
    freezing: 'not_reached',
    rewards: 'passed',
  });
});

const STATE = 'observation.state';
const IMAGE = 'observation.image';
const CASES = [
  [['flipped'], ['image_flipped'], { field: IMAGE, step: 0 }],
  [['mirrored'], ['image_mirrored'], { field: IMAGE, step: 0 }],
  [['turned'], ['image_turned'], { field: IMAGE, step: 0 }],
  [['bgr'], ['bgr'], { check: 'rendering', component: /^row \d+, column \d+$/ }],
  [['flipped', 'bgr'], ['image_flipped', 'bgr'], {}],
  [['permuted'], ['permuted'], { field: STATE, component: '0 (x)', step: 0, seed: 123 }],
  [['xyzw'], ['quaternion_order'], { component: '3 (q.w)', causes: [{ message: /x, y, z, w, not w/ }] }],
  [['negated'], ['quaternion_sign'], { component: '3 (q.w)' }],
  [['long_way'], ['quaternion_sign'], { component: '7 (r.x)' }],
  [['degrees'], ['degrees'], { component: '2 (turn)' }],
  [['degrees', 'permuted', 'mirrored'], ['degrees', 'permuted', 'image_mirrored'], {}],
  [['late_state'], ['lag'], { step: 1, causes: [{ message: 'observation.state is one step late' }] }],
  [['slow'], ['control_rate'], { step: 1, causes: [{ message: '25 Hz, not 50 Hz' }] }],
  [['secretly_slow'], ['control_rate'], { step: 1, causes: [{ message: /goes 2\.\d+ times as far/ }] }],
  [['seed'], ['seed_ignored'], { seed: 124, step: 0 }],
  [['limit'], ['step_limit'], { check: 'episode_length', step: 6 }],
  [['offset'], [], { component: '0 (x)' }],
  [['reward'], [], { check: 'rewards', step: 1 }],
  [['success'], [], { check: 'success', seed: 124, step: 2 }],
];
for (const [faults, causes, mismatch] of CASES) {
  t.test(`${faults.join(' and ')}: ${causes.join(' and ') || 'no cause is reported'}`, async (t) => {
    const report = await checkFaults(faults);
    t.match(report, { ok: false, mismatch, checks: { [report.mismatch.check]: 'failed' } });
    t.same(getCauseIds(report), causes);
    t.ok(
      readPng(report.mismatch.image).data.some((value) => value > 0),
      'the difference image shows something',
    );
  });
}

t.test('a server that applies actions a step late, or runs another engine', async (t) => {
  const checkAgainstServer = async (serverSim) =>
    checkFaults([], { trace: undefined, endpoint: (await startServer(t, { sim: serverSim })).endpoint });
  t.match((await checkAgainstServer(createSimOptions('late_actions'))).mismatch.causes, [
    { id: 'lag', message: 'each action is one step late' },
  ]);
  const otherBackend = await checkAgainstServer({
    type: 'faulty',
    kwargs: { faults: ['drift'], engine: '3.3.1' },
  });
  t.match(otherBackend.mismatch.causes, [{ id: 'engine_version', message: 'MuJoCo 3.3.1, not 4.2.0' }]);
  t.match(await checkAgainstServer({ ...createSimOptions(), fps: 10 }), {
    ok: false,
    mismatch: { check: 'settings', causes: [{ id: 'control_rate' }] },
  });
});

/** Compares the correct env with a backend modified by `override`, for faults that a task cannot have. */
async function compareAltered(override, { faults = [], ...tolerances } = {}) {
  const [referenceBackend, otherBackend] = [
    await Simulator.load(createSimOptions()),
    await Simulator.load(createSimOptions(...faults)),
  ].map(async (value) => createLocalBackend('side', value, {}));
  const [expected, backend] = [await referenceBackend, await otherBackend];
  const comparison = new ParityComparison(
    expected,
    { ...backend, render: undefined, ...override(backend) },
    { tolerance: 1e-6, minPsnr: 30, outputDir, ...tolerances },
  );
  return comparison.run(
    generateSeededCommands(expected, () => comparison.latestSample, { episodes: 2, steps: 99 }),
  );
}

const withImage = (transform) => (backend) => ({
  async execute(command) {
    const sample = await backend.execute(command);
    return { ...sample, obs: { ...sample.obs, [IMAGE]: transform(sample.obs[IMAGE]) } };
  },
});

t.test("a quarter turn is found, also under another renderer's noise", async (t) => {
  const rotateClockwise = ({ data, shape: [height, width] }) => ({
    shape: [width, height, 3],
    data: data.map((_, offset) => {
      const [row, column] = [Math.floor(offset / 3 / height), Math.floor(offset / 3) % height];
      return data[3 * ((height - 1 - column) * width + row) + (offset % 3)] ^ (offset % 4);
    }),
  });
  t.match((await compareAltered(withImage(rotateClockwise))).mismatch.causes, [
    { id: 'image_turned', message: '90 degrees clockwise' },
  ]);
  t.ok(
    (
      await compareAltered(
        withImage(({ data, shape }) => ({ shape, data: data.map((value, offset) => value ^ (offset % 4)) })),
      )
    ).ok,
  );
});

t.test('swapped channels fail even above the PSNR threshold', async (t) => {
  t.same(getCauseIds(await checkFaults(['bgr'], { minPsnr: 1 })), ['bgr']);
});

t.test('a camera that is a step late', async (t) => {
  const frames = [];
  const withDelayedImage = withImage((frame) => frames[Math.max(0, frames.push(frame) - 2)]);
  t.match((await compareAltered(withDelayedImage, { minPsnr: Infinity })).mismatch.causes, [
    { id: 'lag', message: `${IMAGE} is one step late` },
  ]);
});

t.test('drift from a backend that does not declare its engine', async (t) => {
  const report = await compareAltered(
    (backend) => ({ metadata: { ...backend.metadata, engine: undefined } }),
    {
      faults: ['drift'],
    },
  );
  t.match(report.mismatch.causes, [{ id: 'engine_version', message: /drift apart/ }]);
});

t.test('an env that resets itself after the end', async (t) => {
  let lastSample;
  const autoreset = (backend) => ({
    execute: async (command) =>
      (lastSample = await backend.execute(lastSample?.truncated ? { seed: 0 } : command)),
  });
  t.match((await compareAltered(autoreset)).mismatch, {
    check: 'freezing',
    step: 9,
    causes: [{ id: 'no_freeze' }],
  });
});

t.test('a different camera in videos, and a backend that fails to clean up', async (t) => {
  const withBlankRender = () => ({
    render: async () => ({ data: new Uint8Array(48 * 64 * 3), shape: [48, 64, 3] }),
  });
  t.match((await compareAltered(withBlankRender)).mismatch, { check: 'rendering', field: 'render' });
  t.match(await compareAltered(() => ({ close: async () => 'still busy' })), {
    ok: false,
    checks: { clean_up: 'failed' },
  });
});
