"""Fronts: seed sets of many sizes, and how good they are together."""

from collections.abc import Sequence
from typing import TypedDict

import moocore
import numpy as np

from sweep_tasks.numerics.arrays import Floats, Integers, Nodes


class SeedSets(TypedDict):
    """Set i is `members[starts[i]:starts[i] + sizes[i]]`. Sets may overlap there."""

    members: Nodes
    starts: Integers
    sizes: Integers


def pack(sets: Sequence[Nodes]) -> SeedSets:
    sizes = np.array([len(seeds) for seeds in sets], np.int64)
    return SeedSets(members=np.concatenate(sets), starts=np.cumsum(sizes) - sizes, sizes=sizes)


def prefixes(order: Integers) -> SeedSets:
    sizes = np.arange(1, len(order) + 1)
    return SeedSets(members=order.astype(np.uint32), starts=np.zeros_like(sizes), sizes=sizes)


def unpack(sets: SeedSets) -> list[Nodes]:
    spans = zip(sets["starts"].tolist(), sets["sizes"].tolist(), strict=True)
    return [sets["members"][start : start + size] for start, size in spans]


def max_seeds(nodes: float, fraction: float) -> int:
    return int(round(nodes * fraction, 6))  # Rounded first, because 0.29 * 100 is just under 29.


def non_dominated(sizes: Integers | Floats, spreads: Floats, *others: Floats) -> Integers:
    """The positions of the points that no other beats or repeats, by size."""
    points = np.column_stack([sizes, -spreads, *(-each for each in others)])
    kept = np.flatnonzero(moocore.is_nondominated(points))
    return kept[np.argsort(sizes[kept], kind="stable")]


def hypervolume(
    sizes: Integers | Floats, spreads: Floats, nodes: int, fraction: float, *shares: Floats
) -> float:
    """The mean of the staircase spread(k) / N, over k / N from 0 to `fraction`. With `shares` as
    further objectives, the mean of the volume that k seeds dominate in all of them."""
    points = np.column_stack([sizes / nodes, -spreads / nodes, *(-each for each in shares)])
    return float(moocore.hypervolume(points, ref=[fraction, 0, *[0] * len(shares)])) / fraction


def thin(count: int, limit: int) -> Integers:
    """At most `limit` of `count` positions, denser at the start, where a front is steep."""
    if count <= limit:
        return np.arange(count)
    extra = (count - limit) * np.linspace(0, 1, limit) ** 2
    return np.arange(limit) + extra.round().astype(np.int64)
