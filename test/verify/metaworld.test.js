import t from 'tap';
import { checkEpisodes, checkFrames, checkSettling, MT50, SEED } from '../support/benchmarks/metaworld.js';

t.test(`whole episodes of all 50 tasks equal Python's (MJGYM_SEED=${SEED})`, async (t) => {
  checkEpisodes(t, MT50, SEED);
});

t.test("frames of all 50 tasks match Python's", async (t) => {
  checkFrames(
    t,
    MT50.map((task) => ({ task })),
    SEED,
    3,
  );
});

t.test('the settled scene is reused only where no layout changes it', async (t) => {
  for (const task of MT50) checkSettling(t, task, 150, SEED);
});
