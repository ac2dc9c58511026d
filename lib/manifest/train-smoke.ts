// Smoke test: a recorded dataset can be trained on, and the resulting checkpoint runs. The score is
// meaningless.
import { join } from 'node:path';
import { runProgram, runStage } from './stage.js';

const EPISODES = 2;
const MAX_STEPS = 30;

/** A small ACT, from random weights, so that nothing is downloaded. */
const TRAINING_FLAGS = {
  'policy.type': 'act',
  'policy.device': 'cpu',
  'policy.push_to_hub': false,
  'policy.pretrained_backbone_weights': null,
  'policy.dim_model': 64,
  'policy.dim_feedforward': 128,
  'policy.n_encoder_layers': 1,
  'policy.use_vae': false,
  'policy.chunk_size': 10,
  'policy.n_action_steps': 10,
  'trackio.enable': false,
  steps: 2,
  batch_size: 2,
  num_workers: 0,
};

export interface TrainSmokeOptions {
  /** The `--env.*` flags. */
  env: string[];
  /** The flags of the policy to record. */
  policy: string[];
  /** Control frequency in Hz. */
  fps: number;
  /** Receives dataset/, train/ and eval/. */
  outputDir: string;
}

/** Records one task, trains with the real lerobot-train, and evaluates its checkpoint. */
export async function runTrainSmokeTest({ env, policy, fps, outputDir }: TrainSmokeOptions): Promise<void> {
  const [datasetFlag, trainDirectory] = [
    `--dataset.root=${join(outputDir, 'dataset')}`,
    join(outputDir, 'train'),
  ];
  await runStage('recording', 'mjgym.js', [
    ...['record', ...env.map((flag) => flag.replace('--env', '--robot.env')), ...policy, datasetFlag],
    ...[`--dataset.num_episodes=${EPISODES}`, `--dataset.episode_time_s=${MAX_STEPS / fps}`],
  ]);
  const trainingFlags = Object.entries(TRAINING_FLAGS).map(([name, value]) => `--${name}=${value}`);
  await runProgram(
    'training',
    process.env.MJGYM_PYTHON || 'python3',
    [
      '-m',
      'lerobot.scripts.lerobot_train',
      '--dataset.repo_id=mjgym/smoke',
      datasetFlag,
      `--output_dir=${trainDirectory}`,
      ...trainingFlags,
    ],
    ' It needs a Python with lerobot[training]: name it in MJGYM_PYTHON if it is not python3.',
  );
  await runStage('evaluation of the trained policy', 'mjgym.js', [
    ...['eval', ...env, `--policy.path=${join(trainDirectory, 'checkpoints/last/pretrained_model')}`],
    ...[
      '--eval.n_episodes=1',
      '--eval.max_episode_steps=10',
      '--eval.n_videos=0',
      `--output_dir=${join(outputDir, 'eval')}`,
    ],
  ]);
}
