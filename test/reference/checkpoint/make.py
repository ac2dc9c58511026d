"""Saves small untrained checkpoints with the real LeRobot. `python make.py DIRECTORY [NAME...]`."""

import shutil
import sys
from pathlib import Path

import torch
from lerobot.configs import FeatureType, NormalizationMode, PolicyFeature
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.processor.migrate_policy_normalization import extract_normalization_stats
from safetensors.torch import load_file, save_file

STATE, ENV = "observation.state", "observation.environment_state"
FRONT, WRIST = "observation.images.front", "observation.images.wrist"
ACT = dict(
    type="act",
    dim_model=16,
    n_heads=2,
    dim_feedforward=32,
    n_encoder_layers=1,
    chunk_size=6,
    n_action_steps=4,
)
DIFFUSION = dict(
    type="diffusion", down_dims=(8, 16), n_groups=2, horizon=8, n_action_steps=3, num_train_timesteps=20
)
RECIPE = ACT | dict(dim_model=64, n_heads=4, dim_feedforward=256, chunk_size=20, n_action_steps=20)

# Name: the inputs' shapes, the action's size, and the config.
CHECKPOINTS = {
    "act_state": ({STATE: (4,), ENV: (39,)}, 4, ACT),
    "act_cameras": (
        {WRIST: (3, 64, 64), STATE: (4,), FRONT: (3, 64, 64)},
        4,
        ACT | dict(pre_norm=True, n_decoder_layers=2),
    ),
    "diffusion_resize": (
        {STATE: (4,), FRONT: (3, 80, 80), WRIST: (3, 80, 80)},
        4,
        DIFFUSION | dict(resize_shape=(48, 64), crop_ratio=0.9, use_separate_rgb_encoder_per_camera=False),
    ),
    "diffusion_crop": (
        {STATE: (4,), ENV: (39,), FRONT: (3, 64, 64)},
        4,
        DIFFUSION | dict(crop_shape=(40, 40), use_group_norm=True, n_obs_steps=3, prediction_type="sample"),
    ),
    # ACT's default size, as in lerobot/act_aloha_sim_transfer_cube_human.
    "act_aloha": ({"observation.images.top": (3, 480, 640), STATE: (14,)}, 14, dict(type="act")),
    # For bench/policies.js: the default size, and those of examples/train-act.
    "small_state": ({STATE: (4,), ENV: (39,)}, 4, RECIPE),
    "small_camera": ({"observation.image": (3, 96, 96), STATE: (4,)}, 4, RECIPE),
    "act_metaworld": ({"observation.image": (3, 480, 480), STATE: (4,)}, 4, dict(type="act")),
}
TYPES = {STATE: FeatureType.STATE, ENV: FeatureType.ENV, "action": FeatureType.ACTION}


def create_statistics(shape):
    shape = (3, 1, 1) if len(shape) == 3 else shape
    center, width = torch.rand(shape) * 0.5, 0.3 + torch.rand(shape) * 0.3
    offsets = dict(mean=0, min=-2, max=2.5, q01=-1.5, q99=1.7, q10=-1, q90=1.1)
    return {name: center + offset * width for name, offset in offsets.items()} | {"std": width}


def save_old_layout(directory, target, stats):
    """A copy as LeRobot saved it before processor files, which its own migration must be able to read."""
    target.mkdir()
    shutil.copy(directory / "config.json", target)
    weights = load_file(directory / "model.safetensors")
    for key, values in stats.items():
        for layer in (
            ["normalize_targets", "unnormalize_outputs"] if key == "action" else ["normalize_inputs"]
        ):
            for name in ("mean", "std"):
                weights[f"{layer}.buffer_{key.replace('.', '_')}.{name}"] = values[name].clone()
    assert extract_normalization_stats(weights).keys() == stats.keys()
    save_file(weights, target / "model.safetensors")


def save_checkpoint(root, name):
    torch.manual_seed(0)
    inputs, size, settings = CHECKPOINTS[name]
    shapes = inputs | {"action": (size,)}
    features = {
        key: PolicyFeature(TYPES.get(key, FeatureType.VISUAL), shape) for key, shape in shapes.items()
    }
    settings = dict(settings)
    config = make_policy_config(
        settings.pop("type"),
        output_features={"action": features.pop("action")},
        input_features=features,
        pretrained_backbone_weights=None,
        device="cpu",
        **settings,
    )
    stats = {key: create_statistics(shape) for key, shape in shapes.items()}
    for part in (
        get_policy_class(config.type)(config),
        *make_pre_post_processors(config, dataset_stats=stats),
    ):
        part.save_pretrained(root / name)

    if name == "act_aloha":
        save_old_layout(root / name, root / "act_aloha_old", stats)
    if name == "act_state":
        for mode in NormalizationMode:
            shutil.copytree(root / name, root / mode.value)
            config.normalization_mapping = dict.fromkeys(["STATE", "ENV", "ACTION"], mode)
            for processor in make_pre_post_processors(config, dataset_stats=stats):
                processor.save_pretrained(root / mode.value)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        save_checkpoint(Path(sys.argv[1]), name)
