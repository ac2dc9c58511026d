// Tests the help text and flag errors of every command.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { Benchmark, getIntegration, registeredTypes } from 'mjgym';
import t from 'tap';
import { parseCommand, runCommand } from '#lib/cli/command.js';
import parity from '#lib/cli/parity-command.js';
import { getPackagePath } from '#lib/common/paths.js';
import { runMjgym } from '../support/process/cli.js';

process.chdir(t.testdir({ 'run.yaml': 'env: { type: aloha }\npolicy: { type: zero }' }));
t.teardown(() => process.chdir(getPackagePath()));

const TYPES = registeredTypes();
const names = readdirSync(getPackagePath('lib/cli/commands')).map((file) => file.replace('.ts', ''));
const commands = new Map([['check-sim-parity', parity]]);
for (const name of names)
  commands.set(`mjgym ${name}`, (await import(`#lib/cli/commands/${name}.js`)).default);

/** Splits a command line into the arguments that a shell would pass. */
const splitShellWords = (line) =>
  execFileSync('bash', ['-c', `printf '%s\\0' _ ${line}`], { encoding: 'utf8' })
    .split('\0')
    .slice(1, -1);

async function captureHelp(t, name) {
  const stdoutCapture = t.capture(process.stdout, 'write', () => true);
  await runCommand(name, 'Summary', commands.get(name), ['--help']);
  stdoutCapture.restore();
  return stdoutCapture.args().join();
}

t.test('the overview lists every command, and a mistyped one gets the nearest', async (t) => {
  const { stdout } = runMjgym([]);
  for (const name of names) t.match(stdout, `\n  ${name} `);
  t.match(runMjgym(['evl']), { status: 1, stderr: "Did you mean 'eval'" });
  t.match(runMjgym(['check-sim-parity']), { status: 1, stderr: 'another program: check-sim-parity' });
});

t.test("another command's spelling of a flag suggests this command's", async (t) => {
  const cases = [
    ['mjgym record', '--env.type=aloha', '--robot.env.type'],
    ['mjgym record', '--eval.batch_size=2', '--batch_size'],
    ['mjgym eval', '--robot.env.type=aloha', '--env.type'],
    ['mjgym eval', '--sim.task=mt10', '--env.task'],
    ['mjgym eval', '--sim.type=aloha', '--env.type'],
    ['mjgym serve', '--env.type=aloha', '--sim.type'],
  ];
  for (const [name, inputFlag, expectedFlag] of cases)
    await t.rejects(parseCommand(name, commands.get(name), [inputFlag]), {
      message: `Did you mean '${expectedFlag}'`,
    });
});

t.test('the start of a name is enough for a hint', async (t) => {
  t.throws(() => new Benchmark({ type: 'metaworld', task: 'push' }), /Did you mean 'push-v3'/);
  t.throws(() => new Benchmark({ type: 'aloha', task: 'AlohaTr' }), /Did you mean 'AlohaTransferCube-v0'/);
});

for (const [name, command] of commands) {
  t.test(name, async (t) => {
    const help = await captureHelp(t, name);
    const examples = help.split('Examples:\n')[1].trim().split(/\n +/);
    const argumentLists = examples.map((example) => splitShellWords(example.slice(name.length)));
    for (const [index, example] of examples.entries()) {
      t.ok(example.startsWith(name), example);
      await t.resolves(parseCommand(name, command, argumentLists[index]), 'parses');
    }

    // Uses the last example, because parsing the first `bench` example registers its model.
    const parseWithFlag = (flag) => parseCommand(name, command, [...argumentLists.at(-1), flag]);
    const [flag] = /--[\w.]+(?= [<[])/.exec(help);
    await t.rejects(parseWithFlag(`${flag}x=1`), { message: `Did you mean '${flag}'` }, `${flag}x`);
    const unwrapped = help.replace(/\n {8,}/g, ' ');
    for (const [, withChoices, choice] of unwrapped.matchAll(/(--[\w.]+) <.*\(one of ([\w-]+)/g)) {
      const typo = `${withChoices}=${choice}x`;
      await t.rejects(parseWithFlag(typo), { message: `Did you mean '${choice}'` }, typo);
    }
  });
}

t.test('a mistyped task or option value of any benchmark gets the nearest match', async (t) => {
  for (const type of TYPES) {
    const { defaultTask, suites } = getIntegration(type);
    for (const task of [defaultTask, suites[0]])
      t.throws(
        () => new Benchmark({ type, task: `x${task}` }),
        { message: /Did you mean/ },
        `${type} x${task}`,
      );
    const flags = [`--env.type=${type}`, '--env.obs_type=stat'];
    await t.rejects(parseCommand('', commands.get('mjgym list'), flags), { message: "Did you mean 'state'" });
  }
});
