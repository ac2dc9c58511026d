"""Prints how the bridge handles corrupt weights, as read by pi0's real loader, which never raises."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import torch
from lerobot.policies.pi0.modeling_pi0 import PI0Config, PI0Policy
from mjgym_bridge.weights import load_strictly
from safetensors.torch import save
from torch import nn


class TinyPolicy(PI0Policy):
    def __init__(self, config):
        nn.Module.__init__(self)
        self.config = config
        self.model = nn.ModuleDict({name: nn.Linear(2, 2, bias=False) for name in ("a", "tied", "b")})
        self.model.tied.weight = self.model.a.weight


def serialize_weights(*names, size=2):
    return save({f"model.{name}.weight": torch.ones(size, 2) for name in names})


def try_load(content):
    directory = Path(sys.argv[1])
    (directory / "model.safetensors").write_bytes(content)
    try:
        policy, warnings = load_strictly(
            lambda: TinyPolicy.from_pretrained(directory, config=PI0Config(device="cpu"))
        )
    except ValueError as error:
        return str(error)
    return {
        "isLoaded": all(bool((weight == 1).all()) for weight in policy.parameters()),
        "warnings": warnings,
    }


FILES = {
    "whole": serialize_weights("a", "tied", "b"),
    "tied": serialize_weights("a", "b"),
    "spare": serialize_weights("a", "b", "c"),
    "missing": serialize_weights("a", "tied"),
    "bothTied": serialize_weights("b"),
    "misshapen": serialize_weights("a", "b", size=3),
    "cut": serialize_weights("a", "tied", "b")[:-4],
}
with redirect_stdout(sys.stderr):
    outcomes = {name: try_load(content) for name, content in FILES.items()}
print(json.dumps(outcomes))
