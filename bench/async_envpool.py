"""EnvPool's asynchronous mode, for async.js."""

import os

import envpool
import numpy as np
from timing import ACTION_BATCHES, measure_call_rate, run_jobs


def measure(task_id: str, num_envs: int, batch_size: int, seconds: float, min_calls: int) -> float:
    """Received rows per second. EnvPool returns a reset as a row, so its resets count as steps."""
    threads = min(batch_size, len(os.sched_getaffinity(0)))
    envs = envpool.make_gymnasium(task_id, num_envs=num_envs, batch_size=batch_size, num_threads=threads)
    try:
        space = getattr(envs, "single_action_space", envs.action_space)
        random = np.random.default_rng(0)
        shape = (ACTION_BATCHES, batch_size, *space.shape)
        actions = random.uniform(space.low, space.high, shape).astype(space.dtype)
        batch_indices = iter(random.integers(ACTION_BATCHES, size=2**20).tolist())

        def exchange_batch() -> None:
            info = envs.recv()[-1]
            envs.send(actions[next(batch_indices)], info["env_id"])

        envs.async_reset()
        return batch_size * measure_call_rate(exchange_batch, seconds, min_calls)
    finally:
        envs.close()


if __name__ == "__main__":
    run_jobs(measure)
