// A user-controlled camera, initialised from the env's main camera.
import type { Camera, Task } from '../../env/index.js';
import type { FreeCamera, ViewOptions } from '../../mujoco/index.js';
import { clamp } from './controls.js';
import type { Command } from './protocol.js';

const RADIANS = Math.PI / 180;
const MAX_ELEVATION = 89; // degrees
/** A horizontal view is half background, and a vertical view has no depth cue. */
const START_ELEVATIONS = [-45, -15] as const;
const MAX_ZOOM = 100;

type Pose = { lookat: number[]; distance: number; azimuth: number; elevation: number };

const dot = (a: number[], b: number[]) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

function getFreePose({ model }: Task, camera: FreeCamera): Pose {
  const { azimuth = model.vis.global.azimuth, elevation = model.vis.global.elevation } = camera;
  const { lookat = model.stat.center, distance = 1.5 * model.stat.extent } = camera;
  return { lookat: Array.from(lookat), distance, azimuth, elevation };
}

/** Pivots about the point of the optical axis nearest to the jointed bodies, at a distance that keeps the field of view. */
function getFixedPose({ model, data }: Task, id: number): Pose {
  const eye = Array.from(data.cam_xpos.subarray(3 * id, 3 * id + 3));
  const forward = [2, 5, 8].map((index) => -data.cam_xmat[9 * id + index]);
  const bodies = [...new Set(model.jnt_bodyid)];
  const offset = eye.map(
    (coordinate, axis) =>
      bodies.reduce((sum, body) => sum + data.xpos[3 * body + axis], 0) / bodies.length - coordinate,
  );
  const depth = dot(offset, forward);
  const distance = depth > 0 ? depth : model.stat.extent;
  // For a camera that looks straight down, the heading is the image's up direction.
  const heading = forward[2] < -0.99 ? [1, 4].map((index) => data.cam_xmat[9 * id + index]) : forward;
  const fovRatio =
    Math.tan((model.cam_fovy[id] * RADIANS) / 2) / Math.tan((model.vis.global.fovy * RADIANS) / 2);
  return {
    lookat: eye.map((coordinate, axis) => coordinate + distance * forward[axis]),
    distance: distance * clamp(fovRatio || 1, 0.5, 2),
    azimuth: Math.atan2(heading[1], heading[0]) / RADIANS,
    elevation: clamp(Math.asin(clamp(forward[2], -1, 1)) / RADIANS, ...START_ELEVATIONS),
  };
}

export class OrbitCamera {
  readonly #mainView: Camera['view'];
  #home: { getView: ViewOptions<'rgb'>; pose: Pose; anchor: number[] } | undefined;
  #offset = { turn: 0, tilt: 0, zoom: 1, shift: [0, 0, 0] };

  constructor(main: Camera | undefined) {
    this.#mainView = main?.view ?? {};
  }

  reset(): void {
    this.#offset = { turn: 0, tilt: 0, zoom: 1, shift: [0, 0, 0] };
  }

  move({ turn, tilt, zoom, right, up }: Extract<Command, { type: 'orbit' }>): void {
    if (!this.#home) return;
    const { pose } = this.#home;
    const offset = this.#offset;
    offset.turn = (offset.turn + turn) % 360;
    offset.tilt = clamp(pose.elevation + offset.tilt + tilt, -MAX_ELEVATION, MAX_ELEVATION) - pose.elevation;
    offset.zoom = clamp(offset.zoom * zoom, 1 / MAX_ZOOM, MAX_ZOOM);
    const [yaw, pitch] = [(pose.azimuth + offset.turn) * RADIANS, (pose.elevation + offset.tilt) * RADIANS];
    const rightAxis = [Math.sin(yaw), -Math.cos(yaw), 0];
    const upAxis = [-Math.sin(pitch) * Math.cos(yaw), -Math.sin(pitch) * Math.sin(yaw), Math.cos(pitch)];
    const distance = pose.distance * offset.zoom;
    offset.shift = offset.shift.map(
      (index, axis) => index + distance * (right * rightAxis[axis] + up * upAxis[axis]),
    );
  }

  /** The main camera's view options, with the orbit pose and no flip. */
  getView(task: Task): ViewOptions<'rgb'> {
    const anchor = getTrackedPosition(task);
    this.#home ??= { ...this.#findHome(task), anchor };
    const { getView: view, pose, anchor: start } = this.#home;
    const { turn, tilt, zoom, shift } = this.#offset;
    const camera = {
      lookat: pose.lookat.map((index, axis) => index + shift[axis] + anchor[axis] - start[axis]),
      distance: pose.distance * zoom,
      azimuth: pose.azimuth + turn,
      elevation: pose.elevation + tilt,
    };
    return { ...view, flip: 'none', camera };
  }

  #findHome(task: Task) {
    const view = typeof this.#mainView === 'function' ? this.#mainView(task) : this.#mainView;
    const { camera = -1 } = view;
    if (typeof camera === 'object' || camera === -1)
      return { getView: view, pose: getFreePose(task, camera === -1 ? {} : camera) };
    return { getView: view, pose: getFixedPose(task, task.model.id('camera', camera)) };
  }
}

/** The centre of mass of the body that a tracking camera follows, or the origin. */
function getTrackedPosition({ model, data }: Task): number[] {
  const { mjCAMLIGHT_TRACK, mjCAMLIGHT_TRACKCOM } = model.enums.mjtCamLight;
  const id = model.cam_mode.findIndex((mode) => mode === mjCAMLIGHT_TRACK || mode === mjCAMLIGHT_TRACKCOM);
  const body = id < 0 ? 0 : model.cam_bodyid[id];
  return body === 0 ? [0, 0, 0] : Array.from(data.subtree_com.subarray(3 * body, 3 * body + 3));
}
