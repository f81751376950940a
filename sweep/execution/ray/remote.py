"""What a Ray worker runs."""

import socket
from collections.abc import Mapping
from typing import Any

import ray
from ray.experimental import internal_kv

from sweep.core.errors import UserError
from sweep.core.libraries import numerical_versions
from sweep.execution.batch import Batch, Outcome, run_batch

_NAMESPACE = b"influence-sweep"


def whereabouts(name: bytes) -> str | None:
    """Return the node on which the batch of this name is running, or None."""
    node = internal_kv._internal_kv_get(name, namespace=_NAMESPACE)
    return node.decode() if node else None


def run_on_cluster(
    expected: Mapping[str, str], name: bytes, batch: Batch, *held: Any
) -> tuple[Outcome, Any]:
    """Check this node's libraries, and run a batch while recording that it runs here."""
    for package, version in expected.items():
        if (installed := numerical_versions()[package]) != version:
            raise UserError(
                f"node {socket.gethostname()} has {package} {installed}, and this "
                f"machine has {version}. Install the same versions everywhere."
            )
    node = ray.get_runtime_context().get_node_id()
    internal_kv._internal_kv_put(name, node.encode(), namespace=_NAMESPACE)
    try:
        return run_locally(batch, *held)
    finally:
        internal_kv._internal_kv_del(name, namespace=_NAMESPACE)


def run_locally(batch: Batch, *held: Any) -> tuple[Outcome, Any]:
    return run_batch(batch, held, expendable=True)
