// A mock of the Hugging Face Hub's listings and downloads, on loopback.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

/** Files of at least this many bytes are listed as stored in Git LFS. */
const MIN_LFS_SIZE = 1000;
const PAGE_SIZE = 2;

function createEntry([path, bytes]) {
  const size = bytes.length;
  const oid = createHash('sha1').update(`blob ${size}\0`).update(bytes).digest('hex');
  if (size < MIN_LFS_SIZE) return { type: 'file', path, size, oid };
  const lfs = { oid: createHash('sha256').update(bytes).digest('hex'), size, pointerSize: 130 };
  return { type: 'file', path, size, oid: 'f'.repeat(40), lfs };
}

/** Resolves to the URL of an HTTP server on loopback, and the function that closes it. */
export async function listenOnLoopback(onRequest) {
  const server = createServer(onRequest);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    server,
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  };
}

/**
 * Serves `files` (path to bytes) as the commit `revision` of a dataset or model, which `main` refers to.
 * `requests` logs every request and `downloads` every file transfer. A test may replace `send` to truncate or
 * corrupt a transfer, and `intercept` to answer a request itself by returning a truthy value.
 */
export async function serveRepository({ type = 'dataset', name, revision }, files) {
  const directory = { type: 'directory', path: 'scenes', size: 0, oid: '0'.repeat(40) };
  const entries = [directory, ...Object.entries(files).map(createEntry)];
  const hub = { requests: [], downloads: [], send: (response, bytes) => response.end(bytes), intercept() {} };
  hub.handle = (request, response) => {
    const url = new URL(request.url, hub.url);
    const apiPath = url.pathname.replace(`/api/${type}s/${name}/`, '');
    if (apiPath.startsWith('revision/'))
      return ['main', revision].includes(apiPath.split('/')[1])
        ? response.end(JSON.stringify({ id: name, sha: revision }))
        : response.writeHead(404, { 'X-Error-Code': 'RevisionNotFound' }).end();
    if (apiPath === `tree/${revision}`) {
      const start = Number(url.searchParams.get('cursor'));
      url.searchParams.set('cursor', start + PAGE_SIZE);
      if (start + PAGE_SIZE < entries.length) response.setHeader('Link', `<${url}>; rel="next"`);
      return response.end(JSON.stringify(entries.slice(start, start + PAGE_SIZE)));
    }
    const path = decodeURIComponent(url.pathname).replace(
      `${type === 'model' ? '' : '/datasets'}/${name}/resolve/${revision}/`,
      '',
    );
    const bytes = files[path];
    if (!bytes) return response.writeHead(404).end();
    const { oid, lfs } = createEntry([path, bytes]);
    const start = Number(request.headers.range?.match(/\d+/) ?? 0);
    response.writeHead(request.headers.range ? 206 : 200, {
      ETag: `"${lfs?.oid ?? oid}"`,
      'X-Repo-Commit': revision,
      'Content-Length': bytes.length - start,
    });
    if (request.method === 'HEAD') return response.end();
    hub.downloads.push({ path, start });
    return hub.send(response, bytes.subarray(start), path);
  };
  const listener = await listenOnLoopback((request, response) => {
    hub.requests.push({ url: request.url, authorization: request.headers.authorization });
    if (!hub.intercept(request, response)) hub.handle(request, response);
  });
  return Object.assign(hub, listener);
}
