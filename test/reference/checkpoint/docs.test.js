import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { PYTHON_ENV, prepareCheckpoints } from '../../support/fixtures/exported-checkpoints.js';
import { testPage } from '../../support/process/docs.js';
import { getPythonPath } from '../../support/process/python.js';
import { serveRepository } from '../../support/servers/hub-server.js';

const tinyCheckpoint = join(prepareCheckpoints(['act_state'], []), 'act_state');
const files = Object.fromEntries(
  readdirSync(tinyCheckpoint).map((name) => [name, readFileSync(join(tinyCheckpoint, name))]),
);

testPage('docs/policies.md', async (page, t) => {
  const published = {
    name: 'lerobot/act_aloha_sim_transfer_cube_human',
    revision: 'ba73b2766f1371cdc133ca4efb97eb090d744625',
  };
  const hub = await serveRepository({ type: 'model', ...published }, files);
  t.teardown(hub.close);
  Object.assign(page.env, PYTHON_ENV, { MJGYM_PYTHON: getPythonPath('lerobot-0.7') });
  Object.assign(page.env, { HF_ENDPOINT: hub.url, HF_HUB_OFFLINE: '', MJGYM_CACHE: join(page.cwd, 'cache') });
  page.env.PATH = `${dirname(getPythonPath('lerobot-0.7'))}${delimiter}${process.env.PATH}`;

  const small = '--steps=2 --num_workers=0 --policy.dim_model=32 --policy.dim_feedforward=32';
  await page.run('lerobot-train', (code) =>
    code
      .replace('--dataset.successes_only', '$& --dataset.num_episodes=2')
      .replace('lerobot-train', `$& ${small}`),
  );
  await page.run('mjgym export --policy.path=outputs');
  // The mock of the published checkpoint is for Meta-World.
  await page.run('mjgym export $checkpoint', (code) =>
    code.replace(/--env.type=aloha \S+/, '--env.type=metaworld --env.obs_type=state'),
  );
  page.take('train.js state'); // test/verify/checkpoint/trained.test.js runs it
});
