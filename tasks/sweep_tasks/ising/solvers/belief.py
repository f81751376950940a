"""Belief propagation: exact on a tree, and much closer than mean field on a sparse graph."""

from dataclasses import dataclass

import numpy as np

from sweep.task import Graph, step
from sweep_tasks.ising.solvers.belief_kernel import propagate_kernel, respond_kernel
from sweep_tasks.ising.solvers.mean_field import (
    MAX_SWEEPS,
    TOLERANCE,
    Susceptibility,
    initial_values,
    log_slopes,
)
from sweep_tasks.ising.solvers.population import Lane
from sweep_tasks.numerics.arrays import Floats, Nodes

_COLDEST = 30.0  # Of beta times a coupling. A bond is rigid long before, and its odds stay finite.


@dataclass(frozen=True, eq=False)
class Arcs:
    graph: Graph
    reverse: Nodes

    @classmethod
    def of(cls, graph: Graph) -> "Arcs":
        return cls(graph, np.argsort(graph.indices, kind="stable").astype(np.uint32))


@step("ising.arcs", stored=False, memory=lambda size: 16 * size.arcs)
def arcs_of(*, graph: Graph) -> Arcs:
    return Arcs.of(graph)


class Beliefs:
    """The messages of one system. Each call goes on from where the last one left them."""

    def __init__(self, arcs: Arcs, lane: Lane) -> None:
        graph, self.beta = arcs.graph, lane.beta
        strengths = np.minimum(
            lane.beta * (np.ones(1) if graph.weights is None else graph.weights), _COLDEST
        )
        bonds = np.exp(2 * strengths)
        self._graph = (graph.indptr, graph.indices, arcs.reverse, bonds)
        senders = np.broadcast_to(initial_values(lane.start), graph.nodes)[graph.indices]
        up, down = 1 + senders, 1 - senders
        self._messages = (up * bonds + down) / (up + bonds * down)
        self._responses = np.zeros(len(graph.indices))
        self.local_fields = np.zeros(graph.nodes)  # atanh of each magnetisation.
        self.amplifications = np.zeros(graph.nodes)

    def propagate(
        self, field: Floats, tolerance: float = TOLERANCE, sweeps: int = MAX_SWEEPS
    ) -> bool:
        state = (self._messages, self.local_fields)
        return propagate_kernel()(*self._graph, self.beta * field, *state, tolerance, sweeps)

    def respond(self, tolerance: float = TOLERANCE, sweeps: int = MAX_SWEEPS) -> bool:
        state = (self.local_fields, self._messages, self._responses, self.amplifications)
        return respond_kernel()(*self._graph, *state, tolerance, sweeps)

    def susceptibility(self) -> Susceptibility:
        valid = self.respond()
        return Susceptibility(
            log_slopes(self.beta, self.local_fields) + np.log(self.amplifications), valid
        )
