"""Batches as Ray tasks, and graphs served by Ray actors. Import it once Ray has started."""

import math
import re
import secrets
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import ray
from ray import exceptions

from sweep.core.errors import UserError
from sweep.core.graph import Edges
from sweep.core.interpreter import FIXED_HASHES
from sweep.core.libraries import numerical_versions
from sweep.execution.backend import COLLECT_SECONDS, Backend, Cause, Mishap, Submitted
from sweep.execution.batch import Batch, Outcome
from sweep.execution.ray.graph_server import GraphServer
from sweep.execution.ray.remote import run_locally, run_on_cluster
from sweep.execution.ray.whereabouts import Whereabouts

# One batch runs while the next waits, so that a worker never waits for the driver.
_BATCHES_PER_WORKER = 2
_RECOUNT_SECONDS = 2.0
# An ensemble has hundreds of graphs, and a process for each would take longer than its cells.
_WORKERS_PER_SERVER = 16
_NEGLIGIBLE_BYTES = 2**27
_NODE_LABEL = "ray.io/node-id"


def _mishap(error: Exception) -> Mishap:
    """Return what an error of Ray's means. Raise UserError if no other batch would fare better."""
    cause = error.cause if isinstance(error, exceptions.RayTaskError) else error
    if isinstance(cause, UserError):
        raise UserError(*cause.args)
    if absent := re.search(r"No module named '\S+'|No package metadata was found.*", str(error)):
        raise UserError(f"a node of the cluster lacks a dependency: {absent[0]}.")
    if isinstance(cause, exceptions.RuntimeEnvSetupError | exceptions.LocalRayletDiedError):
        raise UserError(f"the cluster cannot run steps: {cause}")
    kind = Cause.WORKER_DIED
    if isinstance(cause, exceptions.NodeDiedError):
        kind = Cause.NODE_DIED
    elif isinstance(cause, exceptions.ObjectLostError):
        kind = Cause.VALUE_LOST
    elif isinstance(cause, exceptions.RayActorError):
        kind = Cause.SERVER_DIED
    summary = f"{type(cause).__name__}: the worker died, or could not start the step"
    return Mishap(kind, summary, str(error))


class RayBackend(Backend):
    def __init__(self, max_workers: int | None, on_cluster: bool) -> None:
        self._max_workers, self._on_cluster = max_workers, on_cluster
        self._names: dict[Any, bytes] = {}  # By ticket, on a cluster.
        self._alive: set[str] = set()
        self._just_died: set[str] = set()
        self._has_lost_a_node = False
        self._counted_at = -math.inf
        self._cpus, self._largest_memory = 1, 0.0
        self._servers: deque[Any] = deque()
        self._functions: dict[tuple[int, int], Any] = {}
        self._graph_server: Any = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=1)(
            GraphServer
        )
        if on_cluster:
            self._whereabouts_name = f"influence-sweep-{secrets.token_hex(8)}"
            actor: Any = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(Whereabouts)
            beside_driver = {_NODE_LABEL: ray.get_runtime_context().get_node_id()}
            self._whereabouts = actor.options(
                name=self._whereabouts_name, label_selector=beside_driver
            ).remote()

    @property
    def workers(self) -> int:
        """The number of CPUs in use. The cluster's nodes are counted again every few seconds."""
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
            if died := self._alive - alive.keys():
                self._has_lost_a_node, self._just_died, self._functions = True, died, {}
            self._alive = set(alive)
            nodes = [resources for resources in alive.values() if resources.get("CPU")]
            self._cpus = max(1, int(sum(node["CPU"] for node in nodes)))
            self._largest_memory = max((node.get("memory", 0) for node in nodes), default=0)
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

    def _remote_function(self, memory: int, returns: int) -> Any:
        if (memory, returns) not in self._functions:
            # The scheduler retries, because it can tell a lost node from a step that crashes.
            options: dict[str, Any] = {
                "num_returns": returns,
                "max_retries": 0,
                "memory": memory or None,
            }
            if self._just_died:  # Or Ray can go on offering it new batches for a minute or more.
                options["label_selector"] = {_NODE_LABEL: f"!in({','.join(self._just_died)})"}
            if self._on_cluster:  # Our own Ray has it from the start.
                options["runtime_env"] = {"env_vars": FIXED_HASHES}
            function: Any = run_on_cluster if self._on_cluster else run_locally
            self._functions[memory, returns] = ray.remote(**options)(function)
        return self._functions[memory, returns]

    def submit(self, batch: Batch, handles: Sequence[Any], memory: float) -> Submitted:
        # Ray reuses a worker only for the same amount. More than any node has would wait forever.
        rounded = 2 ** (math.ceil(4 * math.log2(memory)) / 4) if memory > _NEGLIGIBLE_BYTES else 0
        unstored = len(batch.unstored_keys())
        function = self._remote_function(int(min(rounded, self._largest_memory)), 1 + unstored)
        name = secrets.token_bytes(16)
        for_node = (numerical_versions(), self._whereabouts_name, name) if self._on_cluster else ()
        returned = function.remote(*for_node, batch, *handles)
        ticket, *values = returned if unstored else [returned]
        if self._on_cluster:
            self._names[ticket] = name
        return Submitted(ticket, values)

    def _stranded(self) -> dict[Any, Mishap]:
        """Take back every batch that is not running on a live node, and return why by ticket.

        Ray waits minutes for a batch on a node that went silent, even once it calls that node dead.
        """
        self._has_lost_a_node, stranded = False, {}
        nodes = ray.get(self._whereabouts.nodes.remote())
        for ticket, name in self._names.items():
            if (node := nodes.get(name)) not in self._alive:
                ray.cancel(ticket)
                cause = Cause.NODE_DIED if node else Cause.NOT_STARTED
                stranded[ticket] = Mishap(cause, "NodeDiedError: its node died", f"Node {node}")
        return stranded

    def collect(self, tickets: Sequence[Any]) -> dict[Any, Outcome | Mishap]:
        ray.wait(list(tickets), timeout=COLLECT_SECONDS)
        finished, _ = ray.wait(list(tickets), num_returns=len(tickets), timeout=0)
        outcomes: dict[Any, Outcome | Mishap] = {}
        for ticket in finished:
            try:
                outcomes[ticket] = ray.get(ticket)
            except exceptions.RayError as error:
                outcomes[ticket] = _mishap(error)
            self._names.pop(ticket, None)
        if self._has_lost_a_node:
            outcomes |= (stranded := self._stranded())
            self._names = {t: name for t, name in self._names.items() if t not in stranded}
        return outcomes
