import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { diffJson } from '../common/json-diff.js';
import { parseOptions } from '../common/options.js';
import { VERSION } from '../common/paths.js';
import { redactSecrets } from '../common/secrets.js';
import { createResultsExistError, Journal } from '../eval/results/journal.js';
import { JOURNAL_FILE } from '../eval/results/run-record.js';
import { computeMean } from '../eval/results/statistics.js';
import { getDefaultBaseUrl } from './api-keys.js';
import type { Environment } from './environment.js';
import { type AgentSettings, type EvaluateAgentOptions, evaluateAgentOptions } from './evaluate-options.js';
import { endpointOptions } from './options.js';
import type { Question } from './questions.js';
import { renderReportPage } from './report-page.js';
import {
  formatResultLine,
  METADATA_FILE,
  type Metadata,
  REPORT_FILE,
  RESULTS_FILE,
  type ResultRow,
} from './results.js';
import type { Transcript } from './rollout.js';
import { readRun } from './saved-run.js';
import { type RolloutJob, type RolloutOutcome, runJobs } from './schedule.js';
import { computeQuestionMeans, summarizeRows } from './summary.js';

const JOURNAL_FORMAT = 'mjgym-eval-agent';

export interface AgentResults {
  metadata: Metadata;
  /** Ordered by rollout index, then by question. */
  rows: ResultRow[];
}

/** `seconds` is the wall time since the previous entry, so that the entries sum to the run's duration. */
type JournalEntry = RolloutOutcome & { index: number; seconds: number };

function describeRun(settings: AgentSettings) {
  const { env, numExamples } = settings;
  return redactSecrets({
    env_id: env.id,
    env_args: env.settings,
    model: settings.model,
    base_url: settings.baseUrl ?? getDefaultBaseUrl(),
    num_examples: numExamples > 0 ? Math.min(numExamples, env.questions.length) : env.questions.length,
    rollouts_per_example: settings.rolloutsPerExample,
    sampling_args: settings.samplingArgs,
  });
}

function openJournal(
  directory: string,
  resume: boolean,
  run: ReturnType<typeof describeRun>,
  questions: string,
) {
  const path = join(directory, JOURNAL_FILE);
  if (
    !existsSync(path) &&
    [RESULTS_FILE, METADATA_FILE, REPORT_FILE].some((name) => existsSync(join(directory, name)))
  )
    throw createResultsExistError(directory);
  // URLs, keys and retries do not affect scores, and users change them after an outage.
  const { base_url: _, env_args, ...rest } = run;
  const { judge_base_url, judge_api_key_var, max_retries, base_delay, source_dir, questions_file, ...args } =
    env_args;
  const settings = { ...rest, env_args: args, questions_sha256: questions };
  // Release 0.1.0 did not redact API keys in the sampling arguments.
  const diffSettings = (saved: object, current: object) => diffJson(redactSecrets(saved), current);
  return new Journal<JournalEntry>(path, { format: JOURNAL_FORMAT, settings, resume, diffSettings });
}

function createResultRow(
  env: Environment,
  count: number,
  { question, outcome }: RolloutJob,
  index: number,
): ResultRow {
  const { question: _, answer, ...info } = question;
  const { grade, judge_error } = outcome;
  const transcript = outcome.transcript as Transcript;
  return {
    ...{ example_id: index % count, rollout: Math.floor(index / count), task: 'default' },
    ...{
      prompt: env.prompt(question),
      ...transcript,
      answer,
      info,
      ...(judge_error && { error: judge_error }),
    },
    reward: grade?.judge_reward ?? null,
    judge_reward: grade?.judge_reward ?? null,
    efficiency_metric: grade?.efficiency_metric ?? null,
    verdict: grade?.verdict ?? null,
    judge_reasoning: grade?.reasoning ?? null,
    scoring_ms: grade?.scoring_ms ?? 0,
    total_ms: transcript.generation_ms + (grade?.scoring_ms ?? 0),
  };
}

function saveResults(directory: string, { metadata, rows }: AgentResults): void {
  writeFileAtomic.sync(join(directory, RESULTS_FILE), rows.map(formatResultLine).join(''));
  writeFileAtomic.sync(join(directory, METADATA_FILE), `${JSON.stringify(metadata, null, 2)}\n`);
  writeFileAtomic.sync(join(directory, REPORT_FILE), renderReportPage(readRun(directory)));
}

