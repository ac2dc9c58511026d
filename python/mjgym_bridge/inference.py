"""Two inference paths that reproduce lerobot-eval's actions. Both call the policy's `select_action`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypedDict

import numpy as np
import torch
from lerobot.envs import prepare_canonical_observation
from lerobot.processor import (
    ProcessorStep,
    RelativeActionsProcessorStep,
    policy_output_to_transition,
    transition_to_policy_action,
)
from lerobot.utils.constants import ACTION

from .checkpoint import Pipeline
from .noise import get_step_seed, use_row_noise

# Policy types whose only state is an action queue; they ignore observations until it is empty.
QUEUES_ACTIONS = {"act", "smolvla", "pi0", "pi05", "pi0_fast", "xvla"}
# Policy types that also queue their last `n_obs_steps` observations.
QUEUES_OBSERVATIONS = {"diffusion", "vqbet", "multi_task_dit"}


class Row(TypedDict):
    """One env's part of a request."""

    observations: list[dict[str, np.ndarray]]  # oldest first
    prompt: str
    seed: int
    step: int


def get_chunk_history(pipeline: Pipeline) -> int | None:
    """The number of observations that determine a chunk, or None if the policy is stateful."""
    steps = [
        step
        for part in (pipeline.env_pre, pipeline.pre, pipeline.post, pipeline.env_post)
        for step in part.steps
    ]
    # The reference state of relative actions is fixed for one chunk.
    stateless_resets = (ProcessorStep.reset, RelativeActionsProcessorStep.reset)
    if any(type(step).reset not in stateless_resets for step in steps):
        return None
    config = pipeline.policy.config
    if config.type in QUEUES_OBSERVATIONS:
        return config.n_obs_steps
    if config.type not in QUEUES_ACTIONS:
        return None
    try:
        pipeline.policy.chunk_inference_spec()
    except ValueError:  # temporal ensembling, or recurrent state
        return None
    return 1


@contextmanager
def _inference_context(pipeline: Pipeline, rows: list[Row]) -> Iterator[None]:
    config = pipeline.policy.config
    amp = torch.autocast(torch.device(config.device).type, enabled=config.use_amp)
    with torch.no_grad(), amp, use_row_noise([get_step_seed(row["seed"], row["step"]) for row in rows]):
        yield


def _preprocess(pipeline: Pipeline, rows: list[Row], index: int) -> dict[str, Any]:
    observations = [row["observations"][index] for row in rows]
    stacked = {key: np.stack([item[key] for item in observations]) for key in observations[0]}
    batch = prepare_canonical_observation(stacked) | {"task": [row["prompt"] for row in rows]}
    return pipeline.pre(pipeline.env_pre(batch))


def _select_action(pipeline: Pipeline, batch: dict[str, Any]) -> torch.Tensor:
    with torch.inference_mode():
        return transition_to_policy_action(
            policy_output_to_transition(pipeline.policy.select_action(dict(batch)))
        )


def _compute_action(pipeline: Pipeline, batch: dict[str, Any]) -> np.ndarray:
    return (
        pipeline.env_post({ACTION: pipeline.post(_select_action(pipeline, batch))})[ACTION]
        .float()
        .cpu()
        .numpy()
    )


def select_action(pipeline: Pipeline, rows: list[Row]) -> np.ndarray:
    """[B, 1, A], for envs that started together and pass every step to `pipeline`."""
    with _inference_context(pipeline, rows):
        return _compute_action(pipeline, _preprocess(pipeline, rows, -1))[:, None]


def predict_chunk(pipeline: Pipeline, rows: list[Row]) -> np.ndarray:
    """[B, T, A], for envs at any step of any task. Each row holds `get_chunk_history()` observations."""
    pipeline.reset()
    with _inference_context(pipeline, rows):
        for index in range(len(rows[0]["observations"]) - 1):
            # With an action in its queue, the policy only stores the observation.
            pipeline.policy._queues[ACTION].append(torch.zeros(len(rows), 1))
            _select_action(pipeline, _preprocess(pipeline, rows, index))
        batch = _preprocess(pipeline, rows, -1)
        actions = [_compute_action(pipeline, batch)]
        while pipeline.policy.count_queued_actions() > 0:
            actions.append(_compute_action(pipeline, batch))
    return np.stack(actions, axis=1)
