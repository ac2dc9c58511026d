// The overhead of the sandbox and of the agent loop, with an endpoint that replies immediately.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { evaluateAgent, loadEnvironment } from 'mjgym/agents';
import { prepareBubblewrap } from '#lib/agents/sandbox/bubblewrap.js';
import { getKubernetesTree } from '../test/support/fixtures/kubernetes.js';
import { createAnswerCall, createBashCall, startChatServer } from '../test/support/servers/chat-server.js';
import { printTable } from './support/table.js';

const SAMPLE_COUNT = 61;

const tree = getKubernetesTree();
const teardowns = [];
const scope = { teardown: (close) => teardowns.push(close) };

async function measureMedianMs(action) {
  const times = [];
  while (times.length < SAMPLE_COUNT) {
    const start = performance.now();
    await action();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[SAMPLE_COUNT >> 1];
}

/** Returns the total milliseconds of `count` rollouts, each running `command` for `turns` turns. */
async function measureRolloutsMs(count, turns, command) {
  const server = await startChatServer(scope, ({ turn }) => [
    turn < turns ? createBashCall(command) : createAnswerCall('correct'),
  ]);
  const env = loadEnvironment('kubernetes-code-search', { ...server.args, source_dir: tree, max_turns: 0 });
  const { metadata } = await evaluateAgent({
    env,
    ...server.endpoint,
    numExamples: count,
    rolloutsPerExample: 1,
  });
  if (metadata.mjgym.overall.n_rollouts !== count) throw new Error('A rollout failed.');
  return metadata.time_ms;
}

const sandbox = await (await prepareBubblewrap(tree, '/workspace/kubernetes'))();
const rows = [];
for (const command of ['true', 'head -100 pkg/kubelet/kubelet.go', 'grep -rl scheduleOne pkg/scheduler']) {
  const sandboxedMs = await measureMedianMs(() => sandbox.run(command, 30));
  const bareMs = await measureMedianMs(() =>
    promisify(execFile)('bash', ['--norc', '-c', command], { cwd: tree, env: { PATH: '/usr/bin:/bin' } }),
  );
  rows.push([
    `\`${command}\``,
    sandboxedMs,
    bareMs,
    sandboxedMs - bareMs,
    `under 15${sandboxedMs - bareMs < 15 ? '' : ' (short)'}`,
  ]);
}
printTable('One command, median ms', ['Command', 'Sandboxed', 'Bare bash', 'Overhead', 'Target'], rows);

printTable(
  'Whole rollouts',
  ['Case', 'ms', 'Target'],
  [
    [
      '32 at once, each running `sleep 1`',
      await measureRolloutsMs(32, 1, 'sleep 1'),
      'near 1,000; 32,000 if serial',
    ],
    [
      '32 at once, 20 turns of `true`: each turn',
      (await measureRolloutsMs(32, 20, 'true')) / 640,
      'under 15',
    ],
    [
      'One alone, 100 turns of `true`: each turn',
      (await measureRolloutsMs(1, 100, 'true')) / 100,
      'under 15',
    ],
  ],
);
for (const close of teardowns) close();
