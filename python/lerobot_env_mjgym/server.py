"""`mjgym serve` as a child process on a free loopback port."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import weakref
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname


def _find_package_roots() -> list[Path]:
    """Candidate roots of the npm package: the parent of these sources, and of pip's source directory."""
    roots = [Path(__file__).resolve().parents[2]]
    for distribution in metadata.distributions(name=__package__):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}").get("url", "")
        if origin.startswith("file:"):
            roots.append(Path(url2pathname(urlparse(origin).path)).parent)
    return roots


def find_command() -> list[str]:
    if command := os.environ.get("MJGYM_COMMAND"):
        return shlex.split(command)
    node = shutil.which("node")
    for root in _find_package_roots():
        if node and (script := root / "dist/cli/mjgym.js").is_file():
            return [node, str(script)]
    if executable := shutil.which("mjgym"):
        return [executable]
    raise FileNotFoundError(
        "Cannot find mjgym. Put it and node on PATH, set MJGYM_COMMAND (such as 'npx mjgym'), "
        "or join a running server with --env.server.endpoint."
    )


def _stop_process(process: subprocess.Popen[str], parent_pid: int) -> None:
    if os.getpid() == parent_pid:  # not in a forked data loader
        process.terminate()
        process.wait()


class ServerProcess:
    """The child exits when this object is collected, or when this process exits for any reason."""

    def __init__(self, settings: dict[str, Any], max_payload_bytes: int, deployment: str) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.endpoint = f"tcp/127.0.0.1:{probe.getsockname()[1]}"
        network = {"listen_endpoints": [self.endpoint], "max_payload_bytes": max_payload_bytes}
        flags = [f"--{name}={json.dumps(value)}" for name, value in {**settings, "zenoh": network}.items()]
        process = subprocess.Popen(
            [*find_command(), "serve", *flags, f"--deployment={deployment}", "--attached"],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        weakref.finalize(self, _stop_process, process, os.getpid())
        log = process.stderr
        assert log is not None
        lines = []
        for line in log:
            if line.endswith(f" on {self.endpoint}\n"):
                break
            lines.append(line)
            print(line, end="", file=sys.stderr)
        else:
            raise RuntimeError(f"mjgym serve ended before it served:\n{''.join(lines[-20:])}")
        threading.Thread(target=lambda: sys.stderr.writelines(log), daemon=True).start()
