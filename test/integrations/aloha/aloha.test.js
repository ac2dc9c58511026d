import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkEnv, evaluate, make, makeVec } from 'mjgym';
import t from 'tap';
import { compareTraces, runEpisode, TASKS } from '../../support/benchmarks/aloha.js';
import { computePsnr, readPng } from '../../support/rendering/images.js';

const getFixturePath = (name) => join(import.meta.dirname, 'fixtures', name);
const traces = JSON.parse(readFileSync(getFixturePath('traces.json'), 'utf8'));

t.test('whole episodes equal those recorded from gym-aloha', async (t) => {
  for (const { job, ...expected } of traces) compareTraces(t, job, runEpisode(job), expected);
});

t.test("a policy sees gym-aloha's image and state", async (t) => {
  const [{ job, states }] = traces;
  const envs = await makeVec({ type: 'aloha', task: job.task });
  await envs.reset({ seed: job.seed });
  for (let step = 1; step < 200; step++) await envs.step(envs.expertActions(), { frames: false });
  const { obs, task } = await envs.step(envs.expertActions());
  await envs.close();

  t.strictSame(Object.keys(obs), ['observation.images.top', 'observation.state']);
  t.strictSame(obs['observation.state'].data, Float32Array.from(states[4].slice(0, 14)));
  const psnr = computePsnr(obs['observation.images.top'], readPng(getFixturePath('200.png')));
  t.ok(psnr >= 40, `${psnr} dB`);
  t.strictSame(task, ['Pick up the cube with the right arm and transfer it to the left arm.']);
});

t.test('the experts succeed', async (t) => {
  const env = { type: 'aloha', task: TASKS.join(), obsType: 'state' };
  const { per_task } = await evaluate({ env, policy: 'expert', nEpisodes: 3 });
  t.strictSame(
    per_task.map((task) => task.n_success),
    [3, 3],
  );
});

t.test('a snapshot taken with the objects in hand continues bit for bit', async (t) => {
  const [first, second] = [0, 1].map(() => make({ type: 'aloha', obsType: 'state' }));
  const runSteps = (env, steps) => Array.from({ length: steps }, () => env.step(env.expertAction())).at(-1);
  first.reset({ seed: 3 });
  runSteps(first, 150);
  second.restore(first.snapshot());
  t.strictSame(runSteps(second, 50), runSteps(first, 50));
});

t.test('both tasks conform', async (t) => {
  for (const task of TASKS)
    await t.resolves(checkEnv({ type: 'aloha', task, observationWidth: 64, observationHeight: 48 }));
  t.throws(() => make({ type: 'aloha', task: 'AlohaInsertion' }), /Did you mean 'AlohaInsertion-v0'/);
});
