// Tests each kind of predicate on states sampled near its decision boundary.
import { readFileSync } from 'node:fs';
import { Rng } from 'mjgym';
import t from 'tap';
import { parseProblem } from '#lib/integrations/libero/bddl.js';
import { ConditionCompiler } from '#lib/integrations/libero/goal.js';
import { ModelIndex } from '#lib/integrations/libero/layout.js';
import { getSuiteTasks } from '#lib/integrations/libero/suites.js';
import { makeMatchingEnv } from '../../support/benchmarks/libero-compare.js';
import { runReferenceEpisodes } from '../../support/benchmarks/libero-reference.js';

const PROBES = 60;
const BOWL = 'akita_black_bowl_1';
const SCENES = [
  {
    options: { suite: 'libero_goal', task_id: 0 },
    predicates: [
      `on ${BOWL} plate_1`,
      `on ${BOWL} wooden_cabinet_1_top_side`,
      `on ${BOWL} flat_stove_1_cook_region`,
      `on ${BOWL} main_table_stove_front_region`,
      'on wine_bottle_1 wine_rack_1_top_region',
      `in ${BOWL} wooden_cabinet_1_top_region`,
      `up ${BOWL}`,
      'open wooden_cabinet_1_middle_region',
      'close wooden_cabinet_1_top_region',
      'open wooden_cabinet_1',
      'close wooden_cabinet_1',
      'turnon flat_stove_1',
      'turnoff flat_stove_1',
    ],
  },
  {
    options: { suite: 'libero_10', task_id: 9 },
    predicates: ['open microwave_1', 'close microwave_1', 'in white_yellow_mug_1 microwave_1_heating_region'],
  },
];

/** Moves the subject near its target, and each fixture's joint near or past an end of its range. */
function sampleState({ model, data }, [, subject, target], random) {
  const qpos = data.qpos.slice();
  for (const name of model.listNames('joint').filter((item) => !/^(robot|gripper)0|joint0$/.test(item))) {
    const { range, qposadr } = model.joint(name);
    const [low, high] = range;
    qpos[qposadr[0]] = target
      ? data.qpos[qposadr[0]]
      : range[Number(random.random() < 0.6)] + random.uniform(-0.1, 0.1) * (high - low);
  }
  if (!model.listNames('joint').includes(`${subject}_joint0`)) return qpos;
  const isSite = model.listNames('site').includes(target);
  const centre = isSite ? data.site(target).xpos : data.body(`${target ?? subject}_main`).xpos;
  const maxOffset = (target ? 0.2 : 0.5) * random.random() ** 2;
  qpos.set(
    centre.map((value) => value + random.uniform(-maxOffset, maxOffset)),
    model.joint(`${subject}_joint0`).qposadr[0],
  );
  return qpos;
}

for (const { options, predicates } of SCENES) {
  t.test(`${options.suite} ${options.task_id}`, async (t) => {
    const env = makeMatchingEnv(options);
    t.teardown(() => env.close());
    env.reset({ seed: 1 });
    const random = new Rng(1);
    const words = predicates.map((text) => text.split(' '));
    const probes = words.flatMap((item) =>
      Array.from({ length: PROBES }, () => ({
        qpos: [...sampleState(env, item, random)],
        predicates: [item],
      })),
    );
    const expected = runReferenceEpisodes([{ seed: 1, options, probes }])[0]().probes.flat();

    const text = readFileSync(getSuiteTasks(options.suite)[options.task_id].bddl, 'utf8');
    const problem = parseProblem(
      text.replace(/\(:goal.*/s, `(:goal (And (${predicates.join(') (')}))))`),
      'probe',
    );
    const conditions = new ConditionCompiler(new ModelIndex(problem, env.model), env.data);
    for (const [index, fact] of problem.goal.entries()) {
      const holds = conditions.compile(fact);
      const actual = probes.slice(index * PROBES, (index + 1) * PROBES).map(({ qpos }) => {
        env.data.qpos.set(qpos);
        env.data.forward();
        return holds();
      });
      t.same(actual, expected.slice(index * PROBES, (index + 1) * PROBES), predicates[index]);
      t.ok(
        actual.includes(true) && actual.includes(false),
        `true in ${actual.filter(Boolean).length} of ${PROBES}`,
      );
    }
  });
}
