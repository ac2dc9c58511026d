// report.html: the summary as plain HTML, and the episodes as data that its script shows a page at a time.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { getFilmstripPath, getFirstFramePath, getVideoPath } from '../media/paths.js';
import type { EvalInfo } from '../results/eval-info.js';
import { type EpisodeResult, getTaskKey, groupBy, type TaskRecord } from '../results/run-record.js';
import type { Outcome, ReportData, ReportEpisode, ReportTask } from './data.js';
import { formatTaskLabel } from './format.js';
import { renderJsonElement, renderPage } from './page.js';
import { createRerunCommandFormatter } from './rerun.js';
import { REPORT_STYLE } from './style.js';
import { formatReportTitle, renderSummary } from './summary.js';

export const REPORT_FILE = 'report.html';

const OUTCOMES: Outcome[] = ['error', 'failure', 'success', 'finished'];
/** `file:` is for browsers that give a saved page an opaque origin. */
export const REPORT_SOURCES = ["img-src 'self' file:", "media-src 'self' file:"];

/** Explains why an episode of a task with a camera may have no video. */
function describeVideoLimit({ videos_failed, max_videos }: EvalInfo['mjgym']): string {
  if (videos_failed) return 'ffmpeg was missing or failed';
  if (max_videos === 0) return '--eval.n_videos was 0';
  return "only each task's first failures get one; --eval.n_videos sets how many";
}

const renderEpisodesSection = (
  info: EvalInfo,
) => `<section id="episodes" data-video-limit="${describeVideoLimit(info.mjgym)}">
<h2>Episodes</h2>
<nav><span id="outcomes"></span><select id="task" aria-label="Task"></select><span class="pager"></span></nav>
<div id="list"><noscript>The episodes are listed by a script. eval_info.json has them too.</noscript></div>
<nav><small>Run a command in the directory where the evaluation ran.</small><span class="pager"></span></nav>
</section>
<dialog aria-label="Frame"></dialog>`;

const toUrl = (path: string) => path.split('/').map(encodeURIComponent).join('/');

function createReportTask(task: TaskRecord, results: readonly EpisodeResult[], command: string): ReportTask {
  const firstWithCameras = results.find(({ pictures }) => pictures?.cameras);
  return {
    label: formatTaskLabel(task),
    instruction: results.find(({ instruction }) => instruction)?.instruction,
    command,
    metricNames: Object.keys(results.find(({ score }) => score?.metrics)?.score?.metrics ?? {}),
    firstFrames: firstWithCameras?.pictures?.cameras && {
      episode: firstWithCameras.episode_ix,
      cameras: firstWithCameras.pictures.cameras.map((key, index) => ({
        key,
        url: toUrl(getFirstFramePath(firstWithCameras, index)),
      })),
    },
  };
}

function createReportEpisode(
  result: EpisodeResult,
  task: number,
  metricNames: string[],
  hasSuccess: boolean,
): ReportEpisode {
  const { episode_ix, steps, score, error, video, pictures } = result;
  const scoredOutcome = score?.success ? 'success' : hasSuccess ? 'failure' : 'finished';
  const outcome = score ? scoredOutcome : 'error';
  const values = score
    ? [score.sum_reward, score.max_reward, ...metricNames.map((name) => score.metrics?.[name])].map(
        (value) => (typeof value === 'number' ? Number(value.toPrecision(6)) : null),
      )
    : `The ${error.cause} failed: ${error.message}`;
  if (!video && !pictures?.steps) return [task, episode_ix, outcome, steps, values];
  const media = {
    video: video && toUrl(getVideoPath(result)),
    strip: pictures?.steps && { url: toUrl(getFilmstripPath(result)), steps: pictures.steps },
  };
  return [task, episode_ix, outcome, steps, values, media];
}

/** A saved page cannot import modules, so they are concatenated. */
async function readInlineScript(): Promise<string> {
  const readModule = (name: string) => readFile(new URL(`browser/${name}.js`, import.meta.url), 'utf8');
  const sources = await Promise.all(['dom', 'frame-dialog', 'episodes'].map(readModule));
  return sources.join('').replace(/^import .*\n/gm, '');
}

/** `results` are those that `info` summarises, in its order. */
export async function writeReport(
  info: EvalInfo,
  results: readonly EpisodeResult[],
  directory: string,
): Promise<void> {
  const formatCommand = await createRerunCommandFormatter(info.mjgym, directory);
  const records = new Map(info.mjgym.tasks.map((task) => [getTaskKey(task), task]));
  const groups = [...groupBy(results, getTaskKey).values()];
  const tasks = groups.map((group) => {
    const task = records.get(getTaskKey(group[0])) ?? group[0];
    return createReportTask(task, group, formatCommand(task));
  });
  // Within an outcome, episodes with media come first, interleaved across tasks.
  const getSortRank = ([, , outcome, , , media]: ReportEpisode) =>
    2 * OUTCOMES.indexOf(outcome) + (media ? 0 : 1);
  const episodes = groups
    .flatMap((group, task) =>
      group.map((result) =>
        createReportEpisode(result, task, tasks[task].metricNames, info.mjgym.has_success !== false),
      ),
    )
    .sort((a, b) => getSortRank(a) - getSortRank(b) || a[1] - b[1]);
  const data: ReportData = { seed: info.mjgym.seed, tasks, episodes };

  const script = await readInlineScript();
  const body = [renderSummary(info), renderEpisodesSection(info), renderJsonElement('data', data)].join('\n');
  const page = renderPage(formatReportTitle(info.mjgym), REPORT_STYLE, body, {
    script,
    allow: REPORT_SOURCES,
  });
  await writeFileAtomic(join(directory, REPORT_FILE), page);
}
