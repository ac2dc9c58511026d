import { join } from 'node:path';
import { compareRuns, evaluate, register } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { readEvalInfo, startMjgym } from '../support/process/cli.js';
import { startServer } from '../support/servers/env-server.js';
import chunkPolicy from './fixtures/chunk-policy.js';
import puck from './fixtures/puck.js';

register(puck);
const root = t.testdir();
const runEvaluation = (directory, server, options) =>
  evaluate({
    env: { type: 'puck', server },
    policy: chunkPolicy(),
    nEpisodes: 7,
    batchSize: 3,
    outputDir: join(root, directory),
    ...options,
  });
const local = await runEvaluation('local');

t.test('served results are the local ones', async (t) => {
  const { endpoint } = await startServer(t, { sim: { type: 'puck' } });
  const policy = `--policy.module=${getPackagePath('test/eval/fixtures/chunk-policy.js')}`;
  const flags = [
    '--env.type=puck',
    `--env.server.endpoint=${endpoint}`,
    policy,
    '--eval.n_episodes=7',
    '--output_dir=served',
  ];
  t.match(await startMjgym(t, ['eval', ...flags], { cwd: root }).ended, { status: 0 });
  t.strictSame(readEvalInfo(join(root, 'served')).per_task, local.per_task);
  t.strictSame((await compareRuns(join(root, 'local'), join(root, 'served'))).notes, []);
  await t.rejects(
    runEvaluation('expert', endpoint, { policy: 'expert' }),
    /A served env has no scripted expert/,
  );
});

t.test('a lost server is an error, and the run resumes on another', async (t) => {
  const { server, endpoint } = await startServer(t, { sim: { type: 'puck' } });
  const policy = {
    identity: chunkPolicy().identity,
    async start(rollout) {
      if (rollout.seeds.includes(1004)) await server.close();
      return chunkPolicy().start(rollout);
    },
  };
  const broken = await runEvaluation('lost', { endpoint, handshakeTimeoutS: 1, timeoutS: 5 }, { policy });
  t.match(broken.overall, { n_episodes: 3, n_errors: 11 });
  t.ok(broken.mjgym.errors.every((error) => error.cause === 'server'));

  const other = await startServer(t, { sim: { type: 'puck' } });
  t.strictSame(
    (await runEvaluation('lost', other.endpoint, { resume: true, batchSize: 4 })).per_task,
    local.per_task,
  );
});

t.test("one episode's divergence on the server costs only that episode", async (t) => {
  const { endpoint } = await startServer(t, { sim: { type: 'puck', kwargs: { hazard: true } } });
  const info = await runEvaluation('hazard', undefined, {
    env: { type: 'puck', hazard: true, server: endpoint },
  });
  t.strictSame(
    info.mjgym.errors.map((error) => error.episode_ix),
    [2, 2],
  );
  t.equal(info.overall.n_episodes, 12);
});
