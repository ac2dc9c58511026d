"""Records seeded episodes of any Gymnasium env, for `check-sim-parity --trace`.

    python record_trace.py Hopper-v5 --output hopper.trace
    python record_trace.py --factory my_envs:make_env --kwargs '{"task": "lift"}' --output lift.trace

It needs only Gymnasium and NumPy. The format is in docs/parity.md.
"""

import argparse
import base64
import gzip
import importlib
import json
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

ACTION_SEED = 17
DEFAULT_STEP_LIMIT = 500
STATE_KEYS = {"agent_pos": "observation.state"}


def to_canonical(observation: Any, flip_images: bool) -> dict[str, np.ndarray]:
    """LeRobot's keys, with images as uint8 and the rest as float32."""
    if not isinstance(observation, Mapping):
        is_image = np.ndim(observation) == 3 and observation.dtype == np.uint8
        observation = {"pixels" if is_image else "environment_state": observation}
    pixels = observation.get("pixels", {})
    if isinstance(pixels, Mapping):
        images = {f"observation.images.{name}": frame for name, frame in pixels.items()}
    else:
        images = {"observation.image": pixels}
    arrays = {
        key: np.asarray(frame[::-1, ::-1] if flip_images else frame, np.uint8)
        for key, frame in images.items()
    }
    for key, value in observation.items():
        if key != "pixels" and isinstance(value, np.ndarray):
            arrays[STATE_KEYS.get(key, f"observation.{key.removeprefix('observation.')}")] = value.astype(
                "<f4"
            )
    return arrays


def encode_arrays(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    return {
        key: {
            "dtype": array.dtype.name,
            "shape": array.shape,
            "data": base64.b64encode(array.tobytes()).decode(),
        }
        for key, array in arrays.items()
    }


def get_attribute(env: gym.Env, name: str) -> Any:
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None


def record_episodes(env: gym.Env, args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """One entry for each reset and step."""
    random = np.random.default_rng(ACTION_SEED)
    step_limit = get_attribute(env, "_max_episode_steps") or DEFAULT_STEP_LIMIT
    for seed in range(args.seed, args.seed + args.episodes):
        observation, _ = env.reset(seed=seed)
        instruction = get_attribute(env, "task_description")
        common = {"task": instruction} if isinstance(instruction, str) else {}
        yield {"seed": seed, "obs": encode_arrays(to_canonical(observation, args.flip_images)), **common}
        for step in range(1, min(args.steps or step_limit, step_limit) + 1):
            action = random.uniform(-args.action_scale, args.action_scale, env.action_space.shape).astype(
                np.float32
            )
            observation, reward, terminated, truncated, info = env.step(action.copy())
            yield {
                "action": action.tolist(),
                "obs": encode_arrays(to_canonical(observation, args.flip_images)),
                "reward": float(np.float32(reward)),
                "terminated": bool(terminated),
                "truncated": bool(truncated or step == step_limit),
                "is_success": bool(info.get("is_success", info.get("success", False))),
                "elapsed_steps": step,
                **common,
            }
            if terminated or truncated:
                break


def make_env(args: argparse.Namespace) -> gym.Env:
    sys.path.insert(0, os.getcwd())
    if args.env_id:
        return gym.make(args.env_id, **args.kwargs)
    module, _, name = args.factory.partition(":")
    return getattr(importlib.import_module(module), name)(**args.kwargs)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "env_id", nargs="?", help="an id for gymnasium.make, such as gym_aloha:gym_aloha/AlohaInsertion-v0"
    )
    source.add_argument("--factory", help="module:callable that returns the env")
    parser.add_argument("--kwargs", type=json.loads, default={}, help="its keyword arguments, as JSON")
    parser.add_argument("--output", required=True)
    parser.add_argument("--seed", type=int, default=123, help="seed of the first episode")
    parser.add_argument("--episodes", type=int, default=2)
    parser.add_argument("--steps", type=int, help="maximum steps per episode; default: all")
    parser.add_argument(
        "--action_scale", type=float, default=0.1, help="actions are uniform in [-scale, scale]"
    )
    parser.add_argument("--flip_images", action="store_true", help="rotate frames by 180 degrees")
    parser.add_argument("--fps", type=float, help="the control rate; default: the env's render_fps")
    args = parser.parse_args()

    env = make_env(args)
    header = {
        "format": "mjgym-trace",
        "version": 1,
        "source": args.env_id or args.factory,
        "fps": args.fps or env.metadata.get("render_fps"),
        "engine": getattr(sys.modules.get("mujoco"), "__version__", None),
    }
    temporary_path = f"{args.output}.partial"
    with gzip.open(temporary_path, "wt", compresslevel=3) as file:
        print(json.dumps(header), file=file)
        for entry in record_episodes(env, args):
            print(json.dumps(entry, allow_nan=False), file=file)
    os.replace(temporary_path, args.output)
    env.close()


if __name__ == "__main__":
    main()
