"""Runs the given actions in gym-aloha, as LeRobot builds it, and prints the results as JSON.

Each job on stdin has a task, a seed and actions, and optionally action_dtype, keep_every and frames
(a directory that gets <step>.png for each kept step).
"""

import json
import sys
from pathlib import Path

import gym_aloha  # noqa: F401
import gymnasium
import numpy as np
from dm_control.rl.control import PhysicsError
from PIL import Image


def run_episode(task, seed, actions, action_dtype="float32", keep_every=1, frames=None):
    env = gymnasium.make(
        f"gym_aloha/{task}", obs_type="pixels_agent_pos", max_episode_steps=400, disable_env_checker=True
    )
    physics = env.unwrapped._env.physics
    render = physics.render
    blank = np.zeros((480, 640, 3), np.uint8)
    step = 0

    # Each step renders three cameras, which would take minutes per episode.
    def render_if_recorded(camera_id, **size):
        is_recorded = frames and camera_id == "top" and step % keep_every == 0
        return render(camera_id=camera_id, **size) if is_recorded else blank

    physics.render = render_if_recorded
    states, outcomes = [], []

    def record_observation(obs):
        if step % keep_every == 0:
            states.append([*obs["agent_pos"], *physics.data.qpos[16:]])
            if frames:
                Image.fromarray(obs["pixels"]["top"]).save(Path(frames, f"{step}.png"), optimize=True)

    record_observation(env.reset(seed=seed)[0])
    for action in np.array(actions, action_dtype):
        step += 1
        try:
            obs, reward, terminated, truncated, info = env.step(action)
        except PhysicsError:
            outcomes.append("diverged")
            break
        outcomes.append(f"{reward}{'T' * terminated}{'t' * truncated}{'S' * info['is_success']}")
        record_observation(obs)
    return {"states": states, "outcomes": " ".join(outcomes)}


print(json.dumps([run_episode(**job) for job in json.load(sys.stdin)]))
