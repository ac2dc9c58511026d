// A loopback HTTP server that accepts only same-origin requests.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { MjgymError } from '../common/errors.js';

/** Answers a GET or HEAD request. An MjgymError with the code NOT_FOUND becomes a 404. */
export type Handler = (url: URL, request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** Handles a WebSocket upgrade request. */
export type Upgrade = (request: IncomingMessage, socket: Duplex, head: Buffer) => void;

export interface Viewer {
  url: string;
  close(): Promise<void>;
}

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

/** Blocks DNS rebinding and cross-origin requests. Any port is accepted, since a tunnel may remap it. */
function isSameOrigin({
  headers: { host = '', origin, 'sec-fetch-site': site = 'none' },
}: IncomingMessage): boolean {
  return (
    /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(host) &&
    (origin === undefined || origin === `http://${host}`) &&
    (site === 'none' || site === 'same-origin')
  );
}

function sendError(response: ServerResponse, status: number, message: string): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${message}\n`);
}

/** Port 0 selects a free port. */
export async function listenOnLoopback(port: number, handle: Handler, upgrade?: Upgrade): Promise<Viewer> {
  const server = createServer(async (request, response) => {
    response.setHeaders(new Map(Object.entries(HEADERS)));
    if (!isSameOrigin(request))
      return sendError(response, 403, 'Open the address that mjgym view printed, from the address bar.');
    if (request.method !== 'GET' && request.method !== 'HEAD')
      return sendError(response, 405, 'Only GET and HEAD requests are allowed.');
    try {
      await handle(new URL(`http://localhost${request.url}`), request, response);
    } catch (error) {
      const { code, message } = error as MjgymError;
      sendError(response, code === 'NOT_FOUND' ? 404 : 500, message);
    }
  });
  server.on('upgrade', (request, socket, head) => {
    if (upgrade && isSameOrigin(request)) upgrade(request, socket, head);
    else
      socket
        .on('error', () => {})
        .end('HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n', () => socket.destroy());
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
    throw error.code === 'EADDRINUSE'
      ? new MjgymError('BUSY', `Port ${port} is in use. Choose another.`)
      : error;
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
