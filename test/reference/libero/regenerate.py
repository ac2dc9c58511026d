"""Replays demonstrations on the original LIBERO, by OpenVLA's procedure. Reads and prints JSON.

With `size`, both cameras are rendered and each episode's frames are written to `directory`, uncompressed.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import original
from robosuite.utils.transform_utils import quat2axisangle

SETTLING_STEPS = 10
IDLE_ACTION = [0, 0, 0, 0, 0, 0, -1]
CAMERAS = ("agentview_image", "robot0_eye_in_hand_image")


def get_robot_state(obs):
    rotation = quat2axisangle(obs["robot0_eef_quat"].copy())
    return [*obs["robot0_eef_pos"], *rotation, *obs["robot0_gripper_qpos"]]


def replay(env, state, actions, frames_path):
    env.reset()
    env.set_init_state(np.array(state))
    for _ in range(SETTLING_STEPS):
        obs, *_ = env.step(IDLE_ACTION)
    states, frames = [], []
    for action in actions:
        states.append(get_robot_state(obs))
        if frames_path:
            frames.append([obs[camera] for camera in CAMERAS])
        obs, _, success, _ = env.step(action)
    if frames_path:
        np.array(frames).tofile(frames_path)
    return {"states": states, "success": bool(success)}


def regenerate(bddl, demonstrations, size=None, directory=None):
    if not size:
        original.reuse_compiled_models()
    env = original.make(bddl=bddl, cameras=bool(size), size=size or 256, init_states=False)._env
    env.step(IDLE_ACTION)  # Numba compiles the controller on first use
    start = time.perf_counter()
    episodes = [
        replay(env, **demonstration, frames_path=size and Path(directory, f"{index}.rgb"))
        for index, demonstration in enumerate(demonstrations)
    ]
    return {"episodes": episodes, "seconds": time.perf_counter() - start}


print(json.dumps(regenerate(**json.load(sys.stdin))))
