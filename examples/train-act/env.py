"""LeRobot's Meta-World env for lerobot-eval, with two options that it lacks: image size, and no camera."""

from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import metaworld
import numpy as np
from lerobot.sim.integrations import metaworld as lerobot_metaworld

# LeRobot uses only the first goal; generating the other 49 would slow each env's startup.
metaworld._N_GOALS = 1
# lerobot-eval always records videos, and fails without frames.
BLANK = np.zeros((16, 16, 3), np.uint8)


class CameraEnv(lerobot_metaworld.MetaworldEnv):
    _env: Any

    def _ensure_env(self) -> None:
        is_new = self._env is None
        super()._ensure_env()
        if is_new:
            renderer = self._env.mujoco_renderer
            renderer.width, renderer.height = self.observation_width, self.observation_height


class StateEnv(lerobot_metaworld.MetaworldEnv):
    def __init__(self, task: str) -> None:
        super().__init__(task, observation_width=len(BLANK), observation_height=len(BLANK))
        box = partial(gym.spaces.Box, -np.inf, np.inf, dtype=np.float64)
        self.observation_space["agent_pos"] = box((4,))
        self.observation_space["environment_state"] = box((39,))

    def _format_raw_obs(self, raw_obs: np.ndarray) -> dict[str, np.ndarray]:
        return {"pixels": BLANK, "agent_pos": raw_obs[:4], "environment_state": raw_obs}


class TraceWrapper(gym.Wrapper):
    """Appends each action, and the observation that led to it, to the raw files <seed>.<key>."""

    def __init__(self, env: gym.Env, directory: str) -> None:
        super().__init__(env)
        self.directory = Path(directory)

    def reset(self, *, seed: int | None = None, **options: Any) -> Any:
        self.episode = seed
        self.observation, info = self.env.reset(seed=seed, **options)
        return self.observation, info

    def step(self, action: np.ndarray) -> Any:
        for key, value in (
            lerobot_metaworld.canonical_observation(self.observation) | {"action": action}
        ).items():
            with open(self.directory / f"{self.episode}.{key}", "ab") as file:
                file.write(value.tobytes())
        result = self.env.step(action)
        self.observation = result[0]
        return result


def build_env(
    task: str, obs_type: str = "pixels_agent_pos", trace: str | None = None, **size: int
) -> gym.Env:
    env = StateEnv(task) if obs_type == "state" else CameraEnv(task, obs_type=obs_type, **size)
    return TraceWrapper(env, trace) if trace else env


def make_env(n_envs: int, use_async_envs: bool, **options: Any) -> dict[str, Any]:
    return {options["task"]: {0: gym.vector.SyncVectorEnv([partial(build_env, **options)] * n_envs)}}


def sim_settings(suite: str, /, **options: Any) -> dict[str, Any]:
    return lerobot_metaworld.sim_settings(suite)
