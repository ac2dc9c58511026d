import { constants, existsSync, statSync } from 'node:fs';
import { copyFile, mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from '#zod';
import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import { formatDifferences } from '../../common/json-diff.js';
import { parseOptions } from '../../common/options.js';
import { getImagePaths, getVideoPath } from '../media/paths.js';
import { selectByPriority } from '../media/video-selection.js';
import { RERUN_FILE } from '../report/rerun.js';
import { type EvalInfo, readSavedFindings, readSavedInfo } from './eval-info.js';
import { diffRunRecords, needsLabel, redactRunRecord } from './identity.js';
import { Journal, readJournal } from './journal.js';
import {
  getEpisodeKey,
  groupBy,
  INFO_FILE,
  indexResultsByEpisode,
  JOURNAL_FILE,
  JOURNAL_FORMAT,
  type JournalEntry,
  planEpisodes,
  type RunRecord,
} from './run-record.js';
import { writeResults } from './write-results.js';

function readShard(path: string) {
  const directory = statSync(path).isDirectory() ? path : dirname(path);
  if (!existsSync(join(directory, JOURNAL_FILE)))
    throw new MjgymError(
      'BAD_SHARDS',
      `${directory} has no ${JOURNAL_FILE}: give each shard's output directory.`,
    );
  const { settings, entries } = readJournal<RunRecord, JournalEntry>(
    join(directory, JOURNAL_FILE),
    JOURNAL_FORMAT,
  );
  return {
    directory,
    settings: redactRunRecord(settings),
    entries,
    ...(settings.shard ?? { index: 0, count: 1 }),
  };
}

type ShardData = ReturnType<typeof readShard>;

/** Prefers a record that has hashes to one of release 0.1.0. */
function findReferenceShard(shards: ShardData[]): ShardData {
  return shards.find(({ settings }) => settings.env_identity) ?? shards[0];
}

function findMergeProblems(shards: ShardData[]): string[] {
  const referenceShard = findReferenceShard(shards);
  const getSharedSettings = ({ settings, count }: ShardData) => ({ ...settings, shard: { count } });
  const mismatched = shards.flatMap((shard) =>
    diffRunRecords(getSharedSettings(referenceShard), getSharedSettings(shard)).map(
      (line) => `${referenceShard.directory} and ${shard.directory} differ in ${line}`,
    ),
  );
  if (mismatched.length > 0) return mismatched;

  const byIndex = groupBy(shards, (shard) => shard.index);
  return Array.from({ length: referenceShard.count }).flatMap((_, index) => {
    const name = `shard ${index}/${referenceShard.count}`;
    const matchingShards = byIndex.get(index);
    if (!matchingShards) return `${name} is missing`;
    if (matchingShards.length > 1)
      return `${name} is repeated: ${matchingShards.map((shard) => shard.directory).join(', ')}`;
    const results = indexResultsByEpisode(matchingShards[0].entries);
    const remainingCount = planEpisodes(matchingShards[0].settings).filter(
      (episode) => !results.has(getEpisodeKey(episode)),
    ).length;
    return remainingCount > 0
      ? `${name} in ${matchingShards[0].directory} has ${remainingCount} episodes remaining: finish it with --resume`
      : [];
  });
}

export const mergeOptions = z.strictObject({
  policyId: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe('A label for shards whose policy cannot be identified, which asserts that it was the same'),
});

/** Options of `mergeShards`. */
export type MergeOptions = z.input<typeof mergeOptions>;

export async function mergeShards(
  directories: readonly string[],
  outputDir: string,
  options?: MergeOptions,
): Promise<EvalInfo> {
  const { policyId } = parseOptions('mergeShards()', mergeOptions, options);
  if (!Array.isArray(directories) || directories.length === 0)
    throw createInvalidArgumentError('directories', 'a list of output directories', directories);
  const shards = directories.map(readShard).sort((a, b) => a.index - b.index);
  for (const { directory, settings } of shards.filter(({ settings }) => needsLabel(settings))) {
    if (policyId === undefined && shards.length > 1)
      throw new MjgymError(
        'BAD_SHARDS',
        `The policy of ${directory} cannot be identified, so merging might mix two policies in one score. If every shard ran the same one, give --policy.id=LABEL (in a program, \`policyId\`).`,
      );
    settings.policy.id = policyId ?? null;
  }
  const problems = findMergeProblems(shards);
  if (problems.length > 0)
    throw new MjgymError('BAD_SHARDS', `These shards cannot be merged:${formatDifferences(problems)}`);
  if ([INFO_FILE, JOURNAL_FILE].some((file) => existsSync(join(outputDir, file))))
    throw new MjgymError(
      'RESULTS_EXIST',
      `${outputDir} already holds results. Choose another output directory.`,
    );

  const settings = { ...findReferenceShard(shards).settings, shard: null };
  const journal = new Journal<JournalEntry>(join(outputDir, JOURNAL_FILE), {
    format: JOURNAL_FORMAT,
    settings,
    resume: false,
  });
  // Each shard rendered its top-ranked episodes per task. These include an unsharded run's selection.
  const videoCandidates = shards.flatMap(({ directory, entries }) =>
    [...indexResultsByEpisode(entries).values()].filter((entry) =>
      existsSync(join(directory, getVideoPath(entry))),
    ),
  );
  const maxVideos = Math.max(
    ...shards.map(({ directory }) => readSavedInfo(directory)?.mjgym.max_videos ?? Infinity),
  );
  const entriesWithVideo = new Set(selectByPriority(videoCandidates, maxVideos));
  try {
    for (const { directory, entries } of shards) {
      // A shard may have been copied without its videos and images.
      const copyIfPresent = async (path: string) => {
        if (!existsSync(join(directory, path))) return false;
        await mkdir(dirname(join(outputDir, path)), { recursive: true });
        await copyFile(join(directory, path), join(outputDir, path), constants.COPYFILE_FICLONE);
        return true;
      };
      for (const entry of entries) {
        const video =
          entriesWithVideo.has(entry) && (await copyIfPresent(getVideoPath(entry)))
            ? getVideoPath(entry)
            : undefined;
        const copied = await Promise.all(getImagePaths(entry).map(copyIfPresent));
        journal.append({ ...entry, video, pictures: copied.every(Boolean) ? entry.pictures : undefined });
      }
      await copyIfPresent(RERUN_FILE);
    }
    const findings = shards.flatMap(({ directory }) => readSavedFindings(directory));
    return await writeResults({ record: settings, entries: journal.entries, findings }, outputDir);
  } finally {
    journal.close();
  }
}
