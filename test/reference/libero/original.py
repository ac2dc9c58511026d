"""LeRobot's LIBERO env, set up without torch or a download. Import this before `libero`."""

import copy
import functools
import os
import pickle
import sys
import tempfile
import types
import zipfile
from importlib.util import find_spec
from pathlib import Path

import yaml

PACKAGE = Path(find_spec("libero").submodule_search_locations[0]) / "libero"

# Without a configuration file, importing LIBERO asks questions on stdin.
CONFIG = tempfile.TemporaryDirectory()
os.environ["LIBERO_CONFIG_PATH"] = CONFIG.name
Path(CONFIG.name, "config.yaml").write_text(
    yaml.dump({"bddl_files": str(PACKAGE / "bddl_files"), "init_states": str(PACKAGE / "init_files")})
)


def load_array(path, weights_only):
    """All that LIBERO needs of torch: its start states are NumPy pickles in a zip file."""
    return pickle.loads(zipfile.ZipFile(path).read("archive/data.pkl"))


sys.modules["torch"] = types.SimpleNamespace(load=load_array, Tensor=type("Tensor", (), {}))

# These packages' __init__ import the rest of LeRobot, which the integration does not need.
for name in ("sim", "utils"):
    package = sys.modules[f"lerobot.{name}"] = types.ModuleType(f"lerobot.{name}")
    package.__path__ = [str(Path(find_spec("lerobot").origin).parent / name)]

import libero.libero  # noqa: E402

libero.libero._assets_path_cache = os.environ["MJGYM_LIBERO_ASSETS"]

import mujoco  # noqa: E402
from lerobot.sim.integrations import libero as integration  # noqa: E402
from libero.libero.benchmark import Task  # noqa: E402
from libero.libero.envs.env_wrapper import ControlEnv, OffScreenRenderEnv  # noqa: E402
from robosuite.utils.binding_utils import MjSim  # noqa: E402


@functools.lru_cache(maxsize=1)
def compile_model_cached(xml):
    return mujoco.MjModel.from_xml_string(xml)


def reuse_compiled_models():
    """The first episode compiles one text three times. Tests copy it instead; benchmarks must not."""
    MjSim.from_xml_string = classmethod(lambda cls, xml: cls(copy.copy(compile_model_cached(xml))))


def make(suite=None, task_id=0, bddl=None, cameras=False, size=360, **options):
    """A newly built env. Without cameras it has no OpenGL context either."""
    if bddl:
        tasks = [Task(Path(bddl).stem, "", "Libero", "", bddl, "")]
        benchmark = types.SimpleNamespace(tasks=tasks, get_task=tasks.__getitem__)
    else:
        benchmark = integration._get_suite(suite)
    env = integration.LiberoEnv(
        benchmark,
        task_id,
        suite,
        obs_type="pixels_agent_pos",
        observation_width=size,
        observation_height=size,
        **options,
    )
    create_state_env = functools.partial(ControlEnv, use_camera_obs=False, has_offscreen_renderer=False)
    integration.OffScreenRenderEnv = OffScreenRenderEnv if cameras else create_state_env
    if not cameras:
        env.camera_name = []
    env._ensure_env()
    return env
