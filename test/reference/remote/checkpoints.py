"""Saves tiny untrained checkpoints of LeRobot's real policy classes. Nothing is downloaded."""

import sys
from pathlib import Path

import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.processor import AbsoluteActionsProcessorStep, RelativeActionsProcessorStep
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast, SmolVLMConfig

OUTPUT_DIRECTORY = Path(sys.argv[1])
WORDS = "put push open close the a bowl plate stove drawer puck goal reach on to of middle cabinet position"


def save_language_model(directory):
    special = ["<pad>", "<unk>", "<fake_token_around_image>", "<global-img>", "<image>"]
    words = Tokenizer(models.WordLevel({w: i for i, w in enumerate(special + WORDS.split())}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words,
        pad_token="<pad>",
        unk_token="<unk>",
        extra_special_tokens={"fake_image_token": special[2], "global_image_token": special[3]},
    )
    tokenizer.save_pretrained(directory)
    layers = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "initializer_range": 0.2}
    text = {
        "vocab_size": 32,
        "num_hidden_layers": 2,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "pad_token_id": 0,
    }
    vision = {"num_hidden_layers": 1, "image_size": 32, "patch_size": 8}
    config = SmolVLMConfig(text_config=layers | text, vision_config=layers | vision, pad_token_id=0)
    config.save_pretrained(directory)
    (directory / "preprocessor_config.json").write_text('{"image_processor_type": "SmolVLMImageProcessor"}')


def save_checkpoint(name, policy_type, inputs, action_size, is_relative=False, **settings):
    torch.manual_seed(0)
    types = {"observation.state": FeatureType.STATE, "observation.environment_state": FeatureType.ENV}
    config = make_policy_config(
        policy_type,
        input_features={k: PolicyFeature(types.get(k, FeatureType.VISUAL), v) for k, v in inputs.items()},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (action_size,))},
        device="cpu",
        **settings,
    )
    stats = {}
    for key, shape in (inputs | {"action": (action_size,)}).items():
        shape = (3, 1, 1) if len(shape) == 3 else shape
        mean, std = 0.1 * torch.randn(shape), 0.2 + 0.1 * torch.rand(shape)
        stats[key] = {"mean": mean, "std": std, "min": mean - 2 * std, "max": mean + 2 * std}
    if action_size == 1:  # forwards, so that pucks arrive, each in its own time
        stats["action"] = {name: value + (name != "std") for name, value in stats["action"].items()}
    pre, post = make_pre_post_processors(config, dataset_stats=stats)
    if policy_type == "xvla":  # on LIBERO, the env's processors do these
        pre.steps = [step for step in pre.steps if not type(step).__name__.startswith("XVLA")]
    if is_relative:
        pre.steps = [*pre.steps[:2], RelativeActionsProcessorStep(enabled=True), *pre.steps[2:]]
        post.steps = [*post.steps, AbsoluteActionsProcessorStep(enabled=True)]
    for part in (get_policy_class(policy_type)(config), pre, post):
        part.save_pretrained(OUTPUT_DIRECTORY / name)


save_language_model(OUTPUT_DIRECTORY / "vlm")
IMAGE = (3, 32, 32)
smolvla = {
    "vlm_model_name": str(OUTPUT_DIRECTORY / "vlm"),
    "load_vlm_weights": False,
    "num_vlm_layers": 2,
    "expert_width_multiplier": 1.0,
    "resize_imgs_with_padding": (32, 32),
    "chunk_size": 6,
    "n_action_steps": 4,
    "num_steps": 2,
}
camera1, camera2 = "observation.images.camera1", "observation.images.camera2"
save_checkpoint("smolvla-metaworld", "smolvla", {"observation.state": (4,), camera1: IMAGE}, 4, **smolvla)
save_checkpoint(
    "smolvla-libero", "smolvla", {"observation.state": (8,), camera1: IMAGE, camera2: IMAGE}, 7, **smolvla
)

davit = {
    "depths": [1],
    "patch_size": [7],
    "patch_stride": [4],
    "patch_padding": [3],
    "patch_prenorm": [False],
}
davit |= {"embed_dim": [16], "num_heads": [2], "num_groups": [2], "window_size": 4, "projection_dim": 16}
bart = {"vocab_size": 32, "d_model": 16, "encoder_layers": 1, "decoder_layers": 1}
bart |= {
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
}
xvla = {
    "florence_config": {"vision_config": davit, "text_config": bart},
    "tokenizer_name": str(OUTPUT_DIRECTORY / "vlm"),
    "hidden_size": 16,
    "depth": 1,
    "num_heads": 2,
    "chunk_size": 3,
    "n_action_steps": 3,
    "num_denoising_steps": 2,
}
cameras = {"observation.images.image": IMAGE, "observation.images.image2": IMAGE}
save_checkpoint("xvla", "xvla", {"observation.state": (9,), **cameras}, 20, **xvla)

# For the puck benchmark.
puck = {"observation.state": (1,), "observation.image": IMAGE}
backbone = {"pretrained_backbone_weights": None}
unet = {"down_dims": (8, 16), "n_groups": 4, "diffusion_step_embed_dim": 8, "num_inference_steps": 3}
save_checkpoint(
    "diffusion",
    "diffusion",
    puck,
    1,
    horizon=8,
    n_obs_steps=3,
    n_action_steps=4,
    use_group_norm=True,
    **unet,
    **backbone,
)

act = {"dim_model": 16, "n_heads": 1, "dim_feedforward": 16, "n_encoder_layers": 1, "use_vae": False}
save_checkpoint("act", "act", puck, 1, is_relative=True, chunk_size=5, n_action_steps=5, **act, **backbone)

gpt = {"gpt_input_dim": 16, "gpt_output_dim": 16, "gpt_hidden_dim": 16, "gpt_n_layer": 1, "gpt_n_head": 2}
save_checkpoint(
    "vqbet",
    "vqbet",
    puck,
    1,
    crop_shape=None,
    use_group_norm=True,
    bet_softmax_temperature=1.0,
    **gpt,
    **backbone,
)
