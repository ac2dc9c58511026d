"""Detects weight loading failures, which LeRobot only logs before running with random weights."""

import io
import logging
import re
from collections.abc import Callable
from contextlib import redirect_stdout
from logging.handlers import BufferingHandler

from torch import nn

MAX_LISTED = 5
MAX_MESSAGE = 1000  # characters

# The pi0 family catches every error of loading, and prints it after this prefix.
LOAD_FAILURE_PREFIX = "Could not load state dict"
# The only PyTorch errors that are raised after every matching tensor was loaded.
KEY_MISMATCH_PATTERN = re.compile(
    r": Error\(s\) in loading state_dict for \w+:(\s+(Missing|Unexpected) key\(s\).*)+\s*?(\n(?!\t)|$)"
)


def _find_unloaded_weights(policy: nn.Module, log_text: str) -> list[str]:
    """A missing weight that is tied to a loaded one is valid. A frozen one may come from a base model."""
    key_lists = re.findall(r"Missing key\(s\).*", log_text)
    missing = {name for item in key_lists for name in re.findall(r"""["']([\w.]+)["']""", item)}
    weights = dict(policy.named_parameters(remove_duplicate=False))
    loaded = {weight.data_ptr() for name, weight in weights.items() if name not in missing}
    return [
        name
        for name, weight in weights.items()
        if name in missing and weight.requires_grad and weight.data_ptr() not in loaded
    ]


def load_strictly(load: Callable[[], nn.Module]) -> tuple[nn.Module, list[str]]:
    """Returns the policy and LeRobot's warnings. Raises if any trainable weight was not loaded."""
    log, stdout = BufferingHandler(capacity=100_000), io.StringIO()
    log.setLevel(logging.WARNING)
    logging.root.addHandler(log)
    try:
        with redirect_stdout(stdout):
            policy = load()
    finally:
        logging.root.removeHandler(log)
        print(stdout.getvalue(), end="")

    warnings = [record.getMessage() for record in log.buffer]
    _, failure_prefix, reason = stdout.getvalue().partition(LOAD_FAILURE_PREFIX)
    if failure_prefix:
        if not KEY_MISMATCH_PATTERN.match(reason):
            raise ValueError(f"LeRobot did not load the weights{reason[:MAX_MESSAGE]}")
        warnings.append(failure_prefix + reason)
    if missing := _find_unloaded_weights(policy, "\n".join(warnings)):
        raise ValueError(
            f"The checkpoint lacks {len(missing)} of the policy's weights, which would stay random: "
            f"{', '.join(missing[:MAX_LISTED])}{', ...' * (len(missing) > MAX_LISTED)}. "
            "Check config.json and any overrides, and which release of LeRobot saved it."
        )
    return policy, [text[:MAX_MESSAGE] for text in warnings]
