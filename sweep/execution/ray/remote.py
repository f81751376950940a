"""What a Ray worker runs."""

import os
import socket
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import ray

from sweep.core.errors import UserError
from sweep.core.libraries import numerical_versions
from sweep.execution.batch import Batch, run_batch


@lru_cache(maxsize=1)
def _actor_named(name: str) -> Any:
    """A name travels with each batch, because a handle would cost the driver more to send."""
    return ray.get_actor(name)


def run_on_cluster(
    expected: Mapping[str, str], whereabouts: str, name: bytes, batch: Batch, *held: Any
) -> Any:
    """Check this node's libraries, tell the actor `whereabouts` of the batch, and run it."""
    for package, version in expected.items():
        if (installed := numerical_versions()[package]) != version:
            raise UserError(
                f"node {socket.gethostname()} has {package} {installed}, and this "
                f"machine has {version}. Install the same versions everywhere."
            )
    here = ray.get_runtime_context()
    _actor_named(whereabouts).note.remote(here.get_worker_id(), name, here.get_node_id())
    return run_locally(batch, *held)


def run_locally(batch: Batch, *held: Any) -> Any:
    """Return the outcome and each unstored value, in the form that Ray asks for so many results."""
    os.environ.setdefault("NUMBA_NUM_THREADS", "1")  # Or numba takes every core in every worker.
    outcome, values = run_batch(batch, held, expendable=True)
    return (outcome, *values) if values else outcome
