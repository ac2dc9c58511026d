import { checkInteger, MjgymError } from '../../common/errors.js';
import type { Camera, Task } from '../../env/index.js';
import type { Model, ViewOptions } from '../../mujoco/index.js';
import type { Options } from './options.js';
import type { GymnasiumTask, TaskDefinition } from './task.js';

/** The median of each coordinate of a list of points. */
function computeMedianPoint(points: Float64Array): number[] {
  return [0, 1, 2].map((axis) => {
    const sorted = points.filter((_, index) => index % 3 === axis).sort();
    return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  });
}

/** A camera of the model if one is named. Otherwise a static free camera aimed at the episode's initial geoms. */
export function createCamera(model: Model, definition: TaskDefinition, options: Options): Camera {
  const { cameraName, cameraId, width, height, obsType, defaultCameraConfig = definition.camera } = options;
  if (cameraName !== undefined && cameraId !== undefined) {
    throw new MjgymError('INVALID_ARGUMENT', 'Give cameraName or cameraId, not both.');
  }
  const camera =
    cameraName === undefined
      ? checkInteger('cameraId', cameraId ?? -1, -1, model.ncam - 1)
      : model.id('camera', cameraName);
  const { distance = model.stat.extent, azimuth = 90, elevation = -45, lookat } = defaultCameraConfig;
  const getFreeView = (task: Task): ViewOptions<'rgb'> => ({
    camera: {
      distance,
      azimuth,
      elevation,
      lookat: lookat ?? computeMedianPoint((task as GymnasiumTask).startPositions),
    },
  });
  return { width, height, observed: obsType !== 'state', view: camera < 0 ? getFreeView : { camera } };
}
