// Episodes of LeRobot's LIBERO env. They are slow to run, so each is cached on disk.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { getCachePath, getPackagePath } from '#lib/common/paths.js';
import { Rng } from '#lib/env/index.js';
import { runPython } from '../process/python.js';
import { useLiberoAssets } from './libero-assets.js';

const SOURCES = ['libero/play.py', 'libero/original.py', 'requirements/libero.txt'].map((file) =>
  getPackagePath('test/reference', file),
);

/** `episodes` are the arguments of `run_episode` in play.py. Returns a function for each that reads its result. */
export function runReferenceEpisodes(episodes) {
  const directory = getCachePath('test', 'libero-episodes');
  mkdirSync(directory, { recursive: true });
  const cacheInputs = [useLiberoAssets(), ...SOURCES.map((file) => readFileSync(file, 'utf8'))];
  const jobs = episodes.map((episode) => {
    const { bddl, ...options } = episode.options;
    const identity = [cacheInputs, { ...episode, options }, bddl && readFileSync(bddl, 'utf8')];
    const key = createHash('sha256').update(JSON.stringify(identity)).digest('hex');
    return { ...episode, output: `${directory}/${key}.json` };
  });
  const uncachedJobs = jobs.filter(({ output }) => !existsSync(output));
  if (uncachedJobs.length > 0) runPython('libero', SOURCES[0], [], { input: JSON.stringify(uncachedJobs) });
  return jobs.map(
    ({ output }) =>
      () =>
        JSON.parse(readFileSync(output, 'utf8')),
  );
}

export function createRandomActions(seed, count) {
  const random = new Rng(seed);
  return Array.from({ length: count }, () =>
    Array.from({ length: 7 }, () => Math.fround(random.uniform(-1, 1))),
  );
}

/** An episode of 50 random actions, which also checks the model. */
export function createRandomEpisode(suite, taskId, seed) {
  const options = { suite, task_id: taskId, episode_index: seed % 70 };
  return { seed, options, actions: createRandomActions(seed, 50), model: true };
}
