import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { openDataset, Rng, replayDataset } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { collectItems, readJson } from '../../support/fixtures/datasets.js';
import { runMjgym, startMjgym } from '../../support/process/cli.js';
import { runPython } from '../../support/process/python.js';
import { runScript } from '../../support/process/script.js';

t.test('memory and the time for an episode stay constant over 12,000 episodes', async (t) => {
  const { stdout, stderr } = runScript(
    `import { recordDataset } from 'mjgym';
    const samples = [];
    await recordDataset({
      env: { type: 'gymnasium', task: 'InvertedPendulum-v5' }, policy: 'random', nEpisodes: 12000, batchSize: 32,
      root: ${JSON.stringify(join(t.testdir(), 'set'))},
      onProgress({ saved }) {
        if (saved % 3000 > 0) return;
        gc();
        gc(); // the second collection frees the array buffers that the first one marked
        const { heapUsed, arrayBuffers } = process.memoryUsage();
        samples.push({ mebibytes: (heapUsed + arrayBuffers) / 2 ** 20, cpu: process.cpuUsage().user });
      },
    });
    console.log(JSON.stringify(samples));`,
    { flags: ['--expose-gc'] },
  );
  const samples = JSON.parse(stdout || t.fail(stderr));
  t.comment(stdout);
  t.ok(samples[4].mebibytes < samples[1].mebibytes + 3);
  t.ok(samples[4].cpu - samples[3].cpu < 1.5 * (samples[2].cpu - samples[1].cpu));
});

t.test(
  'after 12 kills at random times, no seed is missing or repeated, and LeRobot reads every frame',
  async (t) => {
    const root = join(t.testdir(), 'set');
    const env = '{type: metaworld, observation_width: 64, observation_height: 64}';
    const flags = [
      'record',
      `--robot.env=${env}`,
      '--robot.env.type=metaworld',
      '--policy.type=expert',
      '--seed=0',
      '--resume',
      `--dataset.root=${root}`,
      '--dataset.episode_time_s=0.1',
    ];
    const readEpisodeCount = () =>
      existsSync(join(root, 'meta/info.json')) ? readJson(root, 'meta/info.json').total_episodes : 0;
    const random = new Rng(1);
    for (let killCount = 0; killCount < 12; killCount++) {
      const { child, ended } = startMjgym(t, [...flags, '--dataset.num_episodes=1000']);
      const before = readEpisodeCount();
      while (readEpisodeCount() === before && child.exitCode === null) await setTimeout(5);
      await setTimeout(random.uniform(0, 300));
      const saved = readEpisodeCount();
      child.kill('SIGKILL');
      t.match(await ended, { signal: 'SIGKILL' });
      t.ok((await openDataset(root)).episodes.length >= saved);
    }
    const job = JSON.stringify([{ do: 'load_dataset', root, backend: 'torchcodec' }]);
    const script = getPackagePath('test/reference/dataset/lerobot_datasets.py');
    const stdout = runPython('lerobot-0.7', script, [job], {
      env: { HF_HUB_OFFLINE: '1', HF_HOME: join(root, '../home') },
    });
    t.match(JSON.parse(stdout.trim().split('\n').at(-1)), [
      { episodes: readEpisodeCount(), length: 8 * readEpisodeCount() },
    ]);

    t.match(runMjgym([...flags, '--dataset.num_episodes=1']), { status: 0 });
    const replays = await collectItems(replayDataset({ root }));
    t.same(
      replays.map(({ seed, drift }) => [seed, drift['observation.state'].max]),
      replays.map((_, seed) => [seed, 0]),
    );
  },
);
