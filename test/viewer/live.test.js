import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { evaluate, makeVec, register } from 'mjgym';
import sharp from 'sharp';
import t from 'tap';
import { createModelFileIntegration } from '#lib/integrations/model-file/index.js';
import { BASELINES } from '#lib/policy/baselines.js';
import { LiveView } from '#lib/viewer/live/live-view.js';
import { runLiveView } from '#lib/viewer/live/play.js';
import { createBrowserTeleoperator } from '#lib/viewer/teleoperator.js';
import puck from '../eval/fixtures/puck.js';
import { runMjgym } from '../support/process/cli.js';
import { startServer } from '../support/servers/env-server.js';
import { connectPage } from '../support/viewer/live-client.js';

register(puck);
const createModelXml = (body) => `<mujoco><worldbody><light pos="0 0 3"/>${body}</worldbody></mujoco>`;
const root = t.testdir({
  'ball.xml': createModelXml(
    '<geom size=".1" pos="1 0 0" rgba="0 0 1 1"/><body><joint type="ball"/><geom size=".2" rgba="1 0 0 1"/></body>',
  ),
  'empty.xml': '<mujoco/>',
  'notes.txt': 'not a model',
});

async function openView(t, config, policy) {
  const envs = await makeVec(config);
  const view = await LiveView.open(policy ? 'policy' : 'person', 0);
  const loop = runLiveView(view, envs, { seed: 1000, episode: 0 }, policy);
  t.teardown(async () => {
    await view.close();
    await loop;
    await envs.close();
  });
  return { url: view.url, page: await connectPage(view.url) };
}

function registerModelFile(name) {
  register({ ...createModelFileIntegration(join(root, name), { isInteractive: true }), type: name });
  return { type: name };
}

/** A colour's centroid as a fraction of the image width, and its area in pixels. */
async function locateColour(jpeg, channel) {
  const { data, info } = await sharp(jpeg).raw().toBuffer({ resolveWithObject: true });
  let [sum, area] = [0, 0];
  for (let index = 0; index < data.length; index += 3) {
    if (data[index + channel] < 60 + data[index + 1]) continue;
    sum += (index / 3) % info.width;
    area++;
  }
  return { x: sum / area / info.width, area };
}

t.test("the live view plays an evaluation's episode, also while the orbit camera moves", async (t) => {
  const env = { type: 'metaworld', task: 'reach-v3', observationWidth: 64, observationHeight: 64 };
  const { per_task } = await evaluate({ env, policy: 'expert', episodes: [3] });
  const { page } = await openView(t, env, BASELINES.expert);
  page.send({ type: 'reset', seed: 1003, episode: 3 });
  const last = await page.waitForUpdate(({ ending, seed }) => {
    page.send({ type: 'orbit', turn: 5, tilt: 0, zoom: 1, right: 0, up: 0 });
    return ending && seed === 1003;
  });
  t.equal(Math.fround(last.sumReward), per_task[0].metrics.sum_rewards[0]);
  t.match(last, { ending: 'Success', frames: { length: 2 } });
  t.same(
    page.samples.map(([step]) => step),
    [...Array(last.steps + 1).keys()],
    'each step is plotted once',
  );
});

t.test('a diverged episode is shown as such, and the next follows', async (t) => {
  const { page } = await openView(t, { type: 'puck', hazard: true });
  page.send({ type: 'reset', seed: 5, episode: 2 });
  t.match(
    (await page.waitForUpdate(({ ending, seed }) => ending && seed === 5)).ending,
    /diverged|unstable/i,
  );
  t.match(await page.waitForUpdate(({ seed }) => seed === 6), { episode: 3 });
});

t.test('the orbit camera turns, pans and zooms as asked, in a model with no actuator', async (t) => {
  const { page } = await openView(t, registerModelFile('ball.xml'));
  page.send({ type: 'pause', isPaused: true });
  const renderAfter = async (change) => {
    page.send({ type: 'home' });
    page.send({ type: 'orbit', turn: 0, tilt: 0, zoom: 1, right: 0, up: 0, ...change });
    const [frame] = (await page.waitForUpdate()).frames;
    return { red: await locateColour(frame, 0), blue: await locateColour(frame, 2) };
  };
  const home = await renderAfter({});
  t.same(page.scene.stateNames, ['joint0.qw', 'joint0.qx', 'joint0.qy', 'joint0.qz']);
  t.ok(home.red.x < home.blue.x);
  const behind = await renderAfter({ turn: 180 });
  t.ok(behind.red.x > behind.blue.x);
  t.ok((await renderAfter({ right: 0.1 })).red.x < home.red.x - 0.03);
  t.ok((await renderAfter({ zoom: 2 })).red.area < home.red.area / 3);
});

