"""A graph with a probability on each arc."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sweep.task import Graph
from sweep_tasks.numerics.arrays import Floats

Model = Literal["ic", "wc", "lt"]


def _stretches(graph: Graph, weights: Floats) -> list[Floats]:
    """The ends and starts of the arcs' weights, laid in a row at each target."""
    order = np.argsort(graph.indices, kind="stable")
    units = np.rint(weights[order] * 2**36).astype(np.int64)  # So that long sums stay exact.
    before = np.cumsum(units) - units
    starts = before - before[np.searchsorted(graph.indices[order], graph.indices[order])]
    stretches = np.empty((2, len(order)))
    stretches[:, order] = starts + units, starts
    return [*stretches / 2**36]


@dataclass(frozen=True, eq=False)
class Cascade:
    graph: Graph
    model: Model
    probabilities: Floats  # By arc, as `graph.indices`.
    # The same in units of 2^-32, and padding for vector reads. Under lt, three such lists: where
    # each arc's stretch of its target's uniform number ends, where it starts, and the target.
    chances: NDArray[np.uint32]
    varies_within_targets: bool  # Whether the arcs into one node may differ in probability.

    @classmethod
    def of(cls, graph: Graph, model: Model, p: float | Floats | None = None) -> "Cascade":
        """Independent cascade has one `p`, or one per arc. Weighted cascade has 1 / in-degree.

        So has linear threshold, unless `p` gives weights. Those into a node are cut to a sum of 1.
        """
        by_arc = model != "wc" and isinstance(p, np.ndarray)
        if model == "ic" or by_arc:
            probabilities = np.full(len(graph.indices), p, np.float64)
        else:
            probabilities = 1 / graph.in_degrees.take(graph.indices)
        lists = [probabilities]
        if model == "lt":
            probabilities /= np.maximum(np.bincount(graph.indices, probabilities), 1)[graph.indices]
            lists = _stretches(graph, probabilities)
        probabilities.setflags(write=False)  # Users' methods see it.
        chances = [np.minimum(np.rint(each * 2**32), 2**32 - 1).astype(np.uint32) for each in lists]
        chances += [graph.indices] * (model == "lt")
        padded = np.concatenate([np.pad(each, (0, 8)) for each in chances])
        return cls(graph, model, probabilities, padded, by_arc)

    def reach(self) -> Floats:
        """How many neighbours each node is expected to activate itself: a weighted degree."""
        sums = np.bincount(self.graph.sources, self.probabilities, self.graph.nodes)
        return np.asarray(sums, np.float64)

    @property
    def symmetric(self) -> bool:
        """If so, a cascade is the seeds' connected components among the live edges."""
        return self.model == "ic" and not self.graph.directed
