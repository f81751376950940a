"""What a config may say about a stochastic block model."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from sweep.core.errors import SettingError, blaming
from sweep.core.limits import check_graph_size
from sweep.core.settings import Integer, Number, Settings

Matrix = list[list[Annotated[Number, Field(ge=0)]]]


def possible_partners(sizes: Sequence[int]) -> NDArray[np.int64]:
    """Return how many nodes of the column's block a node of the row's could be linked to."""
    return np.array(sizes) - np.eye(len(sizes), dtype=np.int64)


def check_square(key: str, matrix: Matrix, count: int) -> None:
    """Refuse the matrix under `key` unless it has a row and a column for each of `count` blocks."""
    if [len(row) for row in matrix] != [count] * count:
        raise SettingError(key, f"should be {count} rows of {count}, one per block.")


def check_coupling(
    sizes: Sequence[int], coupling: NDArray[np.float64], names: Sequence[object]
) -> None:
    """Refuse mean numbers of neighbours that no graph has."""
    partners = possible_partners(sizes)
    for x, y in np.argwhere(coupling > partners):
        raise SettingError(
            f"coupling.{names[x]}.{names[y]}",
            f"should be at most {partners[x, y]}, given the block's size.",
        )
    arcs = coupling * np.array(sizes)[:, None]
    for x, y in np.argwhere(~np.isclose(arcs, arcs.T, rtol=1e-2, atol=0)):
        raise SettingError(
            f"coupling.{names[y]}.{names[x]}",
            f"should be {arcs[x, y] / sizes[y]:.6g}, because blocks {names[x]} and {names[y]} "
            "share their edges: sizes[x] * coupling[x][y] equals sizes[y] * coupling[y][x].",
        )


class SbmSpec(Settings):
    """The `sbm` key of a graph: the sizes of its blocks, and how they are linked."""

    sizes: Annotated[list[Annotated[Integer, Field(ge=1)]], Field(min_length=1)]
    # The mean number of neighbours that a node of the row's block has in the column's.
    coupling: Matrix
    seed: Annotated[Integer, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        with blaming("sizes"):
            check_graph_size(sum(self.sizes), 0)
        check_square("coupling", self.coupling, len(self.sizes))
        check_coupling(self.sizes, np.array(self.coupling), range(len(self.sizes)))
        with blaming("coupling"):
            check_graph_size(sum(self.sizes), self.expected_edges)
        return self

    @property
    def expected_edges(self) -> float:
        """The mean number of edges in a draw."""
        return float(np.sum(self.sizes @ np.array(self.coupling)) / 2)
