"""Joining a running Ray cluster, after checking for mistakes over which Ray would hang or crash."""

import importlib
import logging
import os
import shutil
import socket
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import ray

from sweep.core.environment import environment
from sweep.core.installed import EXAMPLES
from sweep.execution.ray.job import job_environment

_CONNECT_SECONDS = 5.0
_NODE_SECONDS = 60.0  # A busy machine can take this long to start its node.
_GRPC_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


def _check_reachable(address: str) -> None:
    parts = urlsplit(address if "://" in address else f"//{address}")
    if parts.scheme in ("http", "https"):
        raise ValueError("a web address is for `ray job submit`. Give the head node as HOST:PORT")
    if parts.scheme not in ("", "ray") or not (parts.hostname and (parts.port or parts.scheme)):
        raise ValueError("give the head node as HOST:PORT, as `ray start --head` prints it")
    with socket.create_connection((parts.hostname, parts.port or 10001), _CONNECT_SECONDS) as link:
        link.sendall(_GRPC_GREETING)
        if link.recv(5) == b"HTTP/":
            raise ValueError("that port is a web server, such as the dashboard. Try 6379")


def _runs_a_node() -> bool:
    """Return whether this machine has a raylet, the process through which a driver joins."""
    return any(
        word.startswith("--raylet_socket_name=") and os.access(word.partition("=")[2], os.W_OK)
        for process in psutil.process_iter(["cmdline"])
        for word in process.info["cmdline"] or ()
    )


def _await_node() -> None:
    if _runs_a_node():
        return
    print("This machine runs no node of Ray. Waiting a minute for one to start.", file=sys.stderr)
    deadline = time.monotonic() + _NODE_SECONDS
    while not _runs_a_node():
        if time.monotonic() > deadline:
            raise ValueError(
                "this machine is not one of its nodes. Run the sweep on one, or use "
                "`ray job submit`"
            )
        time.sleep(0.5)


def copy_code(packages: Iterable[str], staging: Path) -> list[str]:
    """Copy the code of these packages, and no other file, and return the paths of the copies.

    Ray would upload a whole folder, and `sweep/configs` may be a link to a user's private data.
    """

    def all_but_code(folder: str, names: list[str]) -> list[str]:
        def is_code(path: Path) -> bool:
            if path.is_dir():
                return path.name != "__pycache__" and path != EXAMPLES
            return path.suffix in (".py", ".so")

        return [name for name in names if not is_code(Path(folder, name))]

    copies: list[Path | str] = []
    for module in map(importlib.import_module, sorted({"sweep", *packages})):
        if hasattr(module, "__path__"):
            copy = staging / module.__name__
            copies.append(shutil.copytree(module.__path__[0], copy, ignore=all_but_code))
        else:
            copies.append(shutil.copy(str(module.__file__), staging))
    return [*map(str, copies)]


def join(address: str, packages: Iterable[str], staging: Path) -> None:
    """Connect to the cluster, and send it the code of these `packages` by way of `staging`."""
    if address != "auto":
        _check_reachable(address)
    if address != "auto" and "://" not in address:
        _await_node()
    code = {"py_modules": [*job_environment().get("py_modules", ()), *copy_code(packages, staging)]}
    # Or Ray refuses to add our modules to those of a submitted job.
    with environment({"RAY_OVERRIDE_JOB_RUNTIME_ENV": "1"}):
        ray.init(address, runtime_env=code, logging_level=logging.ERROR)
