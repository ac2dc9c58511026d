// Executes the same commands on two backends until the first mismatch.
import { join } from 'node:path';
import { type EnvCommand, hasEnded, isImage, type ParityBackend, type Sample } from './backend.js';
import type { Cause, SamplePair } from './diagnose/cause.js';
import { diagnoseImage } from './diagnose/images.js';
import { findLikelyCauses, findRateCauses } from './diagnose/index.js';
import {
  CHECKS,
  type CheckName,
  compareMetadata,
  compareSamples,
  compareTensors,
  type Difference,
  type Tolerances,
} from './difference.js';
import { writeDifferenceImage } from './mismatch-image.js';

/** Steps kept before a mismatch, and executed after it, for diagnosis. */
const CONTEXT_STEPS = 6;
const FROZEN_STEPS = 2;
const EXACT_TOLERANCES: Tolerances = { tolerance: 0, minPsnr: Infinity };

export interface Mismatch extends Difference {
  /** The episode's seed, and the step within it: 0 is the reset. Absent for settings and clean-up. */
  seed?: number;
  step?: number;
  /** The name of the backend that produced `actual`. */
  side: string;
  /** Empty if no known cause matches. */
  causes: Cause[];
  /** The path of the difference image. */
  image?: string;
}

export interface ParityReport {
  version: 1;
  ok: boolean;
  /** The names of the reference backend (`expected`) and the compared backend (`actual`). */
  sides: [string, string];
  episodes: number;
  steps: number;
  /** `not_reached`: the run did not exercise the check, e.g. because no episode ended. */
  checks: Record<CheckName, 'passed' | 'failed' | 'not_reached'>;
  tolerance: number;
  /** Null if images must be identical. */
  min_psnr: number | null;
  mismatch: Mismatch | null;
}

export interface ComparisonOptions extends Tolerances {
  outputDir: string;
  /** Creates another instance of the local backend, for replaying modified actions. */
  createReplica?: () => ParityBackend;
}

export class ParityComparison {
  readonly #backends: Record<keyof SamplePair, ParityBackend>;
  readonly #options: ComparisonOptions;
  readonly #coveredChecks = new Set<CheckName>(['settings']);
  readonly #commands: EnvCommand[] = [];
  #recentPairs: SamplePair[] = [];
  #resetPairs: SamplePair[] = [];
  #episodeCount = 0;
  #stepCount = 0;
  #seed = 0;

  constructor(expected: ParityBackend, actual: ParityBackend, options: ComparisonOptions) {
    this.#backends = { expected, actual };
    this.#options = options;
  }

  /** The reference's last sample. */
  get latestSample(): Sample {
    return this.#recentPairs[this.#recentPairs.length - 1].expected;
  }

  /** Always closes both backends. */
  async run(commands: Iterator<EnvCommand> | AsyncIterator<EnvCommand>): Promise<ParityReport> {
    const { expected, actual } = this.#backends;
    let mismatch: Mismatch | undefined;
    try {
      mismatch = await this.#findMismatch(commands);
    } finally {
      for (const backend of [expected, actual]) {
        const cleanupError = await backend.close();
        if (cleanupError)
          mismatch ??= {
            check: 'clean_up',
            field: 'close',
            expected: 'everything freed',
            actual: cleanupError,
            side: backend.name,
            causes: [],
          };
      }
    }
    this.#coveredChecks.add('clean_up');

    const { tolerance, minPsnr } = this.#options;
    const getCheckStatus = (check: CheckName) =>
      mismatch?.check === check ? 'failed' : this.#coveredChecks.has(check) ? 'passed' : 'not_reached';
    return {
      version: 1,
      ok: !mismatch,
      sides: [expected.name, actual.name],
      episodes: this.#episodeCount,
      steps: this.#stepCount,
      checks: Object.fromEntries(
        CHECKS.map((check) => [check, getCheckStatus(check)]),
      ) as ParityReport['checks'],
      tolerance,
      min_psnr: Number.isFinite(minPsnr) ? minPsnr : null,
      mismatch: mismatch ?? null,
    };
  }

  get #metadata() {
    return { expected: this.#backends.expected.metadata, actual: this.#backends.actual.metadata };
  }

