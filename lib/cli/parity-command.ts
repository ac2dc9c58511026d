import { z } from '#zod';
import { runParityCheck } from '../parity/check.js';
import { parityOptions } from '../parity/options.js';
import { recordTrace } from '../parity/record.js';
import { formatParityReport } from '../parity/report.js';
import { defineCommand } from './command.js';

export default defineCommand({
  flags: z.strictObject({
    config: z.string().optional().describe("A server's YAML file, whose keys the flags below override"),
    json: z.boolean().default(false).describe('Print the report as JSON'),
    ...parityOptions.shape,
  }),
  configFlag: 'config',
  examples: [
    'check-sim-parity --sim.type metaworld --sim.task push-v3 --steps 50',
    'check-sim-parity --endpoint tcp/127.0.0.1:7448',
    'check-sim-parity --sim.type gymnasium --sim.task Hopper-v5 --trace hopper.trace',
    'check-sim-parity --sim.type aloha --against egl --steps 5',
  ],
  async run({ json, ...config }) {
    try {
      if (config.record) {
        const steps = await recordTrace(config, config.record);
        console.log(
          json
            ? JSON.stringify({ version: 1, ok: true, trace: config.record, steps })
            : `Recorded ${steps} steps in ${config.record}`,
        );
        return 0;
      }
      const report = await runParityCheck(config);
      console.log(json ? JSON.stringify(report, null, 2) : formatParityReport(report));
      return report.ok ? 0 : 1;
    } catch (error) {
      if (json)
        console.log(
          JSON.stringify({ version: 1, ok: false, error: (error as Error).message ?? String(error) }),
        );
      throw error;
    }
  },
});
