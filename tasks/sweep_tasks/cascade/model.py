"""A graph with a probability on each arc."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sweep.task import Graph
from sweep_tasks.arrays import Floats

Model = Literal["ic", "wc"]


@dataclass(frozen=True, eq=False)
class Cascade:
    graph: Graph
    model: Model
    probabilities: Floats  # By arc, as `graph.indices`.
    chances: NDArray[np.uint32]  # The same in units of 2^-32, and padding for vector reads.
    varies_within_targets: bool  # Whether the arcs into one node may differ in probability.

    @classmethod
    def of(cls, graph: Graph, model: Model, p: float | Floats | None = None) -> "Cascade":
        """Independent cascade has one `p`, or one per arc. Weighted cascade has 1 / in-degree."""
        if model == "wc":
            probabilities = 1 / graph.in_degrees.take(graph.indices)
        else:
            probabilities = np.full(len(graph.indices), p, np.float64)
        probabilities.setflags(write=False)  # Users' methods see it.
        chances = np.minimum(np.rint(probabilities * 2**32), 2**32 - 1).astype(np.uint32)
        chances = np.pad(chances, (0, 8))
        return cls(
            graph, model, probabilities, chances, model == "ic" and isinstance(p, np.ndarray)
        )

    def reach(self) -> Floats:
        """How many neighbours each node is expected to activate itself: a weighted degree."""
        sums = np.bincount(self.graph.sources, self.probabilities, self.graph.nodes)
        return np.asarray(sums, np.float64)

    @property
    def symmetric(self) -> bool:
        """If so, a cascade is the seeds' connected components among the live edges."""
        return self.model == "ic" and not self.graph.directed
