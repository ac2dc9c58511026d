"""One of gpu.js's Python processes: LeRobot's env, drawing with MuJoCo's EGL renderer.

For each job on stdin it builds the env and prints the OpenGL device. On the next line, which gpu.js sends
to all processes at once, it prints its steps per second.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

sys.path += [str(Path(__file__).parent / "support"), str(Path(__file__).parents[1] / "test/reference/libero")]

from timing import measure_call_rate


def create_env(job: dict[str, Any]) -> Any:
    size = job["size"]
    if job["type"] == "libero":
        import original

        return original.make(job["task"], job["taskId"], cameras=True, size=size)

    import metaworld
    from lerobot.sim.integrations.metaworld import MetaworldEnv

    # LeRobot uses only the first goal; generating the other 49 would slow the setup.
    metaworld._N_GOALS = 1
    env = MetaworldEnv(
        job["task"], obs_type="pixels_agent_pos", observation_width=size, observation_height=size
    )
    # LeRobot's size options change only its spaces.
    env._ensure_env()
    env._env.mujoco_renderer.width = env._env.mujoco_renderer.height = size
    return env


def run_job(job: dict[str, Any], replies: Any) -> None:
    env = create_env(job)
    pixels = env.reset(seed=0)[0]["pixels"]
    for image in pixels.values() if isinstance(pixels, dict) else [pixels]:
        assert image.shape == (job["size"], job["size"], 3), image.shape
    random = np.random.default_rng(os.getpid())

    def step() -> None:
        *_, terminated, truncated, _ = env.step(
            random.uniform(-1, 1, env.action_space.shape).astype(np.float32)
        )
        if terminated or truncated:
            env.reset()

    step()
    from OpenGL import GL

    print(json.dumps(GL.glGetString(GL.GL_RENDERER).decode()), file=replies, flush=True)
    sys.stdin.readline()
    print(measure_call_rate(step, job["seconds"], 2), file=replies, flush=True)
    sys.stdin.readline()
    env.close()


def main() -> None:
    # The packages print to stdout too.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    while line := sys.stdin.readline():
        run_job(json.loads(line), replies)


main()
