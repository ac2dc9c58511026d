// Pages for a results directory. Only an evaluation's report and its media are served unmodified.
import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { renderReportPage } from '../agents/report-page.js';
import { readRun } from '../agents/saved-run.js';
import { createInvalidArgumentError, MjgymError } from '../common/errors.js';
import { REPORT_FILE } from '../eval/report/write.js';
import { encodeRunKey, getReportFileUrl, getServedFileSize, sendReportFile } from './report-files.js';
import { renderRunComparison } from './run-comparison.js';
import { LIST_PATH, renderListPage, renderScoresPage } from './run-list.js';
import { findRuns, type Run } from './runs.js';
import { type Handler, listenOnLoopback, type Viewer } from './server.js';

/** A request selects among the discovered runs: no directory path is built from it. */
function createResultsHandler(root: string, initialRuns: Run[]): Handler {
  let runs = initialRuns;
  return async ({ pathname, searchParams }, request, response) => {
    const sendPage = (page: string) =>
      void response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' }).end(page);
    // A report's links are relative, so the path names its run. File requests skip the directory scan.
    const [, key, file] = /^\/files\/([\w-]+)\/(.+)$/.exec(pathname) ?? [];
    if (!key) runs = await findRuns(root);
    if (pathname === LIST_PATH || (pathname === '/' && runs.length !== 1))
      return sendPage(renderListPage(root, runs));
    const [a, b] = ['a', 'b'].map((name) => runs.find(({ path }) => path === searchParams.get(name)));
    if (pathname === '/compare' && a && b)
      return sendPage(await renderRunComparison(root, a.path, b.path, searchParams));
    const run = runs.find(({ path }) =>
      key
        ? encodeRunKey(path) === key
        : pathname === '/' || (pathname === '/run' && path === searchParams.get('path')),
    );
    if (!run) throw new MjgymError('NOT_FOUND', 'There is no such page.');
    const directory = join(root, run.path);
    if (run.kind === 'agent' && !key) return sendPage(renderReportPage(readRun(directory)));
    if (key) return sendReportFile(root, run.path, unescapeUrl(file), request, response);
    // LeRobot's own results have no report.
    if ((await getServedFileSize(root, run.path, REPORT_FILE)) === undefined)
      return sendPage(renderScoresPage(directory));
    response.writeHead(302, { location: getReportFileUrl(run.path, REPORT_FILE) }).end();
  };
}

/** Serves the run in `directory`, or the runs below it, on loopback. */
export async function viewResults(directory: string, port = 0): Promise<Viewer> {
  if (!existsSync(directory))
    throw new MjgymError(
      'NOT_FOUND',
      `${resolve(directory)} does not exist. Give a results directory, a model file or an --env.type.`,
    );
  if (!statSync(directory).isDirectory())
    throw createInvalidArgumentError(
      'The path to view',
      'a results directory, a model file or an --env.type',
      directory,
    );
  const runs = await findRuns(directory);
  if (runs.length === 0)
    throw new MjgymError(
      'NO_RESULTS',
      `${directory} holds no finished run of eval or eval-agent, which saves only with -s. --resume finishes a run.`,
    );
  return listenOnLoopback(port, createResultsHandler(directory, runs));
}
