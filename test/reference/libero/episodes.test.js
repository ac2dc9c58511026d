// Compares a sample of LIBERO tasks with LeRobot's env. `npm run verify` runs all 130 tasks.
import { Rng } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import {
  checkEpisode,
  checkModel,
  checkScripts,
  makeMatchingEnv,
} from '../../support/benchmarks/libero-compare.js';
import {
  createRandomActions,
  createRandomEpisode,
  runReferenceEpisodes,
} from '../../support/benchmarks/libero-reference.js';
import { SCRIPTS } from '../../support/benchmarks/libero-scripts.js';

// Fixed, because some seeds cause a chaotic contact, where the original is not reproducible either.
const SEED = Number(process.env.MJGYM_SEED ?? 2);
t.comment(`MJGYM_SEED=${SEED}`);

/** Poses around the home pose, whose rotation vector is near (2.2, 2.2, 0). */
const createPoses = (seed) =>
  createRandomActions(seed, 5).flatMap(([x, y, z, rx, ry, rz, grip]) =>
    Array(8).fill(
      [x / 10 - 0.1, y / 10, z / 20 + 1.2, 2.2 + rx / 5, 2.2 + ry / 5, rz / 5, grip].map(Math.fround),
    ),
  );
/** Actions outside the action space. Every third step has zero rotation and gripper components. */
const createEdgeCases = (seed) =>
  createRandomActions(seed, 20).map((action, index) =>
    action.map((value, axis) => (index % 3 === 1 && axis > 2 ? 0 : 2 * value)),
  );

const STOVE_ON = { suite: 'libero_90', task_id: 39 };
const CASES = {
  'a task drawn at random': createRandomEpisode('libero_90', new Rng(SEED).integers(90), SEED),
  'the bowl on the ramekin, which needs this engine': createRandomEpisode('libero_spatial', 5, 1005),
  'absolute control': {
    seed: SEED,
    options: { suite: 'libero_spatial', task_id: 5, control_mode: 'absolute' },
    actions: createPoses(SEED),
  },
  'drawn start states': {
    seed: SEED,
    options: { suite: 'libero_spatial', task_id: 4, init_states: false },
    actions: createEdgeCases(SEED),
  },
  'a rate that does not divide the timestep': {
    seed: 3,
    options: { ...STOVE_ON, control_freq: 30, num_steps_wait: 2 },
    actions: createRandomActions(3, 50),
  },
  'frames, with the burner lit': {
    seed: SEED,
    options: { ...STOVE_ON, cameras: true, size: 360 },
    actions: createRandomActions(SEED, 2),
  },
  'a custom BDDL file': {
    seed: SEED,
    options: {
      bddl: getPackagePath('test/integrations/libero/fixtures/custom_task.bddl'),
      init_states: false,
    },
    actions: createRandomActions(SEED, 10),
    model: true,
  },
};

const referenceReaders = runReferenceEpisodes(Object.values(CASES));
for (const [index, [name, episode]] of Object.entries(CASES).entries()) {
  t.test(name, async (t) => {
    const reference = referenceReaders[index]();
    if (episode.model) checkModel(t, episode.options, reference);
    const env = makeMatchingEnv(episode.options);
    t.teardown(() => env.close());
    checkEpisode(t, env, episode, reference);
  });
}

checkScripts(t, [SCRIPTS[2]]);
