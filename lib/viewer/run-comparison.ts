// The page that compares two runs: the paired statistics, then the episodes whose outcomes differ.
import { join } from 'node:path';
import sharp from 'sharp';
import { MjgymError } from '../common/errors.js';
import { getFilmstripPath, getVideoPath } from '../eval/media/paths.js';
import { renderComparisonPage } from '../eval/report/compare-page.js';
import { formatTaskLabel } from '../eval/report/format.js';
import { escapeHtml, renderPage } from '../eval/report/page.js';
import { type Comparison, compareRuns } from '../eval/results/compare.js';
import { readJournal } from '../eval/results/journal.js';
import {
  getEpisodeKey,
  getTaskKey,
  indexResultsByEpisode,
  JOURNAL_FILE,
  JOURNAL_FORMAT,
  type JournalEntry,
} from '../eval/results/run-record.js';
import { getReportFileUrl, getServedFileSize } from './report-files.js';
import { LIST_LINK } from './run-list.js';

const PAGE_SIZE = 20;

const STYLE = `
nav { display: flex; flex-wrap: wrap; gap: .4rem 1rem; margin: .75rem 0 } nav a { overflow-wrap: anywhere }
[aria-current] { font-weight: 600; color: inherit }
article { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: .5rem 1rem; padding: .8rem;
  margin-bottom: .6rem; border-radius: 8px; background: var(--panel) }
h3 { grid-column: 1 / -1; font-size: .95rem; margin: 0; overflow-wrap: anywhere } article p { margin: 0 0 .4rem }
.success { --tone: var(--good) } .failure { --tone: var(--bad) }
video { display: block; max-width: 100%; height: 15rem; margin-bottom: .4rem; border-radius: 6px; background: #000 }
.strip { display: grid; grid-template-columns: repeat(auto-fill, minmax(4.2rem, 1fr)); gap: 3px }
.strip img { width: 100%; object-fit: cover; border-radius: 4px }
@media (max-width: 40rem) { video { height: auto; width: 100% } }`;

/** Empty for LeRobot's results, which have no journal. */
function readEntries(directory: string): Map<string, JournalEntry> {
  try {
    const { entries } = readJournal<unknown, JournalEntry>(join(directory, JOURNAL_FILE), JOURNAL_FORMAT);
    return indexResultsByEpisode(entries);
  } catch {
    return new Map();
  }
}

/** The JPEG stacks the frames vertically, and each `img` crops one of them. */
async function renderFilmstrip(root: string, run: string, entry: JournalEntry): Promise<string> {
  const [steps, name] = [entry.pictures?.steps?.map(Number), getFilmstripPath(entry)];
  if (!steps || !(await getServedFileSize(root, run, name))) return '';
  const size = await sharp(join(root, run, name))
    .metadata()
    .catch(() => undefined);
  if (!size) return '';
  const frames = steps.map((step, index) => {
    const offset = (100 * index) / Math.max(1, steps.length - 1);
    const style = `aspect-ratio: ${size.width * steps.length} / ${size.height}; object-position: 0 ${offset}%`;
    return `<img src="${escapeHtml(getReportFileUrl(run, name))}" alt="Step ${step}" title="Step ${step}" style="${style}">`;
  });
  return `<div class="strip">${frames.join('')}</div>`;
}

async function renderEpisodeDetails(
  root: string,
  run: string,
  entry: JournalEntry | undefined,
): Promise<string> {
  if (!entry?.score) return '';
  const name = getVideoPath(entry);
  const video = (await getServedFileSize(root, run, name))
    ? `<video src="${escapeHtml(getReportFileUrl(run, name))}" controls muted loop preload="metadata"></video>`
    : '';
  const text = `${Number(entry.steps)} steps · return ${Number(entry.score.sum_reward).toFixed(1)}`;
  return `<p><small>${text}</small></p>${video}${await renderFilmstrip(root, run, entry)}`;
}

