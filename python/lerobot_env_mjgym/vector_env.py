"""A served task, as the Gymnasium vector env that LeRobot 0.6 evaluates."""

import logging
from collections.abc import Sequence
from typing import Any

import cv2
import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from .client import Client, Message, ServerConfig

CAMERA_PREFIX = "observation.images."
RAW_KEYS = {"observation.image": "pixels", "observation.state": "agent_pos"}
BLANK_FRAME = np.zeros((16, 16, 3), np.uint8)


def to_raw_key(name: str) -> str:
    """The raw key that LeRobot 0.6 maps to the canonical key `name`. A slash denotes nesting."""
    if name.startswith(CAMERA_PREFIX):
        return f"pixels/{name.removeprefix(CAMERA_PREFIX)}"
    return RAW_KEYS.get(name, name.removeprefix("observation."))


def _nest_observation(canonical: dict[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in canonical.items():
        if name.startswith(CAMERA_PREFIX):
            nested.setdefault("pixels", {})[name.removeprefix(CAMERA_PREFIX)] = value
        else:
            nested[to_raw_key(name)] = value
    return nested


def _create_space(feature: Message) -> gym.spaces.Box:
    low, high = (0, 255) if feature["kind"] == "rgb" else (-np.inf, np.inf)
    return gym.spaces.Box(low, high, tuple(feature["shape"]), np.dtype(feature["dtype"]))


def _rotate_frames(frames: np.ndarray) -> np.ndarray:
    rotated = np.empty_like(frames)
    for frame, target in zip(frames, rotated, strict=True):
        cv2.flip(frame, -1, target)
    return rotated


class ServedVectorEnv(gym.vector.VectorEnv):
    """Opens its session at the first reset, and again after a close. A finished env is not reset."""

    def __init__(
        self,
        server: ServerConfig,
        descriptor: Message,
        suite: str,
        task_id: int,
        num_envs: int,
        rotate_images: bool,
    ) -> None:
        self.num_envs = num_envs
        self.render_mode = "rgb_array"
        self.metadata = {
            "render_fps": round(descriptor["fps"]),  # the video writer requires an integer
            "autoreset_mode": gym.vector.AutoresetMode.DISABLED,
        }
        spaces = _nest_observation(
            {feature["name"]: _create_space(feature) for feature in descriptor["features"]}
        )
        self.single_observation_space = gym.spaces.Dict(
            {key: gym.spaces.Dict(item) if isinstance(item, dict) else item for key, item in spaces.items()}
        )
        self.single_action_space = _create_space(descriptor["action_feature"])
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._server = server
        self._descriptor = descriptor
        self._suite = suite
        self._task_id = task_id
        self._cameras = [feature["name"] for feature in descriptor["features"] if feature["kind"] == "rgb"]
        self._rotate_images = rotate_images
        self._client: Client | None = None
        self._latest: Message | None = None
        self._has_warned = False

    @property
    def observation_space(self) -> gym.Space:  # type: ignore[override]
        # Created lazily: its bounds are twice as large as a batch of frames, for each of a suite's tasks.
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Message | None = None
    ) -> tuple[Message, Message]:
        if seed is None or isinstance(seed, int | np.integer):
            seed = [None if seed is None else seed + index for index in range(self.num_envs)]
        seeds = [None if item is None else int(item) for item in seed]
        if len(seeds) != self.num_envs:
            raise ValueError(f"Expected {self.num_envs} seeds, one for each env; got {len(seeds)}.")
        if self._client is not None:
            return self._convert_result(self._client.control("reset", seeds=seeds))
        client = Client(self._server)
        try:
            opened = client.open(self._suite, self._task_id, seeds)
        except BaseException:
            client.close()
            raise
        self._client, self._descriptor = client, opened["descriptor"]
        return self._convert_result(opened["result"])

    def step(self, actions: np.ndarray) -> tuple[Message, np.ndarray, np.ndarray, np.ndarray, Message]:
        if self._client is None:
            raise RuntimeError("Call reset() first.")
        result = self._client.control("step", actions=np.asarray(actions, np.float32))
        for failure in result.get("failures", []):
            if not self._get_latest_result()["truncated"][failure["index"]]:
                logging.warning("Env %d ended in an error: %s", failure["index"], failure["message"])
        observation, info = self._convert_result(result)
        # LeRobot sums rewards in their own precision, which is double for its own envs.
        reward = result["reward"].astype(np.float64)
        return observation, reward, result["terminated"], result["truncated"], info

    def call(self, name: str) -> tuple[Any, ...]:
        if name == "render":
            return self.render()
        if name == "task_description":
            return tuple(self._get_latest_result()["task"])
        values = {"task": self._suite, "_max_episode_steps": self._descriptor["max_episode_steps"]}
        if name not in values:
            raise AttributeError(f"A served env has no {name}.")
        return (values[name],) * self.num_envs

    get_attr = call

    def render(self) -> tuple[np.ndarray, ...]:
        if self._cameras:
            return tuple(self._get_latest_result()["obs"][self._cameras[0]])
        if not self._has_warned:
            logging.warning("%s observes no camera, so its videos are blank.", self._suite)
        self._has_warned = True
        return (BLANK_FRAME,) * self.num_envs

    def close(self, **_: Any) -> None:
        client, self._client, self._latest = self._client, None, None
        if client is not None:
            client.close()

    def _get_latest_result(self) -> Message:
        if self._latest is None:
            raise RuntimeError("Call reset() first.")
        return self._latest

    def _convert_result(self, result: Message) -> tuple[Message, Message]:
        # JPEG frames come as a list.
        result["obs"] = {name: np.asarray(batch) for name, batch in result["obs"].items()}
        self._latest = result
        rotated = {name: _rotate_frames(result["obs"][name]) for name in self._cameras if self._rotate_images}
        info = {key: result[key] for key in ("is_success", "task", "elapsed_steps")}
        return _nest_observation(result["obs"] | rotated), {**info, "metrics": result.get("metrics", {})}
