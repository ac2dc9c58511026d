// A task whose steps set stored states instead of simulating.
import type { BenchmarkTask, Outcome, Steps, Task } from '../../env/index.js';
import { Work } from '../../mujoco/index.js';

/**
 * An episode's flat [time, qpos, qvel] rows: one for its reset, then one per step (optional for the last
 * step).
 */
type GetStates = (episode: number) => readonly Float64Array[];

function createPlaybackTask(task: Task, getStates: GetStates): Task {
  const { model, data } = task;
  const work = new Work(data);
  let states: readonly Float64Array[] = [];
  let stateIndex = 0;

  function* setNextState(): Steps {
    const state = states[stateIndex++];
    data.time = state[0];
    data.qpos.set(state.subarray(1, 1 + model.nq));
    data.qvel.set(state.subarray(1 + model.nq));
    yield work.call('forward');
    task.afterSetState?.();
  }

  return {
    model,
    data,
    *reset(start): Steps {
      yield* task.reset(start); // restores what the state omits, such as fixture poses
      [states, stateIndex] = [getStates(start.episode), 0];
      yield* setNextState();
    },
    *step(action, outcome: Outcome): Steps {
      // Most files do not store the state after the last action, which may be the first that meets the goal.
      if (stateIndex === states.length) return yield* task.step(action, outcome);
      yield* setNextState();
      outcome.isSuccess = task.isSuccess?.() ?? false;
      outcome.reward = Number(outcome.isSuccess);
    },
    observe: (observations) => task.observe(observations),
    beforeRender: task.beforeRender?.bind(task),
    dispose: () => task.dispose?.(),
  };
}

export function createPlaybackSpec(spec: BenchmarkTask, getStates: GetStates): BenchmarkTask {
  return {
    ...spec,
    load() {
      const loaded = spec.load();
      return { ...loaded, create: () => createPlaybackTask(loaded.create(), getStates) };
    },
  };
}
