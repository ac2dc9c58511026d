import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DOMParser } from '@xmldom/xmldom';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { runMjgym } from '../support/process/cli.js';

const PUCK = `--env.module=${getPackagePath('test/eval/fixtures/puck.js')}`;
const SPECIAL_CHARACTER_NAME = '<b>&,.xml';
const createSliderXml = (
  gear,
) => `<mujoco><worldbody><body><joint name="x" type="slide"/><geom size=".1"/></body></worldbody>
  <actuator><motor joint="x" gear="${gear}" ctrlrange="1 2"/></actuator></mujoco>`;

const cwd = t.testdir({
  [SPECIAL_CHARACTER_NAME]: createSliderXml(1),
  'unstable.xml': createSliderXml(1e15),
});
const runBench = (flags, env) => runMjgym(['bench', '--seconds=0.3', ...flags], { cwd, env });
const readOutput = (...path) => readFileSync(join(cwd, ...path), 'utf8');

t.test("a task's recommended flags run an evaluation", async (t) => {
  const task = [PUCK, '--env.image_size=16'];
  // This device does not exist, so the egl backend is skipped.
  const { stdout } = runBench([...task, '--threads=[2,1]', '--json', '--output_dir=task'], {
    MUJOCO_EGL_DEVICE_ID: '999',
  });
  const report = JSON.parse(stdout);
  t.strictSame(JSON.parse(readOutput('task/bench.json')), report);
  t.match(report, { format: 'mjgym-bench', version: 1, type: 'puck', cameras: ['16 x 16'] });
  t.equal(report.egl_device, null);
  t.strictSame(
    report.recommended.map((recommendation) => recommendation.renderer),
    ['none', 'cpu'],
  );
  t.equal(report.cases.length + report.skipped.length, 2 * (4 + 1));
  const flags = report.recommended[1].flags.split(' ');
  const evaluation = [
    'eval',
    ...task,
    ...flags,
    '--policy.type=zero',
    '--eval.n_episodes=1',
    '--eval.n_videos=0',
  ];
  t.match(runMjgym(evaluation, { cwd }), { status: 0 });
});

t.test('a model file gets a chart with a bar for each case, and its name as text', async (t) => {
  const { stdout } = runBench([
    `--model=${SPECIAL_CHARACTER_NAME}`,
    '--env.renderer=cpu',
    '--env.width=8',
    '--output_dir=model',
  ]);
  t.match(stdout, /new Batch\(model, \{ size: \d+, threads: \d+ \}\)/);
  t.notMatch(stdout, 'ended in an error');
  const chart = new DOMParser().parseFromString(readOutput('model/bench.svg'), 'image/svg+xml');
  t.match(chart.getElementsByTagName('title')[0].textContent, SPECIAL_CHARACTER_NAME);
  t.equal(
    chart.getElementsByTagName('rect').length,
    1 + JSON.parse(readOutput('model/bench.json')).cases.length,
  );
});

t.test('a model that diverges is reported', async (t) => {
  const { stdout } = runBench([
    '--model=unstable.xml',
    '--env.renderer=cpu',
    '--env.width=8',
    '--num_envs=1',
  ]);
  t.match(stdout, /\d+ episodes ended in an error/);
});

t.test('invalid flags are rejected', async (t) => {
  const invalidCases = [
    [['--model=unstable.xml', '--env.type=aloha'], 'not both'],
    [['--model=absent.xml'], 'There is no file at'],
    [['--model=unstable.xml', '--env.renderer=egl'], 'egl renderer'],
    [['--python=no-such-python', '--seconds=1000'], "no-such-python cannot run LeRobot's env"],
    [[PUCK, '--python=python3'], 'can time metaworld in LeRobot, but not puck'],
  ];
  for (const [flags, stderr] of invalidCases)
    t.match(runBench([...flags, '--output_dir=refused'], { MUJOCO_EGL_DEVICE_ID: '999' }), {
      status: 1,
      stderr,
    });
  t.notOk(existsSync(join(cwd, 'refused/bench.json')));
});
