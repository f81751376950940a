"""Starting and stopping Ray."""

import logging
import os
import secrets
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from sweep.core.allocation import slurm_memory_bytes, usable_cpus
from sweep.core.environment import environment
from sweep.core.errors import UserError
from sweep.core.interpreter import FIXED_HASHES
from sweep.execution.backend import Backend, InlineBackend
from sweep.execution.gradual import GradualBackend

# Ray reads these when it is imported.
_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Or, under uv, Ray uploads the working folder.
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",  # Or earlier versions warn of a change to this.
    "RAY_ADDRESS": None,  # It has been read already, and may be one that Ray cannot use.
}
_LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Loopback only, on Linux too.
    "RAY_AUTH_MODE": "token",
    **FIXED_HASHES,
}
# Ray adds some 70 bytes to this folder's path for its sockets, whose limit is 103 to 107.
_LONGEST_TEMP_FOLDER = 20


def _start_local(stack: ExitStack, cpus: int) -> None:
    """Start a private Ray on loopback, which stops when the `stack` is closed."""
    stack.enter_context(environment(_LOCAL | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}))
    from sweep.execution.ray.patches import start_private_ray

    short_enough = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_FOLDER
    scratch = tempfile.mkdtemp(prefix="ray", dir=None if short_enough else "/tmp")
    stack.callback(shutil.rmtree, scratch, ignore_errors=True)
    # Ray would count the whole node's memory, and not the job's. A quarter is for shared arrays.
    allocated = slurm_memory_bytes()
    start_private_ray(
        stack,
        scratch,
        memory=allocated and allocated * 3 // 4,
        object_store_memory=allocated and allocated // 4,
        num_cpus=cpus,
        num_gpus=0,
        logging_level=logging.ERROR,
    )


def _join_cluster(stack: ExitStack, address: str, packages: Iterable[str], origin: str) -> None:
    import ray

    from sweep.execution.ray import cluster

    stack.callback(ray.shutdown)
    staging = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    try:
        cluster.join(address, packages, staging)
    except (OSError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        # Early versions of Ray give no reason for this one.
        reason = str(error) or "it did not let us in, as when the token is missing or incorrect"
        raise UserError(f"cannot use the Ray cluster at {address}{origin}: {reason}") from None


def _address_in_environment() -> str | None:
    """Return RAY_ADDRESS, unless it is a web address, which is meant for `ray job submit`."""
    address = os.environ.get("RAY_ADDRESS")
    if address and address.startswith(("http://", "https://")):
        print(
            "RAY_ADDRESS is a web address, which only `ray job submit` can use, so this run stays "
            "on this machine.",
            file=sys.stderr,
        )
        return None
    return address


def _on_ray(
    stack: ExitStack, connect: Callable[[], None] | None, workers: int | None, on_cluster: bool
) -> Backend:
    stack.enter_context(environment(_ALWAYS))
    on_terminate = signal.getsignal(signal.SIGTERM)
    if connect:
        connect()
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_terminate)  # Ray's own prints a C++ stack trace.
    from sweep.execution.ray.ray_backend import RayBackend

    return RayBackend(workers, on_cluster)


@contextmanager
def open_backend(
    workers: int | None,
    address: str | None,
    packages: Iterable[str],
    say: Callable[[str], None] = lambda _: None,
) -> Iterator[Backend]:
    """Yield the backend that these settings ask for.

    That is this process if `workers` is 0. Otherwise it is the Ray that the program already runs,
    the cluster at `address` or RAY_ADDRESS, or a private local Ray that ends with the block. Unless
    `workers` is given, that last one starts only when it is needed. A cluster is sent the code of
    our own packages and of `packages`.
    """
    if workers == 0:
        yield InlineBackend()
        return
    runs_ray = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    if runs_ray and address:
        raise UserError("this program already runs Ray, so leave out `address`.")
    origin = ""
    if not runs_ray and address in (None, "", "auto") and (named := _address_in_environment()):
        address, origin = named, ", which RAY_ADDRESS names"
    with ExitStack() as stack:

        def local_ray() -> Backend:
            cpus = workers or usable_cpus()
            say(f"Starting {cpus} worker{'s' * (cpus != 1)}.")
            return _on_ray(stack, partial(_start_local, stack, cpus), workers, on_cluster=False)

        if runs_ray:
            yield _on_ray(stack, None, workers, on_cluster=True)
        elif address and address != "local":
            join = partial(_join_cluster, stack, address, packages, origin)
            yield _on_ray(stack, join, workers, on_cluster=True)
        elif workers:
            yield local_ray()
        else:
            yield stack.enter_context(closing(GradualBackend(local_ray, usable_cpus())))
