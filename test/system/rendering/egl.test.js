import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { make, makeVec, Renderer } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { runScript } from '../../support/process/script.js';
import { createEditableScene } from '../../support/rendering/editable-scene.js';
import { MIN_PSNR } from '../../support/rendering/frames.js';
import { computePsnr } from '../../support/rendering/images.js';
import { testRendererContract } from '../../support/rendering/renderer-contract.js';
import { REFERENCE } from '../../support/rendering/replay.js';

const data = createEditableScene();

/** Returns `new Renderer(model, { backend: 'egl', device }).device` as evaluated in a child process. */
function probeDevice(env, device) {
  const script = `
    import { Model, Renderer } from 'mjgym';
    try {
      const renderer = new Renderer(Model.fromString('<mujoco/>'), ${JSON.stringify({ backend: 'egl', device })});
      console.log(JSON.stringify(renderer.device));
    } catch ({ code, message }) {
      console.log(JSON.stringify({ code, message }));
    }`;
  const options = {
    cwd: getPackagePath(),
    encoding: 'utf8',
    env: { ...process.env, MUJOCO_EGL_DEVICE_ID: '', ...env },
  };
  const { stdout, stderr } = spawnSync(process.execPath, ['--input-type=module', '--eval', script], options);
  return { ...JSON.parse(stdout), stderr };
}

t.test('no context is made before the first frame', async (t) => {
  const countThreads = () => readdirSync('/proc/self/task').length;
  const before = countThreads();
  const renderer = new Renderer(data.model, { width: 8, height: 8, threads: 1, ...REFERENCE });
  renderer.view({ camera: 'front' });
  t.equal(countThreads(), before);
  renderer.render(data);
  t.ok(countThreads() > before);
});

testRendererContract(t, REFERENCE);

t.test('the device asked for is used and named, and never another', async (t) => {
  t.match(probeDevice({}, 0), { index: 0, name: /\w/, stderr: /^$/ });
  t.match(probeDevice({ MUJOCO_EGL_DEVICE_ID: '0' }), { index: 0 });
  t.match(probeDevice({ MUJOCO_EGL_DEVICE_ID: '99' }, 0), { index: 0 }, 'the option goes over the variable');
  t.match(probeDevice({}, 99), { code: 'EGL_UNAVAILABLE', message: /no usable device 99\. EGL lists: 0 \(/ });
  t.match(probeDevice({ MUJOCO_EGL_DEVICE_ID: '99' }), {
    message: /device 99 \(from MUJOCO_EGL_DEVICE_ID\)/,
  });
  t.match(probeDevice({ MUJOCO_EGL_DEVICE_ID: '0,1' }), {
    message: /MUJOCO_EGL_DEVICE_ID must be one device's index/,
  });
});

t.test('a software device is never reported as a GPU', async (t) => {
  const [defaultDevice, gpu] = [probeDevice({}), probeDevice({}, 'gpu')];
  t.equal(defaultDevice.isSoftware, /llvmpipe|softpipe/.test(defaultDevice.name));
  t.equal(/found no GPU/.test(defaultDevice.stderr), defaultDevice.isSoftware, 'falling back on it warns');
  t.match(
    gpu,
    defaultDevice.isSoftware
      ? { code: 'EGL_UNAVAILABLE', message: /no usable GPU/ }
      : { name: defaultDevice.name },
  );
});

t.test('a missing library or driver says what to install', async (t) => {
  const directory = t.testdir({ 'libEGL.so.1': '' });
  t.match(probeDevice({ LD_LIBRARY_PATH: directory }), {
    code: 'EGL_UNAVAILABLE',
    message: /apt install libegl1/,
  });
  t.match(probeDevice({ __EGL_VENDOR_LIBRARY_DIRS: directory }), {
    code: 'EGL_UNAVAILABLE',
    message: /libegl-mesa0/,
  });
});

const SMALL_ENVS = { type: 'metaworld', task: 'push-v3', observationWidth: 64, observationHeight: 64 };
process.env.MUJOCO_EGL_DEVICE_ID = '0';

t.test('a batch of envs shares one upload', async (t) => {
  const measureRssMiB = (numEnvs) => {
    const { stdout } = runScript(`
      import { makeVec } from 'mjgym';
      const envs = await makeVec(${JSON.stringify({ ...SMALL_ENVS, renderer: 'egl', numEnvs })});
      await envs.reset({ seed: 0 });
      process.stdout.write(String(process.memoryUsage.rss()));`);
    return Number.parseInt(stdout, 10) / 2 ** 20;
  };
  const extraMiB = measureRssMiB(9) - measureRssMiB(1);
  t.ok(extraMiB < 64, `eight more envs take ${extraMiB.toFixed(0)} MiB, less than one shadow map`);
});

t.test('each env of a batch gets its own frame', async (t) => {
  const envs = await makeVec({ ...SMALL_ENVS, renderer: 'egl', numEnvs: 9, threads: 2 });
  const frames = (await envs.reset({ seed: 5 })).obs['observation.image'].data;
  const env = make(SMALL_ENVS);
  const bytes = frames.length / 9;
  for (let index = 0; index < 9; index++) {
    const { pixels } = env.reset({ seed: 5 + index, episode: index }).obs;
    const scores = Array.from({ length: 9 }, (_, otherIndex) =>
      computePsnr(pixels, frames.subarray(otherIndex * bytes, (otherIndex + 1) * bytes)),
    );
    t.ok(scores[index] >= MIN_PSNR && scores[index] === Math.max(...scores), `env ${index}`);
  }
});
