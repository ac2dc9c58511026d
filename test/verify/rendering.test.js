// Compares every Meta-World task and camera with mjr_render, and checks the memory of a large batch.
import { Benchmark, makeVec } from 'mjgym';
import t from 'tap';
import { assertPsnrScores, computePsnrScores } from '../support/rendering/frames.js';
import { REFERENCE, recordEpisode, renderEpisode, subsampleEpisode } from '../support/rendering/replay.js';

const CAMERAS = ['corner', 'corner2', 'corner3', 'topview', 'behindGripper', 'gripperPOV'];
const SIZES = [
  { width: 480, height: 480 },
  { width: 223, height: 223 },
  { width: 320, height: 200 },
];

// Runs first, so that other tests do not contribute to the peak RSS.
t.test('64 Meta-World camera envs fit in 600 MiB', async (t) => {
  const envs = await makeVec({ type: 'metaworld', task: 'pick-place-v3', numEnvs: 64 });
  await envs.reset({ seed: 0 });
  for (let step = 0; step < 30; step++) await envs.step(envs.expertActions());
  await envs.close();
  const peakMiB = process.resourceUsage().maxRSS / 1024;
  t.ok(peakMiB <= 600, `the peak is ${peakMiB.toFixed(0)} MiB`);
});

t.test('all 50 Meta-World tasks', async (t) => {
  const scores = [];
  for (const [index, { name }] of new Benchmark({ type: 'metaworld', task: 'mt50' }).tasks.entries()) {
    const episode = subsampleEpisode(recordEpisode({ type: 'metaworld', task: name }), 4);
    const camera = CAMERAS[index % CAMERAS.length];
    const size = SIZES[Math.floor(index / CAMERAS.length) % SIZES.length];
    const renderFrames = (backend) => renderEpisode(episode, { ...size, camera, ...backend });
    scores.push(
      ...computePsnrScores(
        `${name} ${camera}, ${size.width} x ${size.height}`,
        renderFrames({}),
        renderFrames(REFERENCE),
      ),
    );
    episode.model.dispose();
  }
  assertPsnrScores(t, scores);
});
