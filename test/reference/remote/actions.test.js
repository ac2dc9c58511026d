import { connectPolicy } from 'mjgym';
import t from 'tap';
import { useLiberoAssets } from '../../support/benchmarks/libero-assets.js';
import { compareWithLerobot } from './compare.js';
import { PUCK, playEpisodes, startPolicyServer, startStandaloneBridge } from './support.js';

t.setTimeout(900_000);
useLiberoAssets();
const size = { observationWidth: 48, observationHeight: 48 };
let policyServer;

await compareWithLerobot(t, {
  'SmolVLA on Meta-World': {
    name: 'smolvla-metaworld',
    env: { type: 'metaworld', task: 'push-v3,drawer-open-v3', ...size },
    renameMap: { 'observation.image': 'observation.images.camera1' },
    play: { count: 3, steps: 10 },
    readsInstruction: true,
    chunk: 4,
  },
  'SmolVLA on LIBERO': {
    name: 'smolvla-libero',
    env: { type: 'libero', task: 'libero_goal', taskIds: [0, 8], ...size },
    renameMap: {
      'observation.images.image': 'observation.images.camera1',
      'observation.images.image2': 'observation.images.camera2',
    },
    overrides: { n_action_steps: 3 },
    play: { count: 2, steps: 7 },
    readsInstruction: true,
    chunk: 3,
  },
  'Diffusion Policy, with a history and noise at each denoising step': {
    name: 'diffusion',
    env: PUCK,
    play: { count: 5, batchSize: 3, maxParallelTasks: 1 },
    refills: true,
    chunk: 4,
  },
  'ACT with temporal ensembling and relative actions': {
    name: 'act',
    env: PUCK,
    overrides: { temporal_ensemble_coeff: 0.1, n_action_steps: 1 },
    play: { count: 3 },
    chunk: 1,
  },
  'ACT with relative chunks, from a bridge that was started by hand': {
    name: 'act',
    env: PUCK,
    play: { count: 3 },
    chunk: 5,
    connect: async (directory) => connectPolicy({ endpoint: await startStandaloneBridge(t, directory) }),
    identity: { type: 'bridge', policy_type: 'act', device: 'cpu', sha256: /^\w{64}$/ },
  },
  'the same from lerobot-policy-server': {
    name: 'act',
    env: PUCK,
    play: { count: 3 },
    chunk: 5,
    connect: async (directory) => {
      policyServer = await startPolicyServer(t, directory);
      return connectPolicy({ endpoint: policyServer.endpoint });
    },
    identity: { type: 'lerobot-policy-server', artifact: /\w{32}/ },
  },
});

t.test('lerobot-policy-server gives clear errors for a refusal and for a lost connection', async (t) => {
  const { endpoint, child } = policyServer;
  await t.rejects(connectPolicy({ endpoint, deployment: 'other', timeoutS: 1 }), /no deployment named other/);
  const [first, second] = [
    await connectPolicy({ endpoint }),
    await connectPolicy({ endpoint, deployment: 'tiny' }),
  ];
  t.teardown(() => Promise.all([first.close(), second.close()]));
  await t.rejects(
    playEpisodes(first, { ...PUCK, imageSize: 8 }, { count: 1 }),
    /observation.image is uint8 \[32, 32, 3\] there, but uint8 \[8, 8, 3\] here/,
  );
  await playEpisodes(first, PUCK, { count: 1 });
  await t.rejects(playEpisodes(second, PUCK, { count: 1 }), /has another client/);
  const onResult = () => child.kill('SIGKILL');
  await t.rejects(playEpisodes(first, PUCK, { count: 50, onResult }), {
    code: 'POLICY_LOST',
    message: /has stopped/,
  });
  await t.rejects(connectPolicy({ endpoint, timeoutS: 1 }), /cannot be reached/);
});
