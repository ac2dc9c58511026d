// A mock openpi server on loopback, which uses a different MessagePack library from mjgym's.
import { once } from 'node:events';
import { decode, encode } from '@msgpack/msgpack';
import { WebSocketServer } from 'ws';

export function createNdarray(values, shape, dtype = '<f4') {
  const data = (dtype === '<f8' ? Float64Array : Float32Array).from(values);
  return { __ndarray__: true, dtype, shape, data: new Uint8Array(data.buffer) };
}

/**
 * `handleRequest(request, socket)` returns a reply, or undefined to send none. Byte keys decode as `b:<key>`.
 */
export async function startOpenpiServer(t, handleRequest, { metadata = {}, ...options } = {}) {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, ...options });
  const [requests, messages] = [[], []];
  const mapKeyConverter = (key) => (key instanceof Uint8Array ? `b:${Buffer.from(key)}` : key);
  server.on('connection', (socket) => {
    socket.send(encode(metadata));
    socket.on('message', (message) => {
      messages.push(message);
      requests.push(decode(message, { mapKeyConverter }));
      const reply = handleRequest(requests.at(-1), socket);
      if (reply !== undefined) socket.send(encode(reply));
    });
  });
  await once(server, 'listening');
  const close = () => {
    for (const socket of server.clients) socket.terminate();
    server.close();
  };
  t.teardown(close);
  return { endpoint: `ws://127.0.0.1:${server.address().port}`, requests, messages, close };
}
