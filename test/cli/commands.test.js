import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { MJGYM, readEvalInfo, runMjgym } from '../support/process/cli.js';

const PUCK = `--env.module=${getPackagePath('test/eval/fixtures/puck.js')}`;
const POLICY = `--policy.module=${getPackagePath('test/eval/fixtures/chunk-policy.js')}`;
const EVAL = ['eval', PUCK, POLICY, '--eval.n_episodes=12', '--eval.batch_size=3'];

const cwd = t.testdir({
  'run.yaml': `env:\n  module: ${PUCK.split('=')[1]}\n  hazard: true\npolicy:\n  type: expert\n`,
});
const runCli = (args, env) => runMjgym(args, { cwd, env });
const readPerTask = (directory) => readEvalInfo(join(cwd, directory)).per_task;
const referenceRun = runCli([...EVAL, '--output_dir=clean']);

t.test('eval prints rates with their intervals', async (t) => {
  t.equal(referenceRun.status, 0, referenceRun.stderr);
  t.match(referenceRun.stdout, /lines 0 line-0.1 +12\/12 +100.0% +75.8% to 100.0%/);
  t.match(referenceRun.stdout, /MuJoCo 4.2.0, cpu renderer/);
});

t.test('a config file, the default output directory, and the exit code for episode errors', async (t) => {
  const { status, stdout, stderr } = runCli(['eval', '--config_path=run.yaml', '--eval.n_episodes', '4']);
  t.equal(status, 2);
  t.match(stdout, /Results: outputs\/eval\/\d{4}-\d\d-\d\d\/\d\d-\d\d-\d\d_puck_expert\/eval_info.json/);
  t.match(stderr, /2 of 8 episodes ended in an error.*\n +simulation: .*lines_0 episode 2 and 1 more/);
});

for (const [signal, expectedExit] of [
  ['SIGKILL', { signal: 'SIGKILL' }],
  ['SIGINT', { status: 130, stderr: /--resume/ }],
]) {
  t.test(`resume after ${signal}`, async (t) => {
    const args = [...EVAL, `--output_dir=${signal}`];
    t.match(runCli(args, { DIE_AT_SEED: '1007', DIE_BY: signal }), expectedExit);
    t.equal(
      readFileSync(join(cwd, signal, 'journal.jsonl'), 'utf8')
        .trim()
        .split('\n').length,
      1 + 6,
    );
    t.equal(runCli([...args, '--resume']).status, 0);
    t.strictSame(readPerTask(signal), readPerTask('clean'));
  });
}

t.test('resume after the disk fills', async (t) => {
  const args = [...EVAL, '--output_dir=full'];
  // With its signal ignored, a limit on file size fails writes part-way, as a full disk does.
  const node = [process.execPath, '--import=data:text/javascript,process.on("SIGXFSZ",()=>{})', MJGYM];
  const limitedRun = spawnSync('sh', ['-c', 'ulimit -f 6; exec "$@"', 'sh', ...node, ...args], {
    cwd,
    encoding: 'utf8',
  });
  t.match(limitedRun, { status: 1, stderr: /Cannot write .*journal.jsonl .*resume/ });
  t.equal(runCli([...args, '--resume']).status, 0);
  t.strictSame(readPerTask('full'), readPerTask('clean'));
});

t.test('shard, merge and compare', async (t) => {
  for (const index of [0, 1]) runCli([...EVAL, `--shard=${index}/2`, `--output_dir=part${index}`]);
  t.equal(runCli(['merge', 'part0', 'part1', '--output_dir=merged']).status, 0);
  t.strictSame(readPerTask('merged'), readPerTask('clean'));

  runCli(['eval', PUCK, '--policy.type=zero', '--eval.n_episodes=12', '--output_dir=zero']);
  t.match(
    runCli(['compare', 'zero', 'merged', '--html=pages/diff.html']).stdout,
    /B succeeds more often than A.* over 24 pairs/,
  );
  t.match(readFileSync(join(cwd, 'pages/diff.html'), 'utf8'), 'lines 1 line-0.7');
});

t.test('without ffmpeg the run finishes with a notice', async (t) => {
  const { status, stderr } = runCli([...EVAL, '--env.image_size=16', '--output_dir=blind'], { PATH: '' });
  t.equal(status, 0);
  t.equal(stderr.match(/ffmpeg is not on PATH/g).length, 1);
  t.strictSame(readPerTask('blind'), readPerTask('clean'));
  t.notOk(existsSync(join(cwd, 'blind/videos')));
});

t.test('help lists benchmark-specific flags', async (t) => {
  t.match(
    runCli(['eval', PUCK, '--help']).stdout,
    /--env.image_size <integer> +0 has no camera \(default: 0\)/,
  );
});

t.test('usage errors give the closest match and no stack trace', async (t) => {
  const cases = [
    [['eval', '--env.type=alhoa'], "Did you mean 'aloha'"],
    [[...EVAL, '--env.hazzard=true'], "Did you mean '--env.hazard'"],
    [[...EVAL, '--env.image_size=-1'], /--env.image_size: .*got -1/],
    [['eval', '--policy.type=zero'], /--env.type is required. Choices: .*aloha/],
    [['eval', '--env.type=aloha', '--policy.type=act'], /Choices: expert.*\n.*give --policy.path/],
    [['eval', '--config_path=absent.yaml'], /There is no file or directory at .*absent.yaml/],
    [['compare', 'absent', 'clean'], /There is no file or directory at .*absent\./],
    [['eval', '--env.obs_type=state'], 'own flags need --env.type'],
    [
      [...EVAL, '--output_dir=clean/eval_info.json'],
      /Cannot use .*eval_info.json: a path component is a file/,
    ],
    [['serve'], /--sim.type is required.\nExample: mjgym serve --sim.type=/],
    [[...EVAL, '--output_dir=my', 'results'], "got 'results'. A value with spaces needs quotes"],
    [['eval', PUCK], 'Choose one policy'],
    [['eval', '--env.type=gymnasium', '--policy.type=expert', '--output_dir=refused'], 'no scripted expert'],
    [[...EVAL, '--output_dir=clean'], 'already holds results'],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = runCli(args);
    t.match(
      { status, stderr, hasStack: /\n +at /.test(stderr) },
      { status: 1, stderr: message, hasStack: false },
    );
  }
  t.notOk(existsSync(join(cwd, 'refused')));
});

t.test('list', async (t) => {
  t.match(runCli(['list']).stdout, /aloha \(MuJoCo 3.3.1\)/);
  t.match(runCli(['list', PUCK]).stdout, /lines +1 +line-0.7 +20 +Push the puck past 0.7/);
});

t.test('doctor', async (t) => {
  t.match(runCli(['doctor', PUCK], { PATH: '' }), { status: 0, stdout: /missing +ffmpeg[\s\S]*ok +puck/ });
});
