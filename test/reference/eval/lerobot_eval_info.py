"""Prints the eval_info.json of LeRobot's evaluation loop, for a policy that always returns zeros."""

import json
import sys
from unittest.mock import Mock

import metaworld
import torch
from lerobot.envs import make_env
from lerobot.envs.configs import MetaworldEnvConfig
from lerobot.policies.act.modeling_act import ACTPolicy

sys.modules["lerobot.datasets"] = Mock()  # only recording needs the dataset dependencies
from lerobot.scripts.lerobot_eval import eval_policy_all  # noqa: E402

metaworld._N_GOALS = 1  # only the first goal is used


class ZeroPolicy(ACTPolicy):
    def __init__(self):
        torch.nn.Module.__init__(self)

    def reset(self):
        pass

    def select_action(self, batch):
        return torch.zeros(len(batch["task"]), 4)


class IdentityProcessor:
    steps = ()

    def __call__(self, value):
        return value

    def reset(self):
        pass


envs = make_env(MetaworldEnvConfig(task=sys.argv[1]))
print(
    json.dumps(
        eval_policy_all(
            envs, ZeroPolicy(), *[IdentityProcessor()] * 4, n_episodes=3, start_seed=1000, max_episode_steps=3
        )
    )
)
