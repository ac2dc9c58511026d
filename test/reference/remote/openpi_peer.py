"""An openpi server made of openpi-client's codec. It compares each request with what openpi's examples send.

A request's URL path names the saved observation to compare with. Each comparison is printed as JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
from openpi_client import image_tools, msgpack_numpy
from websockets.sync.server import serve

DIRECTORY = Path(sys.argv[1])


def resize_image(image):
    return image_tools.resize_with_pad(np.ascontiguousarray(image), 224, 224)


def build_expected_request(name, request):
    if name == "resize":
        return {"image": image_tools.resize_with_pad(request["raw"], request["size"], request["size"])}
    raw = np.load(DIRECTORY / f"{name}.npz")
    if name == "aloha":
        return {"state": raw["state"], "images": {"cam_high": resize_image(raw["top"]).transpose(2, 0, 1)}}
    return {
        "observation/image": resize_image(np.rot90(raw["front"], 2)),
        "observation/wrist_image": resize_image(np.rot90(raw["wrist"], 2)),
        "observation/state": raw["state"],
        "prompt": str(raw["prompt"]),
    }


def describe_layout(value):
    if isinstance(value, dict):
        return {key: describe_layout(item) for key, item in value.items()}
    return f"{value.dtype} {value.shape}" if isinstance(value, np.ndarray) else value


def compute_errors(actual, expected):
    """The root mean square difference of each array."""
    errors = {}
    for key, value in expected.items():
        if isinstance(value, dict):
            errors |= compute_errors(actual[key], value)
        elif isinstance(value, np.ndarray):
            errors[key] = float(np.sqrt(np.mean((actual[key].astype(float) - value) ** 2)))
    return errors


def handle_connection(connection):
    name = connection.request.path.strip("/")
    connection.send(msgpack_numpy.packb({"reset_pose": np.zeros(6), 1: np.float32(2)}))
    for message in connection:
        actual = msgpack_numpy.unpackb(message)
        expected = build_expected_request(name, actual)
        print(
            json.dumps(
                {
                    "actual": describe_layout(actual),
                    "expected": describe_layout(expected),
                    "errors": compute_errors(actual, expected),
                }
            ),
            flush=True,
        )
        # Step t of the chunk is t / 100 in every component, as a view that is not contiguous.
        actions = np.tile(np.arange(50)[:, None] / 100, 32)[:, : 14 if name == "aloha" else 7]
        connection.send(
            msgpack_numpy.packb({"actions": actions, "policy_timing": {"infer_ms": np.float64(1)}})
        )


with serve(handle_connection, "127.0.0.1", 0, compression=None, max_size=None) as server:
    print(server.socket.getsockname()[1], flush=True)
    server.serve_forever()
