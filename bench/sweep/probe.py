"""Measures one case of sweep.js in Python; probe.js does so in mjgym. Prints ms and MiB as JSON."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

SEED = 20_270_102


def measure_ms(call: Callable[[], object], min_calls: int = 3) -> float:
    from timing import measure_call_rate  # imported late, since it imports NumPy

    return 1000 / measure_call_rate(call, 0.4, min_calls)


def import_builder(config: dict[str, Any]) -> Callable[[], Any]:
    """Imports what the original env needs, and returns a function that builds it."""
    task = config["task"]
    if config["type"] == "metaworld":
        from lerobot.sim.integrations.metaworld import MetaworldEnv

        width, height = config["observationWidth"], config["observationHeight"]
        return partial(
            MetaworldEnv, task, config["cameraName"], observation_width=width, observation_height=height
        )
    if config["type"] == "libero":
        sys.path.append(str(Path(__file__).parents[2] / "test" / "reference" / "libero"))
        import original

        return partial(original.make, task, config["taskId"], cameras=True, size=config["observationWidth"])

    import gymnasium
    import gymnasium.envs.mujoco

    if config["obsType"] == "state":
        return partial(gymnasium.make, task, disable_env_checker=True)
    render_options = {"render_mode": "rgb_array", "width": config["width"], "height": config["height"]}
    return lambda: gymnasium.wrappers.AddRenderObservation(
        gymnasium.make(task, disable_env_checker=True, **render_options)
    )


def measure_env(config: dict[str, Any]) -> dict[str, float]:
    start = time.perf_counter()
    build = import_builder(config)
    imported = time.perf_counter()
    env = build()
    env.reset(seed=SEED)
    env.step(env.action_space.sample())
    stepped = time.perf_counter()
    actions = [env.action_space.sample() for _ in range(1024)]
    step_counter = iter(range(sys.maxsize))

    def step() -> None:
        *_, terminated, truncated, _ = env.step(actions[next(step_counter) % len(actions)])
        if terminated or truncated:
            env.reset()

    startup_times = {"import": 1000 * (imported - start), "first": 1000 * (stepped - start)}
    return {**startup_times, "step": measure_ms(step), "reset": measure_ms(env.reset, 1)}


def measure_model(path: str) -> dict[str, float]:
    import mujoco

    load = measure_ms(lambda: mujoco.MjModel.from_xml_path(path))
    model = mujoco.MjModel.from_xml_path(path)
    data_ms = measure_ms(lambda: mujoco.MjData(model))
    data = mujoco.MjData(model)

    def run_steps() -> None:
        mujoco.mj_resetData(model, data)
        for _ in range(20):
            mujoco.mj_step(model, data)

    step = measure_ms(run_steps) / 20
    bodies = [f"b{index}" for index in range(model.nbody - 1)]
    names = measure_ms(lambda: [data.body(name).xpos[2] for name in bodies])
    with mujoco.Renderer(model, 480, 640) as renderer:

        def render_frame() -> None:
            mujoco.mj_step(model, data)
            renderer.update_scene(data)
            renderer.render()

        return {
            "load": load,
            "data": data_ms,
            "step": step,
            "names": names,
            "frame": measure_ms(render_frame, 2),
        }


(job,) = json.loads(sys.argv[1])
result = measure_env(job["config"]) if job["kind"] == "env" else measure_model(job["path"])
peak_kib = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
print(json.dumps([{**result, "memory": peak_kib / 1024}]))
