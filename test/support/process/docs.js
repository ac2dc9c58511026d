// Runs a doc page's code blocks in a new project that has mjgym installed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import tap from 'tap';
import { getPackagePath } from '#lib/common/paths.js';

/** Appended to each command of that name, overriding the page's flags, to shorten the run. */
const DEFAULT_EXTRA_FLAGS = { eval: '--eval.n_episodes=1 --eval.max_episode_steps=2 --eval.n_videos=0' };

const RUNNERS = { js: [process.execPath, '--input-type=module', '--eval'], sh: ['bash', '-ec'] };

/** Files that the pages assume to exist. */
export const ARM = `<mujoco><worldbody><camera name="front" pos="0 0 2"/>
  <body><joint name="hinge"/><geom size=".1"/></body></worldbody><actuator><motor joint="hinge"/></actuator></mujoco>`;
export const ZERO_POLICY = `export default {
  start: ({ envs }) => ({ act: () => new Float32Array(envs.numEnvs * envs.actionSpace.size) }),
};`;

/** A page's fenced blocks. Those marked `text` are diagrams and printed output, not code. */
export function readCodeBlocks(path) {
  const fences = readFileSync(getPackagePath(path), 'utf8').matchAll(/^( *)```(\w*)\n(.*?)^\1```/gms);
  return [...fences]
    .map(([, indent, language, code]) => ({
      language,
      code: code.replace(new RegExp(`^${indent}`, 'gm'), ''),
    }))
    .filter(({ language }) => language !== 'text');
}

class DocPage {
  /** The project directory. */
  cwd = mkdtempSync(join(tmpdir(), 'mjgym-docs-'));
  /** Environment variables for every block. */
  env = {};
  #t;
  #blocks;
  #remainingBlocks;

  constructor(t, path) {
    this.#t = t;
    this.#blocks = readCodeBlocks(path);
    this.#remainingBlocks = new Set(this.#blocks);
    t.teardown(() => rmSync(this.cwd, { recursive: true, force: true }));
    this.write('package.json', '{ "type": "module" }');
    this.link('node_modules/mjgym', getPackagePath());
    this.link('node_modules/zod', getPackagePath('node_modules/zod'));
    this.write('node_modules/.bin/check-sim-parity', createLauncherScript('check-sim-parity'), 0o755);
    this.shorten(DEFAULT_EXTRA_FLAGS);
  }

  write(name, content, mode) {
    mkdirSync(dirname(join(this.cwd, name)), { recursive: true });
    writeFileSync(join(this.cwd, name), content, { mode });
  }

  link(name, target) {
    mkdirSync(dirname(join(this.cwd, name)), { recursive: true });
    symlinkSync(target, join(this.cwd, name));
  }

  /** Sets the flags that are added to mjgym's commands, such as `{ record: '--dataset.num_episodes=1' }`. */
  shorten(flags) {
    const cases = Object.entries(flags).map(([name, extraFlags]) => `${name}) set -- "$@" ${extraFlags};;`);
    this.write(
      'node_modules/.bin/mjgym',
      createLauncherScript('mjgym', `case $1 in ${cases.join(' ')} esac`),
      0o755,
    );
  }

  /** Returns the code of the one block that contains `substring`, and marks that block as handled. */
  take(substring) {
    return this.#takeBlock(substring).code;
  }

  /** Saves a block as a file, for later blocks to use. */
  save(substring, name) {
    this.write(name, this.take(substring));
  }

  /** Runs a js or sh block, after `edit` has rewritten it, and asserts that it succeeds. */
  run(substring, edit = (code) => code) {
    const { language, code } = this.#takeBlock(substring);
    return this.#assertSucceeds(language, edit(code));
  }

  /** Runs setup commands that are not on the page, such as those that create a block's inputs. */
  shell(commands) {
    return this.#assertSucceeds('sh', commands);
  }

  /** Starts a server's command, which is stopped when the page's test ends. */
  start(command) {
    const child = this.#spawn('sh', `exec ${command}`);
    this.#t.teardown(() => child.kill());
    return child;
  }

  async runRemainingBlocks() {
    for (const { language, code } of this.#remainingBlocks) await this.#assertSucceeds(language, code);
  }

  #takeBlock(substring) {
    const matches = this.#blocks.filter(({ code }) => code.includes(substring));
    if (matches.length !== 1)
      throw new Error(`${matches.length} blocks contain ${JSON.stringify(substring)}, not one.`);
    this.#remainingBlocks.delete(matches[0]);
    return matches[0];
  }

  #spawn(language, code) {
    if (!RUNNERS[language]) throw new Error(`No test takes this ${language} block:\n${code}`);
    const [command, ...args] = RUNNERS[language];
    const env = { ...process.env, ...this.env };
    env.PATH = `${join(this.cwd, 'node_modules/.bin')}${delimiter}${env.PATH}`;
    return spawn(command, [...args, code], { cwd: this.cwd, env });
  }

  async #assertSucceeds(language, code) {
    const child = this.#spawn(language, code);
    const [[status], stdout, stderr] = await Promise.all([
      once(child, 'close'),
      text(child.stdout),
      text(child.stderr),
    ]);
    this.#t.equal(status, 0, code.trim().split('\n').at(-1), { code, stdout, stderr });
    for (const [, expectedOutput] of code.matchAll(/^console\.log\(.*\); \/\/ (.*)/gm))
      this.#t.match(stdout, expectedOutput, `prints ${expectedOutput}`);
    return { stdout, stderr };
  }
}

function createLauncherScript(name, preamble = '') {
  return `#!/bin/sh\n${preamble}\nexec "${process.execPath}" "${getPackagePath(`dist/cli/${name}.js`)}" "$@"\n`;
}

/**
 * Tests every block of a page. `prepare(page, t)` handles the blocks that need setup; the other js and sh
 * blocks then run unchanged, in order, and a block in any other language fails. A comment after a top-level
 * `console.log` must appear in the block's output.
 */
export function testPage(path, prepare) {
  return tap.test(path, async (t) => {
    const page = new DocPage(t, path);
    await prepare?.(page, t);
    await page.runRemainingBlocks();
  });
}
