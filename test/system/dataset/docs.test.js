import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { openDataset } from 'mjgym';
import { testPage } from '../../support/process/docs.js';
import { launchChromium, openPage, readPrintedUrl } from '../../support/viewer/browser.js';

await testPage('docs/datasets.md', async (page, t) => {
  page.shorten({
    record: '--dataset.num_episodes=1 --robot.env.observation_width=64 --robot.env.observation_height=64',
  });
  const recording = page.start(page.take('--teleop.type'));
  const browser = await launchChromium();
  t.teardown(() => browser.close());
  const view = await openPage(t, browser, await readPrintedUrl(recording.stdout));
  const ended = once(recording, 'exit');
  await view.getByText('Episode 1 of 1').waitFor();
  await view.keyboard.down('KeyW');
  await setTimeout(500);
  await view.click('#keep');
  t.same(await ended, [0, null]);
  const { action } = await (await openDataset(join(page.cwd, 'reach'))).read(0);
  t.ok(
    action.data.subarray(0, 3).some((value) => value !== 0),
    'the first frame has the key that began the episode',
  );
});
