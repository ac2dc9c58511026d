// Tests additional LeRobot policy types through the bridge.
import { join } from 'node:path';
import { evaluate, loadCheckpoint } from 'mjgym';
import t from 'tap';
import { compareWithLerobot } from '../reference/remote/compare.js';
import { ensureTinyCheckpoints, PUCK, PYTHON } from '../reference/remote/support.js';
import { useLiberoAssets } from '../support/benchmarks/libero-assets.js';
import { runScript } from '../support/process/script.js';

t.setTimeout(900_000);
useLiberoAssets();
const size = { observationWidth: 32, observationHeight: 32 };

await compareWithLerobot(t, {
  "X-VLA, whose state, images and actions pass through LIBERO's processors": {
    name: 'xvla',
    env: { type: 'libero', task: 'libero_goal', taskIds: [8], controlMode: 'absolute', ...size },
    play: { count: 2, steps: 7 },
    chunk: 3,
  },
  'VQ-BeT, with a history as long as its chunk and sampled codes': {
    name: 'vqbet',
    env: PUCK,
    play: { count: 5, batchSize: 3 },
    chunk: 5,
  },
});

t.test('weights that the file lacks are refused', async (t) => {
  const directory = join(await ensureTinyCheckpoints(), 'act');
  const policy = await loadCheckpoint(directory, { python: PYTHON, overrides: { n_encoder_layers: 2 } });
  t.teardown(() => policy.close());
  await t.rejects(evaluate({ env: PUCK, policy, nEpisodes: 1 }), /would stay random: model.encoder.layers.1/);
});

t.test('a setting that the policy lacks is refused', async (t) => {
  const directory = join(await ensureTinyCheckpoints(), 'act');
  const policy = await loadCheckpoint(directory, { python: PYTHON, overrides: { num_steps: 2 } });
  await t.rejects(evaluate({ env: PUCK, policy, nEpisodes: 1 }), /act policy has no setting num_steps/);
});

t.test('a program that closes nothing still exits', async (t) => {
  const options = JSON.stringify({ directory: join(await ensureTinyCheckpoints(), 'act'), python: PYTHON });
  const source = `await (await import('#lib/policy/remote/bridge.js')).startBridge(${options});`;
  t.match(runScript(source, { timeout: 300_000 }), { status: 0, error: undefined });
});
