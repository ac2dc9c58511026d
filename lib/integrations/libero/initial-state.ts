// Sets up an episode's first state, before the objects settle.
import { type EpisodeStart, RandomState, type Steps } from '../../env/index.js';
import type { Data, Model, Work } from '../../mujoco/index.js';
import type { DemonstrationStart } from './demonstrations/header.js';
import type { ModelIndex } from './layout.js';
import { ARM_JOINTS, HALF_OPEN_QPOS, HOME_QPOS } from './panda.js';
import { samplePoses } from './placement.js';
import type { Problem, Site } from './problem.js';
import { createParseError } from './s-expression.js';
import { getBodyName, type Scene } from './scene.js';

// LIBERO samples the joints again on each scene build, and the last sample applies. This is LeRobot's build
// count at a new env's first episode.
const FIRST_EPISODE_BUILDS = 3;
const MAX_BUILDS = 20;

/** The data that the envs of one task share. */
export interface SharedScene {
  readonly problem: Problem;
  readonly scene: Scene;
  /** Never modified: each env has a clone. */
  readonly model: Model;
  readonly modelIndex: ModelIndex;
  /** Time, qpos and qvel. Without them, the sampled state is kept. */
  readonly startStates: readonly Float64Array[] | undefined;
  /** For a task from a demonstration file: the source of each start state. */
  readonly demonstrations: readonly DemonstrationStart[] | undefined;
}

/** The poses in `data` remain those of the arm's home configuration, regardless of the final qpos. */
export function* setInitialState(
  world: SharedScene,
  data: Data,
  work: Work,
  { seed, episode, random: stream }: EpisodeStart,
): Steps {
  const { problem, scene, modelIndex, startStates, demonstrations } = world;
  const { model } = data;
  const random = new RandomState(seed ?? stream.integers(0, 2 ** 32));
  data.reset();
  data.qpos.set([...HOME_QPOS, ...HALF_OPEN_QPOS]); // the robot's joints come first
  model.body_pos.set(world.model.body_pos);
  model.body_quat.set(world.model.body_quat);
  const getSite = ({ name }: Site) => ({ pos: data.site(name).xpos, size: model.site(name).size });

  let poses: ReturnType<typeof samplePoses>;
  for (let buildCount = FIRST_EPISODE_BUILDS; ; buildCount++) {
    for (const _ of ARM_JOINTS) random.standardNormal(); // noise that LeRobot scales by zero
    for (let round = 0; round < buildCount; round++) sampleJoints(world, data.qpos, random);
    yield work.call('kinematics');
    poses = samplePoses(problem, scene, getSite, random);
    if (poses instanceof Map) break;
    if (buildCount === MAX_BUILDS)
      throw createParseError(
        poses,
        `There is no room for ${poses.subject.name} in ${poses.target.name}. Enlarge it, or move nearby objects.`,
      );
  }

  const storedPoses = demonstrations?.[episode % demonstrations.length].bodyPoses;
  for (const [object, sampledPose] of poses) {
    const { pos, quat } = storedPoses?.[getBodyName(object)] ?? sampledPose;
    const body = modelIndex.getBodyId(object);
    if (object.kind === 'fixture') {
      model.body_pos.set(pos, 3 * body);
      model.body_quat.set(quat, 4 * body);
    } else data.joint(`${object.name}_joint0`).qpos.set([...pos, ...Array.from(quat)]);
  }
  if (!startStates) return;
  const state = startStates[episode % startStates.length];
  data.time = state[0];
  data.qpos.set(state.subarray(1, 1 + model.nq));
  data.qvel.set(state.subarray(1 + model.nq));
}

function sampleJoints({ problem, modelIndex }: SharedScene, qpos: Float64Array, random: RandomState): void {
  for (const fact of problem.initialJointFacts) {
    const position = random.uniform(...fact.rule.start);
    for (const address of modelIndex.getJointAddresses(fact)) qpos[address] = position;
  }
}
