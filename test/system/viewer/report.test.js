import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { evaluate, register } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { viewResults } from '#lib/viewer/results.js';
import puck from '../../eval/fixtures/puck.js';
import { MJGYM, readEvalInfo, runMjgym, startMjgym } from '../../support/process/cli.js';
import { startRedis } from '../../support/servers/redis.js';
import { launchChromium, openPage } from '../../support/viewer/browser.js';

register(puck);
const cwd = t.testdir();
const browser = await launchChromium();
t.teardown(() => browser.close());
const toFileUrl = (directory) => pathToFileURL(join(cwd, directory, 'report.html')).href;
const FLAGS = [
  `--env.module=${getPackagePath('test/eval/fixtures/puck.js')}`,
  ...['--env.image_size=48', '--env.hazard', '--policy.type=expert'],
  ...['--eval.n_episodes=12', '--eval.max_episode_steps=16', '--eval.n_videos=1'],
];
runMjgym(['eval', ...FLAGS, '--output_dir=a #1'], { cwd });

/** Visits every page, waits for its images and videos, and counts them. */
async function countLoadedMedia(page, onPage) {
  const counts = { strips: 0, videos: 0 };
  for (const next = page.getByText('Next').first(); ; await next.click()) {
    await page.waitForFunction(() =>
      [...document.querySelectorAll('img, video')].every(
        (element) => (element.naturalWidth ?? element.videoWidth) === 48,
      ),
    );
    counts.strips += await page.locator('.strip').count();
    counts.videos += await page.locator('video').count();
    await onPage?.();
    if (await next.isDisabled()) return counts;
  }
}

t.test('it opens offline, with its intervals, pictures and videos, failures first', async (t) => {
  const page = await openPage(t, browser, toFileUrl('a #1'), { offline: true });
  const { overall, per_task } = readEvalInfo(join(cwd, 'a #1'));
  t.match(await page.innerText('header'), `${overall.n_success} of 22 succeeded`);
  const outcomes = [];
  const recordOutcomes = async () => outcomes.push(await page.locator('.badge').allInnerTexts());
  t.same(await countLoadedMedia(page, recordOutcomes), { strips: 24, videos: 2 });
  t.match(outcomes.join(), /^(error,){2}(failure,)+(success,?)+$/);

  const weakest = page.locator('tr[data-task]').first();
  t.match(await weakest.innerText(), 'line-0.7');
  const drawn = await weakest.locator('svg').evaluate((svg) => {
    const { x, width } = svg.querySelector('line').getBBox();
    return [x, x + width].map((edge) => (100 * edge) / svg.clientWidth);
  });
  for (const [index, edge] of per_task[1].pc_success_ci95.entries())
    t.ok(Math.abs(drawn[index] - edge) < 1, `${edge}`);

  await page.locator('tr[data-task="0"]').click();
  await page.getByText(/^Successes \d/).click();
  t.equal(await page.locator('article.success').count(), per_task[0].n_success);
  t.equal(await page.locator('article').count(), per_task[0].n_success);
  t.match(await page.innerText('#first'), 'Push the puck past 0.1');
});

t.test('served, its videos seek, and the copied command gives the same score', async (t) => {
  const viewer = await viewResults(cwd);
  t.teardown(viewer.close);
  const page = await openPage(t, browser, viewer.url, { permissions: ['clipboard-read', 'clipboard-write'] });
  t.same(await countLoadedMedia(page), { strips: 24, videos: 2 });
  await page.selectOption('#task', '1');
  await countLoadedMedia(page);
  const seek = (video) =>
    new Promise((resolve) =>
      Object.assign(video, { onseeked: () => resolve(video.currentTime), currentTime: 0.2 }),
    );
  t.equal(await page.locator('video').first().evaluate(seek), 0.2);

  await page.locator('article', { hasText: 'episode 7 ' }).getByText('Copy').click();
  await page.getByText('Copied').waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  spawnSync('bash', ['-c', `mjgym() { node "$0" "$@"; }; ${command} --output_dir=again`, MJGYM], { cwd });
  const [before, after] = ['a #1', 'again'].map((directory) => readEvalInfo(join(cwd, directory)).per_task);
  t.strictSame(
    after.map((task) => task.metrics.per_episode),
    [before[1].metrics.per_episode.filter(({ episode_ix }) => episode_ix === 7)],
  );
  t.same(await countLoadedMedia(await openPage(t, browser, toFileUrl('again'))), { strips: 1, videos: 1 });
});

t.test('without ffmpeg there are filmstrips, and a queue brings back everything', async (t) => {
  runMjgym(['eval', ...FLAGS, '--output_dir=bare'], { cwd, env: { PATH: '' } });
  t.same(await countLoadedMedia(await openPage(t, browser, toFileUrl('bare'))), { strips: 24, videos: 0 });

  const flags = [...FLAGS, `--queue=${(await startRedis(t)).url}`, '--output_dir=queued'];
  startMjgym(t, ['worker', ...flags], { cwd, env: { TMPDIR: cwd } });
  await startMjgym(t, ['eval', ...flags], { cwd }).ended;
  t.same(await countLoadedMedia(await openPage(t, browser, toFileUrl('queued'))), { strips: 24, videos: 2 });
  t.notMatch(readFileSync(join(cwd, 'queued/report.html'), 'utf8'), 'redis:');
});

t.test("a policy's and a benchmark's text stays text", async (t) => {
  const text = '</script><!--<b id=x>"\'&amp;';
  const tasks = (...args) => puck.tasks(...args).map((task) => ({ ...task, name: text, instruction: text }));
  register({ ...puck, type: 'marked', tasks });
  const start = ({ seeds: [seed] }) => ({
    act: () => (seed === 1001 ? Promise.reject(new Error(text)) : [1]),
  });
  await evaluate({
    env: { type: 'marked', task: text, imageSize: 48 },
    policy: { identity: { name: text }, findings: () => [text], start },
    ...{ nEpisodes: 2, batchSize: 1, outputDir: join(cwd, 'marked') },
  });
  const page = await openPage(t, browser, toFileUrl('marked'));
  t.equal(await page.locator('#x').count(), 0);
  for (const selector of [
    'h1',
    'aside.error',
    'aside.finding',
    '.suite',
    'tr[data-task]',
    '#first',
    'article h3',
    'article p',
  ])
    t.match(await page.locator(selector).first().innerText(), text, selector);
  t.same(await countLoadedMedia(page), { strips: 2, videos: 2 });
});

t.test('50,000 episodes make no more elements than 20 do', async (t) => {
  await evaluate({
    env: { type: 'puck' },
    policy: 'zero',
    nEpisodes: 25_000,
    maxEpisodeSteps: 1,
    batchSize: 500,
    outputDir: join(cwd, 'many'),
  });
  const page = await openPage(t, browser, toFileUrl('many'));
  t.match(await page.locator('.pager').first().innerText(), '1 to 20 of 50,000');
  t.ok((await page.locator('*').count()) < 1000);
});
