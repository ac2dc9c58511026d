"""Runs the `metaworld` package's benchmarks through their Gymnasium ids, and prints the results as JSON.

Reads {"seed", "jobs"} from stdin; see test/support/benchmarks/metaworld-protocols.js.
"""

import copy
import functools
import json
import pickle
import sys
import warnings

import gymnasium
import metaworld
import mujoco
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv
from metaworld.policies import ENV_POLICY_MAP
from metaworld.sawyer_xyz_env import SawyerXYZEnv

load_model_cached = functools.lru_cache(maxsize=1)(mujoco.MjModel.from_xml_path)
make_tasks = metaworld._make_tasks
reset_hand = SawyerXYZEnv._reset_hand


def copy_compiled(env):
    model = copy.copy(load_model_cached(env.fullpath))
    return model, mujoco.MjData(model)


def make_tasks_without_physics(*args, **kwargs):
    """Goals depend only on the random generator, so skip the 500 physics steps of each reset."""
    SawyerXYZEnv._reset_hand = lambda env, steps=1: reset_hand(env, 1)
    try:
        return make_tasks(*args, **kwargs)
    finally:
        SawyerXYZEnv._reset_hand = reset_hand


MujocoEnv._initialize_simulation = copy_compiled
metaworld._make_tasks = make_tasks_without_physics


def run_episode(env, task_name, step_count):
    """The expert's actions are computed with the true goal, which the ML benchmarks hide."""
    observation, _ = env.reset()
    episode = {"observations": [observation], "actions": [], "outcomes": []}
    policy = ENV_POLICY_MAP[task_name]()
    for _ in range(step_count):
        action = policy.get_action(np.concatenate([observation[:36], env.unwrapped._target_pos]))
        observation, reward, terminated, truncated, info = env.step(action)
        episode["actions"].append(action)
        episode["observations"].append(observation)
        episode["outcomes"].append(
            [float(value) for value in (reward, info["success"], terminated, truncated)]
        )
        if terminated or truncated:
            break
    return episode


def make_envs(seed, benchmark, split, task_name):
    """One env for each task, in the benchmark's order."""
    if benchmark == "MT1":
        return [gymnasium.make("Meta-World/MT1", env_name=task_name, seed=seed, disable_env_checker=True)]
    if benchmark.startswith("MT"):
        return gymnasium.make_vec(f"Meta-World/{benchmark}", seed=seed, use_one_hot=True).envs
    # The id Meta-World/ML1-train returns the test split, because of a late-binding closure in the package.
    make_split = metaworld.make_ml_envs_train if split == "train" else metaworld.make_ml_envs_test
    task_count = 1 if task_name else int(benchmark[2:]) if split == "train" else 5
    return make_split(task_name or benchmark, seed=seed, meta_batch_size=task_count).envs


def run_job(seed, benchmark, step_count, split=None, task_name=None):
    results = []
    for task_id, env in enumerate(make_envs(seed, benchmark, split, task_name)):
        tasks = env.get_wrapper_attr("tasks")
        name = tasks[0].env_name
        episodes = []
        for index in range(2):
            if split:
                env.unwrapped.set_task(tasks[(7 * task_id + 49 * index) % 50])
            episodes.append(run_episode(env, name, step_count if index else 1))
        goals = [pickle.loads(task.data)["rand_vec"] for task in tasks]
        results.append({"name": name, "goals": goals, "episodes": episodes})
    return results


warnings.simplefilter("ignore")  # the experts emit warnings about their gains
request = json.load(sys.stdin)
json.dump([run_job(request["seed"], **job) for job in request["jobs"]], sys.stdout, default=np.ndarray.tolist)
