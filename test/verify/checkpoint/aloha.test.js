// An ACT with the size and the old file layout of lerobot/act_aloha_sim_transfer_cube_human, but untrained.
import { join } from 'node:path';
import { loadCheckpoint, makeVec } from 'mjgym';
import t from 'tap';
import {
  computeMaxAbsError,
  computeTorchActions,
  prepareCheckpoints,
} from '../../support/fixtures/exported-checkpoints.js';
import { runMjgym } from '../../support/process/cli.js';

const root = prepareCheckpoints(['act_aloha'], ['act_aloha_old']);
const legacyDirectory = join(root, 'act_aloha_old');

t.test("its chunk is that of the same weights in LeRobot's present layout", async (t) => {
  const envs = await makeVec({ type: 'aloha', task: 'AlohaTransferCube-v0' });
  const policy = await loadCheckpoint(legacyDirectory);
  t.teardown(() => Promise.all([envs.close(), policy.close()]));
  const step = await envs.reset({ seed: 1000 });
  const { data, shape } = await (await policy.start({ envs, seeds: [1000] })).act(step, []);
  t.same(shape, [1, 100, 14]);
  const [expected] = computeTorchActions([
    { directory: join(root, 'act_aloha'), steps: Array(100).fill(step.obs), seeds: [1000] },
  ]);
  const difference = computeMaxAbsError([data], [expected.flat()]);
  t.ok(difference < 1e-4, `${difference.toExponential(1)} from PyTorch's actions`);
});

t.test('it plays whole episodes', async (t) => {
  const flags = [
    '--env.type=aloha',
    '--env.task=AlohaTransferCube-v0',
    '--eval.n_episodes=2',
    '--eval.n_videos=0',
  ];
  const { status, stdout, stderr } = runMjgym([
    'eval',
    `--policy.path=${legacyDirectory}`,
    ...flags,
    `--output_dir=${t.testdir()}`,
  ]);
  t.equal(status, 0, stderr);
  t.match(stdout, /Overall +0\/2/);
});
