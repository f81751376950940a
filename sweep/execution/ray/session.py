"""Starting and stopping Ray."""

import logging
import os
import secrets
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from sweep.core.errors import UserError
from sweep.core.interpreter import FIXED_HASHES
from sweep.execution.backend import Backend, InlineBackend

# Ray reads these when it is imported.
_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Or, under uv, Ray uploads the working folder.
}
_LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Loopback only, on Linux too.
    "RAY_AUTH_MODE": "token",
    "RAY_NUM_THREADS_ENV_VARS": "OMP_NUM_THREADS,NUMBA_NUM_THREADS",
    **FIXED_HASHES,
}
_LOCAL_CONSTANTS: dict[str, Any] = {
    "ENABLE_RAY_CLUSTER": False,
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,
}
# Ray adds some 70 bytes to this folder's path for its sockets, whose limit is 103 to 107.
_LONGEST_TEMP_FOLDER = 20
_RAYLET_SECONDS = 3.0


def _usable_cpus() -> int:
    """Return the number of CPUs within this process's affinity, cgroup and SLURM allocation."""
    from ray._private.utils import get_num_cpus

    limits = [get_num_cpus(override_docker_cpu_warning=True)]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    slurm = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    if slurm:
        limits.append(int(slurm))
    return max(1, int(min(limits)))


def _start_local(stack: ExitStack, workers: int | None) -> None:
    """Start a private Ray on loopback, which stops when the `stack` is closed."""
    stack.enter_context(mock.patch.dict(os.environ, _LOCAL, RAY_AUTH_TOKEN=secrets.token_hex(32)))
    import ray
    from ray._private.node import Node

    # The program may have imported Ray, and so have had it read the environment, before now.
    stack.enter_context(mock.patch.multiple(ray._private.ray_constants, **_LOCAL_CONSTANTS))
    # Ray remembers its token, and this process may have had, or may later have, another.
    raylet: Any = ray._raylet
    forget_token = raylet.AuthenticationTokenLoader.instance().reset_cache
    forget_token()
    stack.callback(forget_token)
    short_enough = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_FOLDER
    scratch = tempfile.mkdtemp(prefix="ray", dir=None if short_enough else "/tmp")
    stack.callback(shutil.rmtree, scratch, ignore_errors=True)
    stack.callback(ray.shutdown)
    start_processes = Node.start_ray_processes

    def start_and_await_raylet(node: Any) -> None:
        start_processes(node)
        deadline = time.monotonic() + _RAYLET_SECONDS
        while not node.get_gcs_client().get_all_node_info() and time.monotonic() < deadline:
            time.sleep(0.01)

    with mock.patch.multiple(
        Node,
        # It asks cloud metadata addresses where it is, whatever Ray's settings say.
        start_api_server=mock.DEFAULT,
        # The autoscaler has nothing to scale here, and takes a second to stop.
        start_monitor=mock.DEFAULT,
        # Ray would look only once a second.
        start_ray_processes=start_and_await_raylet,
    ):
        ray.init(
            address="local",
            num_cpus=workers or _usable_cpus(),
            num_gpus=0,
            include_dashboard=False,
            logging_level=logging.ERROR,
            _temp_dir=scratch,
        )


def _join_cluster(stack: ExitStack, address: str, packages: Iterable[str]) -> None:
    import ray

    from sweep.execution.ray import cluster

    stack.callback(ray.shutdown)
    cluster.join(address, packages, Path(stack.enter_context(tempfile.TemporaryDirectory())))


@contextmanager
def open_backend(
    workers: int | None, address: str | None, packages: Iterable[str]
) -> Iterator[Backend]:
    """Yield the backend that runs batches.

    With 0 `workers` that is this process. Otherwise it is the Ray that the program already runs, or
    the cluster at `address`, or a new local Ray. A cluster is sent the named `packages`, and is
    left running.
    """
    if workers == 0:
        yield InlineBackend()
        return
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, _ALWAYS))
        on_cluster = True
        on_terminate = signal.getsignal(signal.SIGTERM)
        if "ray" in sys.modules and sys.modules["ray"].is_initialized():
            if address:
                raise UserError("this program already runs Ray, so leave out `address`.")
        elif (address := address or os.environ.get("RAY_ADDRESS")) and address != "local":
            _join_cluster(stack, address, packages)
        else:
            on_cluster = False
            _start_local(stack, workers)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own prints a C++ stack trace.
        from sweep.execution.ray.ray_backend import RayBackend

        yield RayBackend(workers, on_cluster)
