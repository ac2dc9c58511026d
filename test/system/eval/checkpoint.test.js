// Tests a checkpoint with recording, under each way of partitioning a run.
import { join } from 'node:path';
import { evaluate, loadCheckpoint, openDataset } from 'mjgym';
import t from 'tap';
import { createToyFiles, writeFiles } from '../../support/fixtures/toy-checkpoint.js';
import { startServer } from '../../support/servers/env-server.js';

const root = t.testdir();
const files = createToyFiles({ camera: 'top', renameMap: { 'observation.image': 'top' } });
const policy = await loadCheckpoint(writeFiles(join(root, 'checkpoint'), files));
t.teardown(() => policy.close());
const [type, task, size] = ['metaworld', 'reach-v3,push-v3', { observationWidth: 64, observationHeight: 64 }];
const base = { env: { type, task, ...size }, policy, nEpisodes: 3, maxEpisodeSteps: 7, nVideos: 0 };
const getReturns = ({ per_task }) => per_task.map(({ metrics }) => metrics.sum_rewards);
const expected = getReturns(await evaluate({ ...base, batchSize: 1, maxParallelTasks: 1 }));

async function checkRecorded(t, options) {
  t.same(getReturns(await evaluate({ ...base, batchSize: 2, recording: true, ...options })), expected);
  for (const [index, name] of task.split(',').entries()) {
    const dataset = await openDataset(join(options.outputDir, 'recordings', `${name}_0`));
    const returns = [];
    for (const { index, origin } of dataset.episodes) {
      const { data } = (await dataset.read(index))['next.reward'];
      returns[origin.episode] = Math.fround(data.reduce((sum, reward) => sum + reward));
    }
    t.equal(dataset.episodes.length, 3);
    t.same(returns, expected[index]);
  }
}

function evaluateUntilFirstResult(options) {
  const controller = new AbortController();
  const onProgress = ({ done }) => done > 0 && controller.abort();
  return evaluate({ ...base, batchSize: 1, signal: controller.signal, onProgress, ...options });
}

t.test('stopped and resumed, with tasks in parallel', async (t) => {
  const outputDir = join(root, 'resumed');
  await t.rejects(evaluateUntilFirstResult({ outputDir, recording: true }), { name: 'AbortError' });
  await checkRecorded(t, { outputDir, resume: true, maxParallelTasks: 2 });
});

t.test('served', async (t) => {
  const { endpoint } = await startServer(t, { sim: { type, task, kwargs: size } });
  await checkRecorded(t, { outputDir: join(root, 'served'), env: { ...base.env, server: endpoint } });
});

t.test('a run that recorded nothing cannot resume into half a recording', async (t) => {
  const outputDir = join(root, 'unrecorded');
  await t.rejects(evaluateUntilFirstResult({ outputDir }), { name: 'AbortError' });
  await t.rejects(evaluate({ ...base, outputDir, resume: true, recording: true }), /were not recorded/);
  t.same(getReturns(await evaluate({ ...base, outputDir, resume: true })), expected);
});
