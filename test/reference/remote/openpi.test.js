// Compares mjgym's requests with those that openpi's example clients build from the Python envs.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { connectPolicy, makeVec, Rng } from 'mjgym';
import t from 'tap';
import { encodeArray } from '#lib/policy/remote/arrays.js';
import { resizeWithPad } from '#lib/policy/remote/resize.js';
import { PolicySocket } from '#lib/policy/remote/socket.js';
import { useLiberoAssets } from '../../support/benchmarks/libero-assets.js';
import { MIN_PSNR } from '../../support/benchmarks/libero-compare.js';
import { runPython } from '../../support/process/python.js';
import { getScriptPath, PYTHON } from './support.js';

t.setTimeout(600_000);
useLiberoAssets();
const directory = t.testdir();
for (const name of ['libero', 'aloha'])
  runPython(name, getScriptPath('raw_observation.py'), [name, join(directory, name)]);

const peer = spawn(PYTHON, [getScriptPath('openpi_peer.py'), directory], {
  stdio: ['ignore', 'pipe', 'inherit'],
});
t.teardown(() => peer.kill());
const lines = createInterface(peer.stdout)[Symbol.asyncIterator]();
const readNextLine = async () => JSON.parse((await lines.next()).value);
const url = `ws://127.0.0.1:${await readNextLine()}`;

const libero = { type: 'libero', task: 'libero_goal', taskId: 8 };
for (const [title, env, steps, minPsnr] of [
  [
    'LIBERO, drawn at 256 pixels as openpi draws it',
    { ...libero, observationWidth: 256, observationHeight: 256 },
    5,
    MIN_PSNR,
  ],
  // Downscaling from 360 pixels gives slightly sharper edges. A flipped or swapped image is below 20 dB.
  ['LIBERO, at its default size', libero, 5, 37],
  ['ALOHA', { type: 'aloha', task: 'AlohaTransferCube-v0' }, 10, MIN_PSNR],
]) {
  t.test(title, async (t) => {
    const [envs, policy] = [await makeVec(env), await connectPolicy({ endpoint: `${url}/${env.type}` })];
    t.teardown(() => Promise.all([envs.close(), policy.close()]));
    const chunk = await policy.start({ envs, seeds: [1000] }).act(await envs.reset({ seed: 1000 }), []);
    const { size } = envs.actionSpace;
    const data = Float32Array.from({ length: steps * size }, (_, index) => Math.floor(index / size) / 100);
    t.strictSame(chunk, { data, shape: [1, steps, size] });

    const { actual, expected, errors } = await readNextLine();
    t.strictSame(actual, expected);
    for (const [key, error] of Object.entries(errors)) {
      const psnr = 20 * Math.log10(255 / error);
      // mjgym's state observations are float32.
      if (key.endsWith('state')) t.ok(error < 1e-6, `${key} differs by ${error}`);
      else t.ok(psnr >= minPsnr, `${key} at ${psnr.toFixed(1)} dB`);
    }
  });
}

t.test('images are resized to the same bytes', async (t) => {
  const socket = new PolicySocket(`${url}/resize`, { name: 'The peer', timeoutS: 60 });
  t.teardown(() => socket.close());
  await socket.metadata;
  const random = new Rng(0);
  const randomSizes = Array.from({ length: 40 }, () => [0, 0, 0].map(() => random.integers(10, 90)));
  for (const [height, width, side] of [[360, 360, 224], [480, 640, 224], [224, 224, 224], ...randomSizes]) {
    const data = Uint8Array.from({ length: height * width * 3 }, () => 256 * random.random());
    const raw = { data, shape: [height, width, 3] };
    await socket.request({ raw: encodeArray(raw), size: side, image: encodeArray(resizeWithPad(raw, side)) });
    t.strictSame((await readNextLine()).errors, { image: 0 }, `${height} x ${width} to ${side}`);
  }
});
