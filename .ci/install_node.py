"""Installs conda-forge's build of one Node major version: `install_node.py MAJOR PREFIX`."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def install_node(major: str, prefix: str) -> None:
    records = await solve(["conda-forge"], [f"nodejs={major}"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


asyncio.run(install_node(*sys.argv[1:]))
os._exit(0)  # rattler's threads can crash the interpreter while it shuts down
