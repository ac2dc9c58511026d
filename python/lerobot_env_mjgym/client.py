"""A client of LeRobot's env protocol, for the releases that have none."""

import io
import json
import time
import uuid
from dataclasses import dataclass
from typing import Any

import msgpack
import numpy as np
import zenoh
from PIL import Image

ROOT = "lerobot/env/v1"
MARKER = "__lerobot_type__"
REQUEST_TIMEOUT_S = 120.0

Message = dict[str, Any]


@dataclass
class ServerConfig:
    """`--env.server.*`, with LeRobot 0.7's field names."""

    endpoint: str
    deployment: str | None = None
    handshake_timeout_s: float = 10.0
    zenoh_config_path: str | None = None
    encoding: str = "raw"
    jpeg_quality: int = 90
    max_payload_bytes: int = 32 * 2**20


class ServerError(RuntimeError):
    """An error reply, with one of the protocol's codes."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{message} ({code})")
        self.code = code


def _encode_tensor(array: np.ndarray) -> Message:
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return {
        MARKER: "tensor",
        "dtype": array.dtype.name,
        "shape": array.shape,
        "endianness": "little",
        "data": data,
    }


def _decode_record(record: Message) -> Any:
    if MARKER not in record:
        return record
    if record.get("encoding") == "jpeg":
        return np.array(Image.open(io.BytesIO(record["data"]), formats=["JPEG"]))
    dtype = np.dtype(record["dtype"])
    stored_dtype = dtype.newbyteorder(">" if record.get("endianness") == "big" else "<")
    return np.frombuffer(record["data"], stored_dtype).reshape(record["shape"]).astype(dtype)


class Client:
    """One connection, with at most one session. Nothing is retried: a lost request may have run."""

    def __init__(self, server: ServerConfig) -> None:
        self._server = server
        self._context = {"instance_id": "", "session_id": "", "generation": 0}
        self._key = ""  # the instance's key, or the session's after open()
        self._token: zenoh.LivelinessToken | None = None
        path = server.zenoh_config_path
        config = zenoh.Config.from_file(path) if path else zenoh.Config()
        settings = {
            "mode": "peer",
            "connect/endpoints": [server.endpoint],
            "connect/timeout_ms": int(server.handshake_timeout_s * 1000),
            "connect/exit_on_failure": True,
            "listen/endpoints": [],
            "scouting/multicast/enabled": False,
            "scouting/gossip/enabled": False,
            "transport/shared_memory/enabled": False,
        }
        for key, value in settings.items():
            config.insert_json5(key, json.dumps(value))
        try:
            self._session = zenoh.open(config)
        except zenoh.ZError as error:
            raise ConnectionError(f"Cannot connect to an env server at {server.endpoint}: {error}") from error

    def describe(self, suite: str | None = None) -> Message:
        """The server's `deployment`, `instance_id` and `descriptor`."""
        name = self._server.deployment
        key = f"{ROOT}/deployments/{name}/describe" if name else f"{ROOT}/describe"
        self._wait_for_queryable(key)
        reply = self._query(key, "describe", {"task_group": suite}, self._server.handshake_timeout_s)
        self._context["instance_id"] = reply["instance_id"]
        self._key = f"{ROOT}/deployments/{reply['deployment']}/instances/{reply['instance_id']}"
        return reply

    def open(self, suite: str, task_id: int, seeds: list[int | None]) -> Message:
        """The task's own `descriptor`, and the `result` of its first reset."""
        self.describe(suite)
        self._wait_for_queryable(f"{self._key}/open")
        body = {"num_envs": len(seeds), "task_group": suite, "task_id": task_id, "seeds": seeds}
        body |= {
            name: getattr(self._server, name) for name in ("encoding", "jpeg_quality", "max_payload_bytes")
        }
        reply = self._query(f"{self._key}/open", "open", body, REQUEST_TIMEOUT_S)
        self._context |= {"session_id": reply["session_id"], "generation": reply["generation"]}
        self._key += f"/sessions/{reply['session_id']}"
        self._token = self._session.liveliness().declare_token(f"{self._key}/client_alive")
        return reply

    def control(self, operation: str, **body: Any) -> Message:
        """The result of a `reset` or `step`."""
        reply = self._query(f"{self._key}/{operation}", "control", body, REQUEST_TIMEOUT_S)
        self._context["generation"] = reply.get("generation", self._context["generation"])
        return reply["result"]

    def close(self) -> None:
        try:
            if self._token is not None:
                self._query(f"{self._key}/close", "control", {}, self._server.handshake_timeout_s)
        except (ServerError, ConnectionError):
            pass  # the server also frees a session when its connection closes
        finally:
            self._token = None
            self._session.close()

    def _wait_for_queryable(self, key: str) -> None:
        deadline = time.monotonic() + self._server.handshake_timeout_s
        with self._session.declare_querier(key) as querier:
            while not querier.matching_status.matching:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"No server replies to {key} at {self._server.endpoint}.")
                time.sleep(0.002)

    def _query(self, key: str, message_type: str, body: Message, timeout_s: float) -> Message:
        context = {**self._context, "request_id": uuid.uuid4().hex}
        request = {"version": 1, "message_type": message_type, **context, "body": body}
        replies = self._session.get(
            key,
            payload=msgpack.packb(request, default=_encode_tensor),
            timeout=timeout_s,
            target=zenoh.QueryTarget.ALL,
            consolidation=zenoh.ConsolidationMode.NONE,
            congestion_control=zenoh.CongestionControl.BLOCK,
        )
        samples = [reply.ok for reply in replies if reply.ok is not None]
        if len(samples) != 1:
            raise ConnectionError(
                f"The env server at {self._server.endpoint} sent {len(samples)} replies to {key} "
                f"within {timeout_s:g} s. Has it stopped?"
            )
        reply = msgpack.unpackb(samples[0].payload.to_bytes(), object_hook=_decode_record)
        if reply["message_type"] == "error":
            raise ServerError(reply["body"]["code"], reply["body"]["message"])
        if any(reply[name] != value for name, value in context.items()):
            raise ServerError("stale", "The reply belongs to another request.")
        return reply["body"]
