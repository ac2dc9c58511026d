// Ctrl-C and SIGTERM must end each command, in any state of its policy.
import { once } from 'node:events';
import t from 'tap';
import { runMjgym, startMjgym } from '../../support/process/cli.js';
import { readPrintedUrl } from '../../support/viewer/browser.js';
import { connectPage } from '../../support/viewer/live-client.js';

const createModule = (body, close = '') =>
  `import { writeSync } from 'node:fs'; export default { infer() { writeSync(1, 'in infer'); ${body} }, close() { ${close} } };`;
const HANG = 'return new Promise(() => setInterval(() => {}, 1000));';
const cwd = t.testdir({
  'loop.mjs': createModule('for (;;);'),
  'hang.mjs': createModule(HANG, HANG),
  'stall.mjs': createModule('return new Promise(() => {});'),
});
const createEnvFlags = (prefix) => [`--${prefix}.type=gymnasium`, `--${prefix}.task=Hopper-v5`];
let directoryCount = 0;
const COMMANDS = {
  eval: () => [...createEnvFlags('env'), `--output_dir=${directoryCount++}`],
  record: () => [...createEnvFlags('robot.env'), `--dataset.root=${directoryCount++}`],
  rollout: () => createEnvFlags('robot.env'),
  view: () => createEnvFlags('env'),
};

for (const [command, createFlags] of Object.entries(COMMANDS)) {
  for (const [module, signal, signalStatus] of [
    ['loop', 'SIGINT', 130],
    ['hang', 'SIGTERM', 143],
  ]) {
    t.test(`${signal} ends ${command} with the ${module} policy`, async (t) => {
      const { child, ended } = startMjgym(t, [command, ...createFlags(), `--policy.module=./${module}.mjs`], {
        cwd,
      });
      if (command === 'view') {
        const page = await connectPage(await readPrintedUrl(child.stdout));
        page.socket.on('error', () => {});
        page.send({ type: 'ready' });
      }
      await once(child.stdout, 'data');
      child.kill(signal);
      const isNormalEnd = command === 'view' && module === 'hang';
      t.match(await ended, isNormalEnd ? { status: 0 } : { status: signalStatus, stderr: /Stopped/ });
    });
  }
}

t.test('a promise that cannot settle is an error that names the method', async (t) => {
  for (const command of ['eval', 'record', 'rollout']) {
    const result = runMjgym([command, ...COMMANDS[command](), '--policy.module=./stall.mjs'], { cwd });
    t.match(result, { status: 1, stderr: /infer\(\) returned a promise that never settles/ }, command);
  }
});
