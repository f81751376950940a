"""Carrying a seed set of a downscaled graph back to the original."""

import numpy as np

from sweep_tasks.numerics.arrays import Integers, Nodes


class Ranking:
    """The nodes of each community, from the most central.

    Community c has `nodes[starts[c]:starts[c] + sizes[c]]`.
    """

    def __init__(self, community: Integers, order: Integers) -> None:
        """Take each node's community, and all nodes from the most central."""
        self.community, self.sizes = community.astype(np.int64), np.bincount(community)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.nodes = order[np.argsort(community[order], kind="stable")]

    def ranks(self) -> Integers:
        """Return each node's rank within its community, from 0."""
        return np.argsort(self.nodes) - self.starts[self.community]


def upscale(
    communities: Integers, ranks: Integers | None, scale: float, original: Ranking
) -> Nodes:
    """Return `scale` nodes of the original for each seed, given its community and its rank in it.

    Rank r stands for the original's ranks from r * scale up to (r + 1) * scale. Without ranks, the
    seeds of a community stand for its top nodes.
    """
    if ranks is None:
        communities = np.sort(communities)
        ranks = np.arange(len(communities)) - np.searchsorted(communities, communities)
    first, stop = (
        np.minimum(np.rint(rank * scale).astype(np.int64), original.sizes[communities])
        for rank in (ranks, ranks + 1)
    )
    counts = stop - first
    offsets = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    positions = np.repeat(original.starts[communities] + first, counts) + offsets
    return original.nodes[positions].astype(np.uint32)
