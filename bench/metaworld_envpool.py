"""EnvPool's Meta-World tasks, for metaworld.js."""

import os

import envpool
from timing import measure_vector_rate, run_jobs


def measure(task: str, num_envs: int, seconds: float, min_calls: int) -> float:
    name = task.removesuffix("-v3").title().replace("-", "")
    threads = min(num_envs, len(os.sched_getaffinity(0)))
    envs = envpool.make_gymnasium(f"MetaWorld/{name}-v3", num_envs=num_envs, num_threads=threads)
    try:
        space = getattr(envs, "single_action_space", envs.action_space)
        return measure_vector_rate(envs, space, num_envs, seconds, min_calls)
    finally:
        envs.close()


if __name__ == "__main__":
    run_jobs(measure)
