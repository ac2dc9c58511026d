// Measures the report's cost and load time, and the live view's frame rate and latency in Chromium.
// node bench/viewer.js [cost|page|live]
import { spawn } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { evaluate } from 'mjgym';
import { writeReport } from '#lib/eval/report/write.js';
import { MJGYM, readJournalEntries } from '../test/support/process/cli.js';
import { launchChromium, readPrintedUrl } from '../test/support/viewer/browser.js';
import { printTable } from './support/table.js';

const LIVE_SECONDS = 4;
const KEY_PRESSES = 21;
const root = mkdtempSync(join(tmpdir(), 'mjgym-bench-'));
const computeMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function measureSeconds(operation) {
  const start = performance.now();
  await operation();
  return (performance.now() - start) / 1000;
}

function sumFileSizesKb(directory, pattern) {
  const names = readdirSync(directory, { recursive: true }).filter((name) => pattern.test(name));
  return names.reduce((sum, name) => sum + statSync(join(directory, name)).size, 0) / 1000;
}

async function benchmarkReportCost() {
  const push = { env: { type: 'metaworld', task: 'push-v3' }, policy: 'expert', nEpisodes: 50 };
  const reacher = {
    env: { type: 'gymnasium', task: 'Reacher-v5', obsType: 'pixels' },
    policy: 'random',
    nEpisodes: 5000,
  };
  const imagePolicy = { start: ({ envs }) => ({ act: () => envs.expertActions() }) };
  const cases = [
    ['push-v3 expert, state only', { ...push, env: { ...push.env, obsType: 'state' } }],
    ['push-v3 expert, no videos', { ...push, nVideos: 0 }],
    ['push-v3 expert, 10 videos', { ...push, nVideos: 10 }],
    ['push-v3, a policy that reads images', { ...push, policy: imagePolicy, nVideos: 0 }],
    ['Reacher-v5 random, no videos', { ...reacher, nVideos: 0 }],
    ['Reacher-v5 random, 10 videos', { ...reacher, nEpisodes: 500, nVideos: 10 }],
  ];
  await evaluate({ ...push, nEpisodes: 8, nVideos: 1, outputDir: join(root, 'warm-up') });
  const rows = [];
  for (const [name, options] of cases) {
    const [baselineDirectory, outputDir] = [0, 1].map(() => mkdtempSync(join(root, 'run-')));
    // Videos need an output directory, so that baseline has a report too, without filmstrips.
    const hasVideos = options.nVideos !== 0 && options.env.obsType !== 'state';
    const baselineSeconds = await measureSeconds(() =>
      evaluate(hasVideos ? { ...options, outputDir: baselineDirectory, nFilmstrips: 0 } : options),
    );
    const reportSeconds = await measureSeconds(() => evaluate({ ...options, outputDir }));
    rows.push([
      name,
      options.nEpisodes,
      baselineSeconds,
      reportSeconds,
      sumFileSizesKb(outputDir, /\.html$/),
      sumFileSizesKb(outputDir, /\.(png|jpg)$/),
    ]);
  }
  const header = ['Evaluation', 'Episodes', 'Without, s', 'With, s', 'Page, kB', 'Images, kB'];
  printTable("The report's cost by default", header, rows);
}

async function benchmarkReportPage(browser) {
  const rows = [];
  for (const nEpisodes of [50, 5000, 50_000]) {
    const outputDir = mkdtempSync(join(root, 'run-'));
    const env = { type: 'gymnasium', task: 'Hopper-v5' };
    const info = await evaluate({
      env,
      policy: 'random',
      nEpisodes,
      maxEpisodeSteps: 2,
      batchSize: 200,
      outputDir,
    });
    const entries = readJournalEntries(outputDir);
    const writeSeconds = await measureSeconds(() => writeReport(info, entries, outputDir));
    const tab = await browser.newPage();
    await tab.goto(pathToFileURL(join(outputDir, 'report.html')).href);
    const [openMs, nextPageMs] = await tab.evaluate(async () => {
      const waitForPaint = () =>
        new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))));
      const opened = await waitForPaint();
      document.querySelector('.pager button:last-child').click();
      return [opened, (await waitForPaint()) - opened];
    });
    await tab.close();
    rows.push([nEpisodes, 1000 * writeSeconds, sumFileSizesKb(outputDir, /\.html$/), openMs, nextPageMs]);
  }
  printTable(
    'The report page',
    ['Episodes', 'Writing, ms', 'Size, kB', 'Opening, ms', 'Next page, ms'],
    rows,
  );
}

/** Runs in the page. Measures the time from a key press until the update with its action is drawn. */
async function measureLive([duration, presses]) {
  const status = document.querySelector('#status');
  const waitForFrame = () =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => resolve(observer.disconnect()));
      observer.observe(status, { childList: true, subtree: true });
    });
  const readSimulatedSeconds = () => Number(/([\d.]+) s /.exec(status.textContent)[1]);
  for (let frame = 0; frame < 10; frame++) await waitForFrame();
  const [start, first] = [performance.now(), readSimulatedSeconds()];
  let frames = 0;
  for (; performance.now() - start < 1000 * duration; frames++) await waitForFrame();
  const elapsed = (performance.now() - start) / 1000;
  const realTimeFactor = (readSimulatedSeconds() - first) / elapsed;

  const output = document.querySelector('output');
  const latencies = [];
  for (let press = 0; press < presses; press++) {
    await new Promise((resolve) => setTimeout(resolve, 80 + ((press * 7) % 30)));
    const [before, pressed, code] = [output.value, performance.now(), press % 2 ? 'KeyA' : 'KeyD'];
    dispatchEvent(new KeyboardEvent('keydown', { code }));
    while (output.value === before) await waitForFrame();
    latencies.push(performance.now() - pressed);
    dispatchEvent(new KeyboardEvent('keyup', { code }));
  }
  return { rate: frames / elapsed, realTimeFactor, latencies };
}

async function benchmarkLiveView(browser) {
  const rows = [];
  for (const [type, task] of [
    ['gymnasium', 'HalfCheetah-v5'],
    ['metaworld', 'push-v3'],
    ['aloha', 'AlohaInsertion-v0'],
  ]) {
    const flags = [`--env.type=${type}`, `--env.task=${task}`, '--env.max_episode_steps=100000'];
    const child = spawn(process.execPath, [MJGYM, 'view', ...flags], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    try {
      const tab = await browser.newPage({ viewport: { width: 1280, height: 800 } });
      await tab.goto(await readPrintedUrl(child.stdout));
      const {
        rate,
        pace: realTimeFactor,
        latencies,
      } = await tab.evaluate(measureLive, [LIVE_SECONDS, KEY_PRESSES]);
      await tab.close();
      rows.push([task, rate, realTimeFactor, computeMedian(latencies), Math.max(...latencies)]);
    } finally {
      child.kill();
    }
  }
  const header = ['Env', 'Frames a second', 'Share of real time', 'Key to frame, median ms', 'Worst ms'];
  printTable('The live view, with Chromium on the same cores', header, rows);
}

const browser = await launchChromium();
try {
  for (const [name, runPart] of Object.entries({
    cost: benchmarkReportCost,
    page: benchmarkReportPage,
    live: benchmarkLiveView,
  }))
    if ((process.argv[2] ?? name) === name) await runPart(browser);
} finally {
  await browser.close();
  rmSync(root, { recursive: true });
}
