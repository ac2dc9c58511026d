// Tests that apply to all doc pages.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { fillBlock, listBlocks } from '../scripts/bench/blocks.mjs';
import { listFiles } from '../scripts/setup/steps.mjs';
import { readCodeBlocks } from './support/process/docs.js';

const readPackageFile = (path) => readFileSync(getPackagePath(path), 'utf8');
const PAGES = ['README.md', 'CONTRIBUTING.md', ...['docs', 'examples', 'python'].flatMap(listFiles)].filter(
  (path) => path.endsWith('.md') && !path.includes('node_modules'),
);

t.test('every page that has code is run by a test', async (t) => {
  const tests = listFiles('test')
    .filter((path) => path.endsWith('.test.js'))
    .map(readPackageFile)
    .join();
  // The reference is generated from the types, and system/api.test.js checks it.
  const pagesWithCode = PAGES.filter((path) => readCodeBlocks(path).length > 0 && path !== 'docs/api.md');
  t.strictSame(
    pagesWithCode.filter((path) => !new RegExp(`testPage\\(\\s*'${path}'`).test(tests)),
    [],
  );
});

t.test('links lead to files and headings that exist', async (t) => {
  const readProse = (path) => readPackageFile(path).replace(/^```.*?^```/gms, '');
  const getAnchors = (path) =>
    [...readProse(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const brokenLinks = PAGES.flatMap((page) =>
    [...readProse(page).matchAll(/]\((?!https?:)([^)#]*)#?([^)]*)\)/g)]
      .filter(([, file, anchor]) => {
        const target = file ? join(dirname(page), file) : page;
        return !existsSync(getPackagePath(target)) || (anchor && !getAnchors(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  t.strictSame(brokenLinks, []);
});

t.test('docs/performance.md runs every script in bench/, and has no table of its own', async (t) => {
  const page = readPackageFile('docs/performance.md');
  const scripts = readdirSync(getPackagePath('bench')).filter((name) => name.endsWith('.js'));
  const blocks = listBlocks(page);
  const blockScripts = new Set([...blocks.values()].map((command) => command.split(' ')[0]));
  t.strictSame([...blockScripts].sort(), scripts.map((name) => `bench/${name}`).sort());
  const prose = [...blocks.keys()].reduce((text, name) => fillBlock(text, name, '', 0), page);
  t.notMatch(prose, /^\|.*\d(x| ms| s| MiB) \|/m);
});

t.test("the README's table has every page", async (t) => {
  const readme = readPackageFile('README.md');
  t.strictSame(
    PAGES.filter((path) => path.startsWith('docs/') && !readme.includes(`](${path})`)),
    [],
  );
});
