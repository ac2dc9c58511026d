// Records the scripted expert, trains ACT on it with lerobot-train, and exports it to DIRECTORY/policy.
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { RECIPES, runMjgym, runPython, toFlags } from './recipes.js';

const [name, directory, ...extraFlags] = process.argv.slice(2);
if (!Object.hasOwn(RECIPES, name) || !directory) {
  console.error('Usage: node train.js state|camera DIRECTORY [flags for lerobot-train]');
  process.exit(2);
}
const { env, demonstrations, train } = RECIPES[name];
const [root, output, policy] = ['dataset', 'training', 'policy'].map((part) => join(directory, part));

runMjgym(
  'record',
  '--policy.type=expert',
  ...toFlags({ type: 'metaworld', ...env }, 'robot.env.'),
  ...toFlags({ root, num_episodes: demonstrations, successes_only: true, video: false }, 'dataset.'),
);

const smallAct = {
  type: 'act',
  device: 'cpu',
  push_to_hub: false,
  pretrained_backbone_weights: null,
  use_vae: false,
  dropout: 0,
  dim_model: 64,
  n_heads: 4,
  dim_feedforward: 256,
  n_encoder_layers: 1,
  chunk_size: 20,
  n_action_steps: 20,
};
runPython(
  ...['-m', 'lerobot.scripts.lerobot_train'],
  ...toFlags({ repo_id: `local/${name}`, root }, 'dataset.'),
  ...toFlags(smallAct, 'policy.'),
  // ACT's default constant learning rate of 1e-5 is for runs of 100,000 steps.
  ...toFlags({ use_policy_training_preset: false, 'optimizer.type': 'adamw', 'optimizer.fused': true }),
  ...toFlags({ type: 'diffuser', name: 'cosine', num_warmup_steps: 100 }, 'scheduler.'),
  ...toFlags({ output_dir: output, num_workers: 0, 'trackio.enable': false, ...train }),
  ...extraFlags,
);

renameSync(join(output, 'checkpoints/last/pretrained_model'), policy);
runMjgym('export', `--policy.path=${policy}`);
