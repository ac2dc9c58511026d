// Calls envs, renderers and the controller in random order. A crash would end this process, and fail the file.
import fc from 'fast-check';
import { Batch, Data, Model, make, makeVec, OperationalSpaceController, Renderer, Work } from 'mjgym';
import t from 'tap';
import { ARM } from '../support/fixtures/models.js';
import '../support/fixtures/toy-benchmark.js';

async function createObjects() {
  const model = Model.fromString(ARM);
  const data = new Data(model);
  data.forward();
  const renderer = new Renderer(model, { width: 4, height: 4 });
  const env = make({ type: 'toy', pixels: true });
  const envs = await makeVec({ type: 'toy', pixels: true, numEnvs: 2, autoreset: 'same-step' });
  env.reset({ seed: 0 });
  await envs.reset({ seed: 0 });
  const arm = new OperationalSpaceController(data, { site: 'tip', joints: ['shoulder'] });
  const batch = new Batch(model, { size: 2 });
  return [env, envs, renderer, renderer.view(), arm, batch, new Work(data), data, model, env.data, env.model];
}

/** Private or protected in the types, which JavaScript does not enforce. */
const NOT_PUBLIC =
  /^(constructor|add|addOperation|check\w+|\w+Lock|run(LockStep|Chunks)|\w+Commands|transformRecords|loadTaskDescriptor|stopSlot|closeEnvs)$/;

function listMethods(object) {
  const names = [];
  for (
    let prototype = Object.getPrototypeOf(object);
    prototype !== Object.prototype;
    prototype = Object.getPrototypeOf(prototype)
  ) {
    const members = Object.entries(Object.getOwnPropertyDescriptors(prototype));
    names.push(...members.filter(([, { value }]) => typeof value === 'function').map(([name]) => name));
  }
  return names.filter((name) => !NOT_PUBLIC.test(name));
}

const VALUES = [
  ...[undefined, null, true, -1, 0, 1, 3, 0.5, Number.NaN, 2 ** 53, 'front', 'forward', '', () => {}],
  ...[[], [0.1], [0.1, 0.2], [1, 2, 3], [Number.NaN], [[0.1], [0.2]], [{ index: 1 }]],
  ...[{}, { seed: 1 }, { seed: -1 }, { frames: false }, { camera: 9 }, { mode: 'depth' }],
  ...[new Float32Array(1), new Float32Array(2), new Uint8Array(48), new Uint8Array(5)],
];

const callArbitrary = fc.record({
  target: fc.nat(),
  method: fc.nat(),
  args: fc.array(fc.nat(), { maxLength: 2 }),
  isAwaited: fc.boolean(),
});

t.test('wrong types, sizes and disposed objects give errors', async (t) => {
  const outcomes = { returned: 0, threw: 0 };
  const property = fc.asyncProperty(
    fc.array(callArbitrary, { minLength: 40, maxLength: 40 }),
    async (calls) => {
      const objects = await createObjects();
      const values = [...VALUES, ...objects];
      const pending = [];
      for (const { target, method, args, isAwaited } of calls) {
        const object = objects[target % objects.length];
        const methods = listMethods(object);
        const outcome = (async () =>
          object[methods[method % methods.length]](
            ...args.map((index) => values[index % values.length]),
          ))().then(
          () => outcomes.returned++,
          () => outcomes.threw++,
        );
        if (isAwaited) await outcome;
        else pending.push(outcome);
      }
      await Promise.all(pending);
    },
  );
  await fc.assert(property, { seed: 9, numRuns: 300, unbiased: true });
  t.ok(outcomes.returned > 1000 && outcomes.threw > 1000, JSON.stringify(outcomes));
});
