// Assertions that compare mjgym's frames with MuJoCo's.
import { computePsnr } from './images.js';

export const MIN_PSNR = 40; // dB, on every frame
export const MIN_MEAN_PSNR = 50;
export const DEPTH_TOLERANCE = 0.001; // relative

/** Identical frames have infinite PSNR, so scores are clamped to this before averaging. */
const PSNR_CAP = 60;

/** A relative second difference in depth above this marks an edge within one object. */
const CREASE_THRESHOLD = 0.01;

/** `scores` is a list of `[label, PSNR]`. */
export function assertPsnrScores(t, scores) {
  const mean = scores.reduce((sum, [, score]) => sum + Math.min(score, PSNR_CAP), 0) / scores.length;
  const [label, minPsnr] = scores.reduce((lowest, entry) => (entry[1] < lowest[1] ? entry : lowest));
  const failingScores = scores.filter(([, score]) => !(score >= MIN_PSNR));
  t.same(
    failingScores,
    [],
    `${scores.length} frames reach ${MIN_PSNR} dB; worst ${minPsnr.toFixed(1)} (${label})`,
  );
  t.ok(mean >= MIN_MEAN_PSNR, `their mean, ${mean.toFixed(1)} dB, reaches ${MIN_MEAN_PSNR}`);
}

export function computePsnrScores(label, actual, reference) {
  return actual.map((frame, index) => [`${label}, frame ${index}`, computePsnr(frame, reference[index])]);
}

/**
 * The PSNR over the pixels that are not excluded, and the share that is. A pixel is excluded if
 * `isExcluded(index)` holds for the index of any of its channels.
 */
export function computeMaskedPsnr({ data: actual }, { data: expected }, isExcluded) {
  const isKept = (_, index) => ![0, 1, 2].some((channel) => isExcluded(index - (index % 3) + channel));
  const kept = actual.filter(isKept);
  return { psnr: computePsnr(kept, expected.filter(isKept)), excludedShare: 1 - kept.length / actual.length };
}

/**
 * Compares two `{ depth, segmentation }` pairs, excluding the reference's edges. Returns the fraction of
 * pixels compared, the number with a different id, and the maximum relative depth error.
 */
export function compareGeometry(actual, reference) {
  const [height, width] = reference.depth.shape;
  const depth = reference.depth.data;
  const getLabel = ({ segmentation: { data } }, pixel) => `${data[2 * pixel]} ${data[2 * pixel + 1]}`;
  const labels = Array.from(depth, (_, pixel) => getLabel(reference, pixel));
  const isSmooth = (pixel, step) =>
    labels[pixel - step] === labels[pixel] &&
    labels[pixel + step] === labels[pixel] &&
    Math.abs(depth[pixel - step] + depth[pixel + step] - 2 * depth[pixel]) < CREASE_THRESHOLD * depth[pixel];

  const steps = [1, width - 1, width, width + 1];
  const result = { compared: 0, wrongIds: 0, depthError: 0 };
  for (let y = 1; y < height - 1; y++) {
    for (let pixel = y * width + 1; pixel < (y + 1) * width - 1; pixel++) {
      if (!steps.every((step) => isSmooth(pixel, step))) continue;
      result.compared += 1 / depth.length;
      if (getLabel(actual, pixel) !== labels[pixel]) result.wrongIds++;
      result.depthError = Math.max(result.depthError, Math.abs(actual.depth.data[pixel] / depth[pixel] - 1));
    }
  }
  return result;
}

export function assertSameGeometry(t, label, actual, reference) {
  const { compared, wrongIds, depthError } = compareGeometry(actual, reference);
  const isSame = compared > 0.5 && wrongIds === 0 && depthError <= DEPTH_TOLERANCE;
  t.ok(isSame, `${label}: depth and segmentation`, { compared, wrongIds, depthError });
}
