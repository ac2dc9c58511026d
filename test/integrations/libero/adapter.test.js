// Tests that need no assets: the task list, the options and the state values.
import { readFileSync } from 'node:fs';
import { Benchmark } from 'mjgym';
import t from 'tap';
import { writePolicyState } from '#lib/integrations/libero/adapter.js';
import { resolveCameras } from '#lib/integrations/libero/options.js';
import { xyzwToWxyz } from '#lib/math/index.js';

const { steps } = JSON.parse(readFileSync(new URL('fixtures/observation.json', import.meta.url)));
const createBenchmark = (options) => new Benchmark({ type: 'libero', ...options });

function computeState(xyzw, position = [0, 0, 0], fingers = [0, 0]) {
  const state = new Float64Array(8);
  writePolicyState(state, position, xyzwToWxyz(xyzw), fingers);
  return [...state];
}

t.test("the state is LeRobot's, on recorded observations", async (t) => {
  for (const { position, xyzw, fingers, state } of steps) {
    t.ok(
      computeState(xyzw, position, fingers).every((value, index) => Math.abs(value - state[index]) < 1e-6),
    );
  }
});

t.test("the rotation keeps the quaternion's sign, and is zero at the identity", async (t) => {
  const computeRotation = (...xyzw) =>
    computeState(xyzw)
      .slice(3, 6)
      .map((value) => Number((value / Math.PI).toFixed(5)) + 0);
  t.same(computeRotation(0, Math.SQRT1_2, 0, Math.SQRT1_2), [0, 0.5, 0]);
  t.same(computeRotation(0, -Math.SQRT1_2, 0, -Math.SQRT1_2), [0, -1.5, 0]);
  t.same(computeRotation(1e-4, 0, 0, 1 - 5e-9), [0, 0, 0], 'w rounds to 1 in float32');
  t.same(computeRotation(0, 0, 0, -1.0001), [0, 0, 0]);
});

t.test('suites, ids, instructions and limits', async (t) => {
  const { tasks } = createBenchmark({
    task: 'libero_spatial,libero_object,libero_goal,libero_10,libero_90',
    taskIds: [3, 0, 3],
  });
  t.same(
    tasks.map(({ id }) => id),
    [0, 3, 0, 3, 0, 3, 0, 3, 0, 3],
  );
  t.same(
    tasks.filter(({ id }) => id === 0).map((task) => task.maxEpisodeSteps),
    [280, 280, 300, 520, 400],
  );
  t.equal(tasks[6].instruction, 'put both the alphabet soup and the tomato sauce in the basket');
  t.equal(tasks[8].instruction, 'close the top drawer of the cabinet');
  t.match(createBenchmark({ episode_length: 7 }), {
    task: 'libero_10',
    engine: '3.3.1',
    tasks: [{ maxEpisodeSteps: 7 }],
  });
  const customPath = new URL('fixtures/custom_task.bddl', import.meta.url).pathname;
  t.match(createBenchmark({ task: customPath }).tasks, [
    { name: 'custom_task', instruction: 'put the butter in the open drawer', maxEpisodeSteps: 500 },
  ]);
});

t.test('conventions follow the control mode and rate', async (t) => {
  t.match(createBenchmark().conventions(), {
    fps: 20,
    semantics: 'libero-delta-v1',
    robotType: 'panda',
    actionNames: ['eef.delta.x'],
  });
  const absolute = createBenchmark({
    control_mode: 'absolute',
    gym_kwargs: { control_freq: 10, render_mode: 'rgb_array' },
  });
  t.match(absolute.conventions(), { fps: 10, semantics: 'libero-eef-pose-v1', actionNames: ['eef.x'] });
});

t.test('cameras', async (t) => {
  const listCameras = (options) =>
    resolveCameras(createBenchmark(options).options).map(({ camera, name }) => `${camera}>${name}`);
  t.same(listCameras(), ['agentview>image', 'robot0_eye_in_hand>image2']);
  t.same(listCameras({ cameraName: ' robot0_eye_in_hand_image , birdview,' }), [
    'robot0_eye_in_hand>image2',
    'birdview>birdview',
  ]);
  t.same(listCameras({ cameraNameMapping: { agentview_image: 'front' } }), [
    'agentview>front',
    'robot0_eye_in_hand>image2',
  ]);
});

t.test('invalid options are rejected', async (t) => {
  for (const [options, message] of [
    [{ task: 'libero_spacial' }, /Did you mean 'libero_spatial'/],
    [{ taskIds: [10] }, /task id in libero_10 must be an integer from 0 to 9/],
    [{ controlMode: 'joint' }, /controlMode/],
    [{ fps: 10, controlFreq: 20 }, /give only one/],
    [{ isLiberoPlus: true }, /not supported/],
    [{ cameraName: ',' }, /at least one camera/],
    [{ cameraNameMapping: { agentview_image: 'image2' } }, /must be different/],
    [{ cameraNameMapping: { agent_view_image: 'front' } }, /Did you mean 'agentview'/],
    [{ cameraName: 'birdveiw_image' }, /Did you mean 'birdview'/],
  ]) {
    t.throws(() => createBenchmark(options), message);
  }
});
