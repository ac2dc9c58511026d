"""Runs Gymnasium's MuJoCo tasks under seeded random actions, and prints what they return as JSON.

Each job on stdin has a task, a seed, and optionally kwargs, steps, keep_every, action_dtype and frames (a
path to write raw RGB frames to, one for each kept step). When an episode ends, the env is reset unseeded.
"""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np


def run_episode(task, seed, steps, kwargs=None, keep_every=1, action_dtype="float32", frames=None):
    kwargs = kwargs or {}
    if "lookat" in (camera := kwargs.get("default_camera_config", {})):
        camera["lookat"] = np.array(camera["lookat"])
    env = gymnasium.make(task, render_mode="rgb_array" if frames else None, **kwargs)
    env.action_space.seed(seed)
    obs, _ = env.reset(seed=seed)
    records = [{"step": 0, "obs": obs.tolist()}]
    images = [env.render()] if frames else []
    ends = []
    for step in range(1, steps + 1):
        obs, reward, terminated, truncated, info = env.step(env.action_space.sample().astype(action_dtype))
        if step % keep_every == 0:
            metrics = {name: float(value) for name, value in info.items() if np.ndim(value) == 0}
            records.append({"step": step, "obs": obs.tolist(), "reward": float(reward), "metrics": metrics})
            if frames:
                images.append(env.render())
        if terminated or truncated:
            ends.append([step, bool(terminated), bool(truncated)])
            if frames:
                break  # the free camera keeps its target from the first episode
            env.reset()
    if frames:
        Path(frames).write_bytes(np.stack(images).tobytes())
    return {"fps": env.metadata["render_fps"], "steps": step, "ends": ends, "kept": records}


print(json.dumps([run_episode(**job) for job in json.load(sys.stdin)]))
