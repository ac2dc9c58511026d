import { evaluate, playEpisode, SimRobot } from 'mjgym';
import t from 'tap';
import { overrideInstruction } from '#lib/policy/wrap.js';
import { DIVERGE, SUCCEED } from '../support/fixtures/toy-benchmark.js';

t.test('components and cameras have names, and each action is one step', async (t) => {
  const robot = await SimRobot.open({ type: 'metaworld', observationWidth: 32, observationHeight: 24 });
  t.teardown(() => robot.close());
  t.match(robot, { robotType: 'sawyer', fps: 80, cameras: { image: [24, 32, 3] } });
  t.throws(() => robot.getObservation(), { code: 'NEEDS_RESET' });
  await robot.startEpisode({ seed: 1 });
  const before = robot.getObservation();
  t.same(Object.keys(before), ['eef.x', 'eef.y', 'eef.z', 'gripper.opening', 'image']);
  t.same(before.image.shape, [24, 32, 3]);

  const upwardAction = { 'gripper.command': 0, 'eef.delta.z': 1, 'eef.delta.y': 0, 'eef.delta.x': 0 };
  await t.rejects(
    robot.sendAction({ ...upwardAction, 'eef.delta.w': 1 }),
    /Unknown action component 'eef.delta.w'/,
  );
  await t.rejects(
    robot.sendAction({ 'eef.delta.x': 1 }),
    /eef.delta.y must be a finite number; got undefined/,
  );
  for (let step = 0; step < 10; step++) await robot.sendAction(upwardAction);
  t.equal(robot.latest.elapsedSteps[0], 10);
  t.ok(robot.getObservation()['eef.z'] > before['eef.z'] + 0.03);
});

t.test('an ended episode keeps its state, and a diverged one rejects', async (t) => {
  const robot = await SimRobot.open({ type: 'toy' });
  t.teardown(() => robot.close());
  await robot.startEpisode({ seed: 5, episode: 9 });
  for (const action of [0, SUCCEED, 0]) await robot.sendAction({ command_0: action });
  t.ok(robot.episodeEnded);
  t.same([...robot.getObservation().counters.data], [5, 9, 2]);
  await robot.startEpisode();
  t.notOk(robot.episodeEnded);
  await t.rejects(robot.step([DIVERGE]));
});

t.test('a chunked policy with history receives the same inputs as in an evaluation', async (t) => {
  const env = { type: 'toy', pixels: true, maxEpisodeSteps: 9 };
  const createSpyPolicy = (inputs) => ({
    history: 2,
    start: () => ({
      act(step, earlier) {
        inputs.push([...earlier, step].map(({ obs, task }) => JSON.stringify([obs, task])));
        return { data: Float32Array.of(0.5, 0.5, -0.5, 0.25), shape: [1, 4, 1] };
      },
    }),
  });
  const [evaluated, played, instructedInputs] = [[], [], []];
  await evaluate({ env, policy: createSpyPolicy(evaluated), nEpisodes: 1, seed: 3 });
  const robot = await SimRobot.open(env);
  t.teardown(() => robot.close());
  const startTime = performance.now();
  const result = await playEpisode(robot, createSpyPolicy(played), { seed: 3, episode: 0, realTime: true });
  t.ok(performance.now() - startTime > (1000 * 8) / robot.fps);
  t.same(result, { steps: 9, sumReward: 9, success: false });
  t.equal(played.length, 3);
  t.same(played, evaluated.slice(0, 3));

  t.match(
    await playEpisode(robot, overrideInstruction(createSpyPolicy(instructedInputs), 'Go left'), {
      seed: 3,
      maxSteps: 5,
    }),
    {
      steps: 5,
    },
  );
  t.same(
    instructedInputs.flat().map((text) => JSON.parse(text)[1]),
    Array(3).fill(['Go left']),
  );
});
