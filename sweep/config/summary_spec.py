"""What a block summary may say, in a config or a file."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from sweep.config.sbm_spec import Matrix, check_coupling, check_square
from sweep.core.errors import SettingError, examples
from sweep.core.settings import Integer, Number, Settings
from sweep.networks.block_summary import MAX_BLOCKS, BlockSummary

# How far a histogram's mean may be from the coupling's, which may come from another sample.
_DEGREE_TOLERANCE = 0.1

_Size = Annotated[Integer, Field(ge=1, le=10**12)]
_Histogram = dict[str, Annotated[Integer, Field(ge=0, le=10**12)]]


def _check_degrees(label: str, histogram: dict[str, int], mean_degree: float, key: str) -> None:
    """Refuse a block's histogram unless it agrees with the mean degree that `key` implies."""
    if not (sum(histogram.values()) and all(map(str.isdecimal, histogram))):
        raise SettingError(
            "degrees", f"block {label!r} needs counts by degree, such as {{ 3 = 120 }}."
        )
    own_mean = np.average([float(degree) for degree in histogram], weights=[*histogram.values()])
    if abs(own_mean - mean_degree) > _DEGREE_TOLERANCE * mean_degree:
        raise SettingError(
            "degrees",
            f"block {label!r} has mean degree {own_mean:.3g} here, and {mean_degree:.3g} by {key}.",
        )


class SummarySpec(Settings):
    """The `summary` key of a graph. docs/no-network.md describes its keys."""

    sizes: Annotated[list[_Size], Field(min_length=1, max_length=MAX_BLOCKS)]
    names: list[str] | None = None
    coupling: Matrix | None = None
    edges: Matrix | None = None
    fields: list[Number] | None = None
    lambda_max: Annotated[Number, Field(gt=0)] | None = None
    degrees: list[_Histogram] | None = None

    @property
    def labels(self) -> list[str]:
        """The blocks' names, or else their numbers from 0."""
        return self.names or [*map(str, range(len(self.sizes)))]

    def columns(self) -> dict[str, list[float]]:
        """Return the keys that stand for further columns of a summary file, for tasks to read."""
        columns = {}
        if self.fields:
            columns["field"] = self.fields
        if self.lambda_max:
            columns["lambda_max"] = [self.lambda_max] * len(self.sizes)
        return columns

    def _coupling(self) -> NDArray[np.float64]:
        """Return the mean numbers of neighbours, as given or from the counts of edges."""
        if self.edges is None:
            return np.array(self.coupling)
        edges = np.array(self.edges)
        if not (np.triu(edges, 1).any() and np.tril(edges, -1).any()):
            edges = np.maximum(edges, edges.T)  # One triangle says it all.
        for x, y in np.argwhere(edges != edges.T):
            raise SettingError(
                "edges",
                f"blocks {self.labels[x]!r} and {self.labels[y]!r} have {edges[x, y]:g} edges one "
                f"way and {edges[y, x]:g} the other. Give one count for each pair.",
            )
        # An edge within a block gives a neighbour to two of its nodes.
        return (edges + np.diag(edges.diagonal())) / np.array(self.sizes)[:, None]

    def summary(self) -> BlockSummary:
        """Return the summary as the arrays that tasks read."""
        sizes = np.array(self.sizes)
        arcs = self._coupling() * sizes[:, None]
        histograms = [
            np.array(sorted((int(degree), count) for degree, count in histogram.items()))
            for histogram in self.degrees or ()
        ]
        return BlockSummary(
            labels=self.labels,
            sizes=sizes,
            contacts=(arcs + arcs.T) / 2 / sizes[:, None],  # Evens out rounding.
            degrees=histograms or None,
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.sizes)
        if (self.coupling is None) == (self.edges is None):
            raise ValueError("give exactly one of coupling, edges.")
        for key in ("names", "fields", "degrees"):
            if (values := getattr(self, key)) is not None and len(values) != count:
                raise SettingError(key, f"should have {count} items, one per block.")
        if len(set(self.labels)) < count:
            repeated = sorted({name for name in self.labels if self.labels.count(name) > 1})
            raise SettingError("names", f"has {examples(repeated)} twice. Rename one.")
        key = "coupling" if self.edges is None else "edges"
        check_square(key, getattr(self, key), count)
        coupling = self._coupling()
        check_coupling(self.sizes, coupling, self.labels)
        if self.degrees:
            for block in zip(self.labels, self.degrees, coupling.sum(axis=1), strict=True):
                _check_degrees(*block, key)
        return self
