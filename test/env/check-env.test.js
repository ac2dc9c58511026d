import { checkEnv, makeVec, registerModule } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import '../support/fixtures/toy-benchmark.js';

t.test('a conforming task passes', async (t) => {
  t.strictSame(await checkEnv({ type: 'toy', pixels: true }), ['short-3', 'short-5']);
});

t.test('each kind of broken task fails, with its cause', async (t) => {
  const causes = {
    unseeded: /seeding: another seed/,
    history: /seeding: an episode depends on earlier ones.*at the reset/,
    forgetful: /snapshots: .*`memory`/,
    shared: /batches: .*share state/,
    shy: /onlookers: rendering/,
    bounds: /spaces: an observation lies outside/,
  };
  for (const [fault, message] of Object.entries(causes))
    await t.rejects(checkEnv({ type: 'toy', fault }), { message }, fault);
});

t.test("the guide's example conforms, and its expert succeeds", async (t) => {
  const example = getPackagePath('examples/own-benchmark/rover.js');
  const { type } = await registerModule(example);
  t.strictSame(await checkEnv({ type }), ['near', 'far']);

  const envs = await makeVec({ type, taskId: 1, numEnvs: 8 });
  let result = await envs.reset({ seed: 0 });
  for (let step = 0; step < 60; step++) result = await envs.step(envs.expertActions(), { frames: false });
  t.equal(result.isSuccess.join(''), '11111111');
});
