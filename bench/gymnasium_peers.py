"""Gymnasium's vector envs and EnvPool, for gymnasium.js."""

import os

import gymnasium
from timing import measure_vector_rate, run_jobs


def measure(peer: str, task: str, num_envs: int, seconds: float, min_calls: int) -> float:
    if peer == "envpool":
        import envpool

        threads = min(num_envs, len(os.sched_getaffinity(0)))
        envs = envpool.make_gymnasium(task, num_envs=num_envs, num_threads=threads)
        space = getattr(envs, "single_action_space", envs.action_space)
    else:
        envs = gymnasium.make_vec(task, num_envs, vectorization_mode=peer, disable_env_checker=True)
        space = envs.single_action_space
    try:
        return measure_vector_rate(envs, space, num_envs, seconds, min_calls)
    finally:
        envs.close()


if __name__ == "__main__":
    run_jobs(measure)
