"""Renders and times states with mujoco.Renderer, for test/support/rendering/replay.js."""

import json
import sys
import time

import mujoco
import numpy as np


def make_camera(model, camera_spec):
    if not isinstance(camera_spec, dict):
        return camera_spec
    camera = mujoco.MjvCamera()
    mujoco.mjv_defaultFreeCamera(model, camera)
    for name, value in camera_spec.items():
        if name == "trackBody":
            camera.type, camera.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, value
        else:
            setattr(camera, name, value)
    return camera


def make_option(renderer, options):
    option = mujoco.MjvOption()
    for name, groups in options.items():
        if name.endswith("Groups"):
            getattr(option, name[:-1].lower())[:] = [group in groups for group in range(mujoco.mjNGROUP)]
    for name, value in options.get("flags", {}).items():
        if hasattr(mujoco.mjtRndFlag, f"mjRND_{name.upper()}"):
            renderer.scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{name.upper()}")] = value
        else:
            option.flags[getattr(mujoco.mjtVisFlag, f"mjVIS_{name.upper()}")] = value
    return option


def render_states(stem, states, options):
    model = mujoco.MjModel.from_binary_path(f"{stem}.mjb")
    model.vis.global_.offwidth, model.vis.global_.offheight = options["width"], options["height"]
    data = mujoco.MjData(model)
    cpu = wall = 0.0
    with mujoco.Renderer(model, options["height"], options["width"]) as renderer:
        if options.get("mode", "rgb") != "rgb":
            getattr(renderer, f"enable_{options['mode']}_rendering")()
        camera, option = make_camera(model, options.get("camera", -1)), make_option(renderer, options)
        for index, state in enumerate(states):
            mujoco.mj_setState(model, data, np.array(state, float), mujoco.mjtState.mjSTATE_INTEGRATION)
            mujoco.mj_forward(model, data)
            # Untimed: infinite planes centre on the last update's camera, and shaders compile at first use.
            renderer.update_scene(data, camera, option)
            if index == 0:
                renderer.render()
            cpu_start, wall_start = time.process_time(), time.perf_counter()
            renderer.update_scene(data, camera, option)
            frame = renderer.render()
            cpu += time.process_time() - cpu_start
            wall += time.perf_counter() - wall_start
            frame.tofile(f"{stem}-{index}.bin")
    return {"shape": frame.shape, "cpuSeconds": cpu / len(states), "wallSeconds": wall / len(states)}


print(json.dumps([render_states(**request) for request in json.load(sys.stdin)]))
