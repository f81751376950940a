"""Small groups of nodes, which are the moves of the search: each is added or dropped whole."""

from typing import NamedTuple

import numpy as np

from sweep_tasks.cascade.arrays import Flags
from sweep_tasks.cascade.methods.swapping.groups_kernel import groups_kernel
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

LARGEST_GROUP = 3
# The shares of the proposed additions that are single nodes and, of the rest, lie near a seed.
_SINGLES, _NEAR_SEEDS = 0.4, 0.4


class Groups(NamedTuple):
    """Group i is `members[starts[i]:starts[i + 1]]`. None is empty."""

    members: Nodes
    starts: Integers

    @classmethod
    def singles(cls, nodes: Nodes) -> "Groups":
        return cls(nodes, np.arange(len(nodes) + 1))

    @classmethod
    def prefixes(cls, nodes: Nodes, sizes: Integers) -> "Groups":
        """Return the groups of the first `sizes[0]`, `sizes[1]`, ... nodes."""
        return cls(np.concatenate([nodes[:size] for size in sizes]), np.append(0, sizes.cumsum()))

    @classmethod
    def joined(cls, *parts: "Groups") -> "Groups":
        sizes = np.concatenate([[0], *(part.sizes for part in parts)])
        return cls(np.concatenate([part.members for part in parts]), sizes.cumsum())

    @property
    def number(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Integers:
        return self.starts[1:] - self.starts[:-1]

    def nodes_of(self, group: int) -> Nodes:
        return self.members[self.starts[group] : self.starts[group + 1]]

    def take(self, chosen: Integers) -> "Groups":
        sizes = self.sizes[chosen]
        starts = np.append(0, sizes.cumsum())
        positions = np.repeat(self.starts[chosen] - starts[:-1], sizes) + np.arange(starts[-1])
        return Groups(self.members[positions], starts)

    def sums(self, by_node: Floats) -> Floats:
        return np.add.reduceat(by_node[self.members], self.starts[:-1])

    def lie_within(self, flags: Flags) -> Flags:
        """Return whether each group has only nodes that are flagged."""
        return np.logical_and.reduceat(flags[self.members], self.starts[:-1])


NO_GROUPS = Groups.singles(NOBODY)


class Proposer:
    """Draws groups of neighbouring nodes at random."""

    def __init__(self, cascade: Cascade, candidates: Flags, costs: Floats) -> None:
        graph = cascade.graph
        self._arcs = (graph.indptr, graph.indices, *cascade.incoming)
        self._candidates = np.flatnonzero(candidates).astype(np.uint32)
        self._summed_odds = np.cumsum((graph.degrees + 1)[candidates] / costs[candidates])
        self.lowest_cost = float(costs[candidates].min())

    def well_connected(self, count: int, rng: np.random.Generator) -> Nodes:
        """Return candidates, drawn with odds in proportion to their degree per unit of cost."""
        drawn = np.sort(rng.random(count)) * self._summed_odds[-1]  # Sorted, it is found faster.
        return self._candidates[np.searchsorted(self._summed_odds, drawn)]

    def around(
        self,
        anchors: Nodes,
        sizes: tuple[int, int],
        allowed: Flags,
        rng: np.random.Generator,
        with_anchor: bool = True,
    ) -> Groups:
        """Return a group around each anchor, with a size from the first to the last of `sizes`."""
        wanted = rng.integers(*sizes, len(anchors), endpoint=True)
        members, starts = np.empty(wanted.sum() + 1, np.uint32), np.empty(len(wanted) + 1, np.int64)
        key = rng.bit_generator.random_raw()
        wishes = (allowed, anchors, wanted, with_anchor)
        count = groups_kernel()(*self._arcs, *wishes, key, members, starts)
        return Groups(members[: starts[count]], starts[: count + 1])

    def additions(
        self, count: int, seeds: Nodes, allowed: Flags, leaders: Groups, rng: np.random.Generator
    ) -> Groups:
        """Return at most `count` groups to add, among them the `leaders` of the last step."""
        singles = self._candidates
        if len(singles) + leaders.number > count:
            singles = np.unique(self.well_connected(round(count * _SINGLES), rng))
        singles = singles[allowed[singles]]
        rest = count - len(singles) - leaders.number
        near_seeds = round(rest * _NEAR_SEEDS) if len(seeds) else 0
        anchors = self.well_connected(rest - near_seeds, rng)
        if leaders.number:
            anchors[::2] = _drawn(leaders.members, len(anchors[::2]), rng)
        return Groups.joined(
            Groups.singles(singles),
            leaders,
            self.around(anchors, (2, LARGEST_GROUP), allowed, rng),
            self.around(_drawn(seeds, near_seeds, rng), (1, 2), allowed, rng, with_anchor=False),
        )

    def removals(
        self, count: int, seeds: Nodes, allowed: Flags, rng: np.random.Generator
    ) -> Groups:
        """Return each of these seeds alone, and up to `count` groups of them."""
        together = self.around(_drawn(seeds, count, rng), (2, LARGEST_GROUP), allowed, rng)
        return Groups.joined(Groups.singles(seeds), together)


def _drawn(nodes: Nodes, count: int, rng: np.random.Generator) -> Nodes:
    return nodes[(rng.random(count) * len(nodes)).astype(np.int64)]
