"""Loads a checkpoint as lerobot-eval does."""

import copy
import hashlib
import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import lerobot
import torch
from huggingface_hub import snapshot_download
from lerobot.configs import PreTrainedConfig
from lerobot.envs import EnvConfig, descriptor_features, make_env_pre_post_processors, validate_checkpoint
from lerobot.policies import PreTrainedPolicy, make_policy, make_pre_post_processors
from lerobot.processor import PolicyProcessorPipeline, bind_relative_anchor
from lerobot.sim.types import EnvDescriptor
from lerobot.utils.import_utils import register_third_party_plugins

from .weights import load_strictly


@dataclass
class Pipeline:
    """A policy and its processors, in execution order. Each may hold per-episode state."""

    env_pre: PolicyProcessorPipeline
    pre: PolicyProcessorPipeline
    policy: PreTrainedPolicy
    post: PolicyProcessorPipeline
    env_post: PolicyProcessorPipeline

    def reset(self) -> None:
        for part in (self.policy, self.pre, self.post):
            part.reset()

    def fork(self) -> "Pipeline":
        """Returns a copy that shares the weights but has independent state."""
        return copy.deepcopy(self, {id(weight): weight for weight in self.policy.parameters()})


def check_device(device: str) -> None:
    """LeRobot would fall back to another device with only a warning."""
    try:
        torch.zeros(1, device=device).item()
    except Exception as error:
        reason = str(error).strip().splitlines()[0]
        raise ValueError(f"PyTorch cannot use the device {device!r} ({reason}). Choose another.") from error


def read_config(directory: Path, settings: dict[str, Any]) -> PreTrainedConfig:
    if not (directory / "config.json").is_file():
        raise ValueError(f"{directory} is not a directory with a config.json.")
    policy_type = json.loads((directory / "config.json").read_bytes()).get("type")
    if policy_type in PreTrainedConfig.get_known_choices():
        unknown = settings.keys() - {
            field.name for field in fields(PreTrainedConfig.get_choice_class(policy_type))
        }
        if unknown:
            raise ValueError(f"The {policy_type} policy has no setting {', '.join(sorted(unknown))}.")
    flags = [
        f"--{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in settings.items()
    ]
    return PreTrainedConfig.from_pretrained(directory, cli_overrides=flags)


def hash_directory(directory: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([*directory.glob("*.json"), *directory.glob("*.safetensors")]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def find_base_model(directory: Path) -> Path | None:
    """The directory of a PEFT (LoRA) adapter's base model, which is downloaded if it is a hub id."""
    path = directory / "adapter_config.json"
    if not path.is_file():
        return None
    adapter = json.loads(path.read_bytes())
    name = adapter["base_model_name_or_path"]
    if Path(name).is_dir():
        return Path(name)
    patterns = ["config.json", "model*.safetensors"]
    return Path(snapshot_download(name, revision=adapter.get("revision"), allow_patterns=patterns))


class Checkpoint:
    def __init__(self, directory: Path, device: str, overrides: dict[str, Any]) -> None:
        check_device(device)
        register_third_party_plugins()
        torch.backends.cudnn.benchmark = True
        torch.backends.cuda.matmul.allow_tf32 = True
        self.directory = directory
        self.overrides = overrides
        self.config = read_config(directory, overrides | {"device": device})
        self.warnings: list[str] = []
        self._policy: PreTrainedPolicy | None = None

    def get_identity(self) -> dict[str, Any]:
        return {
            "policy_type": self.config.type,
            "overrides": self.overrides,
            "device": torch.device(self.config.device).type,  # shards may each have a GPU
            "lerobot": lerobot.__version__,
        }

    def compute_hashes(self) -> dict[str, Any]:
        hashes: dict[str, Any] = {"sha256": hash_directory(self.directory)}
        if base_directory := find_base_model(self.directory):
            hashes["files"] = {"base_model": hash_directory(base_directory)}
        return hashes

    def read_image_settings(self) -> dict[str, Any]:
        """Returns the fields from which the client derives the training image size."""
        path = self.directory / "policy_preprocessor.json"
        steps = json.loads(path.read_bytes())["steps"] if path.is_file() else []
        return {
            "config": json.loads((self.directory / "config.json").read_bytes()) | self.overrides,
            "preprocessors": [step.get("registry_name") or step.get("class", "") for step in steps],
        }

    def create_pipeline(self, descriptor: EnvDescriptor, rename_map: dict[str, str] | None) -> Pipeline:
        """Validates the env before loading weights. If `rename_map` is None, the saved map applies."""
        overrides: dict[str, Any] = {"device_processor": {"device": self.config.device}}
        if rename_map is not None:
            overrides["rename_observations_processor"] = {"rename_map": rename_map}
        pre, post = make_pre_post_processors(self.config, self.directory, preprocessor_overrides=overrides)
        rename_map = next((step.rename_map for step in pre.steps if hasattr(step, "rename_map")), {})

        env = EnvConfig.get_known_choices().get(descriptor.sim_type, EnvConfig)()
        env.features, env.features_map = descriptor_features(descriptor), {}
        env_pre, env_post = make_env_pre_post_processors(env, self.config)
        validate_checkpoint(
            descriptor, self.config, rename_map, env_preprocessor=env_pre, env_postprocessor=env_post
        )
        if self._policy is None:
            self._policy, self.warnings = load_strictly(
                lambda: make_policy(self.config, env_cfg=env, rename_map=rename_map).eval()
            )
        bind_relative_anchor(self._policy, pre)
        return Pipeline(env_pre, pre, self._policy, post, env_post)
