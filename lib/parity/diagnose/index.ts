// Finds the likely cause of a mismatch by testing common errors against both backends' samples.

import { type BackendMetadata, isImage, type Sample } from '../backend.js';
import {
  compareSamples,
  computePsnr,
  type Difference,
  formatComponent,
  hasDifferentFps,
  type Tolerances,
} from '../difference.js';
import type { Cause, SamplePair } from './cause.js';
import { diagnoseImage, isSignificantImprovement } from './images.js';
import { StateAnalyzer } from './states.js';

/** Numerical drift starts below this error; a convention mismatch starts above it. */
const MAX_DRIFT_ERROR = 1e-2;
/** A first-step displacement that differs by this factor is not numerical drift. */
const MIN_DISPLACEMENT_RATIO = 1.15;

export interface MismatchContext {
  /** All differences at `pairs[mismatchIndex]`. */
  differences: Difference[];
  /** Consecutive steps of one episode around the first mismatch. */
  pairs: SamplePair[];
  mismatchIndex: number;
  /** The previous episode's reset, if the mismatch is at a reset. */
  previousReset?: SamplePair;
  /** The local backend's samples for `pairs` when each action is delayed by one step. */
  delayedSamples?: Sample[];
  metadata: Record<keyof SamplePair, BackendMetadata>;
  tolerances: Tolerances;
}

const createLagCause = (subject: string, lag: number): Cause => ({
  id: 'lag',
  message: `${subject} is one step ${lag > 0 ? 'late' : 'early'}`,
});

function prefixWithField(field: string, causes: Cause[]): Cause[] {
  return causes.map(({ id, message }) => ({ id, message: `in ${field}, ${message}` }));
}

function createStateAnalyzer(field: string, { pairs, tolerances, metadata }: MismatchContext): StateAnalyzer {
  const getValues = (sample: Sample) => (field === 'reward' ? [sample.reward] : [...sample.obs[field].data]);
  const getName = (index: number) =>
    formatComponent({ ...metadata.actual, ...metadata.expected }, field, index);
  return new StateAnalyzer(
    pairs.map(({ expected }) => getValues(expected)),
    pairs.map(({ actual }) => getValues(actual)),
    tolerances.tolerance,
    getName,
  );
}

function findImageCauses(field: string, { pairs, mismatchIndex }: MismatchContext): Cause[] {
  const [expected, actual] = [
    pairs[mismatchIndex].expected.obs[field],
    pairs[mismatchIndex].actual.obs[field],
  ];
  if (!expected || !actual || !isImage(expected) || !isImage(actual)) return [];
  const transformCauses = diagnoseImage(expected, actual);
  if (transformCauses.length > 0) return prefixWithField(field, transformCauses);
  const matchesWithLag = (lag: number) => {
    const shiftedImage = pairs[mismatchIndex - lag]?.expected.obs[field];
    return (
      shiftedImage !== undefined &&
      isSignificantImprovement(computePsnr(shiftedImage, actual), computePsnr(expected, actual))
    );
  };
  return [1, -1]
    .filter(matchesWithLag)
    .slice(0, 1)
    .map((lag) => createLagCause(field, lag));
}

const isNumeric = ({ check, field, component }: Difference) =>
  check === 'rewards' || (check === 'observations' && field !== 'task' && component !== 'shape');

/** Returns the causes that fully explain the difference in one field. */
function findFieldCauses(difference: Difference, context: MismatchContext): Cause[] {
  const { check, field } = difference;
  if (check === 'rendering') return findImageCauses(field, context);
  if (!isNumeric(difference)) return [];
  const analyzer = createStateAnalyzer(field, context);
  const lag = analyzer.detectLag();
  return lag !== 0 ? [createLagCause(field, lag)] : prefixWithField(field, analyzer.findCauses());
}

export function findRateCauses({ expected, actual }: MismatchContext['metadata']): Cause[] {
  if (!hasDifferentFps(expected, actual)) return [];
  return [{ id: 'control_rate', message: `the control rate is ${actual.fps} Hz, not ${expected.fps} Hz` }];
}

/** Returns causes that change the dynamics, which can only be identified heuristically. */
function findDynamicsCauses(context: MismatchContext): Cause[] {
  const { differences, pairs, mismatchIndex, metadata, delayedSamples, previousReset, tolerances } = context;
  const isSame = (a: Sample, b: Sample) =>
    compareSamples(a, b, tolerances, {}).every(
      ({ check }) => check === 'rendering' && differences[0].check !== check,
    );
  if (previousReset && isSame(previousReset.actual, pairs[mismatchIndex].actual)) {
    return [{ id: 'seed_ignored', message: 'the seed is ignored: this episode starts as the last one did' }];
  }
  if (delayedSamples && pairs.every(({ actual }, index) => isSame(delayedSamples[index], actual)))
    return [createLagCause('each action', 1)];
  const rateMismatchCauses = findRateCauses(metadata);
  if (rateMismatchCauses.length > 0) return rateMismatchCauses;

  const [first] = differences;
  if (first.field === 'truncated') return [{ id: 'step_limit', message: 'the step limit is another' }];
  const analyzer =
    isNumeric(first) && first.field !== 'reward' ? createStateAnalyzer(first.field, context) : undefined;
  const displacementRatio =
    pairs[mismatchIndex].expected.elapsedSteps === 1 ? analyzer?.computeDisplacementRatio() : undefined;
  if (displacementRatio && Math.max(displacementRatio, 1 / displacementRatio) > MIN_DISPLACEMENT_RATIO) {
    return [
      {
        id: 'control_rate',
        message: `the first step goes ${displacementRatio.toFixed(2)} times as far: another control rate, or another scale of actions`,
      },
    ];
  }

  const [expected, actual] = [metadata.expected.engine, metadata.actual.engine];
  if (expected && actual) {
    return expected === actual
      ? []
      : [{ id: 'engine_version', message: `the engine is MuJoCo ${actual}, not ${expected}` }];
  }
  if (!analyzer || analyzer.computeMaxError(mismatchIndex) > MAX_DRIFT_ERROR) return [];
  return [
    {
      id: 'engine_version',
      message: `the states drift apart from a difference of ${analyzer.computeMaxError(mismatchIndex).toPrecision(2)}: another engine version, or other solver settings`,
    },
  ];
}

export function findLikelyCauses(context: MismatchContext): Cause[] {
  const [first, ...others] = context.differences.map((difference) => findFieldCauses(difference, context));
  return [...(first.length > 0 ? first : findDynamicsCauses(context)), ...others.flat()];
}
