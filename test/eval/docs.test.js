import { testPage } from '../support/process/docs.js';

testPage('docs/evaluation.md', async (page, t) => {
  const policy = page.take('// policy.js');
  page.write('policy.js', policy);
  await page.shell(`${/mjgym .*/.exec(policy)[0]} --output_dir=out/new`);
  await page.shell('mjgym eval --env.type=metaworld --policy.type=zero --output_dir=out/baseline');
  t.match(await page.run('await evaluate'), { stdout: /^100 / });
});
