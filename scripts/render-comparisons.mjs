// Renders the images of docs/rendering.md: `node scripts/render-comparisons.mjs`. Needs EGL.
import { getPackagePath } from '#lib/common/paths.js';
import {
  computeDifferenceImage,
  computePsnr,
  tileImages,
  writePng,
} from '../test/support/rendering/images.js';
import { REFERENCE, recordEpisode, renderEpisode } from '../test/support/rendering/replay.js';

const SIZE = { width: 280, height: 210 };
const SCENES = [
  ['metaworld', 'pick-place-v3', { camera: 'corner2', flip: 'both' }],
  ['aloha', 'AlohaTransferCube-v0', { camera: 'angle' }],
  ['gymnasium', 'Humanoid-v5', { camera: 'track' }],
];

for (const [type, task, view] of SCENES) {
  const { model, states } = recordEpisode({ type, task });
  const singleStateEpisode = { model, states: [states[Math.floor(0.8 * states.length)]] };
  const [frame] = renderEpisode(singleStateEpisode, { ...SIZE, ...view });
  const [reference] = renderEpisode(singleStateEpisode, { ...SIZE, ...view, ...REFERENCE });
  writePng(
    getPackagePath(`docs/images/rendering-${type}.png`),
    tileImages([[frame, reference, computeDifferenceImage(frame, reference)]]),
  );
  console.log(`${task}: ${computePsnr(frame, reference).toFixed(1)} dB`);
}
