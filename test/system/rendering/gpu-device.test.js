// Tests the gpu renderer's device selection, call counts and failures, through a libEGL proxy.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { runMjgym } from '../../support/process/cli.js';
import { runScript } from '../../support/process/script.js';

const directory = t.testdir();
const proxySource = getPackagePath('test/system/rendering/egl_proxy.c');
execFileSync('cc', ['-shared', '-fPIC', '-o', join(directory, 'libEGL.so.1'), proxySource, '-ldl']);
const systemLibrary = execFileSync('cc', ['-print-file-name=libEGL.so.1'], { encoding: 'utf8' }).trim();
copyFileSync(systemLibrary, join(directory, 'system-egl.so'));

const PROXY_ENV = {
  ...process.env,
  LD_LIBRARY_PATH: directory,
  TMPDIR: directory,
  PROXY_TARGET: join(directory, 'system-egl.so'),
  MUJOCO_EGL_DEVICE_ID: '0',
};

const PRELUDE = `
  import { Batch, Model, Renderer } from 'mjgym';
  const model = Model.fromString('<mujoco><worldbody><geom size="1"/></worldbody></mujoco>');
  const batch = new Batch(model, { size: 64 });
  batch.forward();
  const renderer = new Renderer(model, { width: 16, height: 16, backend: 'gpu' });
  const tryRender = () => {
    try {
      return renderer.render(batch.data[0]).data.join();
    } catch ({ code, message }) {
      return { code, message };
    }
  };
  const print = (value) => console.log(JSON.stringify(value));`;

function runWithProxy(source, env = {}) {
  const { stdout, stderr } = runScript(`${PRELUDE}; ${source}`, { env: { ...PROXY_ENV, ...env } });
  if (!stdout) throw new Error(stderr);
  return { result: JSON.parse(stdout), stderr };
}

t.test('a software device is used only when it is named', async (t) => {
  const { result } = runWithProxy(
    'try { print(renderer.device) } catch ({ message }) { print({ message }) }',
    {
      MUJOCO_EGL_DEVICE_ID: '',
    },
  );
  t.match(
    result,
    result.name ? { isSoftware: false } : { message: /gpu renderer has no usable GPU.*software/ },
  );
});

t.test('a batch takes a few submissions, each of 3 dispatches and 1 wait', async (t) => {
  const { result, stderr } = runWithProxy(
    'renderer.view().renderBatch(batch.data); print(renderer.getGpuStatistics())',
    { PROXY_COUNT: '1' },
  );
  t.equal(result.frameCount, 64);
  t.ok(result.submissionCount < 64, `${result.submissionCount} submissions`);
  t.same(JSON.parse(stderr), [3 * result.submissionCount, result.submissionCount]);
});

t.test('a device failure is an error, and the renderer recovers with the device', async (t) => {
  const cases = {
    memory: /failed while allocating \d+ MiB: the device is out of memory/,
    fence: /lost its device/,
    dispatch: /lost its device/,
  };
  const expected = runWithProxy('print(tryRender())').result;
  for (const [fault, message] of Object.entries(cases)) {
    const source = `const failure = tryRender(); delete process.env.PROXY_FAULT; print([failure, tryRender()])`;
    const [failure, frame] = runWithProxy(source, { PROXY_FAULT: fault }).result;
    t.match(failure, { code: 'GPU_ERROR', message }, fault);
    t.equal(frame, expected);
  }
  t.match(runWithProxy('print(tryRender())', { PROXY_FAULT: 'version' }).result, {
    code: 'EGL_UNAVAILABLE',
    message: /needs OpenGL 4\.3 or later, and this device has 3\./,
  });
});

t.test('concurrent processes spread over the GPUs, and a finished one frees its GPU', async (t) => {
  const env = { ...PROXY_ENV, MUJOCO_EGL_DEVICE_ID: '', PROXY_GPUS: '3' };
  const script = `${PRELUDE}; print(renderer.device.index); process.stdin.resume()`;
  const startProcess = async () => {
    const child = spawn(process.execPath, ['--input-type=module', '--eval', script], {
      cwd: getPackagePath(),
      env,
    });
    t.teardown(() => child.kill());
    const [output] = await once(child.stdout, 'data');
    return { child, index: Number(output) };
  };
  const processes = await Promise.all([1, 2, 3].map(startProcess));
  t.same(processes.map(({ index }) => index).sort(), [0, 1, 2]);
  processes[1].child.kill('SIGKILL');
  await once(processes[1].child, 'exit');
  t.equal((await startProcess()).index, processes[1].index);
});

t.test('results record the device, and shards from different devices are not merged', async (t) => {
  const evaluateShard = (shard, deviceName) => {
    const outputDirectory = join(directory, `${shard}-${deviceName}`);
    const args = [
      'eval',
      ...['--env.type=gymnasium', '--env.task=Reacher-v5', '--env.renderer=gpu', '--policy.type=random'],
      ...[
        '--eval.n_episodes=2',
        '--eval.n_videos=0',
        `--shard=${shard}/2`,
        `--output_dir=${outputDirectory}`,
      ],
    ];
    t.equal(runMjgym(args, { env: { ...PROXY_ENV, PROXY_NAME: deviceName } }).status, 0);
    return outputDirectory;
  };
  const [first, same, different] = [
    evaluateShard(0, 'A100'),
    evaluateShard(1, 'A100'),
    evaluateShard(1, 'H100'),
  ];
  const merged = join(directory, 'merged');
  t.match(runMjgym(['merge', first, different, `--output_dir=${merged}`]), {
    status: 1,
    stderr: /renderer_device.*A100.*H100/,
  });
  t.equal(runMjgym(['merge', first, same, `--output_dir=${merged}`]).status, 0);
  t.match(JSON.parse(readFileSync(join(merged, 'eval_info.json'))).mjgym, {
    renderer: 'gpu',
    renderer_device: 'A100',
  });
});
