// Loopback env servers for tests, and a client that sends arbitrary messages.
import { execFile } from 'node:child_process';
import { decode, encode } from '@msgpack/msgpack';
import { serve } from 'mjgym';
import { getPackagePath } from '#lib/common/paths.js';
import { findFreeEndpoint, ServerProcess } from '#lib/serve/launch.js';
import { Transport } from '#lib/wire/zenoh/transport.js';
import '../fixtures/toy-benchmark.js';

export const TOY_MODULE = getPackagePath('test/serve/fixtures/toy.js');

/** Starts a server in this process. `options.sim` defaults to the toy benchmark. */
export async function startServer(t, { zenoh, ...options } = {}) {
  const endpoint = await findFreeEndpoint();
  const log = [];
  const settings = { sim: { type: 'toy' }, ...options, zenoh: { listenEndpoints: [endpoint], ...zenoh } };
  const server = await serve(settings, (line) => log.push(line));
  t.teardown(() => server.close());
  return { server, endpoint, log };
}

/** Starts `mjgym serve` as a child process. */
export async function spawnServer(t, flags = ['--sim.type=toy', `--sim.module=${TOY_MODULE}`]) {
  const server = await ServerProcess.start(flags);
  t.teardown(() => server.stop());
  return server;
}

/** Runs `program` to completion, without blocking servers in this process. */
export function runProgram(program, args, options = {}) {
  return new Promise((resolve) => {
    execFile(program, args, { maxBuffer: 2 ** 28, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
}

/** Runs `mjgym` or `check-sim-parity`. */
export function runBin(name, args, options) {
  return runProgram(process.execPath, [getPackagePath('dist/cli', `${name}.js`), ...args], options);
}

export async function waitUntil(condition, timeoutMs = 10_000) {
  for (const deadline = Date.now() + timeoutMs; !(await condition()); ) {
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}

export function openTransport(t, { connect = [], listen = [] }) {
  const options = { mode: 'peer', maxPayloadBytes: 2 ** 25, openTimeoutS: 10 };
  return Transport.open({ ...options, connectEndpoints: connect, listenEndpoints: listen }).then(
    (transport) => {
      t.teardown(() => transport.close());
      return transport;
    },
  );
}

export function createTensorRecord(dtype, shape, values) {
  const data = new Uint8Array(values.buffer);
  return { __lerobot_type__: 'tensor', dtype, shape, endianness: 'little', data };
}

/** Implements the protocol with @msgpack/msgpack, so that it shares no codec with the server. */
export async function connectRawClient(t, endpoint) {
  const transport = await openTransport(t, { connect: [endpoint] });
  await transport.waitForServer('lerobot/env/v1/describe', 10);
  const context = { version: 1, instance_id: '', session_id: '', generation: 0 };
  let requestCount = 0;
  const client = {
    transport,
    context,
    async sendBytes(key, bytes) {
      const { payload } = await transport.query(key, [bytes], 10);
      return payload && decode(payload);
    },
    send: (key, message_type, body, fields) =>
      client.sendBytes(
        key,
        encode({ ...context, request_id: `r${requestCount++}`, message_type, body, ...fields }),
      ),
    async open(body = {}, { announce = true } = {}) {
      const reply = await client.send(`${client.instance}/open`, 'open', body, {
        session_id: '',
        generation: 0,
      });
      if (reply.message_type !== 'accepted') return reply;
      Object.assign(context, { session_id: reply.body.session_id, generation: 0 });
      client.session = `${client.instance}/sessions/${context.session_id}`;
      if (announce) client.leave = transport.declareLivelinessToken(`${client.session}/client_alive`);
      return reply;
    },
    control: (operation, body = {}, fields = {}) =>
      client.send(`${client.session}/${operation}`, 'control', body, fields),
  };
  const { body } = await client.send('lerobot/env/v1/describe', 'describe', {});
  context.instance_id = body.instance_id;
  client.descriptor = body.descriptor;
  client.instance = `lerobot/env/v1/deployments/${body.deployment}/instances/${body.instance_id}`;
  return client;
}
