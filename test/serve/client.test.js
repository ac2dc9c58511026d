import { isDeepStrictEqual } from 'node:util';
import { decode, encode } from '@msgpack/msgpack';
import { describeServer, makeVec, rowOf } from 'mjgym';
import t from 'tap';
import { findFreeEndpoint } from '#lib/serve/launch.js';
import { SUCCEED, THROW } from '../support/fixtures/toy-benchmark.js';
import { computePsnr } from '../support/rendering/images.js';
import {
  connectRawClient,
  createTensorRecord,
  openTransport,
  startServer,
} from '../support/servers/env-server.js';

const PIXELS = { sim: { type: 'toy', kwargs: { pixels: true } } };

async function connectClient(t, options) {
  const envs = await makeVec({ type: 'toy', ...options });
  t.teardown(() => envs.close());
  return envs;
}

t.test('served results equal local ones, through ends, freezing and resets', async (t) => {
  const { endpoint } = await startServer(t, PIXELS);
  const options = { pixels: true, taskId: 1, numEnvs: 3 };
  const vectorEnvs = [
    await connectClient(t, options),
    await connectClient(t, { ...options, server: endpoint }),
  ];
  const calls = [
    (envs) => envs.reset({ seed: 2 ** 40 }),
    ...[0.1, SUCCEED, 0.2, 0.3, 0.4, 0.5].map((firstAction) => (envs) => envs.step([firstAction, 0.3, -0.2])),
    (envs) => envs.reset(),
    (envs) => envs.reset({ seed: [5, null, 6], episodes: [9, 4, 2] }),
    (envs) => envs.step([[0.1], [0.2], [0.3]]),
  ];
  const results = [[], []];
  for (const call of calls) for (const index of [0, 1]) results[index].push(await call(vectorEnvs[index]));
  t.strictSame(results[1], results[0], 'earlier results also stay as they were');
  t.strictSame(vectorEnvs[1].descriptor.features, vectorEnvs[0].descriptor.features);
  t.equal(vectorEnvs[1].descriptor.maxEpisodeSteps, 5);
  t.strictSame(
    [vectorEnvs[1].actionSpace.low, vectorEnvs[1].actionSpace.high],
    [Float32Array.of(-0.5), Float32Array.of(0.5)],
  );

  await t.rejects(vectorEnvs[1].step([0, 0]), { code: 'INVALID_ARGUMENT' });
  const { failures, elapsedSteps } = await vectorEnvs[1].step([0, THROW, 0]);
  t.match(failures, [{ index: 1, error: { message: 'The task threw.' } }]);
  t.equal(elapsedSteps[2], 2, 'the other envs go on');
});

t.test('chunks, frame selection, stop and task changes give the local results', async (t) => {
  const { endpoint } = await startServer(t, PIXELS);
  const options = { pixels: true, taskId: 1, numEnvs: 3 };
  const [local, served] = [
    await connectClient(t, options),
    await connectClient(t, { ...options, server: endpoint }),
  ];
  const calls = {
    reset: (envs) => envs.reset({ seed: 1 }),
    chunk: (envs) => envs.stepChunk([0.1, 0.2, SUCCEED, 0.3, 0.4, 0.5], { observeSteps: [0] }),
    'no frames': (envs) => envs.step([0.1, 0.1, 0.1], { frames: false }),
    observe: (envs) => envs.observe({ frames: [true, true, false] }),
    stop(envs) {
      envs.stop(0);
      return envs.step([0.5, 0.5, 0.5]);
    },
    'another task': (envs) =>
      envs.resetSlots([0, 1, 2].map((index) => ({ index, taskId: 0, seed: 4, episode: index }))),
    send(envs) {
      envs.send([0.1, 0.2, 0.3]);
      return envs.recvSlots({ minCount: 3 }).then((results) => results.sort((a, b) => a.index - b.index));
    },
  };
  for (const [name, call] of Object.entries(calls))
    t.ok(isDeepStrictEqual(await call(served), await call(local)), name);
  t.equal(served.getSlotInfo(0).descriptor.maxEpisodeSteps, 3);
  t.ok(
    served.observationSpace.contains(
      Object.fromEntries(Object.entries(await local.observe()).map(([key, batch]) => [key, rowOf(batch, 0)])),
    ),
  );

  await t.rejects(served.resetSlots([{ index: 0 }]), { code: 'UNSUPPORTED', message: /whole batches/ });
  await t.rejects(served.resetSlots([{ index: 0, state: [0, 0, 0] }]), /given state/);
  await t.rejects(
    connectClient(t, { task: 'short', pixels: true, numEnvs: 2, server: endpoint }),
    /Select one with taskId/,
  );
});

