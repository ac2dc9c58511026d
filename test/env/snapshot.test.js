import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { make, makeVec, mjOn } from 'mjgym';
import t from 'tap';

const CONFIG = { type: 'metaworld', task: 'push-v3', observationWidth: 48, observationHeight: 48 };

const MODEL_EDITS = {
  friction: ({ model }) => model.dof_damping.fill(3),
  gravity: ({ model }) => model.opt.gravity.set([2, 0, -5]),
  timestep({ model }) {
    model.opt.timestep = 0.002;
  },
  light: ({ model }) => model.vis.headlight.ambient.fill(0.9),
  mass({ model, data }) {
    model.body_mass.fill(2, 1);
    const state = data.getState();
    mjOn(model.engine).mj_setConst(model, data);
    data.setState(state);
  },
  material({ model }) {
    for (let geom = 0; geom < model.ngeom; geom++) model.setIndex('geom_matid', geom, -1);
  },
  texture({ model }) {
    for (let id = 0; id < model.ntex; id++) {
      const { height, width, nchannel } = model.texture(id);
      model.setTexture(id, new Uint8Array(height[0] * width[0] * nchannel[0]).fill(200));
    }
  },
};

t.test('a snapshot includes edits to the model, and reverts later ones', async (t) => {
  const [original, restored] = [make(CONFIG), make(CONFIG)];
  const continueEpisode = (env) => [0, 1, 2].map(() => env.step([1, -1, 0.5, 1]).obs);
  original.reset({ seed: 1 });
  const unedited = original.snapshot();
  const uneditedSteps = continueEpisode(original);
  for (const [name, editModel] of Object.entries(MODEL_EDITS)) {
    original.restore(unedited);
    editModel(original);
    const saved = serialize(original.snapshot());
    const expected = continueEpisode(original);
    t.notOk(isDeepStrictEqual(expected, uneditedSteps), `${name} affects the episode`);
    restored.restore(deserialize(saved));
    t.ok(isDeepStrictEqual(continueEpisode(restored), expected), name);
    restored.restore(unedited);
    t.ok(isDeepStrictEqual(continueEpisode(restored), uneditedSteps), `${name} is reverted`);
  }
  t.ok(serialize(unedited).length < 50_000, 'unedited arrays are not stored');
});

t.test('edits that could crash the engine, and newer formats, are rejected', async (t) => {
  const env = make(CONFIG);
  env.reset({ seed: 1 });
  for (const name of ['geom_matid', 'geom_bodyid']) {
    const snapshot = env.snapshot();
    snapshot.envs[0].model.arrays.push({ name, start: 0, values: Int32Array.of(1e9) });
    t.throws(() => env.restore(snapshot), { code: 'INVALID_ARGUMENT', message: new RegExp(name) });
  }
  t.throws(() => env.restore({ ...env.snapshot(), format: 3 }), /format version is 3/);
});

t.test('a snapshot of format version 1 restores', async (t) => {
  const snapshot = deserialize(readFileSync(new URL('fixtures/push-v3.snapshot', import.meta.url)));
  t.equal(snapshot.format, 1);
  const config = { type: 'metaworld', task: 'push-v3', obsType: 'state' };
  const [env, envs] = [make(config), await makeVec(config)];
  env.restore(snapshot);
  envs.restore(snapshot);
  let rewards;
  for (let step = 0; step < 10; step++)
    rewards = [env.step(env.expertAction()).reward, (await envs.step(envs.expertActions())).reward[0]];
  t.strictSame(rewards, [0.44709855347170274, Math.fround(0.44709855347170274)]);
});