t.test('an idle or stalled client does not block others, and its backlog is bounded', async (t) => {
  const { url, page: hidden } = await openView(t, registerModelFile('empty.xml'));
  await hidden.waitForUpdate();
  let unrequestedCount = 0;
  hidden.socket.on('message', () => unrequestedCount++);
  const [stalled, other] = [await connectPage(url), await connectPage(url)];
  stalled.socket.pause();
  other.send({ type: 'speed', speed: 100 });
  await other.waitForUpdate(({ steps }) => stalled.send({ type: 'ready' }) || steps > 1500);
  t.equal(unrequestedCount, 0);
  const { samples, steps } = await hidden.waitForUpdate();
  t.same([samples.length, samples.at(-1)[0]], [1000, steps]);
});

t.test('other hosts and origins, bad commands and other files are refused', async (t) => {
  const { url, page } = await openView(t, { type: 'puck' });
  for (const headers of [
    { origin: 'http://other.test' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { host: 'other.test' },
  ])
    await t.rejects(connectPage(url, { headers }), /403/, JSON.stringify(headers));
  for (const text of [
    '{',
    '{"type":"reset","seed":-1,"episode":0}',
    '{"type":"input","deflections":[null]}',
    'x'.repeat(1e5),
  ]) {
    const { socket } = await connectPage(url);
    socket.send(text);
    t.match(String((await once(socket, 'close'))[0]), /100[689]/);
  }
  for (const path of ['index.js', 'viewer/server.js', 'viewer/live/browser/none.js', '..%2fpackage.json'])
    t.equal((await fetch(url + path)).status, 404, path);
  t.match(await page.waitForUpdate(), { seed: 1000 }, 'the view keeps running');
});

t.test(
  'a teleoperator waits for a first move, reports each verdict once, and stops with its page',
  async (t) => {
    const { endpoint } = await startServer(t, { sim: { type: 'puck', kwargs: { image_size: 16 } } });
    const envs = await makeVec({ type: 'puck', imageSize: 16, server: endpoint });
    const teleoperator = await createBrowserTeleoperator();
    const page = await connectPage(teleoperator.url);
    const actor = teleoperator.start({ envs, seeds: [4] });
    const isPending = async (promise) =>
      (await Promise.race([promise, setTimeout(250, 'waits')])) === 'waits';

    teleoperator.tell('Episode 1 of 2');
    const first = actor.act(await envs.reset({ seed: 4 }));
    t.match(await page.waitForUpdate(), { note: 'Episode 1 of 2', seed: 4, frames: { length: 1 } });
    t.match(page.scene, { hasOrbit: false, driver: 'recording' }, 'a served env has only its own cameras');
    page.send({ type: 'verdict', verdict: 'keep' });
    t.ok(await isPending(first), 'an empty episode cannot be saved');
    page.send({ type: 'input', deflections: [0.5] });
    t.same([...(await first)], [0.5]);

    page.send({ type: 'pause', isPaused: true });
    const second = actor.act(await envs.step(await first));
    page.send({ type: 'verdict', verdict: 'redo' });
    await second;
    t.same([teleoperator.verdict(), teleoperator.verdict()], ['redo', undefined]);

    page.send({ type: 'pause', isPaused: false });
    page.socket.close();
    await once(page.socket, 'close');
    const third = actor.act(await envs.step(await second));
    t.ok(await isPending(third));
    await teleoperator.close();
    t.same([...(await third)], [0], 'the disconnect released its key');
    await envs.close();
  },
);

t.test('the command reports invalid arguments', async (t) => {
  const cases = [
    [['missing.xml'], /\/.*missing.xml does not exist. Give a results directory/],
    [['notes.txt'], /^Error: .*notes.txt/],
    [['--policy.type=expert'], /A policy requires an env/],
    [['ball.xml', '--policy.type=expert'], /no scripted expert/],
  ];
  for (const [args, stderr] of cases)
    t.match(runMjgym(['view', ...args], { cwd: root }), { status: 1, stderr });
});
