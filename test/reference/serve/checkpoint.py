"""Saves a small ACT checkpoint for Meta-World that pushes forward and down, with a small state term.

Its image features are zeroed: frames differ between renderers, and the tests compare whole episodes.
"""

import json
import sys

import torch
from lerobot.configs import FeatureType, NormalizationMode, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors


def save_checkpoint(directory, chunk):
    torch.manual_seed(0)
    config = ACTConfig(
        input_features={
            "observation.state": PolicyFeature(FeatureType.STATE, (4,)),
            "observation.image": PolicyFeature(FeatureType.VISUAL, (3, 480, 480)),
        },
        output_features={"action": PolicyFeature(FeatureType.ACTION, (4,))},
        normalization_mapping=dict.fromkeys(["VISUAL", "STATE", "ACTION"], NormalizationMode.IDENTITY),
        chunk_size=chunk,
        n_action_steps=chunk,
        pretrained_backbone_weights=None,
        dim_model=16,
        n_heads=1,
        dim_feedforward=16,
        n_encoder_layers=1,
        use_vae=False,
        device="cpu",
    )
    policy = ACTPolicy(config)
    with torch.no_grad():
        policy.model.encoder_img_feat_input_proj.weight.zero_()
        policy.model.encoder_robot_state_input_proj.weight *= 50
        policy.model.action_head.weight *= 0.1
        policy.model.action_head.bias.copy_(torch.tensor([0, 1, -0.5, 0.3]))
    for part in (policy, *make_pre_post_processors(config)):
        part.save_pretrained(directory)


if __name__ == "__main__":
    save_checkpoint(**json.loads(sys.argv[1]))
    print("{}")
