// Records a dataset from a policy on many envs, or from a teleoperator on one.
import { createInvalidArgumentError, MjgymError } from '../common/errors.js';
import { checkDestination } from '../dataset/writer.js';
import { createEnvSource, type EnvSource } from '../eval/env-source.js';
import { type EpisodeResult, getTaskKey, type TaskRecord } from '../eval/results/run-record.js';
import { applyPolicyImageSize } from '../policy/image-size.js';
import type { Policy } from '../policy/index.js';
import { overrideInstruction } from '../policy/wrap.js';
import { runRobotEpisode } from './play.js';
import {
  checkRecordOptions,
  type RecordOptions,
  type RecordProgress,
  type RecordSettings,
  type Teleoperator,
} from './record-options.js';
import { DatasetRecorder } from './recorder.js';
import { applyRecordingDefaults } from './recording-env.js';
import { type RecordedRunOptions, runRecordedEpisodes } from './run-recorded.js';
import { SimRobot } from './sim-robot.js';

/** Bounds the memory of the episode plan, regardless of `nEpisodes`. */
const MAX_PLANNED_EPISODES = 4096;

/** The final progress of `recordDataset`, and the dataset's totals. */
export interface RecordSummary extends RecordProgress {
  root: string;
  totalEpisodes: number;
  totalFrames: number;
}

function selectTasks({ record: { tasks } }: EnvSource, taskId: RecordSettings['taskId']): TaskRecord[] {
  if (taskId === 'all') return tasks;
  const suite = tasks.filter(({ task_group }) => task_group === tasks[0].task_group);
  const task = suite.find(({ task_id }) => taskId === undefined || task_id === taskId);
  if (task) return [task];
  throw createInvalidArgumentError(
    `The task id in ${suite[0].task_group}`,
    `one of ${suite.map(({ task_id }) => task_id).join(', ')}`,
    taskId,
  );
}

async function recordPolicy(recorder: DatasetRecorder, policy: Policy): Promise<void> {
  const {
    nEpisodes,
    successesOnly,
    maxAttempts = 10 * nEpisodes,
    threads,
    batchSize,
    signal,
    onNotice,
  } = recorder.settings;
  const onResult = ({ error, ...id }: EpisodeResult) => {
    if (!error) return;
    const description = `The ${error.cause} failed in ${getTaskKey(id)} with seed ${id.seed}`;
    if (error.cause !== 'simulation')
      throw new MjgymError('EPISODE_FAILED', `${description}: ${error.message}`);
    onNotice(`${description}, so that episode is left out: ${error.message}`);
  };
  const { source, maxSteps: maxEpisodeSteps, encodesVideo } = recorder;
  const options: RecordedRunOptions = {
    ...{ source, policy, batchSize, maxEpisodeSteps, threads, signal, onResult, onNotice, encodesVideo },
    beginEpisode(id, descriptor) {
      const { onStep, episode, end } = recorder.begin(id, descriptor);
      return {
        onStep,
        episode,
        end: ({ score, instruction = '' }) =>
          end(instruction, score?.success === true, score !== undefined && (score.success || !successesOnly)),
      };
    },
  };
  for (const task of recorder.tasks) {
    const targetCount = recorder.progress.saved + nEpisodes;
    // A round runs at most the missing count, so the lowest successful seeds are saved at any batch size.
    for (
      let remainingAttempts = maxAttempts;
      remainingAttempts > 0 && recorder.progress.saved < targetCount;
    ) {
      const round = recorder.planAttempts(
        task,
        Math.min(targetCount - recorder.progress.saved, remainingAttempts, MAX_PLANNED_EPISODES),
      );
      remainingAttempts -= round.length;
      await runRecordedEpisodes(round, options);
    }
    const missingCount = targetCount - recorder.progress.saved;
    if (missingCount > 0)
      onNotice(
        `${getTaskKey(task)} is ${missingCount} short of ${nEpisodes} episodes after ${maxAttempts} attempts.`,
      );
  }
}

/** Resolves to false if the teleoperator stops the recording. */
async function recordTeleoperation(
  recorder: DatasetRecorder,
  teleoperator: Teleoperator,
  task: TaskRecord,
): Promise<boolean> {
  const { nEpisodes, successesOnly, instruction, signal } = recorder.settings;
  const robot = new SimRobot(await recorder.source.open(task, 1));
  try {
    await teleoperator.admit?.(robot.envs);
    for (let saved = 0, [id] = recorder.planAttempts(task, 1); saved < nEpisodes; ) {
      teleoperator.tell?.(`Episode ${recorder.progress.saved + 1} of ${recorder.progress.wanted}`);
      const { onStep, end } = recorder.begin(id, robot.envs.descriptor);
      let verdict: ReturnType<Teleoperator['verdict']>;
      const { steps, success } = await runRobotEpisode(
        robot,
        overrideInstruction(teleoperator, instruction),
        {
          seed: id.seed,
          episode: id.episode_ix,
          maxSteps: recorder.maxSteps,
          signal,
          onStep,
          isOver() {
            verdict = teleoperator.verdict();
            return verdict !== undefined;
          },
        },
      );
      if (verdict === 'stop') return false;
      const shouldRepeat = verdict === 'redo' || steps === 0;
      const shouldSave = !shouldRepeat && (success || !successesOnly || verdict === 'keep');
      await end(robot.latest.task[0], success, shouldSave);
      if (shouldSave) saved++;
      if (!shouldRepeat) [id] = recorder.planAttempts(task, 1);
    }
    return true;
  } finally {
    await robot.close();
  }
}

export async function recordDataset(options: RecordOptions): Promise<RecordSummary> {
  const settings = checkRecordOptions(options);
  const { policy, teleop, instruction, onProgress } = settings;
  checkDestination(settings.root, settings.resume); // fails before the slow env construction
  const source = await createEnvSource(
    applyPolicyImageSize(applyRecordingDefaults(settings.env), policy, settings.onNotice),
    settings.threads,
  );
  const recorder = new DatasetRecorder(settings, source, selectTasks(source, settings.taskId));
  const writer = await recorder.open();
  try {
    onProgress?.({ ...recorder.progress });
    if (policy) await recordPolicy(recorder, overrideInstruction(policy, instruction));
    else
      for (const task of recorder.tasks)
        if (!(await recordTeleoperation(recorder, teleop as Teleoperator, task))) break;
  } finally {
    await writer.close();
  }
  const { episodes, frames } = writer.totals;
  return { ...recorder.progress, root: writer.root, totalEpisodes: episodes, totalFrames: frames };
}
