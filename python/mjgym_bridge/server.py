"""openpi's protocol: metadata on connecting, then one reply to each request, or an error as text."""

import hmac
import threading
import traceback
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import msgpack
import numpy as np
from lerobot.env_server.protocol import decode_descriptor
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from .checkpoint import Checkpoint, Pipeline
from .inference import get_chunk_history, predict_chunk, select_action

VERSION = 1
MAX_REQUEST_BYTES = 2**31

Message = dict[str, Any]


def _encode_array(array: np.ndarray) -> dict[bytes, Any]:
    return {b"__ndarray__": True, b"dtype": array.dtype.str, b"shape": array.shape, b"data": array.tobytes()}


def _decode_array(fields: dict) -> Any:
    if b"__ndarray__" not in fields:
        return fields
    return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])


class Session:
    """One connection's state."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.pipeline: Pipeline | None = None
        self.rollouts: dict[int, Pipeline] = {}

    def handle_request(self, request: Message) -> Message:
        if "env" in request:
            descriptor = decode_descriptor(request["env"])
            self.pipeline = self.checkpoint.create_pipeline(descriptor, request.get("rename_map"))
            return {"history": get_chunk_history(self.pipeline), "warnings": self.checkpoint.warnings}
        if self.pipeline is None:
            raise ValueError("The first request must describe the env.")
        if "rollout" not in request:
            return {"actions": predict_chunk(self.pipeline, request["batch"])}

        self.rollouts = {
            key: pipeline for key, pipeline in self.rollouts.items() if key in request["running"]
        }
        if request["rollout"] not in self.rollouts:
            self.rollouts[request["rollout"]] = self.pipeline.fork()
            self.rollouts[request["rollout"]].reset()
        return {"actions": select_action(self.rollouts[request["rollout"]], request["batch"])}


def listen(checkpoint: Checkpoint, identity: Message, host: str, port: int, api_key: str) -> Server:
    metadata = {"mjgym_bridge": VERSION, "identity": identity, **checkpoint.read_image_settings()}
    inference_lock = threading.Lock()  # clients share the weights, and torch's random functions

    def check_key(connection: ServerConnection, request: Request) -> Response | None:
        authorization = request.headers.get("Authorization", "").encode(errors="replace")
        if api_key and not hmac.compare_digest(authorization, f"Api-Key {api_key}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "Wrong API key.\n")
        return None

    def handle_connection(connection: ServerConnection) -> None:
        session = Session(checkpoint)
        with suppress(ConnectionClosed):
            connection.send(msgpack.packb(metadata))
            for message in connection:
                try:
                    with inference_lock:
                        reply = session.handle_request(msgpack.unpackb(message, object_hook=_decode_array))
                except Exception:
                    connection.send(traceback.format_exc())
                    return
                connection.send(msgpack.packb(reply, default=_encode_array))

    return serve(
        handle_connection,
        host,
        port,
        origins=[None],  # rejects browser origins
        process_request=check_key,
        compression=None,
        ping_interval=None,
        max_size=MAX_REQUEST_BYTES,
    )
