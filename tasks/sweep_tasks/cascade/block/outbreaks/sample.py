"""What every sample of outbreaks offers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from sweep_tasks.cascade.arrays import Flags
from sweep_tasks.numerics.arrays import Floats, Nodes


class Effects(Protocol):
    """What blocking does in one sample, kept up to date as nodes are blocked and opened.

    Attributes:
        spread: The mean outbreak.
        work: The nodes and arcs that have been looked at so far.
    """

    spread: float
    work: int

    def worth(self) -> Floats:
        """Return how much lower the spread is with each node blocked than with it open.

        Every other node stays as it is. The result has shape (nodes,).
        """

    def update(self, blocked: Flags, changed: Nodes) -> None:
        """Take note that these nodes have been blocked or opened. `blocked` has all that are."""


class Sample(Protocol):
    """Outbreaks that are fixed, so that all sets of blocked nodes meet the same ones.

    Attributes:
        size: The nodes and arcs that it holds, which its time and memory follow.
    """

    size: int

    def spreads_by_prefix(self, orders: Sequence[Nodes]) -> list[Floats]:
        """Return, for each order, the mean outbreak when its first 0, 1, ... nodes are blocked."""


class SearchableSample(Sample, Protocol):
    def effects(self) -> Effects:
        """Return the effects of blocking, from a start at which nobody is blocked."""


_Drawn = TypeVar("_Drawn", bound=Sample, covariant=True)


class Count(NamedTuple):
    """The range of a sample's default number of outbreaks. Its size decides within that range."""

    least: int
    most: int


class Sampler(Protocol[_Drawn]):
    """Draws samples for one model, graph and campaign.

    Attributes:
        exact_at: The number of outbreaks at which a sample is exact, if the model has no chance.
    """

    count: Count
    exact_at: int | None

    def draw(self, count: int, rng: np.random.Generator, evenly: bool = False) -> _Drawn:
        """Return so many outbreaks. With `evenly`, all nodes take turns at being the source."""


def count_for_size(sampler: Sampler[Sample], size: float, rng: np.random.Generator) -> int:
    """Return how many outbreaks make a sample of about this size, judging by a trial sample."""
    if sampler.exact_at == 1:
        return 1
    trial = max(1, sampler.count.least // 8)
    while (drawn := sampler.draw(trial, rng).size) < size / 64 and trial < sampler.count.most / 32:
        trial *= 4
    count = int(np.clip(trial * size / drawn, *sampler.count))
    return min(count, sampler.exact_at or count)
