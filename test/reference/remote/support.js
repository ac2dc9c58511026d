import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { encode } from '@msgpack/msgpack';
import { makeVec, register } from 'mjgym';
import { getCachePath, getPackagePath } from '#lib/common/paths.js';
import { createEnvSource } from '#lib/eval/env-source.js';
import { runEpisodes } from '#lib/rollout/scheduler.js';
import { findFreeEndpoint } from '#lib/serve/launch.js';
import puck from '../../eval/fixtures/puck.js';
import { getPythonPath } from '../../support/process/python.js';
import { createPythonEnv, getLerobotBinPath, runLerobot } from '../serve/lerobot.js';

register(puck);
export const PUCK = { type: 'puck', imageSize: 32 };
export const PYTHON = getPythonPath('lerobot-0.7');
Object.assign(process.env, createPythonEnv({ OMP_NUM_THREADS: '1' }));

export const getScriptPath = (name) => getPackagePath('test/reference/remote', name);

/** Returns the directory of the checkpoints that checkpoints.py saves, cached per version of that script. */
export async function ensureTinyCheckpoints() {
  const script = getScriptPath('checkpoints.py');
  const hash = createHash('sha256').update(PYTHON).update(readFileSync(script)).digest('hex');
  const directory = getCachePath('test', `remote-checkpoints-${hash.slice(0, 12)}`);
  if (!existsSync(join(directory, 'ready'))) {
    await runLerobot('0.7', 'python', [script, directory]);
    writeFileSync(join(directory, 'ready'), '');
  }
  return directory;
}

/** Resolves to the match of `pattern` in `child`'s output. Rejects with the output if `child` exits first. */
export function waitForOutput(child, pattern) {
  let output = '';
  return new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => {
        output += text;
        if (pattern.test(output)) resolve(pattern.exec(output));
      });
    child.on('close', () => reject(new Error(output)));
  });
}

export async function startStandaloneBridge(t, directory) {
  const child = spawn(PYTHON, ['-m', 'mjgym_bridge', directory, '--port=0'], {
    cwd: getPackagePath('python'),
  });
  t.teardown(() => child.kill());
  return (await waitForOutput(child, /Listening on (\S+)\n/))[1];
}

/** Starts LeRobot's policy server, configured for the puck benchmark. */
export async function startPolicyServer(t, directory) {
  const endpoint = await findFreeEndpoint();
  const createFeature = (name, shape, extraFields) => ({
    name,
    shape,
    dtype: 'float32',
    semantics: 'puck',
    ...extraFields,
  });
  const settings = {
    deployment: 'tiny',
    semantics: 'puck',
    model: { repo_or_path: directory, device: 'cpu' },
    execution: { action_fps: 10, action_deadline_s: 60 },
    zenoh: { listen_endpoints: [endpoint] },
    features: [
      createFeature('observation.state', [1]),
      createFeature('observation.image', [32, 32, 3], { dtype: 'uint8', kind: 'rgb' }),
    ],
    action_feature: createFeature('action', [1], { names: ['command_0'] }),
  };
  const path = join(t.testdir({ 'server.yaml': JSON.stringify(settings) }), 'server.yaml');
  const child = spawn(getLerobotBinPath('0.7', 'lerobot-policy-server'), [`--config_path=${path}`]);
  t.teardown(() => child.kill('SIGKILL'));
  await waitForOutput(child, /Policy server ready/);
  return { endpoint, child };
}

/** Evaluates `policy` and returns each episode with its actions. Recording them renders no frames. */
export async function playEpisodes(policy, env, { count, steps = null, ...options }) {
  const source = await createEnvSource(env);
  const episodes = source.record.tasks.flatMap(({ task_group, task_id }) =>
    Array.from({ length: count }, (_, index) => ({
      task_group,
      task_id,
      episode_ix: index,
      seed: 1000 + index,
    })),
  );
  const recordedEpisodes = [];
  const createObserver = (id) => {
    const actions = [];
    return {
      onStep: (_step, action) => void (action && actions.push([...action])),
      finish: async ({ error }) => void recordedEpisodes.push({ ...id, actions, error }),
    };
  };
  const onNotice = (message) => {
    // On a busy machine, the bridge may take over 30 s to start.
    if (!message.includes('has not returned after')) throw new Error(message);
  };
  await runEpisodes(episodes, {
    source,
    policy,
    batchSize: 2,
    maxEpisodeSteps: steps,
    observers: [createObserver],
    onResult() {},
    onNotice,
    ...options,
  });
  const failed = recordedEpisodes.find(({ error }) => error);
  if (failed) throw new Error(failed.error.message);
  return recordedEpisodes;
}

/** Replays one episode alone, rendering every frame. */
export async function replayObservations(env, { task_group, task_id, episode_ix, seed, actions }) {
  const envs = await makeVec({ ...env, task: task_group, taskId: task_id });
  const results = [await envs.reset({ seed, episodes: [episode_ix] })];
  for (const action of actions.slice(0, -1)) results.push(await envs.step([action]));
  await envs.close();
  const observations = results.map(({ obs }) =>
    Object.fromEntries(Object.entries(obs).map(([key, { data, shape }]) => [key, [data, shape]])),
  );
  return { seed, prompt: results[0].task[0], observations };
}

/** Returns each episode's actions in lerobot-eval as a flat list, for each of `jobs`. */
export async function computeLerobotActions(jobs) {
  const directory = mkdtempSync(join(tmpdir(), 'mjgym-rollouts-'));
  try {
    writeFileSync(join(directory, 'jobs'), encode(jobs));
    const output = await runLerobot('0.7', 'python', [getScriptPath('rollouts.py'), join(directory, 'jobs')]);
    return JSON.parse(output.trim().split('\n').at(-1));
  } finally {
    rmSync(directory, { recursive: true });
  }
}