t.test('resets wait for the running episodes, and are grouped by task', async (t) => {
  const { endpoint } = await startServer(t, { sim: { type: 'toy' } });
  const envs = await connectClient(t, { numEnvs: 3, server: endpoint });
  const episodes = [0, 1, 0, 1, 1, 0, 0].map((taskId, episode) => ({ taskId, seed: 100 + episode, episode }));
  const expected = episodes.map(({ taskId, seed, episode }) => [
    seed,
    episode,
    episode === 2 ? 1 : [3, 5][taskId],
  ]);
  const finalCounters = [];
  envs.sendSlots(episodes.splice(0, 3).map((episode, index) => ({ index, ...episode })));
  for (
    let results = await envs.recvSlots();
    results.length > 0;
    results = await envs.recvSlots({ minCount: 3 })
  ) {
    for (const { index, steps } of results) {
      const { obs, terminated, truncated } = steps.at(-1);
      const counters = [...obs['observation.counters'].data];
      if (terminated || truncated) {
        finalCounters[counters[1]] = counters;
        if (episodes.length > 0) envs.sendSlots([{ index, ...episodes.shift() }]);
      } else
        envs.sendSlots([
          { index, actions: new Float32Array(index + 1).fill(counters[1] === 2 ? SUCCEED : 0) },
        ]);
    }
  }
  t.strictSame(finalCounters, expected);
});

t.test('JPEG frames are close to raw ones, and buffers are reused on request', async (t) => {
  const { endpoint } = await startServer(t, { ...PIXELS, maxSessions: 2 });
  const options = { pixels: true, numEnvs: 2 };
  const raw = await connectClient(t, { ...options, server: endpoint, reuseBuffers: true });
  const jpeg = await connectClient(t, {
    ...options,
    server: { endpoint, encoding: 'jpeg', jpegQuality: 98 },
  });
  const [rawResult, jpegResult] = [await raw.reset({ seed: 1 }), await jpeg.reset({ seed: 1 })];
  const key = 'observation.images.mirrored';
  const psnr = computePsnr(rawResult.obs[key], jpegResult.obs[key]);
  t.ok(psnr > 28 && psnr < Infinity, `${psnr} dB`);
  t.strictSame(jpegResult.obs['observation.state'], rawResult.obs['observation.state']);
  t.equal((await raw.step([0, 0])).obs[key].data.buffer, rawResult.obs[key].data.buffer);
});

t.test('a server with different settings is rejected, listing each difference', async (t) => {
  const sim = {
    type: 'toy',
    task: 'a,b',
    fps: 50,
    kwargs: { pixels: true, substeps: 4, max_episode_steps: 9 },
  };
  const { endpoint: server } = await startServer(t, { sim });
  const { code, message } = await makeVec({ type: 'toy', task: 'a', engine: '3.3.1', server }).catch(
    (error) => error,
  );
  t.equal(code, 'incompatible');
  t.strictSame(message.split('\n').slice(1, -1), [
    '  fps: the server has 50, not 30',
    '  pixels: the server has true, not false',
    '  substeps: the server has 4, not 20',
    "  engine: the server has '4.2.0', not '3.3.1'",
    '  max_episode_steps: the server has 9, not 3',
  ]);
  await t.rejects(makeVec({ type: 'metaworld', server }), {
    message: /type: the server has 'toy', not 'metaworld'/,
  });
  await t.rejects(makeVec({ type: 'robotwin', server }), {
    message: /type: the server has 'toy', not 'robotwin'/,
  });
  await t.rejects(makeVec({ type: 'envhub', task: 'c', server }), {
    message: /task: the server has \[ 'a', 'b' \], not 'c'/,
  });
  await t.rejects(makeVec({ type: 'envhub', taskId: 2, server }), {
    message: /task ids of a: the server has 0, 1/,
  });
  await t.rejects(makeVec({ type: 'envhub', substeps: 5, server }), {
    message: /substeps: the server has 4, not 5/,
  });
  t.strictSame((await describeServer({ server })).suites, { a: [0, 1], b: [0, 1] });
  t.strictSame((await describeServer({ type: 'envhub', task: 'b', task_ids: [1], server })).suites, {
    b: [1],
  });
});

