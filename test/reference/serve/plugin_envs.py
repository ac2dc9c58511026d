"""Prints hashes of the plugin's observations on LeRobot 0.6, after LeRobot's preprocessing."""

import hashlib
import json
import sys

import numpy as np
from lerobot.envs.factory import make_env, make_env_config, make_env_pre_post_processors
from lerobot.envs.utils import env_to_policy_features, preprocess_observation
from lerobot.utils.import_utils import register_third_party_plugins

register_third_party_plugins()


def compute_digest(array):
    return hashlib.sha256(np.ascontiguousarray(array).tobytes()).hexdigest()


def observe(fields):
    from lerobot_env_mjgym.client import ServerConfig

    server = fields.pop("server", None)
    config = make_env_config("mjgym", **fields, server=server and ServerConfig(**server))
    try:
        suites = make_env(config, n_envs=2)
    except (ValueError, RuntimeError) as error:
        return {"error": str(error)}
    env = next(iter(next(iter(suites.values())).values()))
    preprocessor, _ = make_env_pre_post_processors(config, None)
    for _ in range(2):  # training reuses an env after close()
        env.close()
        env.reset(seed=[7, 8], options={"lerobot_new_rollout": True})
    raw = env.step(np.full(env.action_space.shape, 0.25))[0]
    processed = {
        key: value.numpy()
        for key, value in preprocessor(preprocess_observation(raw)).items()
        if "observation" in key
    }
    as_sent = {
        key: (255 * value).round().astype(np.uint8).transpose(0, 2, 3, 1) if value.ndim == 4 else value
        for key, value in processed.items()
    }
    result = {
        "tasks": {suite: list(tasks) for suite, tasks in suites.items()},
        "features": {key: feature.shape for key, feature in env_to_policy_features(config).items()},
        "obs": {key: compute_digest(value) for key, value in as_sent.items()},
        "in_space": env.observation_space.contains(raw),
        "video": compute_digest(np.stack(env.call("render"))),
        "instructions": env.call("task_description"),
        "limit": env.call("_max_episode_steps")[0],
    }
    env.close()
    return result


print(json.dumps([observe(fields) for fields in json.loads(sys.argv[1])]))