  async #findMismatch(
    commands: Iterator<EnvCommand> | AsyncIterator<EnvCommand>,
  ): Promise<Mismatch | undefined> {
    const metadata = this.#metadata;
    const metadataDifferences = compareMetadata(metadata.expected, metadata.actual);
    const settingsMismatch = metadataDifferences[0] && {
      ...metadataDifferences[0],
      side: this.#backends.actual.name,
      causes: findRateCauses(metadata),
    };
    if (metadataDifferences.length > 0) this.#coveredChecks.delete('settings');
    if (metadataDifferences.some(({ field }) => field === 'action size')) return settingsMismatch;

    // Other metadata differences are reported after the episodes, which show their effect.
    for (let next = await commands.next(); !next.done; next = await commands.next()) {
      const pair = await this.#executeOnBoth(next.value);
      if ('action' in next.value) this.#stepCount++;
      const differences = this.#compare(pair);
      if (differences.length > 0) {
        for (const { check } of differences) this.#coveredChecks.delete(check);
        return this.#diagnoseMismatch(differences, commands);
      }
      this.#recordCoverage(pair.expected);
      const extraMismatch =
        'seed' in next.value
          ? await this.#compareRenders()
          : hasEnded(pair.expected)
            ? await this.#checkFrozen(pair, next.value)
            : undefined;
      if (extraMismatch) return extraMismatch;
    }
    return settingsMismatch;
  }

  async #executeOnBoth(command: EnvCommand): Promise<SamplePair> {
    const pair = {
      expected: await this.#backends.expected.execute(command),
      actual: await this.#backends.actual.execute(command),
    };
    if ('seed' in command) {
      this.#episodeCount++;
      this.#seed = command.seed;
      this.#recentPairs = [];
      this.#resetPairs = [...this.#resetPairs.slice(-1), pair];
    }
    this.#commands.push(command);
    this.#recentPairs = [...this.#recentPairs.slice(-CONTEXT_STEPS), pair];
    return pair;
  }

  #compare({ expected, actual }: SamplePair): Difference[] {
    const metadata = { ...this.#backends.actual.metadata, ...this.#backends.expected.metadata };
    const differences = compareSamples(expected, actual, this.#options, metadata);
    if (differences.length > 0 || expected.elapsedSteps > 0) return differences;
    // A nearly gray or symmetric image can pass the PSNR threshold with swapped channels or mirrored.
    return compareSamples(expected, actual, { ...this.#options, minPsnr: Infinity }, metadata).filter(
      ({ field }) => diagnoseImage(expected.obs[field], actual.obs[field]).length > 0,
    );
  }

  #recordCoverage(sample: Sample): void {
    this.#coveredChecks.add('observations');
    if (Object.values(sample.obs).some(isImage)) this.#coveredChecks.add('rendering');
    if (sample.reward !== 0) this.#coveredChecks.add('rewards');
    if (sample.isSuccess) this.#coveredChecks.add('success');
    if (hasEnded(sample)) this.#coveredChecks.add('episode_length');
  }

  /** Videos must show the same camera on both backends. */
  async #compareRenders(): Promise<Mismatch | undefined> {
    const [expected, actual] = [
      await this.#backends.expected.render?.(),
      await this.#backends.actual.render?.(),
    ];
    const difference = expected && actual && compareTensors('render', expected, actual, this.#options, {});
    if (!difference) return undefined;
    const pair = {
      expected: { ...this.latestSample, obs: { render: expected } },
      actual: { ...this.latestSample, obs: { render: actual } },
    };
    return this.#createMismatch(difference, [], [pair], 0);
  }

  /** A finished env must repeat its last result, with reward 0, whatever the action. */
  async #checkFrozen(last: SamplePair, command: EnvCommand): Promise<Mismatch | undefined> {
    for (const role of ['expected', 'actual'] as const) {
      const backend = this.#backends[role];
      for (let step = 0; backend.freezesOnEnd && step < FROZEN_STEPS; step++) {
        const pair = { expected: { ...last[role], reward: 0 }, actual: await backend.execute(command) };
        const [difference] = compareSamples(pair.expected, pair.actual, EXACT_TOLERANCES, backend.metadata);
        this.#coveredChecks.add('freezing');
        if (!difference) continue;
        const cause: Cause = {
          id: 'no_freeze',
          message: 'it steps on or resets after the end, instead of freezing',
        };
        const mismatch = await this.#createMismatch(difference, [cause], [pair], 0);
        return {
          ...mismatch,
          check: 'freezing',
          side: backend.name,
          step: last[role].elapsedSteps + step + 1,
        };
      }
    }
    return undefined;
  }

  async #diagnoseMismatch(
    differences: Difference[],
    commands: Iterator<EnvCommand> | AsyncIterator<EnvCommand>,
  ): Promise<Mismatch> {
    const pairs = [...this.#recentPairs];
    const mismatchIndex = pairs.length - 1;
    const hasEitherEnded = ({ expected, actual }: SamplePair) => hasEnded(expected) || hasEnded(actual);
    while (pairs.length <= mismatchIndex + CONTEXT_STEPS && !hasEitherEnded(pairs[pairs.length - 1])) {
      const next = await commands.next();
      // An error here must not hide the mismatch that was already found.
      const pair =
        next.done || 'seed' in next.value
          ? undefined
          : await this.#executeOnBoth(next.value).catch(() => undefined);
      if (!pair) break;
      pairs.push(pair);
    }
    const step = pairs[mismatchIndex].expected.elapsedSteps;
    const causes = findLikelyCauses({
      differences,
      pairs,
      mismatchIndex,
      previousReset: step === 0 && this.#resetPairs.length > 1 ? this.#resetPairs[0] : undefined,
      delayedSamples:
        step === 1 && this.#episodeCount === 1 ? await this.#replayDelayed(pairs.length) : undefined,
      metadata: this.#metadata,
      tolerances: this.#options,
    });
    const camera = differences.find(({ check }) => check === 'rendering')?.field;
    return this.#createMismatch(differences[0], causes, pairs, mismatchIndex, camera);
  }

  /** Replays the first commands with each action delayed by one step, starting with a zero action. */
  async #replayDelayed(count: number): Promise<Sample[] | undefined> {
    const backend = this.#options.createReplica?.();
    if (!backend) return undefined;
    const [reset, ...steps] = this.#commands;
    const samples: Sample[] = [];
    try {
      for (const command of [
        reset,
        { action: new Float32Array(backend.metadata.actionSize ?? 0) },
        ...steps,
      ].slice(0, count)) {
        samples.push(await backend.execute(command));
      }
      return samples;
    } finally {
      await backend.close();
    }
  }

  async #createMismatch(
    difference: Difference,
    causes: Cause[],
    pairs: SamplePair[],
    mismatchIndex: number,
    camera = difference.field,
  ): Promise<Mismatch> {
    const step = pairs[mismatchIndex].expected.elapsedSteps;
    const image = join(this.#options.outputDir, `difference_seed${this.#seed}_step${step}.png`);
    await writeDifferenceImage(image, pairs, mismatchIndex, camera);
    return { ...difference, seed: this.#seed, step, side: this.#backends.actual.name, causes, image };
  }
}
