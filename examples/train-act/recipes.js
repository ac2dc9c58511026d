// Two ACT policies that learn a Meta-World task in minutes on a CPU, and the commands that run them.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const RECIPES = {
  state: {
    env: { task: 'push-v3', obs_type: 'state' },
    demonstrations: 200,
    train: { batch_size: 32, steps: 2000, 'optimizer.lr': 2e-3 },
    eval: { 'eval.n_episodes': 100, 'eval.max_episode_steps': 100 },
  },
  camera: {
    env: { task: 'button-press-topdown-v3', observation_width: 96, observation_height: 96 },
    demonstrations: 100,
    train: { batch_size: 16, steps: 800, 'optimizer.lr': 3e-4, 'accelerator.mixed_precision': 'bf16' },
    eval: {
      'eval.n_episodes': 30,
      'eval.max_episode_steps': 80,
      // Datasets store a single camera under this key. mjgym maps it automatically; lerobot-eval needs
      // rename_map.
      rename_map: { 'observation.image': 'observation.images.image' },
    },
  },
};

export const resolveLocalPath = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Converts `{ a: 1 }` to `--a=1`. */
export function toFlags(values, prefix = '') {
  const formatValue = (value) => (typeof value === 'object' ? JSON.stringify(value) : value);
  return Object.entries(values).map(([name, value]) => `--${prefix}${name}=${formatValue(value)}`);
}

/** Redirects the program's stdout to stderr. */
function runProgram(program, args) {
  execFileSync(program, args, { stdio: ['ignore', 2, 2], env: { MUJOCO_GL: 'egl', ...process.env } });
}

export const runMjgym = (...args) =>
  runProgram(process.execPath, [resolveLocalPath('../../dist/cli/mjgym.js'), ...args]);
export const runPython = (...args) => runProgram(process.env.MJGYM_PYTHON || 'python3', args);

/** A recipe's env, for `makeVec`. */
export function toEnvConfig({ task, obs_type, observation_width, observation_height }) {
  return {
    type: 'metaworld',
    task,
    obsType: obs_type,
    observationWidth: observation_width,
    observationHeight: observation_height,
  };
}

/** `settings` are flags that the two commands share. */
export function runMjgymEval(env, settings) {
  runMjgym('eval', ...toFlags({ type: 'metaworld', ...env }, 'env.'), ...toFlags(settings));
}

/** Evaluates with lerobot-eval on the Python env that env.py builds. */
export function runLerobotEval(env, settings) {
  const referenceEnv = {
    type: 'envhub',
    hub_path: resolveLocalPath('.'),
    trust_remote_code: true,
    make_env_kwargs: env,
  };
  runPython(
    '-m',
    'lerobot.scripts.lerobot_eval',
    '--policy.device=cpu',
    ...toFlags(referenceEnv, 'env.'),
    ...toFlags(settings),
  );
}
