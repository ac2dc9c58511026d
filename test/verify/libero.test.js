// Compares all 130 LIBERO tasks with LeRobot's env.
import t from 'tap';
import { getSuiteTasks, STEP_LIMITS } from '#lib/integrations/libero/suites.js';
import {
  checkEpisode,
  checkModel,
  checkScripts,
  makeMatchingEnv,
} from '../support/benchmarks/libero-compare.js';
import {
  createRandomActions,
  createRandomEpisode,
  runReferenceEpisodes,
} from '../support/benchmarks/libero-reference.js';
import { SCRIPTS } from '../support/benchmarks/libero-scripts.js';

const episodes = Object.keys(STEP_LIMITS)
  .flatMap((suite) => getSuiteTasks(suite).map((_, id) => [suite, id]))
  .map(([suite, id], index) => createRandomEpisode(suite, id, 1000 + index));

// The four non-kitchen arenas. The reference tier checks the kitchen's frames.
for (const [suite, id] of [
  ['libero_spatial', 0],
  ['libero_object', 0],
  ['libero_10', 0],
  ['libero_10', 5],
]) {
  episodes.push({
    seed: 0,
    options: { suite, task_id: id, cameras: true, size: 360 },
    actions: createRandomActions(0, 3),
  });
}

const referenceReaders = runReferenceEpisodes(episodes);
// Consecutive tasks often share a scene, which stays compiled while `previous` is open.
let previous;
for (const [index, episode] of episodes.entries()) {
  t.test(`${episode.options.suite} ${episode.options.task_id}`, async (t) => {
    const reference = referenceReaders[index]();
    const env = makeMatchingEnv(episode.options);
    previous?.close();
    previous = env;
    t.same([env.spec.instruction, env.maxEpisodeSteps], [reference.instruction, reference.limit]);
    if (episode.model) checkModel(t, episode.options, reference);
    checkEpisode(t, env, episode, reference);
  });
}
checkScripts(t, SCRIPTS);
