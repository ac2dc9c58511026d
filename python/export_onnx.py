"""Writes the network of a LeRobot ACT or Diffusion Policy checkpoint as ONNX, in DIRECTORY/mjgym-onnx.

Normalisation, action chunks and the denoising loop are omitted: mjgym reads them from the checkpoint.
"""

import argparse
import hashlib
import json
import logging
import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

try:
    import onnxscript  # noqa: F401 (torch imports it only once the model is built)
    import torch
    from lerobot.configs.policies import PreTrainedConfig
    from lerobot.policies.factory import get_policy_class
    from safetensors.torch import load_file
    from torch import Tensor, nn
    from torch.export import Dim
except ImportError as error:
    sys.exit(f"{error} in {sys.executable}. Install: pip install 'lerobot[diffusion]' onnx onnxscript")

FORMAT_VERSION = 1
EXPORT_DIRECTORY = "mjgym-onnx"
STATE = "observation.state"
ENV_STATE = "observation.environment_state"
# Checkpoints from before processor files hold their statistics among the weights.
STATISTICS = ("normalize_inputs.", "normalize_targets.", "unnormalize_outputs.")
# torch.export fixes any axis whose example has length 1.
EXAMPLE_BATCH_SIZE = 2
EXAMPLE_IMAGE_SHAPE = (96, 128)


class Act(nn.Module):
    """Inputs [B, ...] to a chunk [B, T, A]. LeRobot's own forward would fix the images' size."""

    def __init__(self, policy: nn.Module, keys: list[str]) -> None:
        super().__init__()
        self.act, self.keys, self.cameras = policy.model, keys, list(policy.config.image_features)

    def forward(self, *values: Tensor) -> Tensor:
        act, inputs, batch = self.act, dict(zip(self.keys, values, strict=True)), values[0].shape[0]
        # At inference the latent is zero, so its token is the projection's bias.
        vectors = [act.encoder_latent_input_proj.bias.expand(batch, -1)]
        if STATE in inputs:
            vectors.append(act.encoder_robot_state_input_proj(inputs[STATE]))
        if ENV_STATE in inputs:
            vectors.append(act.encoder_env_state_input_proj(inputs[ENV_STATE]))
        feature_maps = [act.backbone(inputs[key])["feature_map"] for key in self.cameras]

        def build_sequence(head: Tensor, layer: str) -> Tensor:
            cells = [
                getattr(act, layer)(feature_map).flatten(2).permute(2, 0, 1) for feature_map in feature_maps
            ]
            return torch.cat([head, *cells])

        tokens = build_sequence(torch.stack(vectors), "encoder_img_feat_input_proj")
        position_embeddings = build_sequence(
            act.encoder_1d_feature_pos_embed.weight[:, None], "encoder_cam_feat_pos_embed"
        )
        queries = act.decoder_pos_embed.weight[:, None]
        decoded = act.decoder(
            torch.zeros_like(queries).repeat(1, batch, 1),
            act.encoder(tokens, pos_embed=position_embeddings),
            decoder_pos_embed=queries,
            encoder_pos_embed=position_embeddings,
        )
        return act.action_head(decoded.transpose(0, 1))


