// Readers that copy an object's position and orientation into the observation.
import { matrixToQuat } from '../../math/index.js';
import type { Frame, ObservedObject, OrientationReader, PositionReader } from './scene.js';
import type { Triple } from './vec.js';

export function createPositionReader(frame: Frame, name: string, offset?: Triple): PositionReader {
  return offset
    ? (scene) => scene.getPosition(frame, name).translateBy(offset)
    : (scene) => scene.getPosition(frame, name);
}

/** A body's quaternion, scalar first. The original uses either order, task by task. */
export function createWxyzReader(body: string): OrientationReader {
  return (scene, state, offset) => {
    const sourceOffset = 4 * scene.getId('body', body);
    for (let component = 0; component < 4; component++)
      state[offset + component] = scene.bodyQuaternions[sourceOffset + component];
  };
}

const matrix = new Float64Array(9);
const quaternion = new Float64Array(4);

/** A frame's quaternion, scalar last, with the sign that SciPy gives it. */
export function createXyzwReader(frame: Frame, name: string): OrientationReader {
  return (scene, state, offset) => {
    const matrices = scene.getRotationMatrices(frame);
    const sourceOffset = 9 * scene.getId(frame, name);
    for (let component = 0; component < 9; component++)
      matrix[component] = matrices[sourceOffset + component];
    matrixToQuat(matrix, quaternion);
    for (let component = 0; component < 4; component++)
      state[offset + component] = quaternion[(component + 1) % 4];
  };
}

export function observeBody(name: string): ObservedObject {
  return { position: createPositionReader('body', name), orientation: createWxyzReader(name) };
}

export function observeGeom(name: string): ObservedObject {
  return { position: createPositionReader('geom', name), orientation: createXyzwReader('geom', name) };
}

/** The puck or block of most tabletop tasks. */
export const PUCK: ObservedObject = {
  position: createPositionReader('body', 'obj'),
  orientation: createXyzwReader('geom', 'objGeom'),
};
