"""What a block summary may say, in a config or a file."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from sweep.config.sbm_spec import Matrix, check_coupling, check_square
from sweep.core.errors import SettingError, examples
from sweep.core.settings import Integer, Number, Settings
from sweep.networks.block_summary import MAX_BLOCKS, BlockSummary

# Of a histogram's mean from the coupling's, which may be estimated from another sample.
_DEGREE_TOLERANCE = 0.1

_Size = Annotated[Integer, Field(ge=1, le=10**12)]
_Histogram = dict[str, Annotated[Integer, Field(ge=0, le=10**12)]]


class SummarySpec(Settings):
    sizes: Annotated[list[_Size], Field(min_length=1, max_length=MAX_BLOCKS)]
    names: list[str] | None = None
    coupling: Matrix | None = None
    edges: Matrix | None = None
    fields: list[Number] | None = None
    lambda_max: Annotated[Number, Field(gt=0)] | None = None
    degrees: list[_Histogram] | None = None

    @property
    def labels(self) -> list[str]:
        return self.names or [*map(str, range(len(self.sizes)))]

    def columns(self) -> dict[str, list[float]]:
        """Return the keys that stand for further columns of a summary file, for tasks to read."""
        everywhere = self.lambda_max and [self.lambda_max] * len(self.sizes)
        given = {"field": self.fields, "lambda_max": everywhere}
        return {name: values for name, values in given.items() if values}

    def _coupling(self) -> np.ndarray:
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
        return (edges + np.diag(edges.diagonal())) / np.array(self.sizes)[:, None]

    def summary(self) -> BlockSummary:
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
        for label, histogram, mean in zip(
            self.labels, self.degrees or (), coupling.sum(axis=1), strict=False
        ):
            if not (sum(histogram.values()) and all(map(str.isdecimal, histogram))):
                raise SettingError(
                    "degrees", f"block {label!r} needs counts by degree, such as {{ 3 = 120 }}."
                )
            own = np.average([*map(float, histogram)], weights=[*histogram.values()])
            if abs(own - mean) > _DEGREE_TOLERANCE * mean:
                raise SettingError(
                    "degrees",
                    f"block {label!r} has mean degree {own:.3g} here, and {mean:.3g} by {key}.",
                )
        return self
