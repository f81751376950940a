"""Batches as Ray tasks, and graphs served by Ray actors. Import it inside a `ray_session`."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import ray

from sweep.execution.batch import Batch, Failure, Report, run_batch
from sweep.execution.graph_server import GraphServer
from sweep.graph import Edges

# One batch runs while the next waits, so that a worker never waits for the driver.
_BATCHES_PER_WORKER = 2
_RECOUNT_SECONDS = 5.0
# An ensemble has hundreds of graphs, and a process for each would take longer than its cells.
_WORKERS_PER_SERVER = 16


class RayBackend:
    def __init__(self, max_workers: int | None) -> None:
        self._max_workers = max_workers
        self._counted_at = -_RECOUNT_SECONDS
        self._cpus = 1
        self._servers: deque[Any] = deque()
        self._run_batch: Any = ray.remote(num_cpus=1, num_returns=2, max_retries=3)(run_batch)
        self._graph_server: Any = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(
            GraphServer
        )

    @property
    def workers(self) -> int:
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            self._cpus = max(1, int(ray.cluster_resources().get("CPU", 0)))
            self._counted_at = time.monotonic()
        return min(self._cpus, self._max_workers or self._cpus)

    def hold(self, value: Any) -> Any:
        return ray.put(value)

    def hold_graph(self, edges: Edges) -> Any:
        if len(self._servers) <= self.workers // _WORKERS_PER_SERVER:
            self._servers.append(self._graph_server.remote())
        else:
            self._servers.rotate()
        return self._servers[-1].serve.remote(edges)

    def has_room(self, in_flight: int) -> bool:
        # On a cluster with CPUs to spare, a waiting batch would start at once.
        workers = self.workers
        return in_flight < workers * (_BATCHES_PER_WORKER if workers == self._cpus else 1)

    def submit(self, batch: Batch, handles: Sequence[Any]) -> tuple[Any, Any]:
        return self._run_batch.remote(batch, *handles)

    def collect(self, tickets: Sequence[Any]) -> dict[Any, list[Report] | Failure]:
        ray.wait(list(tickets), timeout=0.5)
        finished, _ = ray.wait(list(tickets), num_returns=len(tickets), timeout=0)
        outcomes: dict[Any, list[Report] | Failure] = {}
        for ticket in finished:
            try:
                outcomes[ticket] = ray.get(ticket)
            except ray.exceptions.RayError as error:
                summary = f"{type(error).__name__}: the worker died, or could not start the step"
                outcomes[ticket] = Failure("", summary, str(error))
        return outcomes