async function renderDiscordantEpisodes(
  root: string,
  comparison: Comparison,
  query: URLSearchParams,
): Promise<string> {
  const runs = [comparison.a, comparison.b];
  const entries = runs.map((run) => readEntries(join(root, run)));
  const selectedKey = query.get('task') ?? '';
  const tasks = comparison.per_task.filter((task) => task.n_only_a + task.n_only_b > 0);
  const episodes = tasks
    .filter((task) => !selectedKey || getTaskKey(task) === selectedKey)
    .flatMap((task) =>
      [task.episodes_only_a, task.episodes_only_b]
        .flatMap((indices, successfulRun) =>
          indices.map((episode_ix) => ({ task, episode_ix, successfulRun })),
        )
        .sort((first, second) => first.episode_ix - second.episode_ix),
    );
  const page = Math.max(0, Math.trunc(Number(query.get('page')) || 0));

  const renderLink = (label: string, changes: Record<string, string>, isCurrent = false) => {
    const target = new URLSearchParams({ ...Object.fromEntries(query), page: '0', ...changes });
    return `<a href="?${escapeHtml(String(target))}#episodes"${isCurrent ? ' aria-current="true"' : ''}>${escapeHtml(label)}</a>`;
  };
  const cards = episodes
    .slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)
    .map(async ({ task, episode_ix, successfulRun }) => {
      const columns = runs.map(async (run, index) => {
        const outcome = index === successfulRun ? 'success' : 'failure';
        const entry = entries[index].get(getEpisodeKey({ ...task, episode_ix, seed: 0 }));
        const heading = `<b>${'AB'[index]}</b> <span class="badge">${outcome}</span>`;
        return `<div class="${outcome}"><p>${heading}</p>${await renderEpisodeDetails(root, run, entry)}</div>`;
      });
      const title = `${escapeHtml(formatTaskLabel(task))} <small>episode ${episode_ix}</small>`;
      return `<article><h3>${title}</h3>${(await Promise.all(columns)).join('')}</article>`;
    });
  const taskLinks = tasks.map((task) =>
    renderLink(formatTaskLabel(task), { task: getTaskKey(task) }, getTaskKey(task) === selectedKey),
  );
  const pageLinks = [
    page > 0 ? renderLink('Previous', { page: String(page - 1) }) : '',
    episodes.length > (page + 1) * PAGE_SIZE ? renderLink('Next', { page: String(page + 1) }) : '',
  ];
  return `<h2 id="episodes">Episodes that differ: ${episodes.length}</h2>
${tasks.length > 1 ? `<nav aria-label="Tasks">${renderLink('Every task', { task: '' }, !selectedKey)}${taskLinks.join('')}</nav>` : ''}
${(await Promise.all(cards)).join('\n')}
<nav aria-label="Pages">${pageLinks.join('')}</nav>`;
}

/** `a` and `b` are runs under `root`. `query` may have `force`, `task` and `page`. */
export async function renderRunComparison(
  root: string,
  a: string,
  b: string,
  query: URLSearchParams,
): Promise<string> {
  let comparison: Comparison;
  try {
    comparison = { ...compareRuns(join(root, a), join(root, b), { force: query.has('force') }), a, b };
  } catch (error) {
    if (!(error instanceof MjgymError)) throw error;
    const forceLink = `<p><a href="?${escapeHtml(`${query}&force`)}">Compare them anyway</a></p>`;
    const body = `${LIST_LINK}<h1>These runs cannot be compared</h1><pre>${escapeHtml(error.message)}</pre>`;
    const style = 'pre { white-space: pre-wrap; overflow-wrap: anywhere }';
    return renderPage('mjgym comparison', style, body + (error.code === 'SETTINGS_DIFFER' ? forceLink : ''));
  }
  const footer = await renderDiscordantEpisodes(root, comparison, query);
  return renderComparisonPage(comparison, { header: LIST_LINK, footer, style: STYLE });
}
