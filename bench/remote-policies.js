// Compares the bridge with lerobot-eval, and mjgym's openpi client with openpi-client.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connectPolicy, makeVec } from 'mjgym';
import { ensureTinyCheckpoints, PYTHON } from '../test/reference/remote/support.js';
import { runLerobot } from '../test/reference/serve/lerobot.js';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import { runBin } from '../test/support/servers/env-server.js';
import { createNdarray, startOpenpiServer } from '../test/support/servers/openpi-server.js';
import { printComparison } from './support/table.js';

const [EPISODES, STEPS, REQUESTS] = [4, 100, 300];

async function measureRate(count, operation) {
  const start = performance.now();
  await operation();
  return (1000 * count) / (performance.now() - start);
}

async function compareEvaluations() {
  delete process.env.OMP_NUM_THREADS; // the tests' setting
  const output = mkdtempSync(join(tmpdir(), 'mjgym-bench-'));
  const buildFlags = (name) => [
    `--policy.path=${join(checkpoints, 'smolvla-metaworld')}`,
    '--rename_map={"observation.image": "observation.images.camera1"}',
    ...['--env.type=metaworld', '--env.task=push-v3', `--output_dir=${join(output, name)}`],
    ...[`--eval.n_episodes=${EPISODES}`, `--eval.max_episode_steps=${STEPS}`],
  ];
  const rate = await measureRate(EPISODES * STEPS, async () => {
    const { code, stderr } = await runBin('mjgym', [
      'eval',
      ...buildFlags('ours'),
      `--policy.python=${PYTHON}`,
    ]);
    if (code !== 0) throw new Error(stderr);
  });
  const peerRate = await measureRate(EPISODES * STEPS, () =>
    runLerobot('0.7', 'lerobot-eval', buildFlags('theirs')),
  );
  rmSync(output, { recursive: true });
  return {
    name: 'Tiny SmolVLA on Meta-World, whole command: steps',
    ours: rate,
    peer: 'lerobot-eval',
    theirs: peerRate,
  };
}

const CLIENT = `import sys, time, numpy as np
from openpi_client import image_tools, websocket_client_policy
client = websocket_client_policy.WebsocketClientPolicy(sys.argv[1])
frame = np.random.randint(256, size=(256, 256, 3), dtype=np.uint8)
shrunk = lambda: image_tools.resize_with_pad(np.ascontiguousarray(frame[::-1, ::-1]), 224, 224)
start = time.perf_counter()
for _ in range(${REQUESTS}):
    client.infer({"observation/image": shrunk(), "observation/wrist_image": shrunk(), "observation/state": np.zeros(8), "prompt": "put the bowl on the plate"})
print(${REQUESTS} / (time.perf_counter() - start))`;

async function compareRequests() {
  useLiberoAssets();
  const server = await startOpenpiServer({ teardown() {} }, () => ({
    actions: createNdarray(Array(70).fill(0), [10, 7]),
  }));
  const envs = await makeVec({
    type: 'libero',
    task: 'libero_goal',
    observationWidth: 256,
    observationHeight: 256,
  });
  const step = await envs.reset({ seed: 0 });
  const policy = await connectPolicy({ endpoint: server.endpoint });
  const actor = policy.start({ envs, seeds: [0] });
  const rate = await measureRate(REQUESTS, async () => {
    for (let request = 0; request < REQUESTS; request++) await actor.act(step, []);
  });
  const peerRate = Number(await runLerobot('0.7', 'python', ['-c', CLIENT, server.endpoint]));
  await Promise.all([envs.close(), policy.close(), server.close()]);
  return {
    name: 'LIBERO requests, resized and answered at once',
    ours: rate,
    peer: 'openpi-client',
    theirs: peerRate,
  };
}

const checkpoints = await ensureTinyCheckpoints();
printComparison('Remote policies, per second', [await compareEvaluations(), await compareRequests()]);
