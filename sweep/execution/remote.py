"""What a Ray worker runs."""

import socket
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any

from sweep.errors import UserError
from sweep.execution.batch import Batch, Report, run_batch

# With other versions of these, a cell's numbers would depend on the node that ran it.
_NUMERICAL = ("numpy", "scipy", "numba", "igraph", "leidenalg")


@cache
def versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _NUMERICAL}


def run_remotely(expected: Mapping[str, str], batch: Batch, *held: Any) -> tuple[list[Report], Any]:
    for name, version in expected.items():
        if versions()[name] != version:
            raise UserError(
                f"node {socket.gethostname()} has {name} {versions()[name]}, and this machine has "
                f"{version}. Install the same versions everywhere."
            )
    return run_batch(batch, held, expendable=True)
