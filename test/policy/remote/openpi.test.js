// The client of openpi's protocol. test/reference/remote compares its messages with the real client's.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { encode } from '@msgpack/msgpack';
import fc from 'fast-check';
import { connectPolicy, evaluate, makeVec, mergeShards, register } from 'mjgym';
import t from 'tap';
import { resizeWithPad } from '#lib/policy/remote/resize.js';
import puck from '../../eval/fixtures/puck.js';
import { readEvalInfo, readJournalEntries, startMjgym } from '../../support/process/cli.js';
import { createNdarray, startOpenpiServer } from '../../support/servers/openpi-server.js';

register(puck);
const env = { type: 'puck', imageSize: 8 };
const getEpisodes = (info) => info.per_task.map((task) => task.metrics.per_episode);
const decodeState = (array) => new Float64Array(Uint8Array.from(array['b:data']).buffer)[0];
const computeChunk = (state) => [1 - state, 0.5, -state, 9].map(Math.fround);
const handleRequest = (request) => ({
  actions: createNdarray(computeChunk(decodeState(request['observation.state'])), [4, 1], '<f8'),
});

async function evaluateEndpoint(endpoint, options = {}, settings = {}) {
  const policy = await connectPolicy({ endpoint, ...options });
  return evaluate({ env, policy, nEpisodes: 5, ...settings }).finally(() => policy.close());
}

t.test('the score is that of the same policy in process, at any batch size', async (t) => {
  const { endpoint } = await startOpenpiServer(t, handleRequest);
  const start = () => {
    let queue = [];
    const act = ({ obs }) => {
      if (queue.length === 0) queue = computeChunk(obs['observation.state'].data[0]).slice(0, 3);
      return [[queue.shift()]];
    };
    return { act };
  };
  const expected = getEpisodes(await evaluate({ env, policy: { start }, nEpisodes: 5, batchSize: 1 }));
  for (const batchSize of [1, 3])
    t.strictSame(getEpisodes(await evaluateEndpoint(endpoint, { nActionSteps: 3 }, { batchSize })), expected);
});

t.test('a request has every observation and the prompt, unless `request` sets its layout', async (t) => {
  const { endpoint, requests } = await startOpenpiServer(t, () => ({ actions: createNdarray([1], [1]) }));
  const singleStep = { nEpisodes: 1, maxEpisodeSteps: 1, batchSize: 1 };
  await evaluateEndpoint(endpoint, { renameMap: { 'observation.image': 'top' } }, singleStep);
  t.same(Object.keys(requests[0]), ['top', 'observation.state', 'prompt']);
  t.match(requests[0], { top: { 'b:dtype': '|u1', 'b:shape': [8, 8, 3] }, prompt: 'Push the puck past 0.1' });

  const request = { images: { cam: 'observation.image' }, text: 'task' };
  await evaluateEndpoint(endpoint, { request, imageSize: 4, channelsFirst: true }, singleStep);
  t.match(requests.at(-1), { images: { cam: { 'b:shape': [3, 4, 4] } }, text: 'Push the puck past 0.7' });
  await t.rejects(
    evaluateEndpoint(endpoint, { request: { a: 'observation.imgae' } }),
    /Did you mean 'observation.image'/,
  );
  await t.rejects(
    evaluateEndpoint(endpoint, { renameMap: { nothing: 'a' } }),
    /Unknown key of --rename_map 'nothing'/,
  );
  await t.rejects(
    evaluateEndpoint(endpoint, { renameMap: { 'observation.image': 'observation.state' } }),
    /one target/,
  );
  await t.rejects(
    evaluateEndpoint(endpoint, { deployment: 'a' }),
    /--policy.deployment does not apply to openpi/,
  );
});

