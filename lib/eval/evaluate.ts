import { existsSync } from 'node:fs';
import { rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { raceWithAbort } from '../common/abort.js';
import { MjgymError } from '../common/errors.js';
import { applyPolicyImageSize } from '../policy/image-size.js';
import type { TaskId } from '../rollout/episode-result.js';
import type { ObserverFactory } from '../rollout/observer.js';
import { type RolloutStatistics, runEpisodes, type SchedulerOptions } from '../rollout/scheduler.js';
import { createEnvSource, type EnvSource } from './env-source.js';
import { completeVideos, removeStaleMedia, restoreImages } from './media/complete.js';
import { createActionLog, createCandidateFilter, DEFAULT_MAX_VIDEOS } from './media/video-selection.js';
import { checkEvaluateOptions, createRunRecord, type EvaluateOptions, type Settings } from './options.js';
import { dispatchEpisodes } from './queue/dispatch.js';
import { createImageObserver } from './report/images.js';
import { saveRerunFlags } from './report/rerun.js';
import { computeEnvIdentity } from './results/env-identity.js';
import { createEvalInfo, type EvalInfo, type EvalTiming, readSavedFindings } from './results/eval-info.js';
import { diffResumedRecords } from './results/identity.js';
import { createResultsExistError, Journal } from './results/journal.js';
import {
  type EpisodeId,
  type EpisodeResult,
  getEpisodeKey,
  INFO_FILE,
  indexResultsByEpisode,
  isAmongFirst,
  JOURNAL_FILE,
  JOURNAL_FORMAT,
  type JournalEntry,
  planEpisodes,
  RECORDINGS_DIRECTORY,
  type RunRecord,
} from './results/run-record.js';
import { writeResults } from './results/write-results.js';

function openJournal(directory: string, settings: RunRecord, resume: boolean): Journal<JournalEntry> {
  // LeRobot's results have no journal.
  if (existsSync(join(directory, INFO_FILE)) && !(resume && existsSync(join(directory, JOURNAL_FILE))))
    throw createResultsExistError(directory);
  const journal = new Journal<JournalEntry>(join(directory, JOURNAL_FILE), {
    format: JOURNAL_FORMAT,
    settings,
    resume,
    diffSettings: diffResumedRecords,
  });
  removeStaleMedia(directory, indexResultsByEpisode(journal.entries).values());
  return journal;
}

/**
 * Cleans up after a run that failed before its first result. A directory that contains other files is kept.
 */
async function removeEmptyOutputDirectory(directory: string): Promise<void> {
  await rm(join(directory, JOURNAL_FILE), { force: true });
  await rmdir(directory).catch(() => {});
}

async function runLocally(
  episodes: EpisodeId[],
  record: RunRecord,
  options: Settings & { source: EnvSource } & Pick<SchedulerOptions, 'onResult'>,
) {
  const { outputDir, resume, nVideos, nFilmstrips, source, wrappers } = options;
  const observers: ObserverFactory[] = [];
  if (outputDir)
    observers.push(
      createImageObserver({ ...options, outputDir, hasFilmstrip: isAmongFirst(nFilmstrips, record) }),
    );
  if (nVideos !== 0) observers.push(createActionLog);
  const recording =
    outputDir && options.recording
      ? new (await import('./recording.js')).EvalRecording({
          outputDir,
          record,
          resume,
          signal: options.signal,
        })
      : undefined;
  if (recording) observers.push(recording.createObserver);
  return runEpisodes(episodes, {
    ...options,
    source: { ...source, open: (task: TaskId, numEnvs: number) => source.open(task, numEnvs, wrappers) },
    observers,
    hasEncoders: recording !== undefined,
  }).finally(() => recording?.close());
}

function createTiming(
  statistics: RolloutStatistics | undefined,
  videoSeconds: number,
): EvalTiming | undefined {
  return (
    statistics && {
      policy_s: statistics.policySeconds,
      physics_s: statistics.physicsSeconds,
      render_s: statistics.renderSeconds,
      load_s: statistics.loadSeconds,
      video_s: videoSeconds,
      policy_calls: statistics.callCount,
      mean_batch_size: statistics.requestCount / Math.max(1, statistics.callCount),
    }
  );
}

export async function evaluate(rawOptions: EvaluateOptions): Promise<EvalInfo> {
  const options = checkEvaluateOptions(rawOptions);
  const { outputDir, resume, threads, queue, rerunFlags, onProgress } = options;

  let lastEntryTime = performance.now();
  const env = applyPolicyImageSize(options.env, options.policy, options.onNotice);
  const source = await createEnvSource(env, threads);
  const record = createRunRecord(source, options);
  if (outputDir || queue)
    record.env_identity = await raceWithAbort(
      computeEnvIdentity(env, record.tasks, options.signal),
      options.signal,
    );
  const newDirectory = outputDir && !existsSync(outputDir) && outputDir;
  const journal = outputDir ? openJournal(outputDir, record, resume) : undefined;
  const entries = journal?.entries ?? [];

  const planned = planEpisodes(record);
  const savedResults = indexResultsByEpisode(entries);
  const pending = planned.filter((episode) => !savedResults.get(getEpisodeKey(episode))?.score);
  const progress = {
    done: planned.length - pending.length,
    total: planned.length,
    successes: [...savedResults.values()].filter((result) => result.score?.success).length,
    errors: 0,
  };

  const maxVideos = options.nVideos ?? DEFAULT_MAX_VIDEOS;
  const isVideoCandidate = createCandidateFilter(maxVideos);
  const onResult = (fullResult: EpisodeResult) => {
    const { actions: _, ...result } = fullResult;
    const entry = {
      ...(isVideoCandidate(fullResult) ? fullResult : result),
      seconds: (performance.now() - lastEntryTime) / 1000,
    };
    lastEntryTime = performance.now();
    if (journal) journal.append(entry);
    else entries.push(entry);
    progress.done++;
    if (result.score?.success) progress.successes++;
    if (result.error) progress.errors++;
    onProgress?.({ ...progress, result });
  };

  try {
    if (options.recording && progress.done > 0 && !existsSync(join(outputDir ?? '', RECORDINGS_DIRECTORY)))
      throw new MjgymError(
        'SETTINGS_DIFFER',
        `The episodes in ${outputDir} were not recorded. Resume without --eval.recording, or choose another output directory.`,
      );
    onProgress?.({ ...progress });
    const runOptions = { ...options, onResult, source, record, outputDir: outputDir ?? '' };
    if (outputDir) await restoreImages([...savedResults.values()], runOptions);
    const statistics = queue ? undefined : await runLocally(pending, record, runOptions);
    const newFindings = queue
      ? await dispatchEpisodes(queue, pending, runOptions)
      : (options.policy.findings?.() ?? []);
    const findings = [...(outputDir ? readSavedFindings(outputDir) : []), ...newFindings];

    const videoStartTime = performance.now();
    const results = [...indexResultsByEpisode(entries).values()];
    const areVideosComplete = await completeVideos(results, pending.length === 0, runOptions);
    const timing = createTiming(statistics, (performance.now() - videoStartTime) / 1000);
    const run = {
      record,
      entries,
      findings,
      process: {
        ...(timing && { timing }),
        max_videos: maxVideos,
        ...(!areVideosComplete && { videos_failed: true as const }),
      },
    };
    if (outputDir && rerunFlags) await saveRerunFlags(outputDir, rerunFlags);
    return outputDir ? await writeResults(run, outputDir) : createEvalInfo(run, '');
  } finally {
    journal?.close();
    if (newDirectory && entries.length === 0 && pending.length > 0)
      await removeEmptyOutputDirectory(newDirectory);
  }
}
