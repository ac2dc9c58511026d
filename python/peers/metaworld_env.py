"""Times LeRobot's Meta-World env under uniform random actions, resets included. Prints one line of JSON."""

import argparse
import json
import sys
import time
from functools import partial
from importlib.metadata import version
from typing import Any

MISSING_PACKAGE = 3

try:
    import gymnasium as gym
    import metaworld
    import numpy as np
    from lerobot.sim.integrations.metaworld import MetaworldEnv
except ImportError as error:
    print(f"{error}. Install the peer with: pip install 'lerobot[metaworld]==0.7.1'", file=sys.stderr)
    sys.exit(MISSING_PACKAGE)

# LeRobot uses only the first goal; generating the other 49 would slow the (untimed) setup.
metaworld._N_GOALS = 1


class StateEnv(MetaworldEnv):
    """LeRobot's env with a camera-free mode added: the observation is the 39 native values."""

    def __init__(self, task: str) -> None:
        super().__init__(task)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (39,), np.float64)

    def _format_raw_obs(self, raw_obs: np.ndarray) -> np.ndarray:
        return raw_obs


class SingleEnvAdapter(gym.Wrapper):
    """Exposes one env through a vector env's `step`, without the vector env's overhead."""

    def step(self, actions: np.ndarray) -> Any:
        *_, terminated, truncated, _ = self.env.step(actions[0])
        if terminated or truncated:
            self.env.reset()


def build_envs(task: str, obs_type: str, vector: str, num_envs: int) -> Any:
    make = partial(StateEnv, task) if obs_type == "state" else partial(MetaworldEnv, task, obs_type=obs_type)
    if vector == "none":
        return SingleEnvAdapter(make())
    return (gym.vector.SyncVectorEnv if vector == "sync" else gym.vector.AsyncVectorEnv)([make] * num_envs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="push-v3")
    parser.add_argument("--obs_type", choices=["state", "pixels", "pixels_agent_pos"], default="state")
    parser.add_argument("--vector", choices=["none", "sync", "async"], default="none")
    parser.add_argument("--num_envs", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=3)
    args = parser.parse_args()
    if args.vector == "none" and args.num_envs != 1:
        parser.error("--num_envs above 1 needs --vector sync or --vector async")

    envs = build_envs(args.task, args.obs_type, args.vector, args.num_envs)
    actions = np.random.default_rng(0).uniform(-1, 1, (512, args.num_envs, 4)).astype(np.float32)
    envs.reset(seed=0)
    envs.step(actions[-1])

    iterations = 0
    start = time.perf_counter()
    while (seconds := time.perf_counter() - start) < args.seconds:
        envs.step(actions[iterations % len(actions)])
        iterations += 1
    envs.close()

    steps = iterations * args.num_envs
    versions = {name: version(name) for name in ("lerobot", "metaworld", "mujoco", "gymnasium")}
    print(
        json.dumps(
            {"steps_per_second": steps / seconds, "steps": steps, "seconds": seconds, "versions": versions}
        )
    )


if __name__ == "__main__":
    main()
