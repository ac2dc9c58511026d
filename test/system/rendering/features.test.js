// Compares each feature's scene with mjr_render, on each engine.
import { ENGINES, Renderer } from 'mjgym';
import t from 'tap';
import { generateFeatureScenes } from '../../support/rendering/feature-scenes.js';
import { assertPsnrScores, assertSameGeometry, MIN_PSNR } from '../../support/rendering/frames.js';
import { computePsnr } from '../../support/rendering/images.js';
import { REFERENCE, renderEpisode, renderGeometry } from '../../support/rendering/replay.js';

const SIZES = [
  { width: 256, height: 256 },
  { width: 127, height: 127 },
  { width: 200, height: 120 },
];

for (const engine of ENGINES) {
  t.test(`MuJoCo ${engine}`, async (t) => {
    const scores = [];
    const insensitiveScenes = [];
    let previous;
    for (const { name, on, off } of generateFeatureScenes(engine)) {
      // While `holder` is alive and has rendered, other renderers share its context and uploaded assets.
      const holder = new Renderer(on.model, { ...SIZES[0], ...REFERENCE });
      holder.render(on.data);
      previous?.dispose();
      previous = holder;

      for (const size of SIZES) {
        const [reference] = renderEpisode(on, { ...size, ...on.view, ...REFERENCE });
        const computeScore = (scene) =>
          computePsnr(renderEpisode(scene, { ...size, ...scene.view })[0], reference);
        scores.push([`${name}, ${size.width} x ${size.height}`, computeScore(on)]);
        if (computeScore(off) >= MIN_PSNR) insensitiveScenes.push(scores.at(-1)[0]);
      }
      const options = { ...SIZES[2], ...on.view };
      assertSameGeometry(
        t,
        name,
        renderGeometry(on, options),
        renderGeometry(on, { ...options, ...REFERENCE }),
      );
    }
    assertPsnrScores(t, scores);
    t.same(insensitiveScenes, [], 'every scene fails with its feature switched off');
  });
}
