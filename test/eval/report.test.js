import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { compareRuns, evaluate, mergeShards, register, rowOf } from 'mjgym';
import { PNG } from 'pngjs';
import sharp from 'sharp';
import t from 'tap';
import { createEvalFlags } from '#lib/cli/eval-flags.js';
import { parseFlags } from '#lib/cli/flags.js';
import { formatRerunFlags, quoteForShell } from '#lib/eval/report/rerun.js';
import { MJGYM, readEvalInfo, runMjgym } from '../support/process/cli.js';
import '../support/fixtures/toy-benchmark.js';
import puck from './fixtures/puck.js';

register(puck);
const root = t.testdir();
const runEvaluation = (directory, options) =>
  evaluate({
    ...{ env: { type: 'puck', imageSize: 48 }, policy: 'expert', nEpisodes: 4, nVideos: 0, nFilmstrips: 3 },
    outputDir: join(root, directory),
    ...options,
  });
const readReport = (directory) => readFileSync(join(root, directory, 'report.html'), 'utf8');
const readReportData = (directory) => JSON.parse(/id="data">(.*?)<\/script>/s.exec(readReport(directory))[1]);
const resolveUrl = (directory, url) => join(root, directory, decodeURIComponent(url));
const listImages = (directory) =>
  readdirSync(join(root, directory, 'pictures'), { recursive: true }).filter((name) => name.includes('.'));

t.test("the first frames are the policy's, byte for byte, from every camera", async (t) => {
  const observations = [];
  const start = () => ({
    act(step) {
      if (step.elapsedSteps[0] === 0) observations.push(step.obs);
      return [[0.5], [0.5]];
    },
  });
  await runEvaluation('first', {
    env: { type: 'toy', pixels: true },
    policy: { start },
    nEpisodes: 2,
    batchSize: 2,
  });
  for (const [task, { firstFrames }] of readReportData('first').tasks.entries()) {
    t.same(
      firstFrames.cameras.map(({ key }) => key),
      ['observation.images.plain', 'observation.images.mirrored'],
    );
    for (const { key, url } of firstFrames.cameras) {
      const { data, width, height } = PNG.sync.read(readFileSync(resolveUrl('first', url)));
      const frame = rowOf(observations[task][key], 0);
      t.same([height, width, 3], frame.shape);
      t.ok(data.filter((_, index) => index % 4 < 3).every((value, index) => value === frame.data[index]));
    }
  }
});

t.test(
  'a filmstrip runs evenly from the first frame to the last, though the policy reads none',
  async (t) => {
    await runEvaluation('strips');
    const { episodes } = readReportData('strips');
    t.same(
      episodes.filter((item) => !item[5]).map((item) => item[1]),
      [3, 3],
      'only the first three have one',
    );
    for (const [, , , length, , { strip }] of episodes.filter((item) => item[5])) {
      const { steps } = strip;
      t.same(steps, [...steps.slice(0, -1).map((_, index) => index * steps[1]), length]);
      t.ok(steps.length >= 4 && steps.length <= 7);
      // The expert pushes the red puck to the right.
      const reds = await sharp(resolveUrl('strips', strip.url)).extractChannel('red').raw().toBuffer();
      const centroids = steps.map((_, index) => {
        const frame = [...reds.subarray(index * 48 * 48, (index + 1) * 48 * 48)];
        const columns = frame.flatMap((red, pixel) => (red > 90 ? pixel % 48 : []));
        return columns.reduce((sum, column) => sum + column) / columns.length;
      });
      t.ok(
        centroids.every((centroid, index) => index === 0 || centroid > centroids[index - 1] - 0.5) &&
          centroids.at(-1) > centroids[0] + 2,
        `${centroids}`,
      );
    }
  },
);

t.test('by default, every episode has a filmstrip, unless nothing else draws', async (t) => {
  const manyEpisodeOptions = { nEpisodes: 60, taskIds: [0], nFilmstrips: undefined };
  await runEvaluation('state-policy', manyEpisodeOptions);
  await runEvaluation('image-policy', {
    ...manyEpisodeOptions,
    policy: { start: ({ seeds }) => ({ act: () => seeds.map(() => [1]) }) },
  });
  await runEvaluation('state', { ...manyEpisodeOptions, env: { type: 'puck' } });
  t.same([listImages('state-policy').length, listImages('image-policy').length], [1, 61]);
  t.notOk(existsSync(join(root, 'state/pictures')));
  t.equal(readReportData('state').episodes.length, 60);
});

