import { z } from '#zod';
import { raceWithAbort } from '../../common/abort.js';
import { runWorker } from '../../eval/queue/worker.js';
import { defineCommand, type FlagReader } from '../command.js';
import { toEnvConfig } from '../env-flags.js';
import { createEvalFlags, queueFlag } from '../eval-flags.js';
import { runInterruptible } from '../interrupt.js';
import { loadPolicy } from '../policy-flags.js';

const timeoutSchema = z.number().positive().max(2_000_000); // Node's maximum timer delay is 2^31 ms

export default defineCommand({
  flags: async (readFlag: FlagReader) =>
    (await createEvalFlags(readFlag)).extend({
      queue: queueFlag.describe('The Redis or Valkey URL. Its evaluator sets the episodes, seeds and output'),
      idleTimeoutS: timeoutSchema.default(300).describe('Exit after this many seconds without a job'),
      stallTimeoutS: timeoutSchema
        .default(30)
        .describe('Seconds without a heartbeat before a job is reassigned'),
    }),
  configFlag: 'config_path',
  examples: [
    'mjgym worker --queue=redis://127.0.0.1:6379 --env.type=metaworld --env.task=mt50 --policy.type=expert',
  ],
  async run({
    env,
    eval: { batchSize, threads },
    queue: url,
    queueName: name,
    idleTimeoutS,
    stallTimeoutS,
    ...otherFlags
  }) {
    const policy = await loadPolicy(otherFlags);
    const options = {
      queue: { url, name },
      env: toEnvConfig(env),
      policy,
      batchSize,
      threads,
      idleTimeoutS,
      stallTimeoutS,
    };
    return runInterruptible(async (signal) => {
      await runWorker({ ...options, signal, onNotice: console.error }).finally(() =>
        raceWithAbort(policy.close?.(), signal),
      );
      console.error(`No job for ${idleTimeoutS} s: leaving.`);
      return 0;
    }, 'Stopped. Other workers will take over any unfinished job.');
  },
});
