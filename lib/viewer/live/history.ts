// The displayed episode: its latest step, its return, and a bounded tail of samples for the plots.
import type { Descriptor, StepResult } from '../../env/index.js';
import { MAX_SAMPLES, type Sample } from './protocol.js';

/** Limits the plot's series: a humanoid has hundreds of state components. */
const MAX_PLOTTED = 64;

/** The components of the state that are plotted. */
export function getPlottedStates({ features }: Descriptor) {
  const vectors = features.filter(({ names }) => names.length > 0);
  const getLabel = (key: string, name: string, index: number) =>
    key === vectors[0].name ? name : `${key.replace('observation.', '')} ${index}`;
  return vectors
    .flatMap(({ name: key, names }) =>
      names.map((name, index) => ({ key, at: index, name: getLabel(key, name, index) })),
    )
    .slice(0, MAX_PLOTTED);
}

function describeEnding({ failures, terminated, truncated }: StepResult, isSuccess: boolean): string {
  if (failures.length > 0) return failures[0].error.message;
  if (!terminated[0] && !truncated[0]) return '';
  return isSuccess ? 'Success' : terminated[0] ? 'Terminated' : 'Out of time';
}

export class History {
  latest: StepResult;
  #sumReward = 0;
  #isSuccess = false;
  #sampleCount = 0;
  readonly #samples: Sample[] = [];
  readonly #plottedStates: ReturnType<typeof getPlottedStates>;

  constructor(
    descriptor: Descriptor,
    readonly start: { seed: number; episode?: number; resetCount: number },
    first: StepResult,
  ) {
    this.#plottedStates = getPlottedStates(descriptor);
    this.latest = first;
    this.add(first);
  }

  get status() {
    return {
      ...this.start,
      instruction: this.latest.task[0],
      steps: this.latest.elapsedSteps[0],
      sumReward: this.#sumReward,
      isSuccess: this.#isSuccess,
      ending: describeEnding(this.latest, this.#isSuccess),
    };
  }

  /** Includes the samples that were dropped. */
  get sampleCount(): number {
    return this.#sampleCount;
  }

  add(step: StepResult): void {
    this.latest = step;
    this.#sumReward += step.reward[0];
    this.#isSuccess ||= step.isSuccess[0] !== 0;
    const state = this.#plottedStates.map(({ key, at: index }) => step.obs[key].data[index]);
    const reward = this.#sampleCount === 0 ? null : step.reward[0];
    this.#samples[this.#sampleCount++ % MAX_SAMPLES] = [step.elapsedSteps[0], reward, ...state];
  }

  /** The samples after the first `count`, excluding any that were dropped. */
  getSamplesSince(count: number): Sample[] {
    const startIndex = Math.max(count, this.#sampleCount - MAX_SAMPLES);
    return Array.from(
      { length: this.#sampleCount - startIndex },
      (_, index) => this.#samples[(startIndex + index) % MAX_SAMPLES],
    );
  }
}
