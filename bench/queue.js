// Measures the CPU time per job in the evaluator and Redis, and a worker's task load time. Requires
// redis-server.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Benchmark, evaluate, makeVec } from 'mjgym';
import { startMjgym } from '../test/support/process/cli.js';
import { startRedis } from '../test/support/servers/redis.js';
import { printTable } from './support/table.js';

const [JOBS, EPISODES_PER_JOB] = [2500, 8];
const outputDir = mkdtempSync(join(tmpdir(), 'mjgym-bench-'));
const teardowns = [() => rmSync(outputDir, { recursive: true })];
const scope = { teardown: (teardown) => teardowns.unshift(teardown) };

/** Cumulative CPU milliseconds of this process and of Redis. */
function readCpuTimes(url) {
  const { user, system } = process.cpuUsage();
  const info = execFileSync('redis-cli', ['-u', url, 'info', 'cpu'], { encoding: 'utf8' });
  const redis = [...info.matchAll(/^used_cpu_(?:sys|user):([\d.]+)/gm)].map(([, seconds]) => 1000 * seconds);
  return [(user + system) / 1000, redis[0] + redis[1]];
}

async function measureJobCpuTimes() {
  const { url } = await startRedis(scope);
  const flags = ['--env.type=metaworld', '--env.task=push-v3', '--env.obs_type=state', '--policy.type=zero'];
  startMjgym(scope, ['worker', ...flags, `--queue=${url}`]);
  const initialCpuTimes = readCpuTimes(url);
  await evaluate({
    env: { type: 'metaworld', task: 'push-v3', obsType: 'state' },
    policy: 'zero',
    nEpisodes: JOBS * EPISODES_PER_JOB,
    maxEpisodeSteps: 1,
    queue: { url },
    outputDir,
  });
  return readCpuTimes(url).map((after, index) => (after - initialCpuTimes[index]) / JOBS);
}

/** Times constructing a job's envs and rendering their first frames. */
async function measureMaxLoadTime() {
  let maxTime = 0;
  for (const { name: task } of new Benchmark({ type: 'metaworld', task: 'mt50' }).tasks) {
    const start = performance.now();
    const envs = await makeVec({ type: 'metaworld', task, numEnvs: EPISODES_PER_JOB });
    await envs.reset({ seed: 0 });
    maxTime = Math.max(maxTime, performance.now() - start);
    await envs.close();
  }
  return maxTime;
}

try {
  const [evaluator, redis] = await measureJobCpuTimes();
  printTable(
    `A job of ${EPISODES_PER_JOB} Meta-World episodes, in milliseconds`,
    ['Cost', 'ms'],
    [
      [`The evaluator's CPU time, over ${JOBS.toLocaleString('en')} jobs of one-step episodes`, evaluator],
      ["Redis's CPU time, likewise", redis],
      ["Loading the task and drawing its first frames, for mt50's slowest", await measureMaxLoadTime()],
    ],
  );
} finally {
  for (const teardown of teardowns) await teardown();
}
