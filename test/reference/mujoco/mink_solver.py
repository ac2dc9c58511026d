"""Solves the jobs in stdin with mink, and prints each job's velocities and its CPU seconds per solve."""

import json
import sys
import time

import mink
import mujoco
import numpy as np


def run_job(job):
    model = mujoco.MjModel.from_xml_path(job["path"])
    configuration = mink.Configuration(model)
    frame = mink.FrameTask(
        job["name"], job["kind"], job["positionWeight"], job["orientationWeight"], lm_damping=job["lmDamping"]
    )
    posture = mink.PostureTask(model, job["postureWeight"])
    posture.set_target(model.qpos0)
    limits = [mink.ConfigurationLimit(model)]
    if "maxVelocity" in job:
        names = [model.joint(index).name for index in range(model.njnt)]
        limits.append(mink.VelocityLimit(model, dict.fromkeys(names, job["maxVelocity"])))
    problems = [
        (np.array(problem["qpos"]), mink.SE3(np.array(problem["quat"] + problem["position"])))
        for problem in job["problems"]
    ]

    def compute_velocity(qpos, target):
        configuration.update(qpos)
        frame.set_target(target)
        return mink.solve_ik(
            configuration, [frame, posture], job["seconds"], "daqp", job["damping"], limits=limits
        )

    compute_velocity(*problems[0])
    start = time.process_time()
    velocities = [compute_velocity(*problem) for problem in problems]
    seconds = (time.process_time() - start) / len(problems)
    return {"velocities": [velocity.tolist() for velocity in velocities], "seconds": seconds}


print(json.dumps([run_job(job) for job in json.load(sys.stdin)]))