t.test(
  'errors are listed first, then failures; merged shards and a resumed run give the same report',
  async (t) => {
    const options = { env: { type: 'puck', imageSize: 48, hazard: true }, maxEpisodeSteps: 16 };
    await runEvaluation('whole', options);
    const { episodes } = readReportData('whole');
    t.match(episodes.map((item) => item[2]).join(), /^(error,){2}(failure,)+(success,?)+$/);
    t.match(episodes[0][4], /^The simulation failed: /);

    for (const index of [0, 1, 2]) await runEvaluation(`part-${index}`, { ...options, shard: `${index}/3` });
    const shardDirectories = [0, 1, 2].map((index) => join(root, `part-${index}`));
    await mergeShards(shardDirectories, join(root, 'merged'));
    const controller = new AbortController();
    const onProgress = ({ done }) => done === 3 && controller.abort();
    await t.rejects(
      runEvaluation('resumed', { ...options, batchSize: 1, signal: controller.signal, onProgress }),
    );
    await runEvaluation('resumed', { ...options, resume: true });
    for (const directory of ['merged', 'resumed']) {
      t.strictSame(readReportData(directory), readReportData('whole'));
      const readImages = (runDirectory) =>
        listImages('whole').map((name) => readFileSync(join(root, runDirectory, 'pictures', name), 'hex'));
      t.same(readImages(directory), readImages('whole'));
    }

    for (const shardDirectory of shardDirectories)
      rmSync(join(shardDirectory, 'pictures'), { recursive: true });
    await mergeShards(shardDirectories, join(root, 'bare'));
    t.notMatch(readReport('bare'), 'pictures/', 'it links to no picture that the shards came without');
  },
);

t.test('a failure to save images affects no score', async (t) => {
  const outputDir = t.testdir({ pictures: 'a file in the way' });
  const notices = [];
  const info = await runEvaluation('', { outputDir, onNotice: (notice) => notices.push(notice) });
  t.equal(info.overall.n_episodes, 8);
  t.same(
    notices.map((notice) => notice.split(':')[0]),
    ["Some of the report's pictures are not saved"],
  );
});

t.test("a policy's credentials stay out of the report and its commands", async (t) => {
  const options = {
    apiKey: 'hunter2',
    url: 'https://me:hunter2@host.test/a@b?k=hunter2',
    image_key: 'front',
    max_tokens: 5,
  };
  const policy = { identity: { options }, start: ({ seeds }) => ({ act: () => seeds.map(() => [1]) }) };
  await runEvaluation('secret', { policy, rerunFlags: formatRerunFlags({ env: {}, policy: { options } }) });
  t.notMatch(readReport('secret') + readFileSync(join(root, 'secret/rerun.json')), 'hunter2');
  t.match(readReportData('secret').tasks[0].command, /host.test\/a@b.*image_key: front, max_tokens: 5/);
});

t.test('a shell reads any quoted word back', async (t) => {
  const unit = fc.constantFrom(...`a'"\\$\`!*?[]{}~#;&|<>() \t\n=-é日`);
  const words = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 300 });
  const { stdout } = spawnSync('sh', ['-c', `printf '%s\\0' ${words.map(quoteForShell).join(' ')}`], {
    encoding: 'utf8',
  });
  t.same(stdout.split('\0').slice(0, -1), words);
});

t.test('the flags of a command read back as the options that they came from', async (t) => {
  const schema = await createEvalFlags((name) => (name === 'env.type' ? 'gymnasium' : undefined));
  const env = { type: 'gymnasium', xmlFile: '2024', healthyZRange: [0.2, Infinity] };
  const key = fc.stringMatching(/^[a-zA-Z][\w. ]{0,8}$/);
  const value = fc.oneof(
    fc.string({ unit: 'grapheme' }),
    fc.constantFrom('1', 'true', 'a: b\nc', null, [], 0.1, false),
  );
  for (const options of fc.sample(fc.dictionary(key, value, { noNullPrototype: true }), {
    seed: 2,
    numRuns: 30,
  })) {
    const policy = { module: 'a: b.js', options };
    const { flags } = parseFlags(schema, formatRerunFlags({ env, policy }));
    t.strictSame([flags.env, flags.policy], [env, policy]);
  }
});

