import fc from 'fast-check';
import { Box, makeVec } from 'mjgym';
import t from 'tap';
import { Controls } from '#lib/viewer/live/controls.js';

function createControls(controlMode, names, state, bounds = [-1, 1]) {
  const features = [{ name: 'observation.state', names: Object.keys(state) }];
  const controls = new Controls({
    descriptor: { controlMode, fps: 4, features, actionFeature: { names } },
    actionSpace: new Box(...bounds, [names.length]),
  });
  controls.startEpisode({ obs: { 'observation.state': { data: Object.values(state) } } });
  return controls;
}

t.test('a delta returns to zero, a gripper holds, and a key press between steps counts once', async (t) => {
  const controls = createControls('delta', ['x', 'gripper'], { x: 0.3 });
  t.same([...controls.consumeAction()], [0, -1]);
  for (const deflections of [
    [0.5, 1],
    [-0.5, 1],
    [0, 0],
  ])
    controls.setDeflections(deflections);
  t.same(
    [[...controls.consumeAction()], [...controls.consumeAction()]],
    [
      [-0.5, 1],
      [0, 1],
    ],
  );
});

t.test('a position starts where the joint is, even out of bounds, and stays where it is moved', async (t) => {
  const controls = createControls('position', ['elbow', 'gripper'], { gripper: 0.5, elbow: 1.25 });
  t.same([...controls.consumeAction()], [1.25, 0.5]);
  controls.setDeflections([0, -1]);
  controls.consumeAction();
  controls.consumeAction();
  controls.setDeflections([]);
  t.same([...controls.consumeAction()], [1.25, 0]);
});

t.test('no input leaves the bounds, or makes an unbounded action infinite', async (t) => {
  const move = fc.tuple(
    fc.array(fc.double({ min: -1, max: 1, noNaN: true })),
    fc.integer({ min: -1, max: 4 }),
    fc.double({ noNaN: true }),
  );
  const property = fc.property(fc.array(move), (moves) => {
    const controls = createControls('position', ['a', 'b', 'grip'], { a: 0.5 }, [
      [0, -Infinity, 2],
      [1, Infinity, 3],
    ]);
    return moves.every(([deflections, index, value]) => {
      controls.setDeflections(deflections);
      controls.setValue(index, value);
      const [a, b, grip] = controls.consumeAction();
      return a >= 0 && a <= 1 && Math.abs(b) <= 1 && grip >= 2 && grip <= 3;
    });
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 3 }));
});

t.test("the benchmarks' actions get the controls that suit them", async (t) => {
  const expected = { metaworld: /^(push,){3}toggle$/, aloha: /^(target,?){14}$/, gymnasium: /^(push,?){6}$/ };
  for (const [type, kinds] of Object.entries(expected)) {
    const envs = await makeVec({ type });
    t.match(new Controls(envs).list.map(({ kind }) => kind).join(), kinds, type);
    await envs.close();
  }
});
