"""Stochastic block models."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field, model_validator

from sweep.core.errors import SettingError, blaming
from sweep.core.limits import check_graph_size
from sweep.core.settings import Integer, Number, Settings
from sweep.inputs.raw import RawGraph, numbered_ids

Matrix = list[list[Annotated[Number, Field(ge=0)]]]


def _partners(sizes: Sequence[int]) -> NDArray[np.int64]:
    """How many nodes of the column's block a node of the row's could be linked to."""
    return np.array(sizes) - np.eye(len(sizes), dtype=np.int64)


def check_square(key: str, matrix: Matrix, count: int) -> None:
    if [len(row) for row in matrix] != [count] * count:
        raise SettingError(key, f"should be {count} rows of {count}, one per block.")


def check_coupling(
    sizes: Sequence[int], coupling: NDArray[np.float64], names: Sequence[object]
) -> None:
    """Refuse mean numbers of neighbours that no graph has."""
    partners = _partners(sizes)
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
        return float(np.sum(self.sizes @ np.array(self.coupling)) / 2)


def generate(spec: SbmSpec, default_seed: int, draw: int = 0) -> RawGraph:
    """One draw, in time linear in its edges. Nodes and blocks are named 0, 1, ..."""
    seed = default_seed if spec.seed is None else spec.seed
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[draw] if draw else []))
    sizes = np.array(spec.sizes)
    offsets = np.cumsum(sizes) - sizes
    probabilities = np.array(spec.coupling) / np.maximum(_partners(spec.sizes), 1)
    pairs = [np.empty((2, 0), np.int64)]
    for x, y in np.argwhere(np.triu(probabilities) > 0):
        slots = sizes[x] * sizes[y]
        chosen = rng.choice(slots, rng.binomial(slots, probabilities[x, y]), replace=False)
        ends = np.stack(np.divmod(chosen, sizes[y])) + offsets[[x, y], None]
        pairs.append(ends[:, ends[0] < ends[1]])  # Within a block each pair has two slots.
    sources, targets = np.concatenate(pairs, axis=1)
    ids = numbered_ids(0, sizes.sum())
    blocks = pa.array(np.repeat(np.arange(len(sizes)), sizes)).cast(pa.string())
    return RawGraph(ids, sources, targets, directed=False, attributes={"block": blocks})
