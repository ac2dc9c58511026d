// Scripted pick-and-place runs that solve one LIBERO task of each suite.

const BOX = { grasp: [0, 0, 0], drop: 0.12 };
const BOWL = { grasp: [0, 0.045, 0.03], drop: 0.02 }; // grasped at the rim
const BASKET = 'basket_1_main';
const bowlOnPlate = [['akita_black_bowl_1_main', 'plate_1_main', BOWL]];

// In a chaotic run, a 1-ulp change in one joint moves the lifted box by 0.1 mm, in both Python and mjgym. So
// states are compared only before the lift.
export const GRASP_STEPS = 70;

export const SCRIPTS = [
  { suite: 'libero_spatial', taskId: 2, moves: bowlOnPlate },
  { suite: 'libero_object', taskId: 1, moves: [['cream_cheese_1_main', BASKET, BOX]], isChaotic: true },
  { suite: 'libero_goal', taskId: 8, moves: bowlOnPlate },
  {
    suite: 'libero_10',
    taskId: 1,
    isChaotic: true,
    moves: [
      ['cream_cheese_1_main', BASKET, BOX],
      ['butter_1_main', BASKET, BOX],
    ],
  },
  { suite: 'libero_90', taskId: 47, moves: [['cream_cheese_1_main', BASKET, BOX]] },
];

export const SCRIPT_START = { seed: 2, episode: 2 };

const OPEN = -1;
const CLOSED = 1;
const CLEARANCE = 0.22;
const METERS_PER_ACTION = 0.05;

function* pickAndPlace(data, [object, target, { grasp, drop }]) {
  const gripperPosition = data.site('gripper0_grip_site').xpos;
  const getWaypoint = (body, height) =>
    Array.from(data.body(body).xpos, (value, axis) => value + grasp[axis] + (axis === 2 ? height : 0));
  const [pick, abovePick] = [getWaypoint(object, 0), getWaypoint(object, CLEARANCE)];
  for (const [goal, gripperAction, steps] of [
    [abovePick, OPEN, 30],
    [pick, OPEN, 30],
    [pick, CLOSED, 10],
    [abovePick, CLOSED, 25],
    [getWaypoint(target, CLEARANCE), CLOSED, 45],
    [getWaypoint(target, drop), CLOSED, 25],
    [getWaypoint(target, drop), OPEN, 12],
    [getWaypoint(target, CLEARANCE), OPEN, 15],
  ]) {
    for (let step = 0; step < steps; step++) {
      const translation = goal.map((value, axis) =>
        Math.min(1, Math.max(-1, (value - gripperPosition[axis]) / METERS_PER_ACTION)),
      );
      yield Float32Array.of(...translation, 0, 0, 0, gripperAction);
    }
  }
}

/** Resets an env and runs a script on it. Returns its actions, up to the first success. */
export function runScript(env, { moves }) {
  env.reset(SCRIPT_START);
  const actions = [];
  for (const move of moves) {
    for (const action of pickAndPlace(env.data, move)) {
      actions.push([...action]);
      const result = env.step(action);
      if (result.terminated) return { actions, result };
    }
  }
  throw new Error(`The script did not solve ${env.spec.name}.`);
}
