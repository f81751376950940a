"""Joining a running Ray cluster. Ray itself would take a minute over some mistakes, or crash."""

import importlib
import logging
import os
import socket
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import ray

from sweep.errors import UserError
from sweep.execution.session import job_environment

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


def _code(packages: Iterable[str]) -> list[str]:
    modules = map(importlib.import_module, sorted({"sweep", *packages}))
    ours = [getattr(each, "__path__", [each.__file__])[0] for each in modules]
    return [*job_environment().get("py_modules", ()), *ours]


def join(address: str, packages: Iterable[str]) -> None:
    """The cluster is sent the named `packages`."""
    try:
        if address != "auto":
            _check_reachable(address)
        if address != "auto" and "://" not in address:
            _check_this_is_a_node(address)
        # Or Ray refuses to add our modules to those of a submitted job.
        with mock.patch.dict(os.environ, RAY_OVERRIDE_JOB_RUNTIME_ENV="1"):
            code = {"py_modules": _code(packages)}
            ray.init(address, runtime_env=code, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        raise UserError(f"cannot use the Ray cluster at {address}: {error}") from None
