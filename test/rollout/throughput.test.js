// Tests the scheduler on a virtual clock, with a discrete-event model of a simulator and an accelerator.
import { setImmediate } from 'node:timers/promises';
import t from 'tap';
import { runEpisodes } from '#lib/rollout/scheduler.js';

const MAX_BATCH_SIZE = 128;

/** Replaces `performance.now` and the global timers. Time advances when no other callback is pending. */
async function runOnVirtualClock(run) {
  const originals = [performance.now, globalThis.setTimeout, globalThis.clearTimeout];
  let [now, timers, isDone] = [0, [], false];
  performance.now = () => now;
  globalThis.setTimeout = (callback, delayMs) => {
    const timer = { time: now + delayMs, callback, unref: () => timer };
    timers.splice(timers.findLastIndex(({ time }) => time <= timer.time) + 1, 0, timer);
    return timer;
  };
  globalThis.clearTimeout = (timer) => {
    timers = timers.filter((other) => other !== timer);
  };
  const finished = run().finally(() => {
    isDone = true;
  });
  for (;;) {
    await setImmediate();
    await setImmediate();
    if (isDone) break;
    const timer = timers.shift();
    now = timer.time;
    timer.callback();
  }
  [performance.now, globalThis.setTimeout, globalThis.clearTimeout] = originals;
  await finished;
  return now;
}

const sleep = (delayMs) => new Promise((resolve) => setTimeout(resolve, delayMs));

/** Runs commands in order. Each step takes `stepMs`. */
function createSimulator({ stepMs, resetMs, getLength }, totals) {
  const descriptor = { actionFeature: { shape: [1] } };
  const [slots, queue] = [[], []];
  return (_task, numEnvs) => ({
    ...{ numEnvs, descriptor, supportsPartialReset: true, timings: {}, stop() {}, close() {} },
    loadTask: async () => descriptor,
    sendSlots(commands) {
      for (const { index, seed, actions } of commands) {
        if (!actions) slots[index] = getLength(seed);
        const count = actions ? Math.min(actions.length, slots[index]) : 1;
        const steps = Array.from({ length: count }, () => ({
          obs: {},
          metrics: {},
          reward: 0,
          terminated: actions && --slots[index] === 0,
        }));
        const durationMs = actions ? count * stepMs : resetMs;
        totals.simulatorMs += durationMs;
        queue.push({ index, steps, time: Math.max(performance.now(), queue.at(-1)?.time ?? 0) + durationMs });
      }
    },
    async recvSlots({ minCount }) {
      if (queue.length === 0) return [];
      const { time } = queue[Math.min(minCount, queue.length) - 1];
      await sleep(Math.max(0, time - performance.now()));
      return queue.splice(
        0,
        queue.findLastIndex((result) => result.time <= Math.max(time, performance.now())) + 1,
      );
    },
  });
}

/** Returns the run's duration divided by max(minimum policy time, minimum simulator time). */
async function measureSlowdown({ episodeCount, ...simulator }, { overheadMs, rowMs, chunkLength }) {
  const totals = { simulatorMs: 0, rowCount: 0, maxStep: 0 };
  const infer = async (requests) => {
    totals.rowCount += requests.length;
    totals.maxStep = Math.max(totals.maxStep, ...requests.map(({ step }) => step));
    await sleep(overheadMs + rowMs * requests.length);
    return requests.map(() => ({ data: new Float32Array(chunkLength), shape: [chunkLength, 1] }));
  };
  const episodes = Array.from({ length: episodeCount }, (_, seed) => ({
    task_group: 'a',
    task_id: seed % 10,
    episode_ix: seed,
    seed,
  }));
  const options = {
    source: { open: createSimulator(simulator, totals) },
    policy: { maxBatchSize: MAX_BATCH_SIZE, infer },
    threads: 2,
    onResult() {},
  };
  const durationMs = await runOnVirtualClock(() => runEpisodes(episodes, options));
  const minCallCount = Math.max(totals.rowCount / MAX_BATCH_SIZE, totals.maxStep / chunkLength + 1);
  return durationMs / Math.max(totals.simulatorMs, minCallCount * overheadMs + totals.rowCount * rowMs);
}

// Every fifth episode runs to the step limit.
const getLength = (seed) => (seed % 5 === 0 ? 500 : 50 + ((seed * 37) % 80));
const SINGLE = { overheadMs: 20, rowMs: 0.2, chunkLength: 1 };
const CHUNKED = { overheadMs: 80, rowMs: 5, chunkLength: 10 };
const CASES = [
  ['a quick simulator', { episodeCount: 100, stepMs: 0.07, resetMs: 3, getLength }, SINGLE],
  ['a quick simulator and chunks', { episodeCount: 100, stepMs: 0.07, resetMs: 3, getLength }, CHUNKED],
  ['more episodes than a batch', { episodeCount: 500, stepMs: 0.01, resetMs: 0.4, getLength }, SINGLE],
  [
    'more episodes than a batch, and chunks',
    { episodeCount: 500, stepMs: 0.07, resetMs: 3, getLength },
    CHUNKED,
  ],
  ['a slow simulator', { episodeCount: 400, stepMs: 1.5, resetMs: 30, getLength }, CHUNKED],
];

t.test('a run takes at most 1.15x the time of its bottleneck', async (t) => {
  for (const [title, simulator, accelerator] of CASES) {
    const slowdown = await measureSlowdown(simulator, accelerator);
    t.ok(slowdown >= 1 && slowdown <= 1.15, `${title}: ${slowdown.toFixed(3)}x`);
  }
});

// Lock-step execution would take twice as long. Overlap needs two policy calls per round, so the lower bound
// is not reachable here.
t.test('a simulator as slow as the policy overlaps it', async (t) => {
  const slowdown = await measureSlowdown({ episodeCount: 400, stepMs: 0.5, resetMs: 10, getLength }, CHUNKED);
  t.ok(slowdown < 1.2, `${slowdown.toFixed(3)}x`);
});
