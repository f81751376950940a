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
from sweep_tasks.ising.solvers.population import UnitSetup
from sweep_tasks.numerics.arrays import Floats, Nodes

# Beta times a coupling is capped at this, which keeps the odds finite. A bond is rigid long before.
_COLDEST = 30.0


@dataclass(frozen=True, eq=False)
class Arcs:
    """An undirected graph, laid out for passing messages."""

    graph: Graph
    reverse: Nodes  # For the arc from i to j, the position of the arc from j to i.

    @classmethod
    def of(cls, graph: Graph) -> "Arcs":
        return cls(graph, np.argsort(graph.indices, kind="stable").astype(np.uint32))


@step("ising.arcs", stored=False, memory=lambda size: 16 * size.arcs)
def arcs_of(*, graph: Graph) -> Arcs:
    """Return the graph with the reverse of each arc."""
    return Arcs.of(graph)


class Beliefs:
    """The messages of one system. Each call goes on from where the last one left them.

    Attributes:
        message_range: The share by which a typical message can differ from 1, up to 1. It is small
            at a high temperature, where a tolerance must be smaller still.
        local_fields: atanh of each node's magnetisation, as `propagate` left it.
        amplifications: By how much the network multiplies a small change in each node's own
            magnetisation, as `respond` left it.
    """

    def __init__(self, arcs: Arcs, setup: UnitSetup) -> None:
        graph, self.beta = arcs.graph, setup.beta
        couplings = np.ones(1) if graph.weights is None else graph.weights
        bonds = np.exp(2 * np.minimum(setup.beta * couplings, _COLDEST))
        self.message_range = min(float(np.log(bonds).mean()), 1.0) if len(bonds) else 1.0
        self._graph = (graph.indptr, graph.indices, arcs.reverse, bonds)
        # The first messages are those of neighbours that have their first magnetisations.
        senders = np.broadcast_to(initial_values(setup.start), graph.nodes)[graph.indices]
        up, down = 1 + senders, 1 - senders
        self._messages = (up * bonds + down) / (up + bonds * down)
        self._values = np.ones(graph.nodes) * setup.value
        self._responses = np.zeros(len(graph.indices))
        self.local_fields = np.zeros(graph.nodes)
        self.amplifications = np.zeros(graph.nodes)

    def propagate(
        self, field: Floats, tolerance: float = TOLERANCE, sweeps: int = MAX_SWEEPS
    ) -> bool:
        """Pass messages under a field that is shaped (nodes,). Return whether they converged."""
        return propagate_kernel()(
            *self._graph, self.beta * field, self._messages, self.local_fields, tolerance, sweeps
        )

    def respond(self, tolerance: float = TOLERANCE, sweeps: int = MAX_SWEEPS) -> bool:
        """Find the amplifications of the present state. Return whether they converged."""
        inputs = (*self._graph, self.local_fields, self._messages, self._values)
        return respond_kernel()(*inputs, self._responses, self.amplifications, tolerance, sweeps)

    def magnetisation(self) -> float:
        """Return the mean opinion, with each node counted by its value."""
        return float(np.mean(np.tanh(self.local_fields) * self._values))

    def log_gains(self) -> Floats:
        """Return the log of each node's susceptibility, beta (1 - m^2) times its amplification."""
        return log_slopes(self.beta, self.local_fields) + np.log(self.amplifications)

    def susceptibility(self) -> Susceptibility:
        valid = self.respond()
        return Susceptibility(self.log_gains(), valid)
