import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { resolveMedia } from '../media/paths.js';
import { writeReport } from '../report/write.js';
import { createEvalInfo, type EvalInfo, getFinalResults, type RunData } from './eval-info.js';
import { getTaskKey, INFO_FILE } from './run-record.js';

/** Writes the result files, each atomically, and eval_info.json last. NaN is written as null. */
export async function writeResults(run: RunData, directory: string): Promise<EvalInfo> {
  const { record, entries } = run;
  const instructions = new Map(
    entries.filter((entry) => entry.instruction).map((entry) => [getTaskKey(entry), entry.instruction]),
  );
  const descriptions = Object.fromEntries(
    record.tasks.map(getTaskKey).map((key) => [key, instructions.get(key)]),
  );
  const results = getFinalResults(run).map((result) => resolveMedia(result, directory));
  const info = createEvalInfo(run, directory, results);
  await writeReport(info, results, directory);
  await writeFileAtomic(join(directory, 'task_descriptions.json'), JSON.stringify(descriptions, null, 2));
  await writeFileAtomic(join(directory, INFO_FILE), JSON.stringify(info, null, 2));
  return info;
}
