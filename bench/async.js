// send/recv versus lock-step `step`, the floor and EnvPool's asynchronous mode. Actions are random and resets
// are included. Both asynchronous sides receive half of the envs at a time.
//   node bench/async.js [--full] [--seconds=S] [--num-envs=N] [task ...]      --full adds all 50 Meta-World tasks
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { Benchmark, make, makeVec } from 'mjgym';
import { getAssetPath } from '#lib/common/paths.js';
import { TASKS as ALOHA_TASKS } from '#lib/integrations/aloha/tasks.js';
import { recordCallTrace } from './support/call-trace.js';
import { measureFloorRate } from './support/floor.js';
import { formatRatio, printTable } from './support/table.js';
import { createActionSampler, measureCallRate, measureVectorRate, runPythonPeer } from './support/timing.js';

const { values, positionals } = parseArgs({
  options: {
    full: { type: 'boolean' },
    seconds: { type: 'string', default: '1' },
    'num-envs': { type: 'string', default: String(Math.max(32, 4 * availableParallelism())) },
  },
  allowPositionals: true,
});
const numEnvs = Number(values['num-envs']);
const batchSize = Math.ceil(numEnvs / 2);
const seconds = Number(values.seconds);
const FLOOR_TARGET = 0.95;
const ALOHA_EPISODE_STEPS = 400;
const METAWORLD_EPISODE_STEPS = 500;

const listTasks = (type, task) => new Benchmark({ type, task }).tasks.map(({ name }) => name);
// `minSteps` is per env: if the step cost varies within an episode, every env runs a complete episode.
const cases = [
  ...Object.entries(ALOHA_TASKS).map(([task, { file }]) => ({
    config: { type: 'aloha', task, obsType: 'state' },
    minSteps: ALOHA_EPISODE_STEPS,
    floor: { file, steps: 32 * ALOHA_EPISODE_STEPS },
  })),
  ...listTasks('gymnasium', 'all').map((task) => ({
    config: { type: 'gymnasium', task },
    minSteps: 30,
    floor: task === 'Humanoid-v5' ? { file: 'humanoid.xml', steps: 5000 } : undefined,
    envpoolId: task,
  })),
  ...listTasks('metaworld', values.full ? 'mt50' : 'push-v3,handle-press-v3').map((task) => ({
    // EnvPool's episodes always last 500 steps.
    config: { type: 'metaworld', task, obsType: 'state', terminateOnSuccess: false },
    minSteps: METAWORLD_EPISODE_STEPS,
    envpoolId: `MetaWorld/${task.slice(0, -3).replace(/(?:^|-)(\w)/g, (_, letter) => letter.toUpperCase())}-v3`,
  })),
].filter(({ config }) => positionals.length === 0 || positionals.includes(config.task));

/** Env steps per second. With same-step autoreset every received row is a step, as in the floor benchmark. */
async function measureAsyncRate(config, minSteps) {
  const envs = await makeVec({ ...config, numEnvs, autoreset: 'same-step' });
  const sampleActions = createActionSampler(envs.actionSpace, batchSize);
  const recvOptions = { minCount: batchSize, maxCount: batchSize };
  await envs.reset({ seed: 0 });
  envs.send(createActionSampler(envs.actionSpace, numEnvs)());
  const exchangeBatch = async () => {
    const { envIds } = await envs.recv(recvOptions);
    envs.send(sampleActions(), envIds);
  };
  const batchesPerSecond = await measureCallRate(exchangeBatch, {
    seconds,
    minCalls: 2 * minSteps,
    warmUp: 0.4,
  });
  await envs.close();
  return batchesPerSecond * batchSize;
}

function measureFloor(config, { file, steps }, minCalls) {
  const env = make(config);
  const callTrace = recordCallTrace(env, { steps });
  const { engine } = env.model;
  env.close();
  return measureFloorRate(engine, getAssetPath(config.type, file), callTrace, { numEnvs, seconds, minCalls });
}

for (const entry of cases) {
  const { config, minSteps, floor } = entry;
  const lockStepEnvs = await makeVec({ ...config, numEnvs, autoreset: 'same-step' });
  entry.lockStepRate = await measureVectorRate(lockStepEnvs, { seconds, minCalls: minSteps, warmUp: 0.4 });
  entry.asyncRate = await measureAsyncRate(config, minSteps);
  entry.floorRate = floor && measureFloor(config, floor, minSteps);
}

const sharedCases = cases.filter(({ envpoolId }) => envpoolId);
const jobs = sharedCases.map(({ envpoolId, minSteps }) => ({
  task_id: envpoolId,
  num_envs: numEnvs,
  batch_size: batchSize,
  seconds,
  min_calls: 2 * minSteps,
}));
const envpoolRates = jobs.length > 0 ? runPythonPeer('envpool', 'bench/async_envpool.py', jobs) : [];

printTable(
  `${numEnvs} envs without cameras, in env steps per second`,
  ['Task', 'step', 'send/recv', 'Floor', `Ratio (${FLOOR_TARGET}x)`, 'EnvPool, asynchronous', 'Ratio (1x)'],
  cases.map((entry) => {
    const { config, lockStepRate, asyncRate, floorRate } = entry;
    const envpoolRate = envpoolRates[sharedCases.indexOf(entry)];
    return [
      config.task,
      lockStepRate,
      asyncRate,
      floorRate,
      floorRate && formatRatio(asyncRate, floorRate, FLOOR_TARGET),
      envpoolRate,
      envpoolRate && formatRatio(asyncRate, envpoolRate, 1),
    ];
  }),
);
