import { homedir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { z } from 'zod';
import { parseFlags, readConfigFile, readRawFlag } from '#lib/cli/flags.js';

const schema = z.object({
  outputDir: z.string().optional(),
  resume: z.boolean().default(false),
  eval: z.object({ nEpisodes: z.int().min(1).default(50), cap: z.int().nullable().default(3) }).prefault({}),
  sim: z
    .object({
      mode: z.enum(['cpu', 'egl']).optional(),
      ids: z.array(z.int()).optional(),
      kwargs: z.record(z.string(), z.unknown()).default({}),
    })
    .prefault({}),
});
const parseLine = (line, options) => parseFlags(schema, line.split(' '), options);

t.test('dotted flags take YAML values, after = or a space', async (t) => {
  const { flags, operands } = parseLine('--eval.n_episodes 7 --sim.ids=[1,2] --eval.cap=None --resume a b');
  t.strictSame(flags, { resume: true, eval: { nEpisodes: 7, cap: null }, sim: { ids: [1, 2], kwargs: {} } });
  t.strictSame(operands, ['a', 'b']);
  t.equal(parseLine('--resume False').flags.resume, false);
  t.equal(parseLine('--output-dir=x').flags.outputDir, 'x');
  t.equal(parseLine('-n 4', { shortFlags: { n: 'eval.n_episodes' } }).flags.eval.nEpisodes, 4);
});

t.test('a negative number is a value, and a repeatable flag keeps each text', async (t) => {
  t.strictSame(parseLine('--eval.cap -12 --resume').flags.eval.cap, -12);
  const repeatable = z.object({ header: z.array(z.string()).default([]).meta({ repeatable: true }) });
  t.strictSame(parseFlags(repeatable, ['--header', 'A: 1', '--header=B: [']).flags.header, ['A: 1', 'B: [']);
});

t.test('string flags are not parsed as YAML', async (t) => {
  const roundTrips = (text) => parseFlags(schema, [`--output_dir=${text}`]).flags.outputDir === text;
  for (const text of ['2024', 'a: b #c', '[x', 'true', 'папка 1', '~x', 'a/~/b'])
    t.ok(roundTrips(text), text);
  const texts = fc.string().filter((text) => !text.startsWith('~'));
  t.equal(fc.check(fc.property(texts, roundTrips), { seed: 1 }).failed, false);
});

t.test('~ is the home directory in a path, on the command line and in a file', async (t) => {
  const home = `${homedir()}/out`;
  t.equal(parseLine('--output_dir=~/out').flags.outputDir, home);
  t.equal(parseLine('--resume', { file: { output_dir: '~/out' } }).flags.outputDir, home);
  t.equal(readRawFlag(['--env.module=~/out'], {}, 'env.module'), home);
});

t.test('~ is left alone in text that is not a path', async (t) => {
  const home = t.testdir({ 'weights.pt': '' });
  const { HOME } = process.env;
  t.teardown(() => Object.assign(process.env, { HOME }));
  process.env.HOME = home;
  const textSchema = schema.extend({ task: z.string().optional(), singleTask: z.string().optional() });
  const parseArguments = (...argv) => parseFlags(textSchema, argv).flags;
  for (const text of ['~', '~/ is home', '~/weights.pt']) {
    t.equal(parseArguments(`--task=${text}`).task, text);
    t.equal(parseArguments(`--single_task=${text}`).singleTask, text);
    t.equal(readRawFlag([`--task=${text}`], {}, 'task'), text);
  }
  const kwargs = { stop: '~', prompt: '~/ is home', xmlFile: '~/new.xml', weights: '~/weights.pt' };
  t.strictSame(parseArguments(`--sim.kwargs=${JSON.stringify(kwargs)}`).sim.kwargs, {
    ...kwargs,
    xmlFile: `${home}/new.xml`,
    weights: `${home}/weights.pt`,
  });
  t.equal(readRawFlag(['--env.task=~/my.bddl'], {}, 'env.task'), `${home}/my.bddl`);
});

t.test('a list needs no brackets', async (t) => {
  t.strictSame(parseLine('--sim.ids=3').flags.sim.ids, [3]);
  t.strictSame(parseLine('--sim.ids=3,4').flags.sim.ids, [3, 4]);
  t.throws(() => parseLine('--sim.ids='), /--sim.ids must be a list/, 'an unset shell variable is no list');
  const unionSchema = z.object({ n: z.union([z.int(), z.array(z.int())]) });
  t.equal(parseFlags(unionSchema, ['--n=3']).flags.n, 3);
  t.strictSame(parseFlags(unionSchema, ['--n=3,4']).flags.n, [3, 4]);
});

t.test('maps merge over the file, and free keys keep their spelling', async (t) => {
  const file = { eval: { n_episodes: 2 }, sim: { kwargs: { gym: { a: 1, b: 2 } } } };
  const { flags } = parseLine('--sim.kwargs.gym.b=3 --sim.kwargs={myKey:\t4}', { file });
  t.strictSame(flags.sim.kwargs, { gym: { a: 1, b: 3 }, myKey: 4 });
  t.equal(flags.eval.nEpisodes, 2);
  t.equal(readRawFlag([], file, 'eval.n_episodes'), '2');
  t.equal(readRawFlag(['--eval.n_episodes', '9'], file, 'eval.n_episodes'), '9');
});

t.test('errors name the flag and the remedy', async (t) => {
  t.throws(() => parseLine('--eval.n_episode=1'), /Did you mean '--eval.n_episodes'/);
  t.throws(() => parseLine('--evl.n_episodes=1'), /Did you mean '--eval.n_episodes'/);
  t.throws(() => parseLine('--n_episodes=1'), /Did you mean '--eval.n_episodes'/);
  t.throws(() => parseLine('--resume', { file: { ouput_dir: 'x' } }), /Did you mean '--output_dir'/);
  t.throws(() => parseLine('--sim.mode=gpu'), /--sim.mode 'gpu'.*Choices: cpu, egl/);
  t.throws(() => parseLine('--eval.n_episodes=0'), /--eval.n_episodes: .*>=1; got 0/);
  t.throws(() => parseLine('--eval.n_episodes=ten'), /--eval.n_episodes must be an integer; got 'ten'/);
  t.throws(() => parseLine('--resume=yes'), /--resume must be true or false; got 'yes'/);
  t.throws(() => parseLine('--sim.obs_type=state'), /options go under --sim.kwargs/);
  t.throws(() => parseLine('—resume'), /two hyphens/);
  t.throws(() => parseLine('--eval.n_episodes'), /needs a value/);
  t.throws(() => parseLine('--sim.ids=[1,'), /--sim.ids is not valid YAML/);
  t.throws(() => parseLine('--__proto__.x=1'), /Unknown flag/);
});

t.test('config files with a BOM, CRLF, tabs or UTF-16', async (t) => {
  const directory = t.testdir({
    'bom and crlf.yaml': '\uFEFFoutput_dir: вывод\r\neval:\r\n  n_episodes: 2\r\n',
    'tabs.yaml': 'eval:\n\tn_episodes: 2\n',
    'wide.yaml': Buffer.from('\uFEFFresume: true', 'utf16le'),
  });
  t.strictSame(readConfigFile(join(directory, 'bom and crlf.yaml')), {
    output_dir: 'вывод',
    eval: { n_episodes: 2 },
  });
  t.throws(() => readConfigFile(join(directory, 'tabs.yaml')), /tabs.yaml is not valid YAML: Tabs/);
  t.throws(() => readConfigFile(join(directory, 'wide.yaml')), /Save it as UTF-8/);
});
