"""Runs the episodes described on stdin, and writes their observations to its `output` file as JSON."""

import base64
import json
import sys
import zlib
from pathlib import Path

import numpy as np
import original

original.reuse_compiled_models()


def compute_checksums(model):
    """The CRC-32 of every array of a model, and its options."""
    arrays = {name: getattr(model, name) for name in dir(model) if not name.startswith("_")}
    arrays["names"] = np.frombuffer(model.names, np.uint8)
    for group in ("opt", "stat"):
        struct = getattr(model, group)
        for name in (field for field in dir(struct) if not field.startswith("_")):
            arrays[f"{group}.{name}"] = np.array(getattr(struct, name), np.float64)
    return {name: zlib.crc32(array) for name, array in arrays.items() if isinstance(array, np.ndarray)}


def describe_step(env, obs, success):
    data = env._env.sim.data
    canonical = original.integration.canonical_observation(obs)
    return {
        "qpos": data.qpos.tolist(),
        "qvel": data.qvel.tolist(),
        "robotState": {
            part: {name: value.ravel().tolist() for name, value in values.items()}
            for part, values in obs["robot_state"].items()
        },
        "state": canonical.pop("observation.state").tolist(),
        "images": {key: base64.b64encode(image).decode() for key, image in canonical.items()},
        "success": bool(success),
    }


def evaluate_predicates(env, qpos, predicates):
    env._env.sim.data.qpos[:] = qpos
    env._env.sim.forward()
    return [bool(env._env.env._eval_predicate(predicate)) for predicate in predicates]


def run_episode(output, seed, options, actions=(), model=False, probes=()):
    env = original.make(**options)
    obs, _ = env.reset(seed=seed)
    result = {
        "instruction": env.task_description,
        "limit": env._max_episode_steps,
        "bodyPos": env._env.sim.model.body_pos.ravel().tolist(),
        "bodyQuat": env._env.sim.model.body_quat.ravel().tolist(),
        "steps": [describe_step(env, obs, False)],
    }
    if model:
        result["model"] = compute_checksums(original.compile_model_cached(env._env.env.model.get_xml()))
    for action in actions:
        obs, _, _, _, info = env.step(np.array(action, np.float32))
        result["steps"].append(describe_step(env, obs, info["is_success"]))
    result["probes"] = [evaluate_predicates(env, **probe) for probe in probes]
    env.close()
    partial = Path(f"{output}.partial")
    partial.write_text(json.dumps(result))
    partial.rename(output)


for episode in json.load(sys.stdin):
    run_episode(**episode)
