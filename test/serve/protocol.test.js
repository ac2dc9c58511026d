// The server's replies to raw protocol requests.
import { encode } from '@msgpack/msgpack';
import t from 'tap';
import { DIVERGE, liveCounts, THROW } from '../support/fixtures/toy-benchmark.js';
import {
  connectRawClient,
  createTensorRecord,
  startServer,
  waitUntil,
} from '../support/servers/env-server.js';

const createActionsBody = (...values) => ({
  actions: createTensorRecord('float32', [values.length, 1], Float32Array.from(values)),
});
const getReplyCode = (reply) => (reply.message_type === 'error' ? reply.body.code : reply.message_type);
const getElapsedSteps = (reply) => Number(Buffer.from(reply.body.result.elapsed_steps.data).readBigInt64LE());

async function connectClient(t, options) {
  const started = await startServer(t, options);
  return { ...started, client: await connectRawClient(t, started.endpoint) };
}

t.test('a benchmark that LeRobot does not know is described as envhub', async (t) => {
  const { client, server } = await connectClient(t, {
    sim: { type: 'toy', task: 'a, b', kwargs: { pixels: true } },
  });
  t.equal(server.deployment, 'envhub');
  t.match(client.descriptor, {
    sim_type: 'envhub',
    config: { type: 'envhub', task: 'a, b' },
    max_episode_steps: 3,
  });
  t.strictSame(client.descriptor.tasks, { a: [0, 1], b: [0, 1] });
  t.strictSame(client.descriptor.features[0], {
    name: 'observation.images.plain',
    shape: [24, 32, 3],
    dtype: 'uint8',
    kind: 'rgb',
    names: [],
    semantics: 'toy-position-v1',
  });
  const deploymentReply = await client.send('lerobot/env/v1/deployments/envhub/describe', 'describe', {
    task_group: 'no',
  });
  t.strictSame(
    deploymentReply.body.descriptor,
    client.descriptor,
    'an unknown suite is described as the first',
  );
  t.equal((await client.open({ task_group: 'b', task_id: 1 })).body.descriptor.max_episode_steps, 5);
});

t.test('sim replaces the labels that it names, and its features must be right', async (t) => {
  const labels = {
    fps: 7.5,
    controlMode: 'eef_pose',
    stateNames: ['x'],
    actionNames: ['push'],
    robotType: 'cart',
  };
  const { descriptor } = (await connectClient(t, { sim: { type: 'toy', ...labels } })).client;
  t.match(descriptor, {
    fps: 7.5,
    semantics: 'toy-eef-pose-v1',
    robot_type: 'cart',
    action_feature: { names: ['push'] },
  });
  t.match(descriptor.config, { fps: 7.5, control_mode: 'eef_pose', state_names: ['x'] });
  await t.rejects(
    startServer(t, { sim: { type: 'toy', stateNames: ['x', 'y'] } }),
    /sim.state_names must be 1 different/,
  );
  await t.rejects(
    startServer(t, { sim: { type: 'toy', features: { action: [2] } } }),
    /sim.features must be/,
  );
});

t.test('open refuses in the order of the specification', async (t) => {
  const { client, server } = await connectClient(t, {
    maxEnvs: 4,
    sim: { type: 'toy', kwargs: { pixels: true } },
  });
  const rejectedRequests = [
    ['incompatible', { num_envs: 5, encoding: 'png' }],
    ['incompatible', { num_envs: 0 }],
    ['incompatible', { num_envs: true }],
    ['incompatible', { num_envs: null }],
    ['unsupported', { encoding: 'png', seeds: 1 }],
    ['unsupported', { jpeg_quality: 101 }],
    ['incompatible', { max_payload_bytes: 0 }],
    ['incompatible', { seeds: [1, 2] }],
    ['incompatible', { seeds: [1.5] }],
    ['incompatible', { episodes: [null] }],
    ['incompatible', { max_payload_bytes: 65536 + 4608, task_group: 'no' }],
    ['execution', { task_group: 'no' }],
    ['execution', { task_id: 2 }],
  ];
  for (const [code, body] of rejectedRequests)
    t.equal(getReplyCode(await client.open(body)), code, JSON.stringify(body));
  t.equal(server.sessions, 0);
  t.equal(
    getReplyCode(await client.open({ max_payload_bytes: 40_000, encoding: 'jpeg' })),
    'accepted',
    'JPEG has twice the budget',
  );
  t.equal(getReplyCode(await client.open({ task_group: 'no' })), 'busy');
});

t.test('stale and duplicate requests change nothing', async (t) => {
  const { client } = await connectClient(t);
  await client.open({ task_id: 1 });
  const sendStep = () => client.control('step', createActionsBody(0.1), { request_id: 'once' });
  t.equal(getElapsedSteps(await sendStep()), 1);
  t.equal(getReplyCode(await sendStep()), 'stale', 'a repeated step');
  t.equal(
    getReplyCode(await client.control('step', createActionsBody(0.1), { instance_id: 'other' })),
    'stale',
  );
  t.equal(
    getReplyCode(await client.control('step', createActionsBody(0.1), { session_id: 'other' })),
    'stale',
  );
  t.equal(
    getReplyCode(
      await client.send(`${client.instance}/sessions/other/step`, 'control', createActionsBody(0.1)),
    ),
    'stale',
  );
  t.equal(getElapsedSteps(await client.control('step', createActionsBody(0.1))), 2);

  const reset = await client.control('reset', { seeds: [null] }, { request_id: 'again' });
  t.match(reset, {
    message_type: 'ack',
    generation: 0,
    request_id: 'again',
    ...client.context,
    body: { generation: 1 },
  });
  for (const operation of ['reset', 'step', 'close'])
    t.equal(getReplyCode(await client.control(operation)), 'stale', operation);
  client.context.generation = 1;
  t.strictSame((await client.control('close')).body, {});
  t.equal(getReplyCode(await client.control('close')), 'stale');
});

