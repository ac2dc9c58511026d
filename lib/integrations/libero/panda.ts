// robosuite's Franka Panda, with its gripper and pedestal.
import { getAssetPath } from '../../common/paths.js';
import type { Arena } from './arenas.js';
import {
  appendElement,
  getDescendants,
  isCollider,
  MjcfDocument,
  readNumbers,
  setAttributes,
} from './mjcf-part.js';

export const ARM_JOINTS = [1, 2, 3, 4, 5, 6, 7].map((number) => `robot0_joint${number}`);
export const FINGER_JOINTS = ['gripper0_finger_joint1', 'gripper0_finger_joint2'];
export const FINGER_ACTUATORS = ['gripper0_gripper_finger_joint1', 'gripper0_gripper_finger_joint2'];
export const GRIP_SITE = 'gripper0_grip_site';
/** Observations give this body's orientation, which is a quarter turn from the grip site's. */
export const HAND_BODY = 'robot0_right_hand';

export const HOME_QPOS = [0, -0.161037389, 0, -2.44459747, 0, 2.2267522, Math.PI / 4];
export const HALF_OPEN_QPOS = [0.020833, -0.020833];

const PEDESTAL_TOP = -0.01;

function loadRobotPart(file: string, prefix: string, colliderRgba: number[]): MjcfDocument {
  const part = new MjcfDocument(getAssetPath('robosuite', file));
  const counts = { col: 0, vis: 0 };
  for (const geom of getDescendants(part.root, 'geom').filter(
    (candidate) => !candidate.hasAttribute('name'),
  )) {
    const role = isCollider(geom) ? 'col' : 'vis';
    setAttributes(geom, { name: `g${counts[role]++}_${role}` });
  }
  part.prefixNames(prefix);
  part.setColliderColor(colliderRgba);
  return part;
}

export function composePanda({ base, isMounted }: Arena['robot']): MjcfDocument {
  const arm = loadRobotPart('robots/panda/robot.xml', 'robot0_', [0, 0.5, 0, 1]);
  for (const [index, name] of ARM_JOINTS.entries())
    setAttributes(arm.getElement('joint', name), { frictionloss: 0.1, armature: 5 / (index + 1) });

  const root = setAttributes(arm.getElement('body', 'robot0_base'), { pos: base });
  if (isMounted) {
    const pedestal = loadRobotPart('mounts/rethink_mount.xml', 'mount0_', [0.5, 0.5, 0, 1]);
    const foot = pedestal.getElement('body', 'mount0_base');
    setAttributes(root, { pos: [base[0], base[1], base[2] + PEDESTAL_TOP - readNumbers(foot, 'pos')[2]] });
    setAttributes(foot, { pos: [0, 0, -PEDESTAL_TOP] });
    arm.merge(pedestal, root);
  } else appendElement(root, 'body', { name: 'mount0_base' });

  arm.merge(
    loadRobotPart('grippers/panda_gripper.xml', 'gripper0_', [0, 0, 0.5, 1]),
    arm.getElement('body', HAND_BODY),
  );
  return arm;
}
