// Generates and grades rollouts concurrently.
import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { Session } from './environment.js';
import type { Question } from './questions.js';
import type { Grade } from './rewards.js';
import { type RolloutError, type Transcript, toRolloutError } from './rollout.js';

/** One rollout's results so far. A transcript is stored before grading, so that a judge outage does not lose it. */
export interface RolloutOutcome {
  transcript?: Transcript;
  grade?: Grade;
  judge_error?: RolloutError;
}

export interface RolloutJob {
  question: Question;
  outcome: RolloutOutcome;
  /** Stores a step and merges it into `outcome`. */
  record(step: RolloutOutcome): void;
}

export interface ConcurrencyLimits {
  generation: number;
  scoring: number;
  /** If false, grading starts after every rollout is generated. */
  interleave: boolean;
}

/** Even when it rejects, every rollout has ended and closed its sandbox. */
export async function runJobs(
  session: Session,
  jobs: RolloutJob[],
  limits: ConcurrencyLimits,
  callerSignal?: AbortSignal,
): Promise<void> {
  const failureController = new AbortController();
  const signal = AbortSignal.any(
    callerSignal ? [callerSignal, failureController.signal] : [failureController.signal],
  );
  setMaxListeners(0, signal);
  const createStage = (size: number, step: (job: RolloutJob) => Promise<void>) => {
    const limit = pLimit(size);
    return (job: RolloutJob) =>
      limit(async () =>
        signal.aborted ? undefined : step(job).catch((error) => failureController.abort(error)),
      );
  };

  const generate = createStage(limits.generation, async ({ question, outcome, record }) => {
    if (!outcome.transcript) record({ transcript: await session.rollout(question, signal) });
  });
  const grade = createStage(limits.scoring, async ({ question, outcome: { transcript, grade }, record }) => {
    if (grade || !transcript || transcript.error) return;
    const step = await session.grade(question, transcript, signal).then(
      (result) => ({ grade: result }),
      (error) => ({ judge_error: toRolloutError(error, 'judge') }),
    );
    record(step);
  });

  if (!limits.interleave) await Promise.all(jobs.map(generate));
  await Promise.all(jobs.map((job) => generate(job).then(() => grade(job))));
  signal.throwIfAborted();
}