t.test("an episode's command gives its score again", async (t) => {
  const runShell = (line) =>
    spawnSync('sh', ['-c', `mjgym() { "$NODE" "$MJGYM" "$@"; }; ${line}`], {
      cwd: root,
      env: { NODE: process.execPath, MJGYM },
    });
  const readScores = (directory) =>
    readEvalInfo(join(root, directory)).per_task.map((task) => task.metrics.per_episode);
  const assertRerunMatches = (directory, task, episode) => {
    runShell(
      `${readReportData(directory).tasks[task].command} '--eval.episodes=[${episode}]' --eval.n_videos=0 --output_dir=${directory}-again`,
    );
    t.strictSame(readScores(`${directory}-again`), [[readScores(directory)[task][episode]]]);
  };

  const source =
    'export default ({ push }) => ({ start: ({ seeds }) => ({ act: () => seeds.map((seed) => Array(4).fill(push["a b"] * Math.sin(seed))) }) });';
  writeFileSync(join(root, "it's $HOME.mjs"), source);
  const config = {
    env: { type: 'metaworld', task: 'reach-v3,push-v3', obs_type: 'state' },
    policy: { module: "it's $HOME.mjs", options: { push: { 'a b': 0.7 } } },
    ...{ eval: { n_episodes: 3, max_episode_steps: 9 }, seed: 5, output_dir: 'typed', shard: '0/1' },
  };
  writeFileSync(join(root, 'run.json'), JSON.stringify(config));
  runShell('mjgym eval --config_path=run.json');
  assertRerunMatches('typed', 1, 2);

  await runEvaluation('called', {
    env: { type: 'gymnasium', task: 'Hopper-v5', ctrlCostWeight: 0.5, maxEpisodeSteps: 7 },
    policy: 'random',
  });
  assertRerunMatches('called', 0, 3);
});

t.test('a benchmark with no notion of success is scored by its returns', async (t) => {
  const flags =
    '--env.type=gymnasium --env.task=InvertedPendulum-v5 --policy.type=random --eval.n_episodes=3';
  const { stdout } = runMjgym(['eval', ...flags.split(' '), '--output_dir=returns'], { cwd: root });
  const [a, b, c] = readEvalInfo(join(root, 'returns')).per_task[0].metrics.sum_rewards;
  const deviation = Math.sqrt(((a - b) ** 2 + (b - c) ** 2 + (a - c) ** 2) / 6);
  const statistics = [(a + b + c) / 3, deviation, Math.min(a, b, c), Math.max(a, b, c)].map((item) =>
    item.toFixed(2),
  );
  t.match(stdout, new RegExp(`InvertedPendulum-v5 +3 +${statistics.join(' +')}`));
  t.notMatch(stdout, '%');
  t.match(readReport('returns'), statistics.join('</td><td>'));
  t.strictSame(
    readReportData('returns').episodes.map(([, , outcome]) => outcome),
    Array(3).fill('finished'),
  );
  await t.rejects(compareRuns(join(root, 'returns'), join(root, 'returns')), { code: 'NO_SUCCESS' });
});

t.test("a module's secret options are in no file, but still distinguish runs", async (t) => {
  writeFileSync(join(root, 'keyed.mjs'), 'export default () => ({ start: () => ({ act: () => [0] }) });');
  const flags =
    '--env.type=gymnasium --env.task=InvertedPendulum-v5 --eval.n_episodes=1 --policy.module=keyed.mjs';
  const runWithKey = (key) =>
    runMjgym(
      ['eval', ...flags.split(' '), `--policy.options.api_key=${key}`, '--output_dir=keyed', '--resume'],
      { cwd: root },
    );
  t.equal(runWithKey('sesame').status, 0);
  for (const name of readdirSync(join(root, 'keyed')))
    t.notMatch(readFileSync(join(root, 'keyed', name), 'utf8'), 'sesame');
  t.equal(runWithKey('sesame').status, 0);
  t.match(runWithKey('barley'), { status: 1, stderr: /options_scrypt/ });
});
