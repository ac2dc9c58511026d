"""Records Meta-World's expert with LeRobot's own env and dataset writer."""

import tempfile
import time
from pathlib import Path

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.sim.integrations.metaworld import MetaworldEnv
from timing import run_jobs

CAMERA = "observation.images.image"
FEATURES = {
    "action": {"dtype": "float32", "shape": (4,), "names": None},
    "observation.state": {"dtype": "float32", "shape": (4,), "names": None},
    CAMERA: {"dtype": "video", "shape": (480, 480, 3), "names": ["height", "width", "channels"]},
}


def measure(task: str, seed: int, episodes: int, streaming: bool) -> dict[str, float]:
    """Returns the seconds after imports and a first frame, the seconds in the env, and the frame count."""
    env = MetaworldEnv(task, obs_type="pixels_agent_pos")
    env.reset(seed=seed)
    # lerobot-record's defaults, or streaming encoding (no temporary PNG files) with a queue that drops no
    # frame.
    writer_options = (
        {"streaming_encoding": True, "encoder_queue_maxsize": 1000}
        if streaming
        else {"image_writer_threads": 4}
    )
    with tempfile.TemporaryDirectory() as directory:
        start, env_seconds = time.perf_counter(), 0.0
        dataset = LeRobotDataset.create(
            "bench/set", 80, FEATURES, root=Path(directory) / "set", **writer_options
        )
        for episode in range(episodes):
            obs, _ = env.reset(seed=seed + episode)
            terminated = truncated = False
            while not (terminated or truncated):
                action = env.expert_policy.get_action(env._env._get_obs()).astype(np.float32)
                frame = {"action": action, "observation.state": obs["agent_pos"].astype(np.float32)}
                dataset.add_frame({**frame, CAMERA: obs["pixels"], "task": env.task_description})
                step_start = time.perf_counter()
                obs, _, terminated, truncated, _ = env.step(action)
                env_seconds += time.perf_counter() - step_start
            dataset.save_episode()
        dataset.finalize()
        seconds = time.perf_counter() - start
    env.close()
    return {"seconds": seconds, "env_seconds": env_seconds, "frames": dataset.meta.total_frames}


run_jobs(measure)
