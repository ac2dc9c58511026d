// Conversions between the simulation, the 39 observed values and the scene's fields.
import { Box } from '../../env/index.js';
import type { ObservedObject } from './scene.js';
import { type Scene, STATE } from './scene.js';
import { clamp } from './vec.js';

/** The size of the state input of LeRobot's policies: end-effector position and gripper opening. */
export const AGENT_POS_SIZE = 4;

const HAND_LOW = [-0.525, 0.348, -0.0525];
const HAND_HIGH = [0.525, 1.025, 0.7];
/** The distance between the fingers that counts as fully open, in metres. */
const FULLY_OPEN = 0.1;

export const AGENT_POS_SPACE = new Box(-1000, 1000, [AGENT_POS_SIZE], 'float64');

/** Reads the simulation into the first 18 values and the goal. */
export function updateObservation(scene: Scene, objects: readonly ObservedObject[]): void {
  const { state } = scene;
  scene.writeHandPosition(state);
  for (let axis = 0; axis < 3; axis++) state[axis] = clamp(state[axis], HAND_LOW[axis], HAND_HIGH[axis]);
  state[STATE.gripperOpening] = Math.min(scene.getClawDistance() / FULLY_OPEN, 1);
  for (let index = 0; index < objects.length; index++) {
    const offset = index === 0 ? STATE.object : STATE.secondObject;
    objects[index].position(scene).write(state, offset);
    objects[index].orientation?.(scene, state, offset + 3);
  }
  scene.goal.write(state, STATE.goal);
  unpackObservation(scene);
}

/** Copies the current 18 values to the previous frame's. */
export function savePreviousObservation({ state }: Scene): void {
  for (let index = 0; index < STATE.previous; index++) state[STATE.previous + index] = state[index];
}

/** Sets the scene's fields from its 39 values. */
export function unpackObservation(scene: Scene): void {
  const { state } = scene;
  scene.hand.read(state, 0);
  scene.gripperOpening = state[STATE.gripperOpening];
  scene.object.read(state, STATE.object);
  scene.secondObject.read(state, STATE.secondObject);
  scene.goal.read(state, STATE.goal);
}
