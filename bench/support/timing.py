"""Timing for Python peers, with the same method as timing.js."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

ACTION_BATCHES = 1024


def measure_call_rate(call: Callable[[], object], seconds: float, min_calls: int = 1) -> float:
    """Calls per second, after a warm-up of a fifth of the time."""
    start = time.perf_counter()
    while time.perf_counter() - start < seconds / 5:
        call()
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds or calls < min_calls:
        call()
        calls += 1
    return calls / elapsed


def measure_vector_rate(envs: Any, space: Any, num_envs: int, seconds: float, min_calls: int = 1) -> float:
    """Env steps per second of an autoresetting vector env under random actions from one env's `space`."""
    random = np.random.default_rng(0)
    shape = (ACTION_BATCHES, num_envs, *space.shape)
    actions = random.uniform(space.low, space.high, shape).astype(space.dtype)
    batch_indices = iter(random.integers(ACTION_BATCHES, size=2**20).tolist())
    envs.reset()
    return num_envs * measure_call_rate(lambda: envs.step(actions[next(batch_indices)]), seconds, min_calls)


def run_jobs(measure: Callable[..., object]) -> None:
    """Calls `measure(**job)` for each job that `runPythonPeer` sent, and prints the results."""
    print(json.dumps([measure(**job) for job in json.loads(sys.argv[1])]))
