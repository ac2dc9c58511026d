import { randomInt } from 'node:crypto';
import { join } from 'node:path';
import t from 'tap';
import { compareTraces, recordReferenceTraces, runEpisode, TASKS } from '../../support/benchmarks/aloha.js';
import { computePsnr, readPng } from '../../support/rendering/images.js';

const createRandomSeed = () => randomInt(2 ** 32);

t.test('whole episodes on fresh seeds', async (t) => {
  const variants = [
    { policy: 'expert' },
    { policy: 'random' },
    { policy: 'shaky' },
    { policy: 'shaky', action_dtype: 'float64' },
  ];
  const jobs = TASKS.flatMap((task) =>
    variants.map((variant) => ({ task, seed: createRandomSeed(), ...variant })),
  );
  const actual = jobs.map(runEpisode);
  for (const [index, expected] of recordReferenceTraces(jobs, actual).entries())
    compareTraces(t, jobs[index], actual[index], expected);
});

t.test('episodes that diverge do so on the same step', async (t) => {
  const jobs = [56, 103, 121, 136].map((seed) => ({ task: 'AlohaTransferCube-v0', seed, policy: 'random' }));
  const actual = jobs.map(runEpisode);
  for (const [index, expected] of recordReferenceTraces(jobs, actual).entries()) {
    t.match(expected.outcomes, /diverged$/);
    compareTraces(t, jobs[index], actual[index], expected);
  }
});

for (const task of TASKS) {
  t.test(`frames of ${task}`, async (t) => {
    const job = { task, seed: createRandomSeed(), policy: 'expert', keep_every: 25, frames: t.testdir() };
    const actual = runEpisode(job);
    recordReferenceTraces([job], [actual]);
    const psnrValues = actual.frames.map((frame, index) =>
      computePsnr(frame, readPng(join(job.frames, `${25 * index}.png`))),
    );
    t.ok(psnrValues.length >= 10, `${psnrValues.length} frames`);
    t.ok(
      Math.min(...psnrValues) >= 40,
      `seed ${job.seed}: at least ${Math.min(...psnrValues).toFixed(1)} dB`,
    );
  });
}
