"""Runs mujoco.rollout on the jobs in stdin, and prints each job's outputs as hex."""

import json
import sys

import mujoco
import numpy as np
from mujoco import rollout


def run_job(job):
    model = mujoco.MjModel.from_xml_path(job["path"])
    batch_size = len(job["initialState"])
    outputs = rollout.rollout(
        model,
        mujoco.MjData(model),
        np.array(job["initialState"]),
        np.array(job["control"]).reshape(batch_size, job["steps"], -1),
        control_spec=job["controlSpec"],
        initial_warmstart=np.array(job["initialWarmstart"]).reshape(batch_size, -1),
    )
    return [output.tobytes().hex() for output in outputs]


print(json.dumps([run_job(job) for job in json.load(sys.stdin)]))
