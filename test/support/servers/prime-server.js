// A mock of Prime's sandbox service on loopback: its REST API, and the Connect RPC gateway that runs commands.
// Each VM is a directory, which replaces /workspace. test/reference/agents/prime.test.js checks it against Prime's SDK.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import { encodeEnvelope } from '@connectrpc/connect/protocol';
import { COMMAND_SESSION, KILL_CAUSE } from '#lib/agents/sandbox/command-session.js';

const KEY = 'pit_0123456789abcdef';
const ENVELOPE_HEADER_BYTES = 5;
const END_STREAM_FLAG = 2;
const SIGNAL_EXIT_CODE = -1;

/** Runs a command until it exits or `timeoutMs` passes, and retains its events for replay. */
function startSession({ cmd, args, cwd }, directory, timeoutMs) {
  const mapPath = (text) => text.replaceAll('/workspace', directory);
  const child = spawn(cmd, args.map(mapPath), {
    cwd: mapPath(cwd || '/'),
    env: { PATH: process.env.PATH },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const session = Object.assign(new EventEmitter(), { pid: child.pid, events: [] });
  const addEvent = (event) => {
    session.events.push(event);
    session.emit('event', event);
  };
  let killCause = 0;
  const timer = setTimeout(() => {
    killCause = KILL_CAUSE.timeout;
    process.kill(-child.pid, 'SIGKILL');
  }, timeoutMs);
  child.on('exit', () => clearTimeout(timer));
  for (const stream of ['stdout', 'stderr'])
    child[stream].on('data', (bytes) =>
      addEvent({ data: { [stream]: bytes, sequence: BigInt(session.events.length + 1) } }),
    );
  child.on('close', (exitCode) =>
    addEvent({
      end: {
        exitCode: exitCode ?? SIGNAL_EXIT_CODE,
        outputSequence: BigInt(session.events.length),
        killCause,
      },
    }),
  );
  return session;
}

/** `dropAfter` closes the connection after that many events; `skipSequence` omits one event. */
function streamSession(response, { rpc, headers, body }, vm, { dropAfter = Infinity, skipSequence } = {}) {
  const uuid = body.sessionUuid ?? body.session.sessionUuid;
  if (rpc.name === 'Start' && !vm.sessions.has(uuid))
    vm.sessions.set(uuid, startSession(body.command, vm.directory, Number(headers['connect-timeout-ms'])));
  const session = vm.sessions.get(uuid);
  response.writeHead(200, { 'content-type': 'application/connect+proto' });
  let sentCount = 0;
  const sendEvent = (event) => {
    const sequence = event.data?.sequence;
    if (sentCount >= dropAfter || sequence <= body.afterSequence || (sequence && sequence === skipSequence))
      return;
    const isLast = ++sentCount === dropAfter;
    const message = toBinary(rpc.output, create(rpc.output, { event }));
    response.write(encodeEnvelope(0, message), () => isLast && response.destroy());
    if (event.end && !isLast) response.end(encodeEnvelope(END_STREAM_FLAG, Buffer.from('{}')));
  };
  for (const event of [{ start: { pid: session.pid, outputReplay: true } }, ...session.events])
    sendEvent(event);
  session.on('event', sendEvent);
  response.on('close', () => session.off('event', sendEvent));
}

function describeVm({ id, status, pendingImageBuildId, settings }) {
  const time = new Date().toISOString();
  return {
    ...{ id, status, pendingImageBuildId, name: settings.name, dockerImage: settings.docker_image, vm: true },
    ...{ cpuCores: settings.cpu_cores, memoryGB: settings.memory_gb, diskSizeGB: settings.disk_size_gb },
    ...{ diskMountPath: '/', gpuCount: 0, timeoutMinutes: settings.timeout_minutes },
    ...{ createdAt: time, updatedAt: time },
  };
}

/**
 * Starts the service, and points this process's environment at it. `injectFault(request, vm)` may return
 * `{ status }` to fail a request, or the stream faults of `streamSession`.
 */
export async function startPrimeServer(t, root, injectFault = () => undefined) {
  const vms = new Map();
  const requests = [];

  function handleRest({ method, body }, id, action) {
    if (!id) {
      // The service rejects containers, and a `start_command` that is a string.
      if (body.vm !== true || typeof body.start_command === 'string' || !body.docker_image || !body.name)
        return { status: 422 };
      const { idempotency_key: key } = body;
      const vm = {
        id: key,
        status: 'PENDING',
        directory: join(root, key),
        settings: body,
        sessions: new Map(),
      };
      mkdirSync(vm.directory, { recursive: true });
      vms.set(key, vm);
      return { json: describeVm(vm) };
    }
    const vm = vms.get(id);
    if (method === 'DELETE') vm.isDeleted = true;
    if (action === '/error-context') return { json: { status: vm.status, errorType: vm.errorType } };
    if (action === '/auth') {
      vm.token = `gateway-token-${requests.length}`;
      const expires_at = new Date(Date.now() + 3_600_000).toISOString();
      return {
        json: { gateway_url: `${origin}/gateway/`, user_ns: 'ns', job_id: id, token: vm.token, expires_at },
      };
    }
    vm.status = { PENDING: 'PROVISIONING', PROVISIONING: 'RUNNING' }[vm.status] ?? vm.status;
    return { json: describeVm(vm) };
  }

  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const sendJson = ({ status = 200, json = {} }) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(json));
    const bytes = await buffer(incoming);
    const [, jobId, rpcName] =
      /^\/gateway\/ns\/([\w-]+)\/command_session\.CommandSession\/(\w+)$/.exec(url) ?? [];
    const restPath = /^\/api\/v1\/sandbox(?:\/([\w-]+)(\/[\w-]+)?)?$/.exec(url);
    const rpc = COMMAND_SESSION.methods.find(({ name }) => name === rpcName);
    if (!rpc && !restPath) return sendJson({ status: 404 });
    if (rpc && headers['content-type'] !== 'application/connect+proto') return sendJson({ status: 415 });

    const body = rpc
      ? fromBinary(rpc.input, bytes.subarray(ENVELOPE_HEADER_BYTES))
      : JSON.parse(`${bytes}` || '{}');
    const request = { method, url, headers, body, rpc };
    requests.push(request);
    const vm = vms.get(jobId ?? restPath[1]);
    if (headers.authorization !== `Bearer ${rpc ? vm.token : KEY}`) return sendJson({ status: 401 });
    const fault = (await injectFault(request, vm)) || undefined;
    if (fault?.status) return sendJson(fault);
    if (!rpc) return sendJson(handleRest(request, restPath[1], restPath[2]));
    if (vm.status !== 'RUNNING') return sendJson({ status: 404 });
    return streamSession(response, request, vm, fault);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  Object.assign(process.env, { PRIME_API_BASE_URL: origin, PRIME_API_KEY: KEY });
  return { requests, vms, listDeleted: () => [...vms.values()].map((vm) => vm.isDeleted === true) };
}