t.test('a failing server stops the run, and the message gives the cause', async (t) => {
  const traceback = `Traceback (most recent call last):\n  File "a.py", line 1, in f\n    data["x"]\nKeyError: 'x'\n`;
  const faults = [
    [(_, socket) => socket.send(traceback), /failed: KeyError: 'x'$/],
    [(_, socket) => socket.terminate(), /dropped the connection/],
    [() => {}, /did not answer within 1 s.*--policy.timeout_s/],
    [(_, socket) => socket.send(Buffer.from([0x85])), /does not speak openpi's protocol/],
    [() => ({ actions: createNdarray([1, 2, 3, 4], [2, 2]) }), /shape \[steps, 1\]; got '<f4' \[ 2, 2 \]/],
    [() => ({ actions: createNdarray([1], [2, 1]) }), /must answer with "actions"/],
    [() => ({ action: 1 }), /must answer with "actions".*got { action: 1 }/],
    [() => ({ actions: createNdarray([1], [1, 1]) }), /plans 1 steps, but 2.*--policy.n_action_steps/],
  ];
  for (const [respond, message] of faults) {
    const { endpoint } = await startOpenpiServer(t, respond);
    await t.rejects(evaluateEndpoint(endpoint, { timeoutS: 1, nActionSteps: 2 }), {
      code: 'POLICY_LOST',
      message,
    });
  }
});

t.test('connecting', async (t) => {
  const verifyClient = ({ req }) => req.headers.authorization === 'Api-Key open sesame';
  const { endpoint, close } = await startOpenpiServer(t, handleRequest, { verifyClient });
  await t.rejects(connectPolicy({ endpoint }), /401.*MJGYM_POLICY_API_KEY/);
  process.env.MJGYM_POLICY_API_KEY = 'open sesame';
  const policy = await connectPolicy({ endpoint: ` ${endpoint.toUpperCase()}/ ` });
  delete process.env.MJGYM_POLICY_API_KEY;
  t.strictSame(policy.identity, { type: 'openpi', id: null, endpoint });
  policy.close();
  close();
  await t.rejects(connectPolicy({ endpoint }), /cannot be reached.*ECONNREFUSED.*finished loading/);
  for (const secret of [`${endpoint}?token=hunter2`, endpoint.replace('//', '//me:hunter2@')])
    await t.rejects(connectPolicy({ endpoint: secret }), /^(?!.*hunter2).*no password or query/);
  for (const invalid of ['localhost:8000', 'http://localhost', ''])
    await t.rejects(connectPolicy({ endpoint: invalid }), /must be like ws:/);
});

t.test('a run that loses its server resumes', async (t) => {
  let remainingReplies = 3;
  const respond = (_, socket) =>
    remainingReplies-- > 0 ? { actions: createNdarray([0.5], [1, 1]) } : socket.terminate();
  const { endpoint } = await startOpenpiServer(t, respond);
  const directory = t.testdir();
  const flags = [
    'eval',
    '--env.type=gymnasium',
    '--env.task=InvertedPendulum-v5',
    `--policy.endpoint=${endpoint}`,
    '--policy.id=constant',
  ];
  flags.push('--eval.n_episodes=3', '--eval.max_episode_steps=2', '--eval.batch_size=1', '--eval.n_videos=0');
  flags.push('--env.max_parallel_tasks=1', `--output_dir=${directory}`);
  t.match(await startMjgym(t, flags).ended, { status: 1, stderr: /dropped the connection/ });
  t.equal(readJournalEntries(directory).length, 1);
  remainingReplies = Infinity;
  t.match(await startMjgym(t, [...flags, '--resume']).ended, { status: 0 });
  t.equal(readEvalInfo(directory).overall.n_episodes, 3);
});

t.test('at most 2 requests are in flight, whatever the batch size', async (t) => {
  let [pendingCount, maxPendingCount] = [0, 0];
  const { endpoint } = await startOpenpiServer(t, (request, socket) => {
    maxPendingCount = Math.max(maxPendingCount, ++pendingCount);
    setTimeout(() => {
      pendingCount--;
      socket.send(encode(handleRequest(request)));
    }, 2);
  });
  const { overall } = await evaluateEndpoint(
    endpoint,
    {},
    { nEpisodes: 50, batchSize: 50, maxEpisodeSteps: 4 },
  );
  t.strictSame([overall.n_episodes, maxPendingCount], [100, 2]);
});

t.test('several servers share the requests, and give the same score', async (t) => {
  const servers = [await startOpenpiServer(t, handleRequest), await startOpenpiServer(t, handleRequest)];
  const endpoints = servers.map(({ endpoint }) => endpoint);
  const actual = getEpisodes(await evaluateEndpoint(endpoints.join(), {}, { batchSize: 4 }));
  t.ok(servers.every(({ requests }) => requests.length > 10));
  t.strictSame(getEpisodes(await evaluateEndpoint(endpoints)), actual);
  t.strictSame(getEpisodes(await evaluateEndpoint(endpoints[0])), actual);

  const bridges = [];
  for (const sha256 of ['a', 'b'])
    bridges.push(
      (await startOpenpiServer(t, () => {}, { metadata: { mjgym_bridge: 1, identity: { sha256 } } }))
        .endpoint,
    );
  await t.rejects(
    connectPolicy({ endpoint: bridges }),
    /same policy.*1 and 2 differ in sha256: 'a' against 'b'/s,
  );
});

t.test('the label identifies the policy, not the URL', async (t) => {
  const servers = [await startOpenpiServer(t, handleRequest), await startOpenpiServer(t, handleRequest)];
  const root = t.testdir();
  const runShard = (index, name, id, { endpoint } = servers[index]) =>
    evaluateEndpoint(
      endpoint,
      { id },
      { shard: `${index}/2`, outputDir: join(root, name), resume: true, nVideos: 0 },
    );
  await runShard(0, 'unlabelled');
  await t.rejects(runShard(0, 'unlabelled'), /cannot be identified/);
  await runShard(0, 'a', 'pi0');
  await runShard(1, 'b', 'pi0');
  await t.rejects(runShard(0, 'a', 'pi05'), /policy.id: 'pi0' against 'pi05'/);
  await t.resolves(runShard(0, 'a', 'pi0', servers[1]));
  t.equal((await mergeShards([join(root, 'a'), join(root, 'b')], join(root, 'all'))).overall.n_episodes, 10);
});

t.test('a wait for a silent server can be cancelled', async (t) => {
  const listener = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  t.teardown(() => listener.close());
  await once(listener, 'listening');
  const options = { endpoint: `ws://127.0.0.1:${listener.address().port}`, signal: AbortSignal.timeout(50) };
  await t.rejects(connectPolicy(options), { name: 'TimeoutError' });

  const { endpoint } = await startOpenpiServer(t, () => void policy.close());
  const [policy, envs] = [await connectPolicy({ endpoint }), await makeVec({ ...env, numEnvs: 8 })];
  t.teardown(() => envs.close());
  const actor = policy.start({ envs, seeds: Array(8).fill(0) });
  await t.rejects(actor.act(await envs.reset({ seed: 0 }), []), { code: 'CLOSED' });
});

t.test('Ctrl-C stops a run that waits for a silent server', async (t) => {
  const { endpoint } = await startOpenpiServer(t, () => void child.kill('SIGINT'));
  const flags = ['--env.type=gymnasium', '--eval.n_episodes=1', `--policy.endpoint=[${endpoint}]`];
  const { child, ended } = startMjgym(t, ['eval', ...flags, `--output_dir=${t.testdir()}`]);
  t.match(await ended, { status: 130, stderr: /Stopped/ });
});

t.test('a uniform image keeps its color and aspect ratio, centered in the square', async (t) => {
  const length = fc.integer({ min: 1, max: 40 });
  const property = fc.property(
    length,
    length,
    length,
    fc.integer({ min: 1, max: 255 }),
    (height, width, size, grey) => {
      const image = { data: new Uint8Array(height * width * 3).fill(grey), shape: [height, width, 3] };
      const { data } = resizeWithPad(image, size);
      const filledCount = data.filter((value) => value === grey).length / 3;
      const expectedCount = (size * size * Math.min(height, width)) / Math.max(height, width);
      const middle = 3 * ((size - 1) >> 1) * (size + 1);
      return (
        data.every((value) => value === 0 || value === grey) &&
        Math.abs(filledCount - expectedCount) <= 2 * size &&
        data[middle] === grey
      );
    },
  );
  t.doesNotThrow(() => fc.assert(property, { seed: 1 }));
});
