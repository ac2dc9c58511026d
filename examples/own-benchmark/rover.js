import { fileURLToPath } from 'node:url';
import { Box, Data, defineIntegration, Model, Work } from 'mjgym';
import { z } from 'zod';

const XML = fileURLToPath(new URL('rover.xml', import.meta.url));
const SUBSTEPS = 10; // 0.005 s each: 20 steps per second

class DriveToGoal {
  constructor(model, range, tolerance) {
    this.model = model;
    this.data = new Data(model);
    this.work = new Work(this.data);
    this.range = range;
    this.tolerance = tolerance;
    this.goal = model.site('goal').pos; // a live view into this env's own model
    this.memory = [this.goal]; // the snapshot state besides the engine's
  }

  *reset({ random }) {
    this.data.reset();
    const angle = random.uniform(0, 2 * Math.PI);
    this.goal.set([this.range * Math.cos(angle), this.range * Math.sin(angle)]);
    yield this.work.call('forward');
  }

  *step(action, outcome) {
    this.data.ctrl.set(action);
    yield this.work.step(SUBSTEPS);
    const [x, y] = this.data.qpos;
    const distance = Math.hypot(this.goal[0] - x, this.goal[1] - y);
    outcome.reward = -distance;
    outcome.isSuccess = outcome.terminated = distance < this.tolerance;
    outcome.metrics[0] = distance;
  }

  observe({ agent_pos }) {
    agent_pos.set(this.data.qpos);
  }

  expert(action) {
    for (const axis of [0, 1]) {
      action[axis] = Math.tanh(5 * (this.goal[axis] - this.data.qpos[axis]) - this.data.qvel[axis]);
    }
  }
}

function task(name, range, { tolerance }, engine) {
  return {
    name,
    instruction: 'Drive the red ball onto the green disc.',
    maxEpisodeSteps: 60,
    load() {
      const model = Model.fromFile(XML, { engine });
      return {
        actionSpace: new Box(-1, 1, [2]),
        states: { agent_pos: Box.unbounded(2) },
        cameras: [{ width: 128, height: 128, view: { camera: 'top' }, observed: true }],
        metricNames: ['distance'],
        create: () => new DriveToGoal(model.clone(), range, tolerance),
        dispose: () => model.dispose(),
      };
    },
  };
}

export default defineIntegration({
  type: 'rover',
  description: 'Drive a ball to a goal that only the camera shows',
  engine: '4.2.0',
  defaultTask: 'goals',
  suites: ['goals'],
  options: z.object({
    tolerance: z.number().positive().default(0.05).describe('How near counts as arrived, in metres'),
  }),
  tasks(suite, options, engine) {
    if (suite !== 'goals') throw new Error(`Unknown rover suite '${suite}'. The only one is 'goals'.`);
    return [task('near', 0.3, options, engine), task('far', 0.9, options, engine)];
  },
  conventions: () => ({
    fps: 20,
    semantics: 'rover-force-v1',
    stateNames: ['x', 'y'],
    actionNames: ['force.x', 'force.y'],
  }),
});
