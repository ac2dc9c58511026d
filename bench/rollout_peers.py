"""Calls per second of mujoco.rollout with a persistent thread pool, for bench/rollout.js."""

import mujoco
import numpy as np
from mujoco import rollout
from timing import measure_call_rate, run_jobs


def measure_rollout(path: str, batch_size: int, steps: int, threads: int, seconds: float) -> float:
    model = mujoco.MjModel.from_xml_path(path)
    datas = [mujoco.MjData(model) for _ in range(threads)]
    signature = mujoco.mjtState.mjSTATE_FULLPHYSICS
    state = np.empty(mujoco.mj_stateSize(model, signature))
    mujoco.mj_getState(model, datas[0], state, signature)
    control = 0.4 * np.sin(np.arange(batch_size * steps * model.nu)).reshape(batch_size, steps, -1)
    with rollout.Rollout(nthread=threads if threads > 1 else 0) as pool:
        return measure_call_rate(lambda: pool.rollout(model, datas, state, control), seconds)


run_jobs(measure_rollout)
