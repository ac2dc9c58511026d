import { tmpdir } from 'node:os';
import { createActionSampler, measureCallRate } from '#lib/bench/throughput.js';
import { getPackagePath } from '#lib/common/paths.js';
import { runPython } from '../../test/support/process/python.js';

export { createActionSampler, measureCallRate };

/** Env steps per second of a vector env made with `autoreset`, under random actions or the expert's. Closes it. */
export async function measureVectorRate(envs, { expert = false, ...timing } = {}) {
  const sampleActions = expert
    ? () => envs.expertActions()
    : createActionSampler(envs.actionSpace, envs.numEnvs);
  await envs.reset({ seed: 0 });
  const batchesPerSecond = await measureCallRate(() => envs.step(sampleActions()), timing);
  await envs.close();
  return batchesPerSecond * envs.numEnvs;
}

/**
 * Runs a peer's script once, in a venv of test/reference/requirements, and returns one result for each job.
 * The script ends with `run_jobs(measure)` from timing.py, which it can import.
 */
export function runPythonPeer(venv, script, jobs) {
  const env = { PYTHONPATH: getPackagePath('bench/support'), OMP_NUM_THREADS: '1' };
  const stdout = runPython(venv, getPackagePath(script), [JSON.stringify(jobs)], { env, cwd: tmpdir() });
  return JSON.parse(stdout.trim().split('\n').at(-1));
}
