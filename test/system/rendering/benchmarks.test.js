// Episodes of the benchmarks' own models against mjr_render.
import { Benchmark } from 'mjgym';
import t from 'tap';
import {
  assertPsnrScores,
  assertSameGeometry,
  computeMaskedPsnr,
  computePsnrScores,
} from '../../support/rendering/frames.js';
import { computePsnr } from '../../support/rendering/images.js';
import {
  REFERENCE,
  recordEpisode,
  renderEpisode,
  renderGeometry,
  subsampleEpisode,
} from '../../support/rendering/replay.js';

const SIZES = [
  { width: 480, height: 480 },
  { width: 97, height: 97 },
  { width: 320, height: 200 },
];
const FRAMES = 3;
const ROUNDING_TOLERANCE = 2; // levels by which one lighting pass and two may differ

/** The PSNR of whole frames with shadow acne, which miss the target of 40 dB. */
const MIN_UNMASKED_PSNR = 30;

/** The largest share of a frame's pixels that a comparison may exclude. */
const MAX_ACNE_SHARE = 0.02;
const MAX_COINCIDENT_SHARE = 0.06;

const gymnasiumTasks = new Benchmark({ type: 'gymnasium', task: 'all' }).tasks.map(({ name }) => name);

const SELF_SHADOWING = ['Ant-v5', 'HalfCheetah-v5', 'Hopper-v5', 'Walker2d-v5'];

const CASES = {
  metaworld: [
    ['pick-place-v3', 'corner2'],
    ['door-open-v3', 'gripperPOV'],
    ['window-open-v3', 'topview'],
  ],
  aloha: [
    ['AlohaTransferCube-v0', 'top'],
    ['AlohaInsertion-v0', 'angle'],
  ],
  gymnasium: gymnasiumTasks.map((task) => [task]),
};

/**
 * A floor that is square to a directional light gets no slope bias, so OpenGL's rounding lets it shadow itself in
 * patches, which differ from one driver to the next. With nothing but the floor there, all shadow is of that kind.
 * Returns each frame's predicate for computeMaskedPsnr.
 */
function findAcne(episode, options) {
  const model = episode.model.clone();
  model.geom_group.set(model.geom_type.map((type) => (type === model.enums.mjtGeom.mjGEOM_PLANE ? 0 : 5)));
  const [shadowed, lit] = [true, false].map((shadow) =>
    renderEpisode({ ...episode, model }, { ...options, ...REFERENCE, flags: { shadow } }),
  );
  return lit.map(
    ({ data }, frame) =>
      (index) =>
        data[index] - shadowed[frame].data[index] > ROUNDING_TOLERANCE,
  );
}

/** Asserts the limits on whole frames and on the excluded share, and returns the scores of the other pixels. */
function scoreUnmaskedPixels(t, label, { actual, expected, masks, maxShare, minWholePsnr }) {
  const results = actual.map((frame, index) => computeMaskedPsnr(frame, expected[index], masks[index]));
  const share = Math.max(...results.map(({ excludedShare }) => excludedShare));
  t.ok(share <= maxShare, `${label}: at most ${(100 * share).toFixed(2)}% of a frame is excluded`);
  const wholePsnr = Math.min(...actual.map((frame, index) => computePsnr(frame, expected[index])));
  t.ok(wholePsnr > minWholePsnr, `${label}: whole frames reach ${wholePsnr.toFixed(1)} dB`);
  return results.map(({ psnr }, index) => [`${label}, frame ${index}`, psnr]);
}

for (const [type, cases] of Object.entries(CASES)) {
  t.test(type, async (t) => {
    const scores = [];
    for (const [task, cameraName] of cases) {
      const episode = subsampleEpisode(recordEpisode({ type, task }), FRAMES);
      const camera = cameraName ?? episode.model.ncam - 1;
      for (const size of SIZES) {
        const options = { ...size, camera };
        const label = `${task}, ${size.width} x ${size.height}`;
        const actual = renderEpisode(episode, options);
        const expected = renderEpisode(episode, { ...options, ...REFERENCE });
        if (SELF_SHADOWING.includes(task)) {
          const masks = findAcne(episode, options);
          const limits = { maxShare: MAX_ACNE_SHARE, minWholePsnr: MIN_UNMASKED_PSNR };
          scores.push(...scoreUnmaskedPixels(t, label, { actual, expected, masks, ...limits }));
        } else {
          scores.push(...computePsnrScores(label, actual, expected));
        }
      }
      const renderBackendGeometry = (backend) => renderGeometry(episode, { ...SIZES[2], camera, ...backend });
      assertSameGeometry(t, task, renderBackendGeometry({}), renderBackendGeometry(REFERENCE));
    }
    assertPsnrScores(t, scores);
  });
}

// The raised table's sides lie in the faces of the wall around it, so rounding decides which one a sample shows.
t.test('pick-out-of-hole from `corner` misses 40 dB only where two surfaces coincide', async (t) => {
  const episode = subsampleEpisode(recordEpisode({ type: 'metaworld', task: 'pick-out-of-hole-v3' }), FRAMES);
  const options = { width: 480, height: 480, camera: 'corner' };
  const renderWithWallOffset = (meters) => {
    const model = episode.model.clone();
    const wall = model.id('body', 'RetainingWall');
    for (const axis of [0, 1]) model.body_pos[3 * wall + axis] += meters;
    return renderEpisode({ ...episode, model }, { ...options, ...REFERENCE });
  };
  const [actual, expected] = [renderEpisode(episode, options), renderWithWallOffset(0)];
  const [ahead, behind] = [renderWithWallOffset(1e-5), renderWithWallOffset(-1e-5)];
  const masks = ahead.map(
    ({ data }, frame) =>
      (index) =>
        Math.abs(data[index] - behind[frame].data[index]) > ROUNDING_TOLERANCE,
  );
  const limits = { maxShare: MAX_COINCIDENT_SHARE, minWholePsnr: 39 };
  assertPsnrScores(t, scoreUnmaskedPixels(t, 'corner', { actual, expected, masks, ...limits }));
});
