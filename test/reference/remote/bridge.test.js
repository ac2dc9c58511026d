// Tests the bridge process that `mjgym eval --policy.path` starts.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import t from 'tap';
import WebSocket from 'ws';
import { readJournalEntries, startMjgym } from '../../support/process/cli.js';
import { ensureTinyCheckpoints, PYTHON, startStandaloneBridge } from './support.js';

t.setTimeout(600_000);
const directory = join(await ensureTinyCheckpoints(), 'smolvla-metaworld');
const buildEvalFlags = (output) => [
  'eval',
  ...[
    '--env.type=metaworld',
    '--env.task=push-v3',
    '--env.observation_width=32',
    '--env.observation_height=32',
  ],
  ...[`--policy.path=${directory}`, `--policy.python=${PYTHON}`, `--output_dir=${output}`],
  '--rename_map={observation.image: observation.images.camera1}',
  ...['--eval.n_episodes=10000', '--eval.max_episode_steps=8', '--eval.n_videos=0'],
];

/** Resolves with the bridge's process id while the evaluation is running. */
async function startEvaluation(t) {
  const output = t.testdir();
  const { child, ended } = startMjgym(t, buildEvalFlags(output));
  while (readJournalEntries(output).length === 0) {
    if (child.exitCode !== null) throw new Error((await ended).stderr);
    await setTimeout(100);
  }
  const bridge = Number(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8'));
  t.match(readFileSync(`/proc/${bridge}/cmdline`, 'utf8'), /mjgym_bridge/);
  return { child, ended, bridge };
}

const isAlive = (pid) => existsSync(`/proc/${pid}/exe`);

t.test('it ends when Node is killed', async (t) => {
  const { child, ended, bridge } = await startEvaluation(t);
  t.ok(isAlive(bridge));
  child.kill('SIGKILL');
  await ended; // the bridge holds standard error open until it exits
  t.notOk(isAlive(bridge));
});

t.test('the run stops when it is killed', async (t) => {
  const { ended, bridge } = await startEvaluation(t);
  process.kill(bridge, 'SIGKILL');
  t.match(await ended, { status: 1, stderr: /LeRobot, in .*python, dropped the connection/ });
});

t.test('a device that is not there is an error', async (t) => {
  const { ended } = startMjgym(t, [...buildEvalFlags(t.testdir()), '--policy.device=cuda:99']);
  t.match(await ended, { status: 1, stderr: /PyTorch cannot use the device 'cuda:99'/ });
});

t.test('it refuses web pages, and clients without its key', async (t) => {
  process.env.MJGYM_POLICY_API_KEY = 'key';
  const url = await startStandaloneBridge(t, directory);
  const headers = { Authorization: 'Api-Key key' };
  await t.rejects(once(new WebSocket(url), 'open'), /401/);
  await t.rejects(once(new WebSocket(url, { headers, origin: 'http://localhost' }), 'open'), /403/);
  const client = `from openpi_client.websocket_client_policy import WebsocketClientPolicy as Client
print(Client("${url}", api_key="key").get_server_metadata())`;
  t.match(execFileSync(PYTHON, ['-c', client], { encoding: 'utf8' }), /'policy_type': 'smolvla'/);
});
