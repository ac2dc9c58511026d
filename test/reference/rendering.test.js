// Compares the egl backend, which is the other tiers' reference, with Python's mujoco.Renderer.
import { ENGINES } from 'mjgym';
import t from 'tap';
import { generateFeatureScenes } from '../support/rendering/feature-scenes.js';
import {
  REFERENCE,
  recordEpisode,
  renderEpisode,
  renderInPython,
  subsampleEpisode,
} from '../support/rendering/replay.js';

const SIZE = { width: 131, height: 90 };
const DEPTH_ROUNDING = 1e-3; // error of Python's float32 coefficients near the far plane

const EPISODES = {
  '4.2.0': [{ type: 'gymnasium', task: 'Humanoid-v5' }, 'track'],
  '3.15.0': [{ type: 'metaworld', task: 'pick-place-v3' }, 'corner2'],
  '3.3.1': [{ type: 'aloha', task: 'AlohaTransferCube-v0' }, 'top'],
};

for (const engine of ENGINES) {
  t.test(`MuJoCo ${engine}`, async (t) => {
    const [config, camera] = EPISODES[engine];
    const episode = subsampleEpisode(recordEpisode(config), 3);
    const cases = [
      ...['rgb', 'depth', 'segmentation'].map((mode) => [
        `${config.task} ${mode}`,
        episode,
        { ...SIZE, camera, mode },
      ]),
      ...Array.from(generateFeatureScenes(engine), ({ name, on }) => [name, on, { ...SIZE, ...on.view }]),
    ];
    const pythonResults = renderInPython(cases.map(([, ...job]) => job));
    for (const [index, [name, scene, options]] of cases.entries()) {
      const tolerance = options.mode === 'depth' ? DEPTH_ROUNDING : 0;
      const mismatchCounts = renderEpisode(scene, { ...options, ...REFERENCE }).map(({ data }, frame) => {
        const expected = pythonResults[index].frames[frame].data;
        return data.filter(
          (value, offset) => !(Math.abs(value - expected[offset]) <= tolerance * Math.abs(value)),
        ).length;
      });
      t.equal(Math.max(...mismatchCounts), 0, name);
    }
  });
}
