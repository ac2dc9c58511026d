// Compiles a task's model, once for all of its envs.

import { getAssetPath } from '../../common/paths.js';
import { acquireModel, acquireModelAsync, Box, type LoadedTask, type ModelLease } from '../../env/index.js';
import type { EngineVersion } from '../../mujoco/index.js';
import { METRIC_NAMES, type TaskDefinition } from './definition.js';
import { AGENT_POS_SPACE } from './observation.js';
import type { Options } from './options.js';
import { computeSettledState, type Protocol, SawyerTask } from './sawyer.js';
import { STATE } from './scene.js';

/** No offset between the hand and its target, the same orientation, and a torque scale of 5. */
const WELD = [0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 5];
/** LeRobot moves this camera closer, and rotates its upside-down image by 180 degrees. */
const LEROBOT_CAMERA = 'corner2';
const LEROBOT_CAMERA_POSITION = [0.75, 0.075, 0.7];

function getStateSpaces({ obsType, oneHot = [] }: Options & Protocol): LoadedTask['states'] {
  return {
    ...(obsType !== 'pixels' && { agent_pos: AGENT_POS_SPACE }),
    ...(obsType === 'state' && { environment_state: Box.unbounded(STATE.size + oneHot.length) }),
  };
}

export function getModelPath({ model }: TaskDefinition): string {
  return getAssetPath('metaworld', 'sawyer_xyz', `sawyer_${model}.xml`);
}

export function preloadTask(definition: TaskDefinition, engine: EngineVersion): Promise<Disposable> {
  return acquireModelAsync({ path: getModelPath(definition) }, engine);
}

export function acquireTaskModel(definition: TaskDefinition, engine: EngineVersion): ModelLease {
  const lease = acquireModel({ path: getModelPath(definition) }, engine);
  const { model } = lease;
  model.eq_data.set(WELD);
  model.cam_pos.set(LEROBOT_CAMERA_POSITION, 3 * model.id('camera', LEROBOT_CAMERA));
  return lease;
}

export function loadTask(
  definition: TaskDefinition,
  options: Options & Protocol,
  engine: EngineVersion,
): LoadedTask {
  const { obsType, cameraName: camera, observationWidth: width, observationHeight: height } = options;
  const lease = acquireTaskModel(definition, engine);
  const { model } = lease;
  const settledState = computeSettledState(model, definition);
  const flip = camera === LEROBOT_CAMERA ? 'both' : 'none';
  return {
    actionSpace: new Box(-1, 1, [4], 'float32'),
    states: getStateSpaces(options),
    cameras: [{ width, height, view: { camera, flip }, observed: obsType !== 'state' }],
    metricNames: METRIC_NAMES,
    create: () => new SawyerTask(model.clone(), definition, settledState, options),
    dispose: () => lease[Symbol.dispose](),
  };
}