t.test('invalid options and unreachable servers give clear errors', async (t) => {
  const { endpoint } = await startServer(t, { deployment: 'lab' });
  const shortTimeout = { handshakeTimeoutS: 0.2 };
  await t.rejects(connectClient(t, { server: { endpoint, deployment: 'other', ...shortTimeout } }), {
    message: /deployment lab, not other/,
  });
  await t.rejects(connectClient(t, { server: { endpoint: await findFreeEndpoint(), ...shortTimeout } }), {
    code: 'NO_SERVER',
    message: /mjgym serve/,
  });
  await t.rejects(connectClient(t, { server: 'localhost:7448' }), {
    message: /expected an endpoint like tcp\//,
  });
  await t.rejects(connectClient(t, { server: { endpoint, encodng: 'raw' } }), { message: /encodng/ });
  await t.rejects(connectClient(t, { server: { endpoint, zenohConfigPath: 'missing.json5' } }), {
    code: 'ENOENT',
  });
  await t.rejects(connectClient(t, { server: endpoint, autoreset: 'next-step' }), { code: 'UNSUPPORTED' });
  await t.rejects(startServer(t, { zenoh: { listenEndpoints: [endpoint] } }), { message: /already in use/ });

  const [first, second] = [
    await connectClient(t, { server: endpoint }),
    await connectClient(t, { server: endpoint }),
  ];
  await first.reset();
  await t.rejects(second.reset(), { code: 'busy' });
  await first.close();
  await t.resolves(second.reset(), 'a refused open can be tried again');
});

/** Mocks a non-mjgym server: relays a real server's replies after `edit` has modified them. */
async function startThirdPartyServer(t, edit) {
  const upstream = await connectRawClient(t, (await startServer(t)).endpoint);
  const endpoint = await findFreeEndpoint();
  const proxy = await openTransport(t, { listen: [endpoint] });
  proxy.serve('lerobot/env/v1/**', async (query) => {
    const reply = await upstream.sendBytes(query.key, query.payload);
    delete reply.body.descriptor?.mjgym;
    if (edit(reply, decode(query.payload)) !== 'hang') await query.reply([encode(reply)]);
  });
  return endpoint;
}

t.test(
  "on another program's server, episodes are reached through extra resets and new sessions",
  async (t) => {
    const envs = await connectClient(t, { server: await startThirdPartyServer(t, () => {}), numEnvs: 2 });
    t.equal(envs.actionSpace.high[0], Infinity);
    for (const episodes of [
      [0, 1],
      [7, 6],
      [2, 3],
    ]) {
      await envs.reset({ seed: 10, episodes });
      const { obs, isSuccess } = await envs.step([SUCCEED, 0]);
      t.strictSame(
        [...obs['observation.counters'].data, ...isSuccess],
        [10, episodes[0], 1, 11, episodes[1], 1, 1, 0],
      );
    }
    await t.rejects(envs.reset({ episodes: [1, 2] }), { code: 'unsupported' });
  },
);

t.test('a wrong reply fails the session', async (t) => {
  const invalidReplies = [
    [{ code: 'stale' }, (reply) => Object.assign(reply, { request_id: 'old' })],
    [
      { code: 'malformed', message: /type ack/ },
      (reply) => Object.assign(reply, { message_type: 'accepted' }),
    ],
    [
      { code: 'malformed', message: /observations are/ },
      ({ body }) => delete body.result.obs['observation.state'],
    ],
    [
      { code: 'malformed', message: /reward must be float32/ },
      ({ body }) =>
        Object.assign(body.result, { reward: createTensorRecord('float64', [1], Float64Array.of(1)) }),
    ],
    [{ code: 'timeout', message: /did not answer the step request within 0.5 s/ }, () => 'hang'],
  ];
  for (const [error, edit] of invalidReplies) {
    const endpoint = await startThirdPartyServer(t, (reply, request) => request.body.actions && edit(reply));
    const envs = await connectClient(t, {
      server: { endpoint, timeoutS: error.code === 'timeout' ? 0.5 : 10 },
    });
    await envs.reset();
    await t.rejects(envs.step([0]), error);
    await t.rejects(envs.reset(), { code: 'SESSION_FAILED' });
  }
});

t.test('a task that opens with other features than described is refused', async (t) => {
  const renameActions = ({ message_type, body }) =>
    message_type === 'accepted' && body.descriptor.action_feature.names.fill('other');
  const envs = await connectClient(t, { server: await startThirdPartyServer(t, renameActions) });
  await t.rejects(envs.reset(), { code: 'incompatible', message: /action: the server has/ });
});
