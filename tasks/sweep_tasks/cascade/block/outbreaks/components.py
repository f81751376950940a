"""Outbreaks from every node at once, where each is a connected component of the live edges.

That holds on an undirected graph, if the two directions of an edge are alike and independent of
all other edges, and rounds are not limited.
"""

from collections.abc import Sequence

import numpy as np

from sweep.task import Graph
from sweep_tasks.cascade.arrays import Flags
from sweep_tasks.cascade.block.outbreaks import components_kernel as kernels
from sweep_tasks.cascade.block.outbreaks.components_kernel import Components, Worlds
from sweep_tasks.cascade.block.outbreaks.sample import Count
from sweep_tasks.cascade.models.simulation.chances import of_independent_events
from sweep_tasks.numerics.arrays import Floats, Nodes


class ComponentEffects:
    """The `Effects` of a `ComponentSample`."""

    def __init__(self, worlds: Worlds, values: Floats) -> None:
        self._worlds, self._values = worlds, values
        count, nodes = shape = len(worlds.indptr), len(values)
        self._outbreaks = count * nodes
        self._known = Components(
            root=np.zeros(shape, np.uint32),
            size=np.zeros(shape, np.uint32),
            value=np.zeros(shape, np.float32),
            worth=np.zeros(shape, np.float32),
        )
        self._total_worth = np.zeros(nodes)
        self.spread, self.work = 0.0, 0
        self.update(np.zeros(nodes, bool), np.arange(nodes, dtype=np.uint32))

    def worth(self) -> Floats:
        return self._total_worth / self._outbreaks

    def update(self, blocked: Flags, changed: Nodes) -> None:
        change, work = kernels.update_kernel()(
            self._worlds, self._known, self._values, blocked, changed, self._total_worth
        )
        self.spread += change / self._outbreaks
        self.work += work


class ComponentSample:
    """A `Sample` of worlds. What it counts as one outbreak is the mean over all sources of one."""

    def __init__(self, worlds: Worlds, values: Floats) -> None:
        self._worlds, self._values = worlds, values
        self.size = worlds.indptr.size + int(worlds.first[-1])

    def spreads_by_prefix(self, orders: Sequence[Nodes]) -> list[Floats]:
        starts = np.cumsum([0, *map(len, orders)])
        sums = np.zeros(starts[-1] + len(orders))
        kernels.prefixes_kernel()(self._worlds, self._values, np.concatenate(orders), starts, sums)
        spreads = sums / (len(self._worlds.indptr) * len(self._values))
        return np.split(spreads, starts[1:-1] + np.arange(1, len(orders)))

    def effects(self) -> ComponentEffects:
        return ComponentEffects(self._worlds, self._values)


class ComponentSampler:
    """The `Sampler` of `ComponentSample`s."""

    count = Count(least=16, most=32_768)
    exact_at: int | None = None

    def __init__(self, graph: Graph, probabilities: Floats, values: Floats) -> None:
        sources = graph.sources
        once = sources < graph.indices
        chances = of_independent_events(probabilities[once])[: once.sum()]
        self._edges = (sources[once], graph.indices[once], chances)
        self._values, self._live_arcs = values, float(probabilities.sum())

    def draw(self, count: int, rng: np.random.Generator, evenly: bool = False) -> ComponentSample:
        keys = rng.bit_generator.random_raw(count)
        worlds = Worlds(
            first=np.zeros(count + 1, np.int64),
            indptr=np.zeros((count, len(self._values) + 1), np.uint32),
            neighbours=np.empty(int(1.1 * count * self._live_arcs) + 16, np.uint32),
        )
        done = 0
        while (done := kernels.draw_kernel()(*self._edges, keys, done, worlds)) < count:
            worlds = worlds._replace(neighbours=np.tile(worlds.neighbours, 2))
        return ComponentSample(worlds, self._values)
