// Compares each feature's scene with the images that Python rendered. The system tier uses larger ones, on
// each engine.
import t from 'tap';
import { generateFeatureScenes } from '../../support/rendering/feature-scenes.js';
import { assertPsnrScores } from '../../support/rendering/frames.js';
import { computePsnr, readPng } from '../../support/rendering/images.js';
import { renderEpisode } from '../../support/rendering/replay.js';
import { RECORDED_ENGINES, SIZE, stripPath } from './fixtures/record.js';

for (const engine of RECORDED_ENGINES) {
  t.test(`MuJoCo ${engine}`, async (t) => {
    const { data: strip } = readPng(stripPath(engine));
    const bytes = SIZE.width * SIZE.height * 3;
    const scenes = [...generateFeatureScenes(engine)];
    t.equal(strip.length / bytes, scenes.length, 'the recording is current; fixtures/record.js renews it');
    const scores = scenes.map(({ name, on }, index) => {
      const [frame] = renderEpisode(on, { ...SIZE, ...on.view });
      return [name, computePsnr(frame, strip.subarray(index * bytes, (index + 1) * bytes))];
    });
    assertPsnrScores(t, scores);
  });
}
