import { ARM, testPage } from '../../support/process/docs.js';
import { readPrintedUrl } from '../../support/viewer/browser.js';
import { connectPage } from '../../support/viewer/live-client.js';

testPage('docs/viewer.md', async (page, t) => {
  page.write('arm.xml', ARM);
  await page.run('--output_dir=out');
  const results = await readPrintedUrl(page.start(page.take('view out')).stdout);
  t.match(await (await fetch(results)).text(), 'expert on metaworld push-v3');

  for (const command of page.take('arm.xml').trim().split('\n')) {
    const child = page.start(command);
    const tab = await connectPage(await readPrintedUrl(child.stdout));
    t.ok((await tab.waitForUpdate(({ steps }) => steps > 0)).frames.length > 0, command);
    child.kill();
  }
});
