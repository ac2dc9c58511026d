import { z } from '#zod';
import { serveOptions } from '../../serve/options.js';
import { EnvServer } from '../../serve/server/server.js';
import { defineCommand } from '../command.js';

/**
 * Resolves on SIGINT, SIGTERM or, if `isAttached`, stdin's end. A second signal gets Node's default handling.
 */
function waitForStopSignal(isAttached: boolean): Promise<void> {
  return new Promise((resolve) => {
    const onStopSignal = () => {
      process.off('SIGINT', onStopSignal).off('SIGTERM', onStopSignal);
      if (isAttached) process.stdin.destroy();
      resolve();
    };
    process.on('SIGINT', onStopSignal).on('SIGTERM', onStopSignal);
    if (!isAttached) return;
    process.stdin.on('end', onStopSignal).resume().unref?.();
    process.stderr.on('error', () => {}); // ignore EPIPE if the parent process has exited
  });
}

export default defineCommand({
  flags: z.strictObject({
    configPath: z.string().optional().describe("A YAML file of these settings, such as lerobot-env-server's"),
    ...serveOptions.shape,
    attached: z.boolean().default(false).describe('Stop when standard input closes, as when a parent dies'),
  }),
  configFlag: 'config_path',
  examples: [
    'mjgym serve --sim.type=metaworld --sim.task=push-v3 --sim.kwargs.obs_type=state',
    'mjgym serve --sim.type=libero --sim.task=libero_goal --zenoh.listen_endpoints=[tcp/127.0.0.1:7449]',
  ],
  async run({ attached, ...config }) {
    const stopSignal = waitForStopSignal(attached);
    const server = await EnvServer.start(config, console.error);
    await stopSignal;
    await server.close();
    return 0;
  },
});
