import { Rng } from 'mjgym';
import t from 'tap';
import {
  checkEpisodes,
  checkFrames,
  findFirstDifference,
  MT10,
  MT50,
  makeStateEnv,
  POLICIES,
  runEpisode,
  runPythonEpisodes,
  SEED,
} from '../support/benchmarks/metaworld.js';

const random = new Rng(SEED);
const remainingTasks = MT50.filter((task) => !MT10.includes(task));
const sample = Array.from(
  { length: 8 },
  () => remainingTasks.splice(random.integers(0, remainingTasks.length), 1)[0],
);

t.test(`whole episodes equal Python's (MJGYM_SEED=${SEED})`, async (t) => {
  checkEpisodes(t, [...MT10, ...sample], SEED);
});

t.test('float64 actions are not rounded, as in NumPy', async (t) => {
  const episode = { task: 'pick-place-v3', seed: SEED, steps: 200, ...POLICIES.clumsy, dtype: 'float64' };
  const env = makeStateEnv(episode.task);
  t.teardown(() => env.close());
  t.equal(findFirstDifference(runEpisode(env, episode), runPythonEpisodes([episode])[0]), undefined);
});

t.test("MT10's frames match Python's", async (t) => {
  checkFrames(
    t,
    MT10.map((task) => ({ task })),
    SEED,
    10,
  );
});

t.test("frames of other tasks and cameras match Python's", async (t) => {
  const cameras = [
    'corner2',
    'corner2',
    'corner2',
    'corner',
    'corner3',
    'topview',
    'behindGripper',
    'gripperPOV',
  ];
  // This view's PSNR is below 40 dB. test/system/rendering/benchmarks.test.js tests it separately.
  const isKnownMiss = ({ task, camera }) => task === 'pick-out-of-hole-v3' && camera === 'corner';
  const cases = cameras.map((camera, index) => ({ task: sample[index], camera }));
  checkFrames(
    t,
    cases.filter((item) => !isKnownMiss(item)),
    SEED,
    3,
  );
});
