"""Saves a Python original's first observation of an episode, before any client preprocessing."""

import sys
from pathlib import Path

import numpy as np

benchmark, output = sys.argv[1:]

if benchmark == "libero":
    sys.path.insert(0, str(Path(__file__).parent.parent / "libero"))
    import original
    from robosuite.utils.transform_utils import quat2axisangle

    original.reuse_compiled_models()
    wrapped = original.make("libero_goal", 8, cameras=True, size=256)
    env = wrapped._env  # the unwrapped LIBERO env, which openpi steps directly
    env.seed(1000)
    env.reset()
    env.set_init_state(wrapped._init_states[0])
    for _ in range(10):
        obs = env.step([0.0] * 6 + [-1.0])[0]
    state = [*obs["robot0_eef_pos"], *quat2axisangle(obs["robot0_eef_quat"]), *obs["robot0_gripper_qpos"]]
    frames = {"front": obs["agentview_image"], "wrist": obs["robot0_eye_in_hand_image"]}
    np.savez(output, state=state, prompt=wrapped.task_description, **frames)
else:
    import gym_aloha  # noqa: F401
    import gymnasium

    obs, _ = gymnasium.make("gym_aloha/AlohaTransferCube-v0", obs_type="pixels_agent_pos").reset(seed=1000)
    np.savez(output, state=obs["agent_pos"], top=obs["pixels"]["top"])
