"""Runs episodes in LeRobot's Meta-World env, each the first seeded episode of a fresh env.

Reads a JSON list of episodes from stdin (see test/support/benchmarks/metaworld.js).
Prints their traces as JSON.
"""

import copy
import functools
import json
import sys
import warnings

import metaworld
import mujoco
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv
from lerobot.sim.integrations.metaworld import MetaworldEnv
from PIL import Image

METRICS = [
    "near_object",
    "grasp_success",
    "grasp_reward",
    "in_place_reward",
    "obj_to_target",
    "unscaled_reward",
]

# Three optimizations with no effect on results. LeRobot uses only the first of 50 goals, MT1 is the same for
# every env of a task, and so is the compiled model.
metaworld._N_GOALS = 1
metaworld.MT1 = functools.cache(metaworld.MT1)
load_model_cached = functools.lru_cache(maxsize=1)(mujoco.MjModel.from_xml_path)


def copy_compiled(env):
    model = copy.copy(load_model_cached(env.fullpath))
    return model, mujoco.MjData(model)


MujocoEnv._initialize_simulation = copy_compiled


class RecordedEnv(MetaworldEnv):
    """Keeps the 39 native values, and renders only if `renders` is set."""

    renders = False

    def _format_raw_obs(self, raw_obs):
        self.state = raw_obs.copy()
        return super()._format_raw_obs(raw_obs) if self.renders else None


def run_episode(
    task,
    seed,
    steps,
    skill,
    noise,
    bias=0,
    dtype="float32",
    rows=None,
    frames=(),
    directory=None,
    camera="corner2",
):
    env = RecordedEnv(task, camera_name=camera, obs_type="pixels_agent_pos")
    random = np.random.default_rng(seed)
    offset = bias * random.uniform(-1, 1, 4)
    trace = {"rows": [], "totals": np.zeros(2 + len(METRICS))}
    for step in range(steps + 1):
        env.renders = step in frames
        if step == 0:
            obs, _ = env.reset(seed=seed)
            outcome = []
        else:
            action = (skill * expert + noise * random.uniform(-1, 1, 4) + offset).astype(dtype)  # noqa: F821
            obs, reward, terminated, truncated, info = env.step(action)
            assert terminated == info["is_success"] and truncated == (step == 500)
            outcome = [float(value) for value in (terminated, reward, *(info[name] for name in METRICS))]
            trace["totals"] += outcome
        # Some experts mutate their observation argument.
        expert = env.expert_policy.get_action(env.state.copy()).astype(np.float64)
        if rows is None or step in rows:
            trace["rows"].append({"step": step, "state": env.state, "expert": expert, "outcome": outcome})
        if env.renders:
            assert np.array_equal(obs["agent_pos"], env.state[:4])
            Image.fromarray(obs["pixels"]).save(f"{directory}/{step}.png", compress_level=0)
    env.close()
    return trace


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the experts emit warnings about their gains
    json.dump(
        [run_episode(**episode) for episode in json.load(sys.stdin)], sys.stdout, default=np.ndarray.tolist
    )
