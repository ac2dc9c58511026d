import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import loadMujoco from '@mujoco/mujoco';
import { measureCallRate } from './timing.js';

const mujoco = await loadMujoco();

/** Copies a directory to the same path in the module's own file system. */
function mountDirectory(directory) {
  if (mujoco.FS.analyzePath(directory).exists) return;
  for (const entry of readdirSync(directory, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    mujoco.FS.mkdirTree(entry.parentPath);
    if (entry.isFile()) mujoco.FS.writeFile(path, readFileSync(path));
  }
}

/**
 * Env steps per second of the official WASM build replaying a call trace. A model of several files needs the
 * `directory` that holds them all, and `fields` are arrays to write over the compiled model's.
 */
export async function measureWasmRate(modelPath, callTrace, { directory, fields = {}, ...timing } = {}) {
  if (directory) mountDirectory(directory);
  const model = directory
    ? mujoco.MjModel.from_xml_path(modelPath)
    : mujoco.MjModel.from_xml_string(readFileSync(modelPath, 'utf8'));
  for (const [name, values] of Object.entries(fields)) model[name].set(values);
  const data = new mujoco.MjData(model);
  const rounds = callTrace.map((round) => ({
    ...round,
    calls: round.calls.map((name) => mujoco[`mj_${name}`]),
  }));
  let roundIndex = 0;
  const runStep = () => {
    for (let round; !round?.isEnvStep; roundIndex = (roundIndex + 1) % rounds.length) {
      round = rounds[roundIndex];
      if (round.resetsData) mujoco.mj_resetData(model, data);
      if (round.bodyPos) model.body_pos.set(round.bodyPos);
      data.qpos.set(round.qpos);
      data.qvel.set(round.qvel);
      data.ctrl.set(round.ctrl);
      if (round.mocap) {
        data.mocap_pos.set(round.mocap.pos);
        data.mocap_quat.set(round.mocap.quat);
      }
      for (const call of round.calls) call(model, data);
    }
  };
  await measureCallRate(runStep, timing); // V8 optimises the module while it runs
  const result = await measureCallRate(runStep, timing);
  data.delete();
  model.delete();
  return result;
}
