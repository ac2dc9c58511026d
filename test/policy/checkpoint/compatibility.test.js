import fc from 'fast-check';
import t from 'tap';
import { checkCompatibility } from '#lib/policy/checkpoint/compatibility.js';

const createCamera = (name) => ({ name, kind: 'rgb', shape: [360, 360, 3] });
const createVector = (name, size) => ({ name, kind: 'tensor', shape: [size] });
const createDescriptor = (...features) => ({ features, actionFeature: createVector('action', 7) });
const imageInput = { type: 'VISUAL', shape: [3, 256, 256] };
const createStateInput = (size) => ({ type: 'STATE', shape: [size] });
const createConfig = (input_features, extra) => ({
  type: 'act',
  input_features,
  output_features: { action: createStateInput(7) },
  ...extra,
});
const getSourceNames = (sources) => Object.fromEntries([...sources].map(([key, { name }]) => [key, name]));

const ENV = createDescriptor(createCamera('top'), createCamera('wrist'), createVector('state', 8));

t.test('extra features and other image sizes are admitted', async (t) => {
  t.match(
    getSourceNames(
      checkCompatibility(ENV, createConfig({ top: imageInput, state: createStateInput(8) }), {}, false),
    ),
    {
      top: 'top',
      state: 'state',
    },
  );
  t.match(
    getSourceNames(
      checkCompatibility(ENV, createConfig({ top: imageInput }), { top: 'wrist', wrist: 'top' }, false),
    ),
    {
      top: 'wrist',
    },
  );
});

t.test('a refusal names the cause', async (t) => {
  const cases = [
    [
      createConfig({ front: imageInput }),
      {},
      /The env has no front\..*│ \(missing\) +│ front \[3, 256, 256\].*--rename_map='{"top":"front"}'/s,
    ],
    [
      createConfig({ state: createStateInput(14) }),
      {},
      /state is \[14\], but the env's state is \[8\].*No rename map/s,
    ],
    [
      createConfig({}, { output_features: { action: createStateInput(4) } }),
      {},
      /action is \[4\], but the env's action is \[7\]/,
    ],
    [createConfig({ top: { ...imageInput, shape: [256, 256, 3] } }), {}, /channels first/],
    [createConfig({ top: { ...imageInput, shape: [1, 256, 256] } }), {}, /declared as RGB/],
    [createConfig({ top: createStateInput(8) }), {}, /top is not an image, but the env's top is\./],
    [createConfig({ state: imageInput }), {}, /state is an image, but the env's state is not\./],
    [createConfig({ top: imageInput }), { front: 'side' }, /has front, which the env lacks/],
    [
      createConfig({ one: imageInput }),
      { top: 'one', wrist: 'one' },
      /top and wrist would both be named one/,
    ],
    [createConfig({ top: imageInput }), { wrist: 'top' }, /would both be named top/],
  ];
  for (const [checkpoint, map, message] of cases)
    t.throws(() => checkCompatibility(ENV, checkpoint, map, false), {
      code: 'INCOMPATIBLE_CHECKPOINT',
      message,
    });
});

t.test("a saved map may name its dataset's other keys, and a refusal shows it", async (t) => {
  t.match(
    getSourceNames(
      checkCompatibility(ENV, createConfig({ one: imageInput }), { top: 'one', side: 'two' }, true),
    ),
    { one: 'top' },
  );
  t.throws(
    () => checkCompatibility(ENV, createConfig({ two: imageInput }), { side: 'two' }, true),
    /saved map applies: {"side":"two"}/,
  );
});

t.test('only the placeholders that empty_cameras covers may be missing', async (t) => {
  const inputs = {
    'observation.images.empty_camera_0': imageInput,
    'observation.images.empty_camera_1': imageInput,
  };
  t.ok(checkCompatibility(ENV, createConfig(inputs, { empty_cameras: 2 }), {}, false));
  t.throws(
    () => checkCompatibility(ENV, createConfig(inputs, { empty_cameras: 1 }), {}, false),
    /no observation.images.empty_camera_1/,
  );
  t.throws(
    () => checkCompatibility(ENV, createConfig(inputs), {}, false),
    /no observation.images.empty_camera_0/,
  );
});

t.test('a single camera also matches its key in recorded datasets, unless a map is given', async (t) => {
  const [singleCamera, recorded] = [
    createDescriptor(createCamera('observation.image')),
    createConfig({ 'observation.images.image': imageInput }),
  ];
  t.same(getSourceNames(checkCompatibility(singleCamera, recorded, {}, true)), {
    'observation.images.image': 'observation.image',
  });
  t.throws(() => checkCompatibility(singleCamera, recorded, {}, false), /has no observation.images.image/);
  const [renamed, saved] = [createConfig({ camera1: imageInput }), { 'observation.images.image': 'camera1' }];
  t.same(
    getSourceNames(checkCompatibility(singleCamera, renamed, saved, true)),
    { camera1: 'observation.image' },
    'then by the saved map',
  );
});

t.test('a map is suggested exactly when one exists, and it is admitted', async (t) => {
  // Maps each key to a vector size, or to 0 for a camera.
  const featureList = fc.dictionary(fc.constantFrom('a', 'b', 'c', 'd'), fc.nat(2)).map(Object.entries);
  const property = fc.property(featureList, featureList, (available, required) => {
    const descriptor = createDescriptor(
      ...available.map(([key, size]) => (size ? createVector(key, size) : createCamera(key))),
    );
    const checkpoint = createConfig(
      Object.fromEntries(required.map(([key, size]) => [key, size ? createStateInput(size) : imageInput])),
    );
    const countBySize = (list, size) => list.filter(([, item]) => item === size).length;
    const exists = [0, 1, 2].every((size) => countBySize(available, size) >= countBySize(required, size));
    try {
      checkCompatibility(descriptor, checkpoint, {}, false);
      return exists;
    } catch ({ message }) {
      const suggested = /--rename_map='(.*)'/.exec(message)?.[1];
      return suggested
        ? Boolean(checkCompatibility(descriptor, checkpoint, JSON.parse(suggested), false))
        : !exists;
    }
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 8, numRuns: 200 }));
});
