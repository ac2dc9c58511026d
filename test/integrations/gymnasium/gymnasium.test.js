import { copyFileSync, readFileSync } from 'node:fs';
import { checkEnv, conventions, make } from 'mjgym';
import t from 'tap';
import { getAssetPath } from '#lib/common/paths.js';
import { replayTrace } from '../../support/benchmarks/gymnasium.js';

const type = 'gymnasium';

t.test("every task repeats Gymnasium's recorded episodes from the seed", async (t) => {
  for (const { job, trace } of JSON.parse(readFileSync(new URL('fixtures/traces.json', import.meta.url))))
    replayTrace(t, job, trace);
});

t.test('every task conforms', async (t) => {
  t.equal(
    (await checkEnv({ type, task: 'all', obsType: 'pixels_agent_pos', width: 48, height: 32 }, { steps: 4 }))
      .length,
    11,
  );
});

t.test('obsType selects the keys', async (t) => {
  const [state, pixels, combined] = ['state', 'pixels', 'pixels_agent_pos'].map(
    (obsType) => make({ type, task: 'Reacher-v5', obsType, width: 40, height: 30 }).reset({ seed: 1 }).obs,
  );
  t.strictSame(
    [Object.keys(state), Object.keys(pixels), pixels.pixels.shape],
    [['environment_state'], ['pixels'], [30, 40, 3]],
  );
  t.strictSame(combined, { ...pixels, agent_pos: state.environment_state });
});

t.test('xmlFile takes a custom model', async (t) => {
  const xmlFile = `${t.testdir()}/my hopper.xml`;
  copyFileSync(getAssetPath('gymnasium', 'hopper.xml'), xmlFile);
  const config = { type, task: 'HalfCheetah-v5', xmlFile };
  t.strictSame([make(config).actionSpace.shape, conventions(config).fps], [[3], 100]);
});

t.test('an invalid option is named', async (t) => {
  const invalidConfigs = [
    [{ task: 'Reacher-v5', healthyReward: 1 }, /Reacher-v5 does not take the option healthyReward/],
    [{ task: 'Hopper-v5', healthyZRange: [1] }, /healthyZRange must .*; got \[ 1 \]/],
    [{ task: 'Ant-v5', mainBody: 'torzo' }, /Did you mean 'torso'/],
    [{ task: 'Ant-v5', mainBody: 99 }, /mainBody must be an integer from 0 to 13/],
    [{ cameraName: 'trak' }, /Did you mean 'track'/],
    [{ cameraName: 'track', cameraId: 0 }, /not both/],
    [{ xmlFile: 'absent.xml' }, /absent\.xml/],
  ];
  for (const [config, message] of invalidConfigs) t.throws(() => make({ type, ...config }), message);
});
