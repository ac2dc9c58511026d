"""`python -m mjgym_bridge DIRECTORY`. Prints one status line: the listening URL, or an error."""

import argparse
import ipaddress
import json
import os
import sys
import threading
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

LEROBOT_RELEASE = "0.7."
INSTALL = "pip install 'lerobot>=0.7.1,<0.8' 'websockets>=15' msgpack"


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m mjgym_bridge", description="Serves a LeRobot checkpoint."
    )
    parser.add_argument("directory", type=Path, help="contains config.json, the weights and the processors")
    parser.add_argument("--device", default="cpu", help="such as cuda or cuda:1 (default: cpu)")
    parser.add_argument("--host", default="127.0.0.1", help="any but loopback needs MJGYM_POLICY_API_KEY")
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free port (default: 8000)")
    parser.add_argument("--overrides", type=json.loads, default={}, help="fields of config.json, as JSON")
    parser.add_argument("--child", action="store_true", help="exit when standard input closes")
    return parser.parse_args()


def exit_with_parent() -> None:
    """The kernel closes the parent's end of the pipe on any kind of exit."""
    while os.read(0, 4096):
        pass
    os._exit(0)


def check_packages() -> None:
    missing = [name for name in ("lerobot", "websockets", "msgpack") if find_spec(name) is None]
    if missing:
        raise ImportError(
            f"{sys.executable} lacks {', '.join(missing)}. With Python 3.12 or later: {INSTALL}"
        )
    version = metadata.version("lerobot")
    if not version.startswith(LEROBOT_RELEASE):
        raise ImportError(
            f"{sys.executable} has lerobot {version}, but {LEROBOT_RELEASE}x is needed: {INSTALL}"
        )


def check_host(host: str, api_key: str) -> None:
    """Names other than `localhost` are not resolved, and are treated as non-loopback."""
    try:
        is_loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = host.lower() == "localhost"
    if not is_loopback and not api_key:
        raise ValueError(
            f"--host={host} is not a loopback address, so anyone on the network could use the policy. "
            "Set the same MJGYM_POLICY_API_KEY here and for mjgym, or use an SSH tunnel."
        )


def main() -> None:
    flags = parse_flags()
    if flags.child:
        threading.Thread(target=exit_with_parent, daemon=True).start()
    # Policies print while loading, so redirect stdout and reserve the original for the status line.
    status_output = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    try:
        api_key = os.getenv("MJGYM_POLICY_API_KEY", "").strip()
        check_host(flags.host, api_key)
        check_packages()
        from .checkpoint import Checkpoint
        from .server import listen

        checkpoint = Checkpoint(flags.directory, flags.device, flags.overrides)
        # With --child, the parent process has already hashed the files.
        identity = checkpoint.get_identity() | ({} if flags.child else checkpoint.compute_hashes())
        server = listen(checkpoint, identity, flags.host, flags.port, api_key)
    except Exception as error:
        print(f"Error: {' '.join(str(error).split())}", file=status_output, flush=True)
        sys.exit(1)
    print(f"Listening on ws://{flags.host}:{server.socket.getsockname()[1]}", file=status_output, flush=True)
    server.serve_forever()


main()
