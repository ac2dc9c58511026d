import type { TaskDefinition, TaskGroup } from '../definition.js';
import { buttonTasks } from './button.js';
import { coffeeTasks } from './coffee.js';
import { doorTasks } from './door.js';
import { handleTasks } from './handle.js';
import { pegTasks } from './peg.js';
import { pickTasks } from './pick.js';
import { plateTasks } from './plate.js';
import { pushTasks } from './push.js';
import { reachTasks } from './reach.js';
import { slideTasks } from './slide.js';
import { stickTasks } from './stick.js';
import { hingeTasks } from './turn.js';
import { toolTasks } from './upright.js';

const DEFINITIONS: TaskGroup = {
  ...buttonTasks,
  ...coffeeTasks,
  ...doorTasks,
  ...handleTasks,
  ...pegTasks,
  ...pickTasks,
  ...plateTasks,
  ...pushTasks,
  ...reachTasks,
  ...slideTasks,
  ...stickTasks,
  ...hingeTasks,
  ...toolTasks,
};

/** By the task's full name, such as `push-v3`. */
export function getTaskDefinition(name: string): TaskDefinition {
  return DEFINITIONS[name.replace(/-v3$/, '')];
}
