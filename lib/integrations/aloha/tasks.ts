import type { Side } from './arm.js';
import { createPickTrajectory, type Trajectory } from './script.js';

type Range = readonly [low: number, high: number];

export interface AlohaSpec<ContactName extends string = string> {
  file: string;
  /** The instruction in the task's LeRobot dataset. */
  instruction: string;
  /** The x range of each free object, in the order of qpos. */
  objects: readonly Range[];
  /**
   * Named contacts, as ordered pairs of geom lists: `geom1` must be in the first list and `geom2` in the
   * second.
   */
  contacts: Record<ContactName, readonly [first: readonly string[], second: readonly string[]]>;
  /** The highest stage reached, from 0 to 4. */
  computeReward(activeContacts: Record<ContactName, boolean>): number;
  /** `startPositions` has the x and y at which each object was placed. */
  createTrajectories(startPositions: Float64Array): Record<Side, Trajectory>;
}

// Only one finger of each gripper counts.
const LEFT_FINGER = ['vx300s_left/10_left_gripper_finger'];
const RIGHT_FINGER = ['vx300s_right/10_right_gripper_finger'];
const TABLE = ['table'];
const CUBE = ['red_box'];
const PEG = ['red_peg'];
const SOCKET = ['socket-1', 'socket-2', 'socket-3', 'socket-4'];

const transferCube: AlohaSpec<'left' | 'right' | 'table'> = {
  file: 'bimanual_viperx_transfer_cube.xml',
  instruction: 'Pick up the cube with the right arm and transfer it to the left arm.',
  objects: [[0, 0.2]],
  contacts: { left: [CUBE, LEFT_FINGER], right: [CUBE, RIGHT_FINGER], table: [CUBE, TABLE] },
  computeReward({ left, right, table }) {
    if (left) return table ? 3 : 4;
    if (right) return table ? 1 : 2;
    return 0;
  },
  createTrajectories: ([x, y]) => ({
    right: [...createPickTrajectory(x, y, 0.02), { endStep: 190, x: 0.02, y: 0.5, z: 0.25, pitch: 0.52 }],
    // Rolled by 90 degrees, so that the two pairs of fingers are perpendicular.
    left: [
      { x: -0.15, y: 0.5, z: 0.246, pitch: 0.35, roll: Math.PI / 2, opening: 1 },
      { endStep: 180 },
      { endStep: 240, x: 0.016 },
      { endStep: 255, opening: 0 },
    ],
  }),
};

const insertion: AlohaSpec<'left' | 'right' | 'pegOnTable' | 'socketOnTable' | 'mouth' | 'pin'> = {
  file: 'bimanual_viperx_insertion.xml',
  instruction: 'Insert the peg into the socket.',
  objects: [
    [0.1, 0.2],
    [-0.2, -0.1],
  ],
  contacts: {
    left: [SOCKET, LEFT_FINGER],
    right: [PEG, RIGHT_FINGER],
    pegOnTable: [PEG, TABLE],
    socketOnTable: [SOCKET, TABLE],
    mouth: [PEG, SOCKET],
    pin: [PEG, ['pin']],
  },
  computeReward({ left, right, pegOnTable, socketOnTable, mouth, pin }) {
    const isLifted = !pegOnTable && !socketOnTable;
    if (pin) return 4;
    if (mouth && isLifted) return 3;
    if (left && right) return isLifted ? 2 : 1;
    return 0;
  },
  createTrajectories([pegX, pegY, socketX, socketY]) {
    const createInsertionKeyframes = (startX: number) => [
      { endStep: 190, x: startX, y: 0.5, z: 0.15 },
      { endStep: 220 },
      { endStep: 290, x: startX / 2 },
    ];
    return {
      right: [...createPickTrajectory(pegX, pegY, 0.012), ...createInsertionKeyframes(0.08)],
      left: [...createPickTrajectory(socketX, socketY, 0.022), ...createInsertionKeyframes(-0.08)],
    };
  },
};

export const TASKS: Record<string, AlohaSpec> = {
  'AlohaInsertion-v0': insertion,
  'AlohaTransferCube-v0': transferCube,
};
