"""All that a local Ray needs from Ray's private code, and the guard in case that code changes.

By default Ray listens on every interface, and starts a server that asks cloud metadata addresses
where it is, whatever its settings say. No public option prevents either. The guard does not rely on
the patches: Python itself tells it of each program that Ray is about to start.
"""

import ipaddress
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import psutil
import ray

from sweep.core.errors import UserError

_RAYLET_SECONDS = 3.0
# These listen on no address but the one that they are given, and contact only each other.
_SERVERS = {"gcs_server", "raylet"}
_HELPERS = {"log_monitor.py", "monitor.py", "ray_process_reaper.py"}
_ADDRESS_OPTION = re.compile(r"--node[-_]ip[-_]address=(.*)")

# While this thread is starting Ray: what the guard has kept it from doing.
_prevented: ContextVar[list[str] | None] = ContextVar("prevented", default=None)


def _refusal(reason: str) -> UserError:
    return UserError(
        f"Ray {ray.__version__} cannot be kept private to this machine: {reason}. Upgrade "
        "influence-sweep or install an earlier Ray. Until then, --workers 0 runs without Ray."
    )


def _find(name: str) -> Any:
    try:
        return resolve_name(name)
    except (ImportError, AttributeError):
        raise _refusal(f"it has no {name}") from None


def _replace(stack: ExitStack, owner: str, name: str, value: Any) -> None:
    """Replace an attribute of one of Ray's modules or classes, until the `stack` is closed."""
    stack.callback(setattr, _find(owner), name, _find(f"{owner}.{name}"))
    setattr(_find(owner), name, value)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


def _objection_to_program(command: Sequence[str]) -> str | None:
    """Return why Ray must not run this command, or None if it may."""
    own = (Path(word) for word in command if word.startswith(str(Path(ray.__file__).parent)))
    if not (program := next(own, None)) or program.name in _HELPERS:
        return None
    if program.name not in _SERVERS:
        return f"it would start {program.name}"
    hosts = [found[1] for word in command if (found := _ADDRESS_OPTION.fullmatch(word))]
    if hosts and all(map(_is_loopback, hosts)):
        return None
    return f"its {program.name} would listen on {', '.join(hosts) or 'any address'}"


def _guard(event: str, arguments: tuple[Any, ...]) -> None:
    """Stop an action of Ray's start that could reach beyond this machine, before it happens."""
    if (prevented := _prevented.get()) is None:
        return
    objection = None
    if event == "subprocess.Popen":
        objection = _objection_to_program([*map(os.fsdecode, arguments[1])])
    elif event in ("socket.connect", "socket.sendto"):
        address = arguments[1]
        if isinstance(address, tuple) and not _is_loopback(address[0]):
            objection = f"it would contact {address[0]}"
    if objection:
        prevented.append(objection)
        raise PermissionError(objection)


sys.addaudithook(_guard)


def _processes_in(folder: str) -> list[psutil.Process]:
    """Return the processes of the Ray that keeps its files in this folder."""
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if any(folder in word for word in child.cmdline()):
                found.append(child)
    return found


def _open_ports(folder: str) -> Iterator[str]:
    """Yield an objection to each port that other machines could reach."""
    for process in _processes_in(folder):
        with suppress(psutil.Error):
            for link in process.net_connections():
                if link.status == psutil.CONN_LISTEN and not _is_loopback(link.laddr.ip):
                    yield f"its {process.name()} listens on {link.laddr.ip}"


@contextmanager
def _guarded(folder: str) -> Iterator[None]:
    """Raise UserError if the Ray that is started inside is not private, and leave none of it."""
    objections: list[str] = []
    token = _prevented.set(objections)
    try:
        yield
        objections += _open_ports(folder)
    finally:
        _prevented.reset(token)
        if objections:  # Ray may have caught the guard's error, or raised another for it.
            ray.shutdown()
            for process in _processes_in(folder):
                with suppress(psutil.Error):
                    process.kill()
            raise _refusal(objections[0]) from None


def start_private_ray(stack: ExitStack, folder: str, memory: int | None, **options: Any) -> None:
    """Start a Ray on loopback, which stops when the `stack` is closed.

    Args:
        folder: An empty one, for Ray's sockets and logs.
        memory: The bytes that its tasks may declare between them, or None for Ray's own estimate.
        options: Further arguments of `ray.init`.
    """
    # Ray reads these from the environment when it is imported, which may have been long ago.
    _replace(stack, "ray._private.ray_constants", "ENABLE_RAY_CLUSTER", False)
    _replace(stack, "ray._private.ray_constants", "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)
    # Ray remembers its token, and this process may have had, or may later have, another.
    forget_token = _find("ray._raylet.AuthenticationTokenLoader").instance().reset_cache
    forget_token()
    stack.callback(forget_token)
    stack.callback(ray.shutdown)

    node_class = "ray._private.node.Node"
    start_processes = _find(f"{node_class}.start_ray_processes")

    def start_and_await_raylet(node: Any) -> None:
        start_processes(node)
        deadline = time.monotonic() + _RAYLET_SECONDS
        while not node.get_gcs_client().get_all_node_info() and time.monotonic() < deadline:
            time.sleep(0.01)

    def skip(*_: object, **__: object) -> None: ...

    with ExitStack() as starting:
        _replace(starting, node_class, "start_api_server", skip)  # The server that probes.
        # The autoscaler has nothing to scale here, and takes a second to stop.
        _replace(starting, node_class, "start_monitor", skip)
        # Ray would look only once a second.
        _replace(starting, node_class, "start_ray_processes", start_and_await_raylet)
        with _guarded(folder):
            ray.init("local", include_dashboard=False, _temp_dir=folder, _memory=memory, **options)
