"""Runs full episodes through LeRobot 0.7's make_env, and prints a hash of all results."""

import hashlib
import json
import logging
import sys

import numpy as np
from lerobot.envs.configs import EnvClientConfig
from lerobot.envs.factory import make_env, make_env_config

warnings = []
logging.getLogger("lerobot").addHandler(handler := logging.Handler(logging.WARNING))
handler.emit = lambda record: warnings.append(record.getMessage())


def build_env(case, **server):
    config = make_env_config(
        case["type"], **case["fields"], server=EnvClientConfig(case["endpoint"], **server)
    )
    [tasks] = make_env(config, n_envs=2).values()
    return next(iter(tasks.values()))


def run_episodes(case):
    env = build_env(case)
    digest = hashlib.sha256()
    actions = np.array([case["action"]] * 2)
    reset_observations = []
    for seed in (7, None):
        obs, info = env.reset(seed=seed)
        reset_observations.append(obs)
        done = np.zeros(2, bool)
        while not done.all():
            obs, reward, terminated, truncated, info = env.step(actions)
            done = terminated | truncated
            for array in (*obs.values(), reward, terminated, truncated, info["is_success"]):
                digest.update(array.tobytes())
    result = {"digest": digest.hexdigest(), "steps": info["elapsed_steps"].tolist(), "task": info["task"]}
    env.close()

    first_obs = reset_observations[0]
    cameras = [key for key, batch in first_obs.items() if batch.dtype == np.uint8]
    if cameras:
        env = build_env(case, encoding="jpeg")
        lossy = env.reset(seed=7)[0][cameras[0]]
        env.close()
        result["jpeg_psnr"] = 10 * np.log10(
            255**2 / np.mean((lossy - first_obs[cameras[0]].astype(float)) ** 2)
        )
    return result


print(json.dumps({"cases": [run_episodes(case) for case in json.loads(sys.argv[1])], "warnings": warnings}))
