import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { make, openDataset } from 'mjgym';
import t from 'tap';
import { startMjgym } from '../../support/process/cli.js';
import { launchChromium, openPage, readPrintedUrl } from '../../support/viewer/browser.js';
import { connectPage } from '../../support/viewer/live-client.js';

const MARKUP = '<b id=x>';
const cwd = t.testdir({
  'arm.xml': `<mujoco><worldbody><light pos="0 0 3"/><camera name="&lt;b id=x>" pos="0 0 3"/>
    <body><joint name="&lt;b id=x>" damping="1"/><geom type="capsule" fromto="0 0 0 .5 0 0" size=".05"/></body></worldbody>
    <actuator><position name="&lt;b id=x>" joint="&lt;b id=x>" kp="20" ctrlrange="-2 2"/></actuator>
    <keyframe><key qpos=".75" ctrl=".75"/></keyframe></mujoco>`,
});
const browser = await launchChromium();
t.teardown(() => browser.close());
const ENV_FLAGS = ['observation_width=96', 'observation_height=96', 'type=metaworld', 'task=reach-v3'];

function mockGamepad() {
  window.pad = { axes: [0.05, 0, 0, 0], buttons: Array.from({ length: 16 }, () => ({ value: 0 })) };
  navigator.getGamepads = () => [null, window.pad];
}

async function startViewer(t, args) {
  const running = startMjgym(t, args, { cwd });
  const url = await Promise.race([
    readPrintedUrl(running.child.stdout),
    readPrintedUrl(running.child.stderr),
  ]);
  const page = await openPage(t, browser, url, { before: mockGamepad });
  const waitForStatus = (text) => page.locator('#status', { hasText: text }).waitFor();
  const waitForAction = (...values) =>
    page.waitForFunction(
      (text) => [...document.querySelectorAll('output')].map(({ value }) => Number(value)).join() === text,
      values.join(),
    );
  await waitForStatus('step');
  return { ...running, url, page, waitForStatus, waitForAction };
}

t.test('keys and a gamepad drive an env exactly as their actions would', async (t) => {
  const { page, url, waitForStatus, waitForAction, child, ended } = await startViewer(t, [
    'view',
    ...ENV_FLAGS.map((flag) => `--env.${flag}`),
  ]);
  await page.getByText('Pause', { exact: true }).click();
  await page.fill('#episode', '12');
  await page.keyboard.press('Enter');
  await waitForStatus(/Paused.*step 0\/500.*seed 1012/);
  await page.fill('#episode', '0');
  await page.fill('#seed', '7');
  await page.keyboard.press('Enter');
  await waitForStatus(/Paused.*step 0\/500.*seed 7/);

  const env = make({ type: 'metaworld', task: 'reach-v3' });
  env.reset({ seed: 7 });
  const expected = [];
  const stepEnv = async (...action) => {
    await waitForAction(...action);
    await page.keyboard.press('.');
    const { obs, reward } = env.step(Float32Array.from(action));
    expected.push([expected.length + 1, ...Float32Array.of(reward, ...obs.agent_pos.data)]);
    await waitForStatus(`step ${expected.length}/`);
  };
  await stepEnv(0, 0, 0, -1);
  await page.keyboard.down('d');
  await page.keyboard.down('q');
  await stepEnv(0.5, 0, -0.5, -1);
  await page.keyboard.press('Space');
  await page.keyboard.down('Shift');
  await stepEnv(1, 0, -1, 1);
  await page.evaluate(() => dispatchEvent(new Event('blur')));
  await stepEnv(0, 0, 0, 1);
  await page.evaluate(() => {
    window.pad.axes[1] = -1;
    window.pad.buttons[0].value = 1;
  });
  await stepEnv(0, 1, 0, -1);
  const { samples } = await (await connectPage(url)).waitForUpdate();
  t.strictSame(samples.slice(1), expected);

  child.kill('SIGINT');
  t.equal((await ended).status, 0);
  await waitForStatus('mjgym has stopped');
});

t.test('a model file: its keyframe, a slider, the plot and the orbit camera', async (t) => {
  const { page, waitForStatus, waitForAction } = await startViewer(t, ['view', 'arm.xml']);
  await waitForAction(0.75);
  t.equal(await page.locator('#x').count(), 0);
  for (const selector of ['figcaption', '#controls', '#state'])
    t.match(await page.innerText(selector), MARKUP);
  await page.locator('#controls input').fill('-1');
  await waitForAction(-1);
  await page.keyboard.press('p');
  await waitForStatus('Paused');

  const readPixels = (selector) => page.locator(selector).evaluate((canvas) => canvas.toDataURL());
  const waitForChange = async (selector, act) => {
    const before = await readPixels(selector);
    await act();
    while ((await readPixels(selector)) === before) await setTimeout(20);
  };
  await waitForChange('#state canvas', () => page.locator('#state input').first().uncheck());
  const [home, fixed] = [await readPixels('#main canvas'), await readPixels('#cameras canvas')];
  await page.mouse.move(400, 300);
  await waitForChange('#main canvas', () => page.mouse.wheel(0, 300));
  await waitForChange('#main canvas', async () => {
    await page.mouse.down();
    await page.mouse.move(500, 320);
    await page.mouse.up();
  });
  t.equal(await readPixels('#cameras canvas'), fixed);
  await waitForChange('#main canvas', () => page.mouse.dblclick(400, 300));
  t.equal(await readPixels('#main canvas'), home);
});

t.test(
  'a recording keeps what was saved and not what was redone, and Ctrl-C stops it while it waits',
  async (t) => {
    const flags = [
      ...ENV_FLAGS.map((flag) => `--robot.env.${flag}`),
      '--teleop.type=gamepad',
      '--dataset.root=driven',
    ];
    const { page, waitForStatus, waitForAction, child, ended } = await startViewer(t, [
      'record',
      ...flags,
      '--dataset.num_episodes=3',
    ]);
    await page.selectOption('#speed', '0.1');
    const recordEpisode = async (x, key) => {
      await waitForStatus(/Ready.*Episode 1 of 3/);
      await page.evaluate((value) => window.pad.axes.fill(value, 0, 1), x);
      await waitForStatus(/Recording.*step ([3-9]|\d\d+)\//);
      await page.evaluate(() => window.pad.axes.fill(0));
      await waitForAction(0, 0, 0, -1);
      await page.keyboard.press(key);
    };
    await recordEpisode(-1, 'Backspace');
    await recordEpisode(1, 'Enter');
    await waitForStatus(/Ready.*Episode 2 of 3/);
    child.kill('SIGINT');
    t.match(await ended, { status: 130, stderr: /1 of 3 episodes are saved/ });

    const { action } = await (await openDataset(join(cwd, 'driven'))).read(0);
    t.match(action.data.filter((_, index) => index % 4 === 0).join(''), /^111+0+$/);
  },
);
