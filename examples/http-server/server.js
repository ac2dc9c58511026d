// Steps and renders 16 envs continuously while serving HTTP requests.
//   node server.js [PORT]
import { createServer } from 'node:http';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { makeVec, rowOf } from 'mjgym';

const envs = await makeVec({ type: 'metaworld', task: 'push-v3', numEnvs: 16, autoreset: 'same-step' });
let latestResult = await envs.reset({ seed: 0 });
let steps = 0;

const delay = monitorEventLoopDelay({ resolution: 1 });
delay.enable();

const server = createServer((_request, response) => {
  // A result never changes, so it can be read while the next step runs.
  const gripperState = [...rowOf(latestResult.obs['observation.state'], 0).data];
  const delayMs = {
    median: delay.percentile(50) / 1e6,
    p99: delay.percentile(99) / 1e6,
    max: delay.max / 1e6,
  };
  response.setHeader('Content-Type', 'application/json');
  response.end(JSON.stringify({ steps, gripperState, delayMs }));
});
server.listen(Number(process.argv[2] ?? 8080), '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);

// Physics and cameras run on native threads during the await.
for (; ; steps++) latestResult = await envs.step(envs.expertActions());
