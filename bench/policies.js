// `mjgym eval` versus `lerobot-eval` on the Python env: the same ACT checkpoints, seeds and cores.
// The checkpoints are untrained, so episodes run to their cap. It needs ffmpeg and EGL.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadCheckpoint, makeVec } from 'mjgym';
import { RECIPES, runLerobotEval, runMjgymEval, toEnvConfig } from '../examples/train-act/recipes.js';
import { PYTHON_ENV, prepareCheckpoints } from '../test/support/fixtures/exported-checkpoints.js';
import { readEvalInfo } from '../test/support/process/cli.js';
import { getPythonPath } from '../test/support/process/python.js';
import { formatRatio, printTable } from './support/table.js';

const TARGET = 10;
// `batch` is lerobot-eval's. Its envs share its process, since each worker process would import PyTorch again.
const CASES = [
  {
    name: 'State ACT',
    checkpoint: 'small_state',
    env: RECIPES.state.env,
    episodes: 100,
    steps: 100,
    batch: 10,
  },
  {
    name: 'Small ACT, 96 px',
    checkpoint: 'small_camera',
    env: RECIPES.camera.env,
    episodes: 10,
    steps: 40,
    batch: 2,
  },
  {
    name: 'Default-size ACT, 480 px',
    checkpoint: 'act_metaworld',
    env: { task: 'push-v3' },
    episodes: 2,
    steps: 200,
    batch: 2,
  },
].filter(({ checkpoint }) => process.argv.length < 3 || process.argv.includes(checkpoint));

Object.assign(process.env, PYTHON_ENV, { MJGYM_PYTHON: getPythonPath('lerobot-0.7') });
const root = prepareCheckpoints(['small_state', 'small_camera', 'act_metaworld']);
const temporaryDirectory = mkdtempSync(join(tmpdir(), 'mjgym-bench-'));
process.on('exit', () => rmSync(temporaryDirectory, { recursive: true }));

/** Returns the duration in seconds of the command (`whole`) and its reported `eval_s` (`episodes`). */
function timeEvaluation(evaluate, env, settings) {
  const output_dir = join(mkdtempSync(join(temporaryDirectory, 'run-')), 'out');
  const start = performance.now();
  evaluate(env, { ...settings, output_dir });
  return { whole: (performance.now() - start) / 1000, episodes: readEvalInfo(output_dir).overall.eval_s };
}

/** Returns the seconds of inference alone for the episodes, with one batch per action chunk. */
async function measureInferenceSeconds(path, { env, episodes, steps }) {
  const envs = await makeVec({ ...toEnvConfig(env), numEnvs: episodes });
  const policy = await loadCheckpoint(path);
  const actor = await policy.start({ envs, seeds: Array(episodes).fill(0) });
  const step = await envs.reset({ seed: 0 });
  const start = performance.now();
  for (let stepCount = 0; stepCount < steps; ) stepCount += (await actor.act(step, [])).shape[1];
  const seconds = (performance.now() - start) / 1000;
  await Promise.all([envs.close(), policy.close()]);
  return seconds;
}

const rows = [];
for (const testCase of CASES) {
  const { name, checkpoint, env, episodes, steps, batch } = testCase;
  const path = join(root, checkpoint);
  const settings = { 'policy.path': path, 'eval.n_episodes': episodes, 'eval.max_episode_steps': steps };
  const peerTimes = timeEvaluation(runLerobotEval, env, {
    ...settings,
    'eval.batch_size': batch,
    'eval.use_async_envs': false,
  });
  const inferenceSeconds = await measureInferenceSeconds(path, testCase);
  // lerobot-eval always records 10 videos, but without a camera their frames are blank.
  for (const videos of env.obs_type === 'state' ? [0] : [10, 0]) {
    const times = timeEvaluation(runMjgymEval, env, { ...settings, 'eval.n_videos': videos });
    const formatCells = (part) => [
      times[part],
      peerTimes[part],
      formatRatio(peerTimes[part], times[part], TARGET),
    ];
    rows.push([
      `${name}, ${episodes} x ${steps} steps, ${videos ? 'filmed' : 'not filmed'}`,
      ...formatCells('whole'),
      ...formatCells('episodes'),
      inferenceSeconds,
    ]);
  }
}
printTable(
  `Seconds to evaluate an ACT checkpoint on Meta-World; the target is ${TARGET}x`,
  [
    'Case',
    'mjgym, whole command',
    'lerobot-eval',
    'Ratio',
    'mjgym, episodes',
    'lerobot-eval',
    'Ratio',
    'Inference alone',
  ],
  rows,
);
