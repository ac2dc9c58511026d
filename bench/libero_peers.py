"""Times LeRobot's LIBERO env, with its cameras and without."""

import sys
import time
from pathlib import Path

import numpy as np
from timing import measure_call_rate, run_jobs

sys.path.append(str(Path(__file__).parents[1] / "test" / "reference" / "libero"))

import original


def measure(suite: str, task_id: int, seconds: float) -> dict[str, float]:
    """Calls per second. All three measurements share one env, since construction is the slowest part."""
    env = original.make(suite, task_id, cameras=True, size=360)
    start = time.perf_counter()
    env.reset(seed=0)
    reset = 1 / (time.perf_counter() - start)
    random = np.random.default_rng(0)

    def step() -> None:
        env.step(random.uniform(-1, 1, 7).astype(np.float32))

    cameras = measure_call_rate(step, seconds, 4)
    for name in env.camera_name:
        env._env.env.modify_observable(name, "enabled", False)
    env.camera_name = []
    state_only = measure_call_rate(step, seconds)
    env.close()
    return {"reset": reset, "cameras": cameras, "state_only": state_only}


run_jobs(measure)
