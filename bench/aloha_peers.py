"""Times LeRobot's gym-aloha env. It has no camera-free mode, so blank frames emulate one."""

from functools import partial

import gym_aloha  # noqa: F401
import gymnasium
import numpy as np
from dm_control.rl.control import PhysicsError
from timing import measure_vector_rate, run_jobs


class EndOnDivergence(gymnasium.Wrapper):
    """Random actions sometimes make the simulation diverge, which ends the episode in mjgym too."""

    def step(self, action: np.ndarray) -> tuple:
        try:
            return self.env.step(action)
        except PhysicsError:
            observation, info = self.env.reset()
            return observation, 0.0, False, False, info


def build_env(task: str, cameras: bool) -> gymnasium.Env:
    env = gymnasium.make(
        f"gym_aloha/{task}", obs_type="pixels_agent_pos", max_episode_steps=400, disable_env_checker=True
    )
    env = EndOnDivergence(env)
    if cameras:
        return env
    blank = np.zeros((1, 1, 3), np.uint8)
    env.unwrapped._env.physics.render = lambda **_: blank  # type: ignore[attr-defined]
    return gymnasium.wrappers.FilterObservation(env, ["agent_pos"])


def measure(task: str, cameras: bool, vector: str, num_envs: int, seconds: float, min_calls: int) -> float:
    builders = [partial(build_env, task, cameras)] * num_envs
    envs: gymnasium.vector.VectorEnv
    if vector == "sync":
        envs = gymnasium.vector.SyncVectorEnv(builders)
    else:
        envs = gymnasium.vector.AsyncVectorEnv(builders, context="spawn")  # an EGL context cannot be forked
    rate = measure_vector_rate(envs, envs.single_action_space, num_envs, seconds, min_calls)
    envs.close()
    return rate


if __name__ == "__main__":
    run_jobs(measure)