/** The run's jobs, initialized from the journal's entries except failed ones. */
function createJobs(
  questions: Question[],
  rollouts: number,
  entries: JournalEntry[],
  onStep: (index: number, step: RolloutOutcome) => void,
): RolloutJob[] {
  const jobs = Array.from({ length: questions.length * rollouts }, (_, index): RolloutJob => {
    const outcome: RolloutOutcome = {};
    const recordOutcome = (step: RolloutOutcome) => {
      Object.assign(outcome, step);
      onStep(index, step);
    };
    return { question: questions[index % questions.length], outcome, record: recordOutcome };
  });
  for (const { index, transcript, grade } of entries) {
    if (transcript && !transcript.error) jobs[index].outcome.transcript = transcript;
    if (grade) jobs[index].outcome.grade = grade;
  }
  return jobs;
}

function computeAverages(rows: ResultRow[]): Pick<Metadata, 'avg_reward' | 'avg_metrics'> {
  const [judge_reward, efficiency_metric] = (['judge_reward', 'efficiency_metric'] as const).map((name) => {
    const means = computeQuestionMeans(rows, (row) => row[name]);
    return means.length > 0 ? computeMean(means) : null;
  });
  return { avg_reward: judge_reward, avg_metrics: { judge_reward, efficiency_metric } };
}

/**
 * Runs and grades every rollout. If the model, the sandbox or the judge fails, the rollout gets an
 * `error` and no score, and does not reject. A refused key or an unknown model does.
 */
export async function evaluateAgent(options: EvaluateAgentOptions): Promise<AgentResults> {
  const settings = parseOptions('evaluateAgent()', evaluateAgentOptions, options);
  const { env, outputDir, resume, signal, onNotice, onProgress, maxConcurrent } = settings;
  const run = describeRun(settings);
  const limits = {
    generation: settings.maxConcurrentGeneration ?? maxConcurrent,
    scoring: settings.maxConcurrentScoring ?? maxConcurrent,
    interleave: settings.interleaveScoring,
  };
  if (outputDir) env.checkOutsideSource(outputDir);
  const questions = env.questions.slice(0, run.num_examples);
  const hash = createHash('sha256')
    .update(JSON.stringify([env.repository.commit, questions]))
    .digest('hex');

  const session = await env.start(endpointOptions.strip().parse(settings), { signal, onNotice });
  const journal = outputDir ? openJournal(outputDir, resume, run, hash) : undefined;
  try {
    const savedEntries = journal?.entries ?? [];
    let seconds = savedEntries.reduce((sum, entry) => sum + entry.seconds, 0);
    let lastEntryTime = performance.now();
    const progress = { done: 0, total: questions.length * run.rollouts_per_example, errors: 0, reward: 0 };
    const countOutcome = ({ grade, judge_error, transcript }: RolloutOutcome) => {
      if (!grade && !judge_error && !transcript?.error) return;
      progress.done++;
      if (grade) progress.reward += grade.judge_reward;
      else progress.errors++;
    };
    const jobs = createJobs(questions, run.rollouts_per_example, savedEntries, (index, step) => {
      const elapsed = (performance.now() - lastEntryTime) / 1000;
      lastEntryTime += 1000 * elapsed;
      seconds += elapsed;
      journal?.append({ index, seconds: elapsed, ...step });
      countOutcome(step);
      onProgress?.({ ...progress });
    });
    for (const { outcome } of jobs) countOutcome(outcome);
    onProgress?.({ ...progress });
    await runJobs(session, jobs, limits, signal);

    const rows = jobs.map((job, index) => createResultRow(env, questions.length, job, index));
    const metadata: Metadata = {
      ...run,
      date: new Date().toLocaleString('sv-SE'), // the Swedish locale formats as YYYY-MM-DD HH:MM:SS
      time_ms: 1000 * seconds,
      ...computeAverages(rows),
      state_columns: [],
      mjgym: {
        format: 1,
        version: VERSION,
        repository: env.repository,
        questions_sha256: hash,
        ...summarizeRows(rows),
      },
    };
    if (outputDir) saveResults(outputDir, { metadata, rows });
    return { metadata, rows };
  } finally {
    journal?.close();
  }
}
