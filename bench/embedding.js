// The response latency of examples/http-server while it steps 16 envs with cameras.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { getPackagePath } from '#lib/common/paths.js';
import { printTable } from './support/table.js';

const SECONDS = 8;

const server = spawn(process.execPath, [getPackagePath('examples/http-server/server.js'), '0']);
const url = String(await once(server.stdout, 'data')).trim();
const fetchStatus = async () => (await fetch(url)).json();
const initialStatus = await fetchStatus();
const times = [];
const start = performance.now();
while (performance.now() - start < SECONDS * 1000) {
  const requestStart = performance.now();
  await fetchStatus();
  times.push(performance.now() - requestStart);
  await setTimeout(10);
}
const { steps, delayMs } = await fetchStatus();
const stepMs = (performance.now() - start) / (steps - initialStatus.steps);
server.kill();

times.sort((a, b) => a - b);
const quantiles = [0.5, 0.99, 1].map((quantile) => times[Math.ceil(quantile * times.length) - 1]);
printTable(
  `Milliseconds, in a server whose batch steps take ${stepMs.toFixed(0)} ms`,
  ['Measure', 'Median', '99th percentile', 'Longest'],
  [
    ['Between ticks of a 1 ms timer', delayMs.median, delayMs.p99, delayMs.max],
    ['HTTP round trip', ...quantiles],
  ],
);
