// A call trace lists an env's engine calls, with the state before each. Peers without task logic replay it,
// and so compute identical physics.
import { Data, Work } from 'mjgym';
import { createActionSampler } from './timing.js';

/** Calls `listener` before each call of a method, until the returned function is called. */
function spyOnMethod(prototype, name, listener) {
  const original = prototype[name];
  prototype[name] = function (...args) {
    listener(...args);
    return original.apply(this, args);
  };
  return () => {
    prototype[name] = original;
  };
}

/**
 * Records whole episodes of an `Env`, at least `steps` steps in all, under random actions or the expert's.
 * Each round is `{ opensEpisode, isEnvStep, resetsData, calls, state, qpos, qvel, ctrl, mocap, bodyPos }`. `bodyPos` is
 * there when the task may have moved a fixture. Other changes to the model, and native stages, are not recorded.
 */
export function recordCallTrace(env, { steps = 1000, expert = false } = {}) {
  const { data, task } = env;
  const callTrace = [];
  let pendingRound = { calls: [] };
  let layout;
  const restoreFunctions = [
    spyOnMethod(Work.prototype, 'step', (count = 1) => pendingRound.calls.push(...Array(count).fill('step'))),
    spyOnMethod(Work.prototype, 'call', (name) => pendingRound.calls.push(name)),
    spyOnMethod(Data.prototype, 'reset', () => Object.assign(pendingRound, { resetsData: true })),
  ];
  for (const method of ['reset', 'step']) {
    const original = task[method];
    task[method] = function* (...args) {
      pendingRound.opensEpisode = method === 'reset';
      for (const work of original.apply(this, args)) {
        const bodyPos = env.model.body_pos;
        const hasMoved = pendingRound.opensEpisode || bodyPos.some((value, index) => value !== layout[index]);
        if (hasMoved) layout = bodyPos.slice();
        callTrace.push({
          ...pendingRound,
          bodyPos: hasMoved ? layout : undefined,
          state: data.getState(),
          qpos: data.qpos.slice(),
          qvel: data.qvel.slice(),
          ctrl: data.ctrl.slice(),
          mocap: env.model.nmocap > 0 && { pos: data.mocap_pos.slice(), quat: data.mocap_quat.slice() },
        });
        pendingRound = { calls: [] };
        yield work;
      }
      callTrace.at(-1).isEnvStep = method === 'step';
    };
  }

  const sampleActions = expert ? () => env.expertAction() : createActionSampler(env.actionSpace);
  for (let seed = 0, recordedSteps = 0; recordedSteps < steps; seed++) {
    const start = callTrace.length;
    try {
      env.reset({ seed });
      for (let result; !(result?.terminated || result?.truncated); ) result = env.step(sampleActions());
      recordedSteps += callTrace.slice(start).filter((round) => round.isEnvStep).length;
    } catch (error) {
      if (error.code !== 'DIVERGED') throw error;
      callTrace.length = start; // random actions make a few ALOHA episodes diverge, in Python too
    }
  }
  for (const restore of restoreFunctions) restore();
  env.close();
  return callTrace;
}
