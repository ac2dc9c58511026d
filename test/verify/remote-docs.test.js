import { dirname } from 'node:path';
import { findFreeEndpoint } from '#lib/serve/launch.js';
import { ensureTinyCheckpoints, PYTHON, waitForOutput } from '../reference/remote/support.js';
import { useLiberoAssets } from '../support/benchmarks/libero-assets.js';
import { testPage } from '../support/process/docs.js';
import { createNdarray, startOpenpiServer } from '../support/servers/openpi-server.js';

useLiberoAssets();
process.env.PATH = `${dirname(PYTHON)}:${process.env.PATH}`;
const checkpoints = await ensureTinyCheckpoints();

testPage('docs/remote-policies.md', async (page, t) => {
  t.setTimeout(600_000);
  const { endpoint, requests } = await startOpenpiServer(t, (request) => {
    const size = request['observation/state'] ? 7 : request.state['b:shape'][0];
    return { actions: createNdarray(Array(10 * size).fill(0), [10, size]) };
  });
  const substituteEndpoint = (code) => code.replace('ws://localhost:8000', endpoint);
  await page.run('libero_spatial', (code) => substituteEndpoint(code).replace('\n', ' --env.task_ids=[0]'));
  await page.run('--policy.request', substituteEndpoint);
  t.match(requests.at(-1), { images: { front: { 'b:shape': [3, 224, 224] } }, prompt: /puck/ });
  await page.run('connectPolicy', substituteEndpoint);

  page.link('smolvla', `${checkpoints}/smolvla-metaworld`);
  await page.run('--policy.path');

  const bridge = page.start(`env ${page.take('-m mjgym_bridge').replace('8001', '0')}`);
  const [, url] = await waitForOutput(bridge, /Listening on (\S+)\n/);
  await page.run('ws://localhost:8001', (code) => code.replace('ws://localhost:8001', url));

  const zenoh = await findFreeEndpoint();
  const substituteZenohEndpoint = (code) => code.replace('tcp/127.0.0.1:7447', zenoh);
  page.write('server.yaml', substituteZenohEndpoint(page.take('deployment: smolvla')));
  await waitForOutput(page.start(page.take('--config_path')), /Policy server ready/);
  await page.run('--policy.endpoint=tcp', substituteZenohEndpoint);
});
