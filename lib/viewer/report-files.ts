// Serves an evaluation's report and its media, and no other file.
import { createReadStream } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { extname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { MjgymError } from '../common/errors.js';
import { REPORT_SOURCES } from '../eval/report/write.js';

const SERVED_PATHS = /^(report\.html|(videos|pictures)\/[^/\\]+\/[^/\\]+\.(mp4|jpg|png))$/;
const CONTENT_TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.mp4': 'video/mp4',
  '.jpg': 'image/jpeg',
  '.png': 'image/png',
};
/** A results directory may be untrusted, so this header blocks its page's network access. */
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "frame-ancestors 'none'",
  "form-action 'none'",
  "style-src 'unsafe-inline'",
  "script-src 'unsafe-inline'",
  ...REPORT_SOURCES,
].join('; ');

export const encodeRunKey = (run: string) => Buffer.from(run).toString('base64url');

export function getReportFileUrl(run: string, name: string): string {
  return `/files/${encodeRunKey(run)}/${name.split('/').map(encodeURIComponent).join('/')}`;
}

/** The size of a regular file whose path contains no symbolic link. */
export async function getServedFileSize(
  root: string,
  run: string,
  name: string,
): Promise<number | undefined> {
  if (!SERVED_PATHS.test(name) || name.split('/').includes('..')) return undefined;
  try {
    const path = join(await realpath(root), run, name);
    const stats = (await realpath(path)) === path ? await stat(path) : undefined;
    return stats?.isFile() ? stats.size : undefined;
  } catch {
    return undefined;
  }
}

/** The first and last byte. Any other kind of range may be answered with the whole file. */
function parseByteRange(header: string | undefined, size: number): [number, number] | undefined {
  const [, from, to] = /^bytes=(?=-?\d)(\d*)-(\d*)$/.exec(header ?? '') ?? [];
  if (from === undefined) return undefined;
  if (from === '') return [Math.max(0, size - Number(to)), size - 1];
  return [Number(from), Math.min(size - 1, to === '' ? Infinity : Number(to))];
}

export async function sendReportFile(
  root: string,
  run: string,
  name: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const size = await getServedFileSize(root, run, name);
  if (size === undefined) throw new MjgymError('NOT_FOUND', 'There is no such page.');
  const range = parseByteRange(request.headers.range, size);
  const [start, end] = range ?? [0, size - 1];
  if (range && start > end) return void response.writeHead(416, { 'content-range': `bytes */${size}` }).end();
  response.writeHead(range ? 206 : 200, {
    'accept-ranges': 'bytes',
    'content-length': end - start + 1,
    'content-security-policy': CONTENT_SECURITY_POLICY,
    'content-type': CONTENT_TYPES[extname(name)],
    ...(range && { 'content-range': `bytes ${start}-${end}/${size}` }),
  });
  if (size === 0 || request.method === 'HEAD') response.end();
  else await pipeline(createReadStream(join(root, run, name), { start, end }), response);
}