class CenterCrop(nn.Module):
    """torchvision's CenterCrop for images of any size. It rounds half a pixel to the even side."""

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, images: Tensor) -> Tensor:
        for axis, length in zip((2, 3), self.shape, strict=True):
            margin = images.shape[axis] - length
            images = images.index_select(axis, torch.arange(length) + (margin + margin // 2 % 2) // 2)
        return images


class Conditioning(nn.Module):
    """Inputs [B, history, ...] to the vector [B, C] that conditions Diffusion Policy's denoiser."""

    def __init__(self, policy: nn.Module, keys: list[str]) -> None:
        super().__init__()
        self.diffusion, self.keys, self.cameras = policy.diffusion, keys, list(policy.config.image_features)
        for module in list(self.diffusion.modules()):
            if hasattr(module, "center_crop"):
                module.center_crop = CenterCrop(policy.config.crop_shape)

    def forward(self, *values: Tensor) -> Tensor:
        inputs = dict(zip(self.keys, values, strict=True))
        parts = [inputs[STATE]]
        for index, key in enumerate(self.cameras):
            encoder = self.diffusion.rgb_encoder
            encoder = encoder[index] if isinstance(encoder, nn.ModuleList) else encoder
            parts.append(encoder(inputs[key].flatten(0, 1)).unflatten(0, inputs[key].shape[:2]))
        if ENV_STATE in inputs:
            parts.append(inputs[ENV_STATE])
        return torch.cat(parts, dim=2).flatten(1)


class Denoiser(nn.Module):
    def __init__(self, policy: nn.Module) -> None:
        super().__init__()
        self.unet = policy.diffusion.unet

    def forward(self, *values: Tensor) -> Tensor:
        return self.unet(*values)


def load_policy(directory: Path) -> nn.Module:
    config = PreTrainedConfig.from_pretrained(directory, cli_overrides=["--device=cpu"])
    # The checkpoint holds the backbone's weights too, so ImageNet's need not be downloaded.
    config.pretrained_backbone_weights = None
    config.compile_model = False
    policy = get_policy_class(config.type)(config)
    weights = load_file(directory / "model.safetensors").items()
    # Load strictly; LeRobot would leave a missing layer randomly initialized.
    policy.load_state_dict(
        {key.replace("._orig_mod", ""): value for key, value in weights if not key.startswith(STATISTICS)}
    )
    return policy.float().eval()


def write_onnx(module: nn.Module, examples: dict[str, Tensor], resizable: list[str], path: Path) -> None:
    """Every input gets a dynamic batch axis, and those in `resizable` a dynamic height and width."""
    axes = [
        dict.fromkeys([0, value.ndim - 2, value.ndim - 1] if key in resizable else [0], Dim.DYNAMIC)
        for key, value in examples.items()
    ]
    torch.onnx.export(
        module.eval(),
        tuple(examples.values()),
        path,
        input_names=list(examples),
        output_names=["output"],
        dynamic_shapes=(tuple(axes),),
        dynamo=True,
        verbose=False,
    )


def export_act(policy: nn.Module, keys: list[str], target: Path) -> dict[str, Any]:
    features, cameras = policy.config.input_features, list(policy.config.image_features)
    examples = {
        key: torch.zeros(
            EXAMPLE_BATCH_SIZE, *((3, *EXAMPLE_IMAGE_SHAPE) if key in cameras else features[key].shape)
        )
        for key in keys
    }
    write_onnx(Act(policy, keys), examples, cameras, target / "model.onnx")
    return {}


def export_diffusion(policy: nn.Module, keys: list[str], target: Path) -> dict[str, Any]:
    config = policy.config
    examples = {
        key: torch.zeros(EXAMPLE_BATCH_SIZE, config.n_obs_steps, *config.input_features[key].shape)
        for key in keys
    }
    conditioning = Conditioning(policy, keys).eval()
    resizable = list(config.image_features) if config.resize_shape or config.crop_shape else []
    write_onnx(conditioning, examples, resizable, target / "model.onnx")
    step = {
        "sample": torch.zeros(EXAMPLE_BATCH_SIZE, config.horizon, *config.action_feature.shape),
        "timestep": torch.zeros(EXAMPLE_BATCH_SIZE),
        "conditioning": conditioning(*examples.values()),
    }
    write_onnx(Denoiser(policy), step, [], target / "denoiser.onnx")
    return {"alphas_cumprod": policy.diffusion.noise_scheduler.alphas_cumprod.tolist()}


EXPORTERS = {"act": export_act, "diffusion": export_diffusion}


def export(directory: Path) -> Path:
    """Replaces an existing export only after the new one is complete."""
    config = json.loads((directory / "config.json").read_bytes())
    if config.get("type") not in EXPORTERS:
        raise ValueError(f"its type is {config.get('type')!r}, and only act and diffusion can be exported")
    with open(directory / "model.safetensors", "rb") as weights:
        digest = hashlib.file_digest(weights, "sha256").hexdigest()
    policy = load_policy(directory)
    # Both networks ignore any other input that the dataset had.
    keys = [key for key in (STATE, ENV_STATE) if key in policy.config.input_features]
    keys += policy.config.image_features

    target = directory / EXPORT_DIRECTORY
    with tempfile.TemporaryDirectory(dir=directory) as temporary_directory, torch.no_grad():
        staging = Path(temporary_directory, EXPORT_DIRECTORY)
        staging.mkdir()
        record = {"version": FORMAT_VERSION, "weights_sha256": digest, "config": config, "inputs": keys}
        record |= EXPORTERS[config["type"]](policy, keys, staging)
        (staging / "export.json").write_text(json.dumps(record, indent=2))
        shutil.rmtree(target, ignore_errors=True)
        staging.rename(target)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", metavar="DIRECTORY", nargs="+", type=Path, help="contains config.json")
    # The exporter's warnings are about torch's own internals.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for directory in parser.parse_args().directories:
        try:
            print(f"Wrote {export(directory)}")
        except (OSError, ValueError, ImportError, RuntimeError) as error:
            sys.exit(f"Cannot export {directory}: {error}")


if __name__ == "__main__":
    main()
