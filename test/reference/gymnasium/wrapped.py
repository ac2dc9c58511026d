"""Prints what Gymnasium's wrapped Hopper returns for each job on stdin; see wrappers.test.js."""

import json
import sys

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.vector import AutoresetMode, SyncVectorEnv

STACK_DEPTH = 3
MODES = {
    "next-step": AutoresetMode.NEXT_STEP,
    "same-step": AutoresetMode.SAME_STEP,
    "disabled": AutoresetMode.DISABLED,
}


class FixedSeeds(gymnasium.Wrapper):
    """Adds `stride` to the seed at each unseeded reset, as mjgym's autoreset does."""

    def __init__(self, env, stride):
        super().__init__(env)
        self.stride = stride

    def reset(self, *, seed=None, options=None):
        self.seed = self.seed + self.stride if seed is None else seed
        return self.env.reset(seed=self.seed, options=options)


def make_hopper(step_limit, stride):
    return FixedSeeds(gymnasium.make("Hopper-v5", max_episode_steps=step_limit), stride)


def round_to_float32(observation):
    """mjgym's vector envs have float32 observations, and normalization magnifies their rounding."""
    return observation.astype(np.float32).astype(np.float64)


def run_single(seed, actions, step_limit):
    statistics = wrappers.RecordEpisodeStatistics(make_hopper(step_limit, 1))
    env = wrappers.NormalizeReward(wrappers.NormalizeObservation(statistics))
    env = wrappers.FrameStackObservation(env, STACK_DEPTH)
    env.reset(seed=seed)
    steps = []
    for [action] in actions:
        obs, reward, terminated, truncated, _ = env.step(action)
        steps.append([*obs.ravel(), reward, terminated, truncated])
        if terminated or truncated:
            env.reset()
    return steps, statistics


def run_vector(mode, seed, actions, step_limit, reset_step):
    """Gymnasium's vector NormalizeObservation supports only next-step, and it has no vector frame stack."""
    env_count = actions.shape[1]
    is_normalized = mode == "next-step"

    def make_env():
        env = wrappers.TransformObservation(make_hopper(step_limit, env_count), round_to_float32, None)
        return env if is_normalized else wrappers.FrameStackObservation(env, STACK_DEPTH)

    statistics = wrappers.vector.RecordEpisodeStatistics(
        SyncVectorEnv([make_env] * env_count, autoreset_mode=MODES[mode])
    )
    normalizer = wrappers.vector.NormalizeReward(statistics)
    envs = wrappers.vector.NormalizeObservation(normalizer) if is_normalized else normalizer
    envs.reset(seed=seed)
    steps = []
    for step, action in enumerate(actions):
        obs, reward, terminated, truncated, _ = envs.step(action)
        steps.append([*obs.ravel(), *reward, *terminated, *truncated])
        has_ended = terminated | truncated
        if step == reset_step:
            envs.reset(seed=seed)
        elif mode == "disabled" and has_ended.any():
            # Gymnasium also clears the returns of the envs that a partial reset leaves running.
            running_returns = np.where(has_ended, 0, normalizer.accumulated_reward)
            reset_partially(envs, statistics, has_ended)
            normalizer.accumulated_reward[:] = running_returns
    return steps, statistics


def reset_partially(envs, statistics, mask):
    """SyncVectorEnv removes `reset_mask` from the options before RecordEpisodeStatistics reads it."""
    returns, lengths = statistics.episode_returns.copy(), statistics.episode_lengths.copy()
    envs.reset(options={"reset_mask": mask})
    statistics.episode_returns, statistics.episode_lengths = (
        np.where(mask, 0, returns),
        np.where(mask, 0, lengths),
    )


def run_job(mode, seed, actions, step_limit, reset_step):
    actions = np.array(actions, dtype=np.float32)
    steps, statistics = (
        run_single(seed, actions, step_limit)
        if mode == "single"
        else run_vector(mode, seed, actions, step_limit, reset_step)
    )
    episodes = list(zip(statistics.return_queue, statistics.length_queue, strict=True))
    return {"steps": np.array(steps, dtype=np.float64), "episodes": np.array(episodes, dtype=np.float64)}


json.dump([run_job(**job) for job in json.load(sys.stdin)], sys.stdout, default=np.ndarray.tolist)
