import { execFileSync } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from '#zod';
import { getErrorMessage } from '../../common/errors.js';
import { getElementCount } from '../../common/tensor.js';
import { openDataset, openDatasetWriter } from '../../dataset/index.js';
import { getIntegration, make, registeredTypes, registerModule } from '../../env/index.js';
import { encoderSchema } from '../../media/codec.js';
import '../../integrations/index.js';
import { describeMachine } from '../../bench/report.js';
import {
  Data,
  ENGINES,
  type EngineVersion,
  Model,
  Renderer,
  type RendererBackend,
} from '../../mujoco/index.js';
import { defineCommand } from '../command.js';

interface Check {
  name: string;
  /** Returns a description of the result, or throws on failure. */
  run(): string | Promise<string>;
  /** Set for an optional component: the features that need it, and how to install it. */
  missingHint?: string;
}

const GRAY_LEVEL = 200;
const BALL_XML = `<mujoco><worldbody><light pos="0 0 2"/>
  <body><freejoint/><geom size=".1" rgba="1 0 0 1"/></body></worldbody></mujoco>`;

function checkEngine(engine: EngineVersion): string {
  const data = new Data(Model.fromString(BALL_XML, { engine }));
  data.step(10);
  if (!(data.qpos[2] < 0)) throw new Error('A dropped ball did not fall.');
  return 'loads and steps';
}

function checkRenderer(backend: RendererBackend): string {
  const model = Model.fromString(BALL_XML);
  const data = new Data(model);
  data.forward();
  using renderer = new Renderer(model, {
    width: 1,
    height: 1,
    backend,
    ...(backend === 'egl' && { device: 0 }),
  });
  const [red, green] = renderer.render(data, { camera: { lookat: [0, 0, 0] } }).data;
  if (!(red > 2 * green)) throw new Error('A red ball was not drawn red.');
  const { device } = renderer;
  return device ? `draws on ${device.name}${device.isSoftware ? ', which is not a GPU' : ''}` : 'draws';
}

function checkBenchmark(type: string): string {
  if (getIntegration(type).isPrepared?.() === false) throw new Error('Its assets have not been downloaded');
  using env = make({ type });
  env.reset({ seed: 0 });
  env.step(new Float32Array(env.actionSpace.size));
  return `${env.spec.name} resets and steps`;
}

function checkFfmpeg(): string {
  const runFfmpeg = (flag: string) => execFileSync('ffmpeg', [flag], { encoding: 'utf8', stdio: 'pipe' });
  if (!runFfmpeg('-encoders').includes('libx264')) throw new Error('This ffmpeg lacks libx264');
  return runFfmpeg('-version').split(' Copyright')[0];
}

/** Encodes frames with the default settings of `mjgym record`, and decodes them again. */
async function checkDatasetVideo(): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), 'mjgym-doctor-'));
  try {
    const shape = [64, 64, 3];
    const writer = await openDatasetWriter(directory, {
      fps: 30,
      features: { image: { dtype: 'video', shape } },
    });
    const episode = writer.begin();
    await episode.add({ image: new Uint8Array(getElementCount(shape)).fill(GRAY_LEVEL) });
    await episode.save({ task: '' }).finally(() => writer.close());
    for await (const { data } of (await openDataset(directory)).frames(0, 'image'))
      if (Math.abs(data[0] - GRAY_LEVEL) > 8)
        throw new Error(`The gray level ${GRAY_LEVEL} was decoded as ${data[0]}`);
    return `encodes and decodes with ${encoderSchema.parse({}).vcodec}`;
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

function createChecks(): Check[] {
  return [
    ...ENGINES.map((engine) => ({ name: `MuJoCo ${engine}`, run: () => checkEngine(engine) })),
    { name: 'cpu renderer', run: () => checkRenderer('cpu') },
    {
      name: 'gpu renderer',
      run: () => checkRenderer('gpu'),
      missingHint: 'Only --env.renderer=gpu needs it.',
    },
    {
      name: 'egl renderer',
      run: () => checkRenderer('egl'),
      missingHint: 'Only --env.renderer=egl needs it.',
    },
    { name: 'ffmpeg', run: checkFfmpeg, missingHint: 'Videos need it on PATH (Debian: apt install ffmpeg).' },
    {
      name: 'dataset video',
      run: checkDatasetVideo,
      missingHint:
        'mjgym record needs it, unless given --dataset.rgb_encoder.vcodec=h264 or --dataset.video=false.',
    },
    ...registeredTypes().map((type) => ({
      name: type,
      run: () => checkBenchmark(type),
      missingHint: getIntegration(type).prepare && 'Its first evaluation downloads its assets.',
    })),
  ];
}

export default defineCommand({
  flags: z.object({
    env: z.object({ module: z.string().optional().describe('Also check your own benchmark') }).prefault({}),
  }),
  examples: ['mjgym doctor'],
  async run({ env }) {
    if (env.module) await registerModule(env.module);
    const { mjgym, node, platform, cores, cpu } = describeMachine();
    console.log(`mjgym ${mjgym}, Node ${node}, ${platform}, ${cores} cores, ${cpu}\n`);
    let exitCode = 0;
    for (const { name, run, missingHint } of createChecks()) {
      const printStatus = (status: string, text: string) =>
        console.log(`${status.padEnd(9)}${name.padEnd(15)}${text}`);
      try {
        printStatus('ok', await run());
      } catch (error) {
        if (missingHint) printStatus('missing', `${missingHint} (${getErrorMessage(error)})`);
        else printStatus('FAILED', getErrorMessage(error));
        if (!missingHint) exitCode = 1;
      }
    }
    return exitCode;
  },
});
