// Tests the run list, comparison and report pages of `mjgym view`.
import { join } from 'node:path';
import axe from 'axe-core';
import { evaluate, register } from 'mjgym';
import t from 'tap';
import { viewResults } from '#lib/viewer/results.js';
import puck from '../../eval/fixtures/puck.js';
import { launchChromium, openPage } from '../../support/viewer/browser.js';

register(puck);
const root = t.testdir();
const runPolicy = (id, force, env) =>
  evaluate({
    env: { type: 'puck', imageSize: 48, ...env },
    policy: {
      identity: { id },
      infer: (requests) => requests.map(() => ({ data: Float32Array.of(force), shape: [1, 1] })),
    },
    ...{ nEpisodes: 24, nVideos: 2, outputDir: join(root, id) },
  });
const [strong, weak] = [await runPolicy('strong', 1), await runPolicy('weak', 0.3)];
await runPolicy('with-errors', 0.8, { hazard: true });
const [viewer, browser] = [await viewResults(root), await launchChromium()];
t.teardown(() => Promise.all([viewer.close(), browser.close()]));

t.test(
  'two runs are picked from the list, and their differing episodes are shown side by side',
  async (t) => {
    const page = await openPage(t, browser, viewer.url);
    await page.check('[name=a][value=weak]');
    await page.check('[name=b][value=strong]');
    await page.getByText('Compare A with B').click();
    t.match(await page.innerText('.verdict'), 'B succeeds more often than A');
    const expected = strong.per_task.flatMap(({ metrics }, task) =>
      metrics.successes.flatMap((success, index) =>
        success === weak.per_task[task].metrics.successes[index] ? [] : `${task} ${index}`,
      ),
    );
    t.ok(expected.length > 20, 'there is a second page');
    const readEpisodes = async () =>
      (await page.locator('h3').allInnerTexts()).map((text) =>
        text.replace(/^lines (\d) \S+ episode /, '$1 '),
      );
    const firstPage = await readEpisodes();
    await page.waitForFunction(() => [...document.images].every((image) => image.naturalWidth === 48));
    t.equal(await page.locator('article .strip').count(), 40);
    t.same(await page.locator('article').first().locator('.badge').allInnerTexts(), ['failure', 'success']);
    await page.getByText('Next').click();
    await page.getByText('Previous').waitFor();
    t.strictSame([...firstPage, ...(await readEpisodes())], expected);
  },
);

t.test('a report explains a missing video, enlarges frames, keeps the focus and links back', async (t) => {
  const page = await openPage(t, browser, `${viewer.url}run?path=weak`);
  t.match(
    await page.locator('article.failure:not(:has(video))').first().innerText(),
    /No video: only .*--eval.n_videos/,
  );

  const frame = page.locator('.strip button').first();
  await frame.press('Enter');
  t.ok((await page.locator('dialog img').boundingBox()).width > 4 * (await frame.boundingBox()).width);
  await page.keyboard.press('ArrowRight');
  t.match(await page.innerText('dialog small'), /^Step [1-9]/);
  await page.keyboard.press('Escape');

  await page.getByText(/^Failures \d/).press('Enter');
  t.match(await page.innerText(':focus'), /^Failures/);
  await page.getByText('All runs').click();
  await page.getByText('Compare A with B').waitFor();
});

for (const path of ['runs', 'run?path=with-errors', 'compare?a=weak&b=strong'])
  t.test(`/${path} has 4.5:1 contrast, and fits a phone`, async (t) => {
    for (const [colorScheme, width] of [
      ['light', 1280],
      ['dark', 360],
    ]) {
      const page = await openPage(t, browser, viewer.url + path, {
        colorScheme,
        viewport: { width, height: 800 },
      });
      await page.evaluate(axe.source);
      const { violations, passes } = await page.evaluate(() =>
        window.axe.run({ runOnly: ['wcag2a', 'wcag2aa'], preload: false }),
      );
      t.strictSame(
        violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
        [],
        colorScheme,
      );
      t.ok(passes.some(({ id }) => id === 'color-contrast'));
      t.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
    }
  });
