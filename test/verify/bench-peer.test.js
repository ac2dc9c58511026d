import t from 'tap';
import { runMjgym } from '../support/process/cli.js';
import { getPythonPath } from '../support/process/python.js';

t.test("mjgym bench times LeRobot's env beside the cases that use every core", async (t) => {
  const flags = [
    '--env.renderer=cpu',
    '--num_envs=1',
    '--seconds=1',
    `--python=${getPythonPath('metaworld')}`,
  ];
  const { stdout, stderr } = runMjgym(['bench', ...flags, '--json'], { cwd: t.testdir() });
  const { cases, machine } = JSON.parse(stdout || stderr);
  t.strictSame(
    cases.filter((item) => item.lerobot_steps_per_second > 0).map((item) => [item.renderer, item.threads]),
    [
      ['none', machine.cores],
      ['cpu', machine.cores],
    ],
  );
});
