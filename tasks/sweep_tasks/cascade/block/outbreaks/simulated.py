"""Outbreaks by a model's own simulator. It is slow, and works for every model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sweep.task import Graph
from sweep_tasks.cascade.block.outbreaks.sample import Count
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Nodes


def with_blocked(cascade: Cascade, blocked: Nodes) -> Cascade:
    """Return the cascade without the arcs into these nodes, so that nothing reaches them.

    The arcs out of them stay, because they still count among their neighbours' contacts.
    """
    graph = cascade.graph
    kept = ~np.isin(graph.indices, blocked)
    indptr = np.append(0, np.cumsum(kept))[graph.indptr]
    probabilities = cascade.probabilities[kept]
    model = replace(cascade.model, probabilities=lambda *_: probabilities, into_each_node=None)
    cut = Graph(indptr, graph.indices[kept], directed=True, weights=None)
    return Cascade(cut, model, probabilities, cascade.campaign, **cascade.parameters)


class SimulatedSample:
    """A `Sample` that keeps only its sources and a random seed."""

    def __init__(self, cascade: Cascade, count: int, rng: np.random.Generator) -> None:
        self._cascade, self._count, graph = cascade, count, cascade.graph
        self._sources = rng.integers(graph.nodes, size=count, dtype=np.uint32)
        self._seed = int(rng.bit_generator.random_raw())
        self.size = count * (graph.nodes + len(graph.indices))

    def _spread(self, blocked: Nodes) -> float:
        simulator, rng = with_blocked(self._cascade, blocked).simulator(), generator(self._seed)
        if len(self._cascade.campaign.active):
            return float(simulator.sizes([NOBODY], self._count, rng).mean())
        sources, counts = np.unique(self._sources, return_counts=True)
        total = sum(
            simulator.sizes([source[None]], count, rng).sum()
            for source, count in zip(sources, counts.tolist(), strict=True)
            if source not in blocked
        )
        return float(total / self._count)

    def spreads_by_prefix(self, orders: Sequence[Nodes]) -> list[Floats]:
        return [
            np.array([self._spread(order[:k]) for k in range(len(order) + 1)]) for order in orders
        ]


class SimulatingSampler:
    """The `Sampler` of `SimulatedSample`s."""

    count = Count(least=128, most=1024)
    exact_at: int | None = None

    def __init__(self, cascade: Cascade) -> None:
        self._cascade = cascade

    def draw(self, count: int, rng: np.random.Generator, evenly: bool = False) -> SimulatedSample:
        return SimulatedSample(self._cascade, count, rng)
