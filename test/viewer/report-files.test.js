import { join } from 'node:path';
import t from 'tap';
import { viewResults } from '#lib/viewer/results.js';

const createOutsideLink = (path) => t.fixture('symlink', `../../../${path}`);
const root = t.testdir({
  private: { 'a.mp4': 'private' },
  shown: {
    'eval_info.json': '{"per_task":[]}',
    'report.html': 'the report',
    'journal.jsonl': 'private',
    videos: {
      'a #1': {
        'a.mp4': '0123456789',
        'empty.mp4': '',
        'notes.txt': 'private',
        'link.mp4': createOutsideLink('private/a.mp4'),
      },
      link: t.fixture('symlink', '../../private'),
    },
  },
});
const viewer = await viewResults(join(root, 'shown'));
t.teardown(viewer.close);
const report = await fetch(viewer.url);
const fetchPath = (path, options) => fetch(new URL(path, report.url), options);

t.test('a single run opens as its report, which may fetch nothing', async (t) => {
  t.equal(await report.text(), 'the report');
  t.match(report.headers.get('content-security-policy'), "default-src 'none'");
});

t.test('videos come in ranges, as RFC 9110 has them', async (t) => {
  const cases = [
    ['bytes=2-4', 206, 'bytes 2-4/10', '234'],
    ['bytes=7-', 206, 'bytes 7-9/10', '789'],
    ['bytes=8-99', 206, 'bytes 8-9/10', '89'],
    ['bytes=-2', 206, 'bytes 8-9/10', '89'],
    ['bytes=10-', 416, 'bytes */10', ''],
    ['bytes=-', 200, null, '0123456789'],
    ['bytes=0-1,4-5', 200, null, '0123456789'],
  ];
  for (const [range, ...expected] of cases) {
    const response = await fetchPath('videos/a%20%231/a.mp4', { headers: { range } });
    t.same([response.status, response.headers.get('content-range'), await response.text()], expected, range);
  }
  t.equal((await fetchPath('videos/a%20%231/empty.mp4')).status, 200);
});

t.test('no other file is served, and none through a link', async (t) => {
  const paths = [
    'journal.jsonl',
    'videos/a%20%231/notes.txt',
    'videos/a%20%231/link.mp4',
    'videos/link/a.mp4',
    'videos/..%2f..%2fprivate/a.mp4',
    'videos/%00/a.mp4',
    'videos/%/a.mp4',
    `../${Buffer.from('..').toString('base64url')}/report.html`,
  ];
  for (const path of paths) t.equal((await fetchPath(path)).status, 404, path);
});
