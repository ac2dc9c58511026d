// The pages whose examples are long, or need LIBERO's assets or the sandbox.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getPackagePath } from '#lib/common/paths.js';
import { useLiberoAssets } from '../support/benchmarks/libero-assets.js';
import { getKubernetesTree } from '../support/fixtures/kubernetes.js';
import { ARM, testPage, ZERO_POLICY } from '../support/process/docs.js';
import { createAnswerCall, startChatServer } from '../support/servers/chat-server.js';

useLiberoAssets();

const ONE_TASK = '--eval.task_ids=[0] --eval.n_episodes=1 --eval.max_episode_steps=2 --eval.n_videos=0';

testPage('README.md', async (page, t) => {
  page.shorten({ eval: ONE_TASK, record: '--dataset.num_episodes=1' });
  t.match(page.take('npm start'), /^npm start .*\nnpm test\n$/);
  const { start } = JSON.parse(readFileSync(getPackagePath('package.json'), 'utf8')).scripts;
  await page.shell(start.replace('node dist/cli/mjgym.js', 'mjgym'));

  const [record, evaluate, view] = page.take('mjgym record').replaceAll('npx ', '').split('\n');
  await page.shell(`${record}\n${evaluate}`);
  t.ok(existsSync(join(page.cwd, 'out/report.html')));
  const [announcement] = await once(page.start(view).stdout, 'data');
  t.match(await fetch(/http:\S+/.exec(announcement)[0]), { status: 200 });
});

testPage('docs/benchmarks/metaworld.md', (page) => {
  page.write('policy.js', ZERO_POLICY);
  page.shorten({ eval: ONE_TASK });
});

testPage('docs/benchmarks/libero.md', (page) => {
  page.write('policy.js', ZERO_POLICY);
  page.shorten({ eval: ONE_TASK });
});

testPage('docs/benchmarks/gymnasium.md', (page) => {
  page.link('examples', getPackagePath('examples'));
  const tsc = getPackagePath('node_modules/.bin/tsc');
  const compile = `'${tsc}' --project '${getPackagePath('examples/train-linear')}'`;
  return page.run('train.js', (code) => code.replace(/npx tsc .*/, compile).replace(' 100 ', ' 1 '));
});

testPage('docs/performance.md', async (page, t) => {
  page.write('arm.xml', ARM);
  page.shorten({ bench: '--seconds=0.5' });
  const { stdout } = await page.run('mjgym bench');
  for (const renderer of ['none', 'cpu', 'egl']) t.match(stdout, new RegExp(`^${renderer} +1 `, 'm'));
});

testPage('docs/code-search.md', async (page, t) => {
  const { endpoint, args, requests } = await startChatServer(t, () => [createAnswerCall('correct')]);
  const localArgs = JSON.stringify({ ...args, source_dir: getKubernetesTree() });
  // Without a key, any request that still targets OpenAI is rejected before it is sent.
  page.env.OPENAI_API_KEY = '';
  page.shorten({ 'eval-agent': `-b ${endpoint.baseUrl} -n 1 -r 1 -a '${localArgs}'` });
  await page.run('evaluateAgent', (code) =>
    code
      .replace('max_turns: 10', `$&, ...${localArgs}`)
      .replaceAll("model: 'gpt-4o-mini'", `$&, baseUrl: '${endpoint.baseUrl}'`),
  );

  page.save('version: 1', 'shop.yaml');
  page.write('shop/src/refunds.ts', 'function checkRefund() {}');
  const customArgs = JSON.stringify({ ...args, source_dir: 'shop', questions_file: 'shop.yaml' });
  const cli = 'node node_modules/mjgym/dist/cli/mjgym.js';
  await page.shell(`${cli} eval-agent kubernetes-code-search -b ${endpoint.baseUrl} -a '${customArgs}'`);
  t.match(requests.at(-1).body.messages[1].content, 'refund');
});
