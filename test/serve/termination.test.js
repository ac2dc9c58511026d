import t from 'tap';
import { testTermination } from '../support/process/termination.js';

t.test('a worker can be terminated while it serves envs and steps them', async (t) => {
  testTermination(t, 'server and client', {
    setUp: `const { findFreeEndpoint } = await import(new URL('serve/launch.js', workerData));
      const [sim, server] = [{ type: 'gymnasium', task: 'InvertedPendulum-v5' }, await findFreeEndpoint()];
      await mjgym.serve({ sim, zenoh: { listenEndpoints: [server] } }, () => {});
      const envs = await mjgym.makeVec({ ...sim, server });`,
    work: 'await envs.reset({ seed: 0 })',
  });
});
