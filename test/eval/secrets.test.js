// No stored file contains a credential.

import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { evaluate, openDataset, recordDataset, register, replayDataset } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { getWorkerSettings } from '#lib/eval/queue/connection.js';
import { runMjgym } from '../support/process/cli.js';
import secretPuck from './fixtures/secret-puck.js';

register(secretPuck);
const env = {
  type: 'secret_puck',
  secretKey: 'Private-1',
  storage: { url: 'https://me:Private-2@example.com', aws_secret_access_key: 'Private-3' },
};
const POLICY = `export default ({ secret_key }) => ({
  infer(requests) {
    if (requests.some(({ seed }) => seed === 1001)) throw new Error('401 for ' + secret_key + ' ' + process.env.HF_TOKEN);
    return requests.map(() => ({ data: Float32Array.of(1), shape: [1, 1] }));
  },
  maxBatchSize: 1,
  findings: () => ['Used ' + secret_key],
});`;

function listLeakingFiles(directory) {
  const paths = readdirSync(directory, { recursive: true }).map((name) => join(directory, name));
  return paths.filter((path) => statSync(path).isFile() && readFileSync(path, 'latin1').includes('Private'));
}

t.test('mjgym eval stores no secret, and notices a changed one on resume', async (t) => {
  const cwd = t.testdir({ 'policy.mjs': POLICY });
  const runEval = (...flags) =>
    runMjgym(
      [
        ...[
          'eval',
          `--env.module=${getPackagePath('test/eval/fixtures/secret-puck.js')}`,
          '--env.secret_key=Private-1',
        ],
        ...[`--env.storage=${JSON.stringify(env.storage)}`, '--policy.module=policy.mjs'],
        ...[
          '--policy.options.secret_key=Private-4',
          '--eval.n_episodes=2',
          '--eval.task_ids=[0]',
          '--output_dir=out',
          ...flags,
        ],
      ],
      { cwd, env: { ...process.env, HF_TOKEN: 'Private-5' } },
    );
  runEval();
  t.match(readFileSync(join(cwd, 'out/eval_info.json'), 'utf8'), '401 for [redacted] [redacted]');
  t.strictSame(listLeakingFiles(join(cwd, 'out')), []);
  t.match(runEval('--resume', '--env.secret_key=Private-6').stderr, /env.secret_key: .?.?HIDDEN-/);

  // Release 0.1.0 stored these two credentials unredacted.
  const journalPath = join(cwd, 'out/journal.jsonl');
  const [header, ...entries] = readFileSync(journalPath, 'utf8').split('\n');
  const { settings, ...format } = JSON.parse(header);
  settings.env.secret_key = 'Private-1';
  settings.policy = { ...settings.policy, options: { secret_key: 'Private-4' }, options_scrypt: undefined };
  writeFileSync(journalPath, [JSON.stringify({ ...format, settings }), ...entries].join('\n'));
  t.notMatch(runEval('--resume').stderr, 'other settings');
  t.strictSame(listLeakingFiles(join(cwd, 'out')), [journalPath]);
});

t.test("a program's policy identity is redacted too", async (t) => {
  const outputDir = t.testdir();
  const policy = {
    identity: { apiKey: 'Private-7' },
    infer: (requests) => requests.map(() => ({ data: Float32Array.of(1), shape: [1, 1] })),
  };
  await evaluate({ env, policy, nEpisodes: 1, outputDir });
  t.strictSame(listLeakingFiles(outputDir), []);
});

t.test("a queue job's settings contain no secret", async (t) => {
  const { mjgym: record } = await evaluate({ env, policy: 'expert', nEpisodes: 1 });
  t.match(getWorkerSettings(record).env, {
    secret_key: /^HIDDEN-/,
    storage: { url: /^https:..HIDDEN-\w+@example/ },
  });
});

t.test('a dataset stores no secret, resumes, and replays once it is given again', async (t) => {
  const root = join(t.testdir(), 'dataset');
  await recordDataset({ env, policy: 'expert', root, nEpisodes: 1 });
  await recordDataset({ env, policy: 'expert', root, nEpisodes: 1, resume: true });
  const { episodes } = await openDataset(root);
  t.equal(episodes.length, 2);
  t.notMatch(JSON.stringify(episodes.map(({ origin }) => origin)), 'Private');
  await t.rejects(replayDataset({ root }).next(), /does not store the env option secretKey/);
  for await (const { steps, frames } of replayDataset({ root, env })) t.equal(steps, frames);
});
