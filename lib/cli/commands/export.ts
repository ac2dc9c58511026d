import { z } from '#zod';
import { exportCheckpoint } from '../../policy/index.js';
import { defineCommand } from '../command.js';
import { checkpointFlags } from '../policy-flags.js';

export default defineCommand({
  flags: z.object({ policy: z.object(checkpointFlags) }),
  examples: [
    'mjgym export --policy.path=outputs/train/act/checkpoints/last/pretrained_model',
    'mjgym export --policy.path=lerobot/act_aloha_sim_transfer_cube_human --policy.python=.venv/bin/python',
  ],
  async run({ policy: { path, pretrainedRevision: revision, python } }) {
    console.log(`Wrote ${await exportCheckpoint(path, { revision, python })}`);
    return 0;
  },
});
