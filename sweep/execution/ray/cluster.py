"""Joining a running Ray cluster. Ray itself would take a minute over some mistakes, or crash."""

import importlib
import logging
import os
import shutil
import socket
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import ray

from sweep.core.errors import UserError
from sweep.core.installed import EXAMPLES
from sweep.execution.ray.job import job_environment

_CONNECT_SECONDS = 5.0
_GRPC_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


def _check_reachable(address: str) -> None:
    parts = urlsplit(address if "://" in address else f"//{address}")
    if parts.scheme not in ("", "ray") or not (parts.hostname and (parts.port or parts.scheme)):
        raise ValueError("give the head node as HOST:PORT, as `ray start --head` prints it")
    with socket.create_connection((parts.hostname, parts.port or 10001), _CONNECT_SECONDS) as link:
        link.sendall(_GRPC_GREETING)
        if link.recv(5) == b"HTTP/":
            raise ValueError("that port is a web server, such as the dashboard. Try 6379")


def _check_this_is_a_node(address: str) -> None:
    worker: Any = ray._private.worker
    worker.ensure_token_if_auth_enabled(create_token_if_missing=False)
    raylet: Any = ray._raylet
    client, deadline = raylet.GcsClient(address=address), time.monotonic() + _CONNECT_SECONDS
    # A node that has only just been started takes a moment to register.
    while not any(
        Path(node.raylet_socket_name).exists()
        for node in client.get_all_node_info(timeout=_CONNECT_SECONDS).values()
    ):
        time.sleep(0.2)
        if time.monotonic() < deadline:
            continue
        raise ValueError(
            "this machine is not one of its nodes. Run the sweep on one, or use `ray job submit`"
        )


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
    try:
        if address != "auto":
            _check_reachable(address)
        if address != "auto" and "://" not in address:
            _check_this_is_a_node(address)
        # Or Ray refuses to add our modules to those of a submitted job.
        with mock.patch.dict(os.environ, RAY_OVERRIDE_JOB_RUNTIME_ENV="1"):
            ours = copy_code(packages, staging)
            code = {"py_modules": [*job_environment().get("py_modules", ()), *ours]}
            ray.init(address, runtime_env=code, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        raise UserError(f"cannot use the Ray cluster at {address}: {error}") from None
