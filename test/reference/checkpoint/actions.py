"""Runs given observations through checkpoints as lerobot-eval would, and prints the actions as JSON.

Diffusion's noise is drawn from NumPy, as mjgym documents it, instead of PyTorch's global generator.
"""

import base64
import json
import sys
from unittest.mock import patch

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.envs.utils import prepare_canonical_observation
from lerobot.policies.factory import get_policy_class, make_pre_post_processors


def decode_array(tensor):
    dtype = np.uint8 if len(tensor["shape"]) == 4 else np.float32
    return np.frombuffer(base64.b64decode(tensor["data"]), dtype).reshape(tensor["shape"]).copy()


def compute_actions(directory, steps, seeds, overrides, renameMap):
    flags = [
        f"--{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in overrides.items()
    ]
    config = PreTrainedConfig.from_pretrained(directory, cli_overrides=flags)
    policy = get_policy_class(config.type).from_pretrained(directory, config=config)
    preprocessor, postprocessor = make_pre_post_processors(
        config,
        pretrained_path=directory,
        preprocessor_overrides={"rename_observations_processor": {"rename_map": renameMap}},
    )
    for index, step in enumerate(steps):
        generators = [np.random.default_rng([seed, index, 1]) for seed in seeds]

        def sample_noise(size, generators=generators, **_):
            return torch.tensor(
                np.stack([generator.standard_normal(size[1:]) for generator in generators])
            ).float()

        batch = preprocessor(
            prepare_canonical_observation({key: decode_array(value) for key, value in step.items()})
        )
        with patch("torch.randn", sample_noise), torch.inference_mode():
            yield postprocessor(policy.select_action(batch)).flatten().tolist()


print(json.dumps([list(compute_actions(**case)) for case in json.load(sys.stdin)]))
