"""Feeds recorded observations to lerobot-eval's rollout, one episode at a time, and prints its actions."""

import json
import sys
from itertools import count
from pathlib import Path

import msgpack
import numpy as np
import torch
from lerobot.configs import PreTrainedConfig
from lerobot.envs import make_env_config, make_env_pre_post_processors
from lerobot.policies import get_policy_class, make_pre_post_processors
from lerobot.scripts.lerobot_eval import rollout


class ReplayEnv:
    num_envs = 1
    metadata = {"canonical_observations": True}

    def __init__(self, observations, prompt):
        self.attributes = {
            "_max_episode_steps": len(observations),
            "task_description": prompt,
            "task": prompt,
        }
        self.observations = iter([*observations, observations[-1]])

    def call(self, name):
        return [self.attributes[name]]

    get_attr = call

    def observe(self):
        return {
            key: np.frombuffer(data, "uint8" if len(shape) == 4 else "float32").reshape(shape).copy()
            for key, (data, shape) in next(self.observations).items()
        }

    def reset(self, seed):
        return self.observe(), {}

    def step(self, action):
        return self.observe(), np.zeros(1), np.zeros(1, bool), np.zeros(1, bool), {}


def run_job(directory, overrides, rename_map, env_type, episodes):
    flags = [f"--{key}={value}" for key, value in overrides.items()]
    config = PreTrainedConfig.from_pretrained(directory, cli_overrides=flags)
    policy = get_policy_class(config.type).from_pretrained(directory, config=config)
    step_overrides = {"rename_observations_processor": {"rename_map": rename_map}}
    processors = make_pre_post_processors(config, directory, preprocessor_overrides=step_overrides)
    env_processors = make_env_pre_post_processors(make_env_config(env_type), config)

    def compute_actions(seed, prompt, observations):
        steps = count()

        def reseed(_):
            torch.manual_seed(int(np.random.SeedSequence([seed, next(steps)]).generate_state(1)[0]))

        with torch.no_grad():
            result = rollout(
                ReplayEnv(observations, prompt), policy, *env_processors, *processors, render_callback=reseed
            )
        return result["action"].flatten().tolist()

    return [compute_actions(**episode) for episode in episodes]


print(json.dumps([run_job(**job) for job in msgpack.unpackb(Path(sys.argv[1]).read_bytes())]))
