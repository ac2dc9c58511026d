"""Reads and writes datasets with the real LeRobot. Takes jobs as JSON, and prints their results."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from lerobot.configs import DepthEncoderConfig
from lerobot.datasets.compute_stats import aggregate_stats, compute_episode_stats
from lerobot.datasets.dataset_tools import delete_episodes, merge_datasets
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.sim.integrations.metaworld import MetaworldEnv
from PIL import Image


def to_pixels(image):
    return (image.permute(1, 2, 0).numpy() * 255).round().astype(np.uint8)


def load_dataset(root, backend, frames_file=None):
    """Reads every frame that the sampler can request. Writes the first camera's pixels to `frames_file`."""
    dataset = LeRobotDataset("test/set", root=root, video_backend=backend)
    items = [dataset[index] for index in range(dataset.meta.episodes[-1]["dataset_to_index"])]
    if frames_file:
        np.stack([to_pixels(item[dataset.meta.camera_keys[0]]) for item in items]).tofile(frames_file)
    return {
        "episodes": dataset.num_episodes,
        "length": len(dataset),
        "actions": [item["action"].tolist() for item in items],
        "tasks": [item["task"] for item in items],
    }


def compute_statistics(root):
    """LeRobot's statistics for the same frames."""
    dataset = LeRobotDataset("test/set", root=root)
    episodes = []
    with tempfile.TemporaryDirectory() as directory:
        for row in dataset.meta.episodes:
            items = [dataset[index] for index in range(row["dataset_from_index"], row["dataset_to_index"])]
            buffer = {key: np.stack([item[key].numpy() for item in items]) for key in dataset.features}
            for key in dataset.meta.camera_keys:
                buffer[key] = [f"{directory}/{index}.png" for index in range(len(items))]
                for path, item in zip(buffer[key], items, strict=True):
                    Image.fromarray(to_pixels(item[key])).save(path, compress_level=0)
            episodes.append(compute_episode_stats(buffer, dataset.features))
    merged = aggregate_stats(episodes)
    return {key: {name: value.tolist() for name, value in stats.items()} for key, stats in merged.items()}


def edit_dataset(root, merged, trimmed):
    dataset = LeRobotDataset("test/set", root=root)
    merge_datasets([dataset, dataset], "test/merged", output_dir=Path(merged))
    delete_episodes(dataset, [0], output_dir=Path(trimmed), repo_id="test/trimmed")


def write_dataset(root, camera, episodes, steps):
    """Records Meta-World's expert with LeRobot's env and writer. Seeds start at 1000."""
    env = MetaworldEnv("push-v3", obs_type="pixels_agent_pos")
    features = {
        "action": {"dtype": "float32", "shape": (4,), "names": None},
        "observation.state": {"dtype": "float32", "shape": (4,), "names": None},
        "observation.images.image": {
            "dtype": camera,
            "shape": (480, 480, 3),
            "names": ["height", "width", "channels"],
        },
    }
    dataset = LeRobotDataset.create("test/set", fps=80, features=features, root=root)
    for episode in range(episodes):
        obs, _ = env.reset(seed=1000 + episode)
        for _ in range(steps):
            action = env.expert_policy.get_action(env._env._get_obs()).astype(np.float32)
            state = obs["agent_pos"].astype(np.float32)
            frame = {"action": action, "observation.state": state, "observation.images.image": obs["pixels"]}
            dataset.add_frame({**frame, "task": env.task_description})
            obs, *_ = env.step(action)
        dataset.save_episode()
    dataset.finalize()
    env.close()


def write_depth_dataset(root, dtype, unit, frames_file, encoder=None):
    """Writes two episodes of depth ramps (0 to 11 m), and saves LeRobot's decoded frames to `frames_file`."""
    key = "observation.images.depth"
    shape = (64, 96, 1)
    names = ["height", "width", "channels"]
    features = {key: {"dtype": dtype, "shape": shape, "names": names, "info": {"is_depth_map": True}}}
    depth_encoder = DepthEncoderConfig(**(encoder or {}))
    dataset = LeRobotDataset.create(
        "test/set", fps=10, features=features, root=root, depth_encoder=depth_encoder
    )
    for episode in range(2):
        for frame in range(4):  # PyAV cannot mux an HEVC stream of 2 frames
            meters = np.roll(np.linspace(0, 11, np.prod(shape)), 500 * episode + 7 * frame).reshape(shape)
            depth = meters.astype(np.float32) if unit == "m" else (1000 * meters).astype(np.uint16)
            dataset.add_frame({key: depth, "task": "measure"})
        dataset.save_episode()
    dataset.finalize()
    dataset = LeRobotDataset("test/set", root=root)
    np.stack([dataset[index][key].numpy() for index in range(8)]).astype(np.float32).tofile(frames_file)


if __name__ == "__main__":
    print(json.dumps([globals()[job.pop("do")](**job) for job in json.loads(sys.argv[1])]))
