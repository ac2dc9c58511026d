// Measures one case of sweep.js in mjgym; probe.py does so in Python. Prints milliseconds and MiB as JSON.
import { getPeakRssMiB } from '../../test/support/process/memory.js';

const SEED = 20_270_102;

const start = performance.now();
const { Data, Model, make, makeVec, Renderer } = await import('mjgym');
const importMs = performance.now() - start;
const { createActionSampler, measureCallRate } = await import('#lib/bench/throughput.js');
const measureMs = async (call) => 1000 / (await measureCallRate(call, { seconds: 0.4, minCalls: 3 }));

/**
 * Returns the result of `call`, a program's first operation, and the milliseconds of the import plus the
 * call.
 */
async function timeFromImport(call) {
  const callStart = performance.now();
  const value = await call();
  return [value, importMs + performance.now() - callStart];
}

const PROBES = {
  async env({ config }) {
    const [env, firstStepMs] = await timeFromImport(() => {
      const instance = make(config);
      instance.reset({ seed: SEED });
      instance.step(instance.actionSpace.sample());
      return instance;
    });
    const sampleActions = createActionSampler(env.actionSpace);
    const step = await measureMs(() => {
      const { terminated, truncated } = env.step(sampleActions());
      if (terminated || truncated) env.reset();
    });
    return { import: importMs, first: firstStepMs, step, reset: await measureMs(() => env.reset()) };
  },

  async model({ path }) {
    const load = await measureMs(() => Model.fromFile(path).dispose());
    const model = Model.fromFile(path);
    const dataMs = await measureMs(() => new Data(model).dispose());
    const data = new Data(model);
    const step = await measureMs(() => {
      data.reset();
      for (let index = 0; index < 20; index++) data.step();
    });
    const bodies = Array.from({ length: model.nbody - 1 }, (_, index) => `b${index}`);
    const names = await measureMs(() => bodies.map((name) => data.body(name).xpos[2]));
    const renderer = new Renderer(model);
    const frame = await measureMs(() => {
      data.step();
      renderer.render(data);
    });
    return { load, data: dataMs, step: step / 20, names, frame };
  },

  async batch({ config, timing }) {
    const [envs, firstStepMs] = await timeFromImport(async () => {
      const instance = await makeVec({ ...config, autoreset: 'same-step' });
      await instance.reset({ seed: SEED });
      await instance.step(new Float32Array(instance.numEnvs * instance.actionSpace.size));
      return instance;
    });
    const sampleActions = createActionSampler(envs.actionSpace, envs.numEnvs);
    return {
      first: firstStepMs,
      rate:
        envs.numEnvs * (await measureCallRate(() => envs.step(sampleActions()), { ...timing, warmUp: 0.3 })),
    };
  },
};

const job = JSON.parse(process.argv[2]);
console.log(JSON.stringify({ ...(await PROBES[job.kind](job)), memory: getPeakRssMiB() }));
