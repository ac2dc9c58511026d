"""Reads jobs as JSON, steps each model with plain mj_step, and prints every state's bytes in hex."""

import json
import sys

import mujoco
import numpy as np

trajectories = []
for job in json.load(sys.stdin):
    model = mujoco.MjModel.from_xml_path(job["path"])
    data = mujoco.MjData(model)
    states = []
    for control in job["controls"]:
        data.ctrl[:] = control
        mujoco.mj_step(model, data, job["substeps"])
        states.append(np.concatenate([data.qpos, data.qvel, data.act, data.sensordata]).tobytes().hex())
    trajectories.append(states)
json.dump({"engine": mujoco.__version__, "trajectories": trajectories}, sys.stdout)
