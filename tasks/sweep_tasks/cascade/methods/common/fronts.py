"""Fronts: seed sets of many sizes, and how good they are together."""

from collections.abc import Sequence
from typing import TypedDict

import moocore
import numpy as np

from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes


class SeedSets(TypedDict):
    """Set i is `members[starts[i]:starts[i] + sizes[i]]`. Sets may overlap there."""

    members: Nodes
    starts: Integers
    sizes: Integers


def pack(sets: Sequence[Nodes]) -> SeedSets:
    """Return a list of sets in the form that a step can store. No sets become the empty one."""
    sets = sets or [NOBODY]
    sizes = np.array([len(seeds) for seeds in sets], np.int64)
    return SeedSets(members=np.concatenate(sets), starts=np.cumsum(sizes) - sizes, sizes=sizes)


def prefixes(order: Integers) -> SeedSets:
    """Return the sets of the first 1, 2, ... nodes of an order, or else the empty set."""
    if not len(order):
        return pack([])
    sizes = np.arange(1, len(order) + 1)
    return SeedSets(members=order.astype(np.uint32), starts=np.zeros_like(sizes), sizes=sizes)


def are_prefixes(sets: SeedSets) -> bool:
    """Return whether these are the sets of the first 1, 2, ... nodes of an order, and no others."""
    return not sets["starts"].any() and np.array_equal(
        sets["sizes"], np.arange(len(sets["sizes"])) + 1
    )


def last(sets: SeedSets) -> Nodes:
    """Return the last set."""
    return sets["members"][sets["starts"][-1] :][: sets["sizes"][-1]]


def unpack(sets: SeedSets) -> list[Nodes]:
    """Return the sets as a list."""
    spans = zip(sets["starts"].tolist(), sets["sizes"].tolist(), strict=True)
    return [sets["members"][start : start + size] for start, size in spans]


def non_dominated(sizes: Integers | Floats, spreads: Floats, *others: Floats) -> Integers:
    """Return the positions of the sets that no other beats or repeats, from the smallest.

    Sizes are minimised. Spreads, and any `others`, are maximised.
    """
    points = np.column_stack([sizes, -spreads, *(-each for each in others)])
    kept = np.flatnonzero(moocore.is_nondominated(points))
    return kept[np.argsort(sizes[kept], kind="stable")]


def hypervolume(
    sizes: Integers | Floats, spreads: Floats, nodes: int, fraction: float, *shares: Floats
) -> float:
    """Return the mean of the staircase spread(k) / N, over k / N from 0 to `fraction`.

    Here spread(k) is the best spread of at most k seeds. With `shares` as further objectives, it is
    the mean of the volume that those sets dominate in all objectives together.
    """
    points = np.column_stack([sizes / nodes, -spreads / nodes, *(-each for each in shares)])
    return float(moocore.hypervolume(points, ref=[fraction, 0, *[0] * len(shares)])) / fraction


def thin(count: int, limit: int) -> Integers:
    """Return at most `limit` of `count` positions, densest at the start, where fronts are steep."""
    if count <= limit:
        return np.arange(count)
    extra = (count - limit) * np.linspace(0, 1, limit) ** 2
    return np.arange(limit) + extra.round().astype(np.int64)


def has_levelled_off(hypervolumes: Sequence[float], patience: int | None) -> bool:
    """Return whether the last `patience` generations have added under 0.1%."""
    if patience is None or len(hypervolumes) <= patience:
        return False
    return hypervolumes[-1] <= hypervolumes[-1 - patience] * 1.001
