"""What a Ray worker runs."""

import socket
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any

import ray
from ray.experimental import internal_kv

from sweep.errors import UserError
from sweep.execution.batch import Batch, Report, run_batch

# With other versions of these, a cell's numbers would depend on the node that ran it.
_NUMERICAL = ("numpy", "scipy", "numba", "igraph", "leidenalg")
_NAMESPACE = b"influence-sweep"


@cache
def versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _NUMERICAL}


def whereabouts(name: bytes) -> str | None:
    """The node on which the batch of this name is running."""
    node = internal_kv._internal_kv_get(name, namespace=_NAMESPACE)
    return node.decode() if node else None


def run_on_cluster(
    expected: Mapping[str, str], name: bytes, batch: Batch, *held: Any
) -> tuple[list[Report], Any]:
    for package, version in expected.items():
        if versions()[package] != version:
            raise UserError(
                f"node {socket.gethostname()} has {package} {versions()[package]}, and this "
                f"machine has {version}. Install the same versions everywhere."
            )
    node = ray.get_runtime_context().get_node_id()
    internal_kv._internal_kv_put(name, node.encode(), namespace=_NAMESPACE)
    try:
        return run_locally(batch, *held)
    finally:
        internal_kv._internal_kv_del(name, namespace=_NAMESPACE)


def run_locally(batch: Batch, *held: Any) -> tuple[list[Report], Any]:
    return run_batch(batch, held, expendable=True)