t.test('bad requests leave the session usable', async (t) => {
  const { client } = await connectClient(t, { zenoh: { maxPayloadBytes: 100_000 } });
  await client.open({ num_envs: 2 });
  const key = `${client.session}/step`;
  t.match(await client.sendBytes(key, Buffer.from('nonsense')), {
    ...{ message_type: 'error', instance_id: /^$/, session_id: /^$/, request_id: /^$/, generation: 0 },
    body: { code: 'malformed' },
  });
  t.equal(getReplyCode(await client.sendBytes(key, new Uint8Array(0))), 'malformed');
  t.equal(
    await client.sendBytes(key, encode(new Uint8Array(100_000))),
    undefined,
    'an oversized one is dropped',
  );
  t.equal(getReplyCode(await client.control('step', createActionsBody(0, 0), { version: 2 })), 'protocol');
  t.equal(getReplyCode(await client.send(key, 'open', {})), 'malformed');
  t.equal(getReplyCode(await client.send('lerobot/env/v1/describe', 'open', {})), 'malformed');
  t.equal(getReplyCode(await client.control('render')), 'unsupported');
  t.equal(getReplyCode(await client.control('step', createActionsBody(0, Number.NaN))), 'malformed');
  t.equal(
    getReplyCode(
      await client.control('step', { actions: createTensorRecord('float64', [2, 1], new Float64Array(2)) }),
    ),
    'incompatible',
  );
  t.equal(getReplyCode(await client.control('step', { actions: [[0], [0]] })), 'incompatible');
  t.match((await client.control('step', createActionsBody(0))).body, {
    code: 'incompatible',
    message: /float32 \[2, 1\]; got float32 \[1, 1\]/,
  });
  t.equal(getReplyCode(await client.control('reset', { seeds: [1] })), 'incompatible');
  t.equal(
    getElapsedSteps(await client.control('step', createActionsBody(50, 0))),
    1,
    'actions are not range-checked',
  );
});

t.test('a flood of requests is answered or dropped, and the server keeps running', async (t) => {
  const { client } = await connectClient(t);
  const sendDescribe = () => client.send('lerobot/env/v1/describe', 'describe', {});
  const pendingReplies = Promise.all(Array.from({ length: 60 }, sendDescribe));
  // Blocks the server, which runs on this thread.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
  const replyCount = (await pendingReplies).filter(Boolean).length;
  t.ok(replyCount >= 8 && replyCount < 60, `${replyCount} answered`);
  t.equal(getReplyCode(await sendDescribe()), 'descriptor');
});

t.test('a reply that is too late is dropped', async (t) => {
  const { endpoint } = await startServer(t, { requestTimeoutS: 1e-9 });
  await t.rejects(connectRawClient(t, endpoint), TypeError);
});

t.test("a task's exception fails the session, and a divergence only its env", async (t) => {
  const { client, log } = await connectClient(t);
  await client.open({ num_envs: 2 });
  const { result } = (await client.control('step', createActionsBody(DIVERGE, 0))).body;
  t.same([...result.truncated.data], [1, 0]);
  t.match(result.failures, [{ index: 0, code: 'DIVERGED' }]);
  t.match(log.at(-1), /Env 0 failed/);
  t.match((await client.control('step', createActionsBody(0, THROW))).body, {
    code: 'execution',
    message: /The task threw/,
  });
  t.equal(getReplyCode(await client.control('reset')), 'execution');
  t.equal(getReplyCode(await client.control('close')), 'ack');
});

t.test('a session ends with its client, or when none appears', async (t) => {
  const { client, server } = await connectClient(t, {
    initialPresenceTimeoutS: 0.3,
    sim: { type: 'toy', kwargs: { badSeed: 9 } },
  });
  const livelinessStates = [];
  await client.open();
  client.transport.watchLiveliness(`${client.session}/alive`, (state) => livelinessStates.push(state));
  await new Promise((resolve) => setTimeout(resolve, 450));
  t.equal(server.sessions, 1, 'there is no idle time-out');
  client.leave();
  await waitUntil(() => livelinessStates.length === 2);
  t.same(livelinessStates, [true, false]);

  t.equal(getReplyCode(await client.open({}, { announce: false })), 'accepted');
  await waitUntil(() => server.sessions === 0);
  t.equal(getReplyCode(await client.open({ seeds: [9] })), 'execution');
  t.same(liveCounts, { loaded: 0, envs: 0 });
});

t.test('sessions are independent up to max_sessions', async (t) => {
  const { client, endpoint } = await connectClient(t, { maxSessions: 2 });
  const otherClient = await connectRawClient(t, endpoint);
  await Promise.all([client.open(), otherClient.open()]);
  await client.control('step', createActionsBody(0));
  const replies = await Promise.all(
    [client, otherClient].map((item) => item.control('step', createActionsBody(0))),
  );
  t.same(replies.map(getElapsedSteps), [2, 1]);
  t.equal(
    getReplyCode(
      await otherClient.control('step', createActionsBody(0), { session_id: client.context.session_id }),
    ),
    'stale',
  );
});
