"""`--env.type=mjgym`. LeRobot 0.6 gets envs from the config; 0.7 gets a server."""

import re
from dataclasses import dataclass, field, replace
from importlib import metadata
from typing import Any

import gymnasium as gym
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.envs.configs import EnvConfig
from lerobot.processor import PolicyProcessorPipeline
from packaging.version import Version

from .client import Client, Message
from .server import ServerProcess
from .vector_env import ServedVectorEnv, to_raw_key

HAS_ENV_CLIENT = Version(metadata.version("lerobot")).release >= (0, 7)

if HAS_ENV_CLIENT:
    from lerobot.envs.configs import EnvClientConfig as ServerConfig
else:
    from .client import ServerConfig

# Marks a server that this plugin started, also in a saved training config.
MANAGED_DEPLOYMENT = "mjgym-plugin"
# The protocol's upper bounds. Neither reserves memory, so a managed server accepts any batch size.
MAX_ENVS = 4096
MAX_PAYLOAD_BYTES = 2**31 - 1

_managed_servers: dict[str, ServerProcess] = {}


def _flatten_options(options: dict[str, Any]) -> dict[str, Any]:
    """In snake_case and without gym_kwargs, so that each setting has one name."""
    flat = {**options, **(options.get("gym_kwargs") or {})}
    flat.pop("gym_kwargs", None)
    return {re.sub("[A-Z]", r"_\g<0>", key).lower(): value for key, value in flat.items()}


def _get_feature_type(feature: Message) -> FeatureType:
    special = {"action": FeatureType.ACTION, "observation.environment_state": FeatureType.ENV}
    return FeatureType.VISUAL if feature["kind"] == "rgb" else special.get(feature["name"], FeatureType.STATE)


@EnvConfig.register_subclass("mjgym")
@dataclass
class MjgymEnvConfig(EnvConfig):
    # metaworld, libero, aloha, gymnasium, or your own. Default: the joined server's, else metaworld.
    benchmark: str | None = None
    # The benchmark's options, such as '{observation_width: 256}'.
    options: dict[str, Any] = field(default_factory=dict)
    # A JavaScript module whose default export is your own benchmark.
    module: str | None = None
    # For physics and cameras. Default: all cores.
    threads: int | None = None
    # A running server to join. Without one, the plugin starts its own.
    server: ServerConfig | None = None

    @property
    def gym_kwargs(self) -> dict[str, Any]:
        return {}

    def _get_suites(self) -> list[str]:
        return [name.strip() for name in (self.task or "").split(",") if name.strip()]

    def _start_server(self) -> ServerConfig:
        sim = {
            "type": self.benchmark or "metaworld",
            "task": self.task,
            "module": self.module,
            "kwargs": self.options,
        }
        settings = {
            "sim": sim,
            "max_envs": MAX_ENVS,
            "max_sessions": max(self.max_parallel_tasks, 1),
            "threads": self.threads,
        }
        key = repr(settings)
        if key not in _managed_servers:
            _managed_servers[key] = ServerProcess(settings, MAX_PAYLOAD_BYTES, MANAGED_DEPLOYMENT)
        return ServerConfig(
            _managed_servers[key].endpoint, MANAGED_DEPLOYMENT, max_payload_bytes=MAX_PAYLOAD_BYTES
        )

    def _connect(self) -> tuple[ServerConfig, dict[str, Message]]:
        """Starts or joins a server. Returns its config, and the descriptor of each suite to run."""
        external = self.server if self.server and self.server.deployment != MANAGED_DEPLOYMENT else None
        server = external or self._start_server()
        client = Client(server)
        try:
            description = client.describe()
            if external:
                self._check_external_server(external.endpoint, description["descriptor"])
            suites = self._get_suites() or description["descriptor"]["tasks"]
            descriptors = {suite: client.describe(suite)["descriptor"] for suite in suites}
        finally:
            client.close()
        return replace(server, deployment=description["deployment"]), descriptors

    def _check_external_server(self, endpoint: str, descriptor: Message) -> None:
        origin = descriptor.get("mjgym", {})
        served = (
            _flatten_options(descriptor["config"].get("kwargs") or {})
            | _flatten_options(origin)
            | _flatten_options(origin.get("options", {}))
        )
        served |= {
            "benchmark": origin.get("type", descriptor["sim_type"]),
            "max_episode_steps": descriptor["max_episode_steps"],
        }
        requested = _flatten_options({**self.options, "benchmark": self.benchmark})
        differences = [
            f"{key}: the server has {served.get(key)!r}, not {value!r}"
            for key, value in requested.items()
            if value is not None and served.get(key) != value
        ]
        tasks = list(descriptor["tasks"])
        differences += [
            f"task: the server has {tasks}, not {name!r}" for name in self._get_suites() if name not in tasks
        ]
        if differences:
            raise ValueError(
                f"The env server at {endpoint} is not set up as asked: {'; '.join(differences)}."
            )

    if HAS_ENV_CLIENT:

        def sim_settings(self) -> dict[str, Any]:
            self.server, descriptors = self._connect()
            descriptor = next(iter(descriptors.values()))
            return {"type": descriptor["config"]["type"], "task": self.task or ""}

    else:

        def create_envs(
            self, n_envs: int, use_async_envs: bool = False
        ) -> dict[str, dict[int, gym.vector.VectorEnv]]:
            server, descriptors = self._connect()
            first = next(iter(descriptors.values()))
            self.fps = round(first["fps"])
            self.benchmark = self.benchmark or first.get("mjgym", {}).get("type", first["sim_type"])
            for feature in (*first["features"], first["action_feature"]):
                key = to_raw_key(feature["name"])
                self.features[key] = PolicyFeature(_get_feature_type(feature), tuple(feature["shape"]))
                self.features_map[key] = feature["name"]
            return {
                suite: {
                    task_id: ServedVectorEnv(
                        server, descriptor, suite, task_id, n_envs, self._lerobot_rotates_images()
                    )
                    for task_id in descriptor["tasks"][suite]
                }
                for suite, descriptor in descriptors.items()
            }

        def _lerobot_rotates_images(self) -> bool:
            # Served frames are already oriented for policies. LeRobot 0.6 rotates LIBERO's in a processor,
            # which it always applies for X-VLA, so those frames are returned with the rotation undone.
            if self.benchmark is None and self.server is not None:
                descriptor = next(iter(self._connect()[1].values()))
                return descriptor["sim_type"] == "libero"
            return self.benchmark == "libero"

        def get_env_processors(self) -> tuple[PolicyProcessorPipeline, PolicyProcessorPipeline]:
            from lerobot.processor import LiberoProcessorStep

            steps = [LiberoProcessorStep()] if self._lerobot_rotates_images() else []
            return PolicyProcessorPipeline(steps=steps), PolicyProcessorPipeline(steps=[])
