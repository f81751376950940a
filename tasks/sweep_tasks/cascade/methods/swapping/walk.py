"""One seed set that grows and shrinks by greedy steps, and offers a front all the sets it rates."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sweep_tasks.cascade.arrays import Flags
from sweep_tasks.cascade.methods.swapping.front import COST, Front
from sweep_tasks.cascade.methods.swapping.groups import NO_GROUPS, Groups, Proposer
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

_LEADERS = 0.2  # The share of a step's additions that are the runners-up of the step before.
_PROPOSALS_PER_SEED = 8  # A step that adds many seeds compares at least this many groups for each.
_SEEDS_PER_STRIDE = 12  # A step changes one seed, or at most one in this many.
# Of the groups that a step takes together, one is put back if it does worse after the others than
# it did alone, by this share.
_OVERLAP = 0.3
_ADD, _DROP = 1, -1


class Rated(NamedTuple):
    """What the fitness says of some seed sets."""

    gains: Floats  # Shape (sets, objectives): the spread and, in a fair search, the fairness.
    merits: Floats  # Shape (sets,): the one number by which a walk chooses among them.


# Takes a seed set, and the `members` and `starts` of groups. It rates that set with each group's
# nodes added or, if they are seeds, removed.
Rate = Callable[[Nodes, Nodes, Integers], Rated]


class Terrain(NamedTuple):
    """What all the walks of an island share."""

    proposer: Proposer
    costs: Floats  # By node.
    candidates: Flags
    proposals: int  # The sets that a step compares, at the least.
    is_random: bool  # Whether a set is rated on many cascades.
    front: Front
    most_seeds: int  # The front takes no larger set.


class Limit(NamedTuple):
    """How far a walk goes."""

    cost: float
    seeds: float


class Walk:
    """A seed set on the move. It may overspend, though the front then takes none of its sets.

    Attributes:
        seeds: In ascending order.
        stride: The most seeds that one step adds or drops, unless a single group is larger.
    """

    def __init__(
        self,
        terrain: Terrain,
        rate: Rate,
        rng: np.random.Generator,
        noise: float = 0,
        toll: float = 0,
    ) -> None:
        """A group's *worth* is its gain per unit of cost, with a `toll` added for each node.

        Each is multiplied by a random number from 1 to 1 + `noise` before they are compared.
        """
        self._terrain, self._rate, self._rng = terrain, rate, rng
        self._noise, self._toll = noise, toll
        self.seeds, self.is_seed = NOBODY, np.zeros(len(terrain.costs), bool)
        self.stride = len(terrain.costs)

    @property
    def cost(self) -> float:
        return float(self._terrain.costs[self.seeds].sum())

    def flip(self, nodes: Nodes) -> None:
        """Add these distinct nodes or, if they are seeds, remove them."""
        self.seeds = self._flipped(nodes)
        self.is_seed[nodes] ^= True

    def climb(self, limit: Limit, barred: Nodes = NOBODY) -> None:
        """Add the groups of most worth, until none that fits within the limit gains anything."""
        terrain, leaders = self._terrain, NO_GROUPS
        allowed = terrain.candidates & ~self.is_seed
        allowed[barred] = False
        while (room := Limit(limit.cost - self.cost, limit.seeds - len(self.seeds))).seeds >= 1:
            if room.cost < terrain.proposer.lowest_cost:
                return
            stride = self._stride_now()
            count = self._groups_to_compare(stride)
            groups = terrain.proposer.additions(count, self.seeds, allowed, leaders, self._rng)
            if not len(ranking := self._step(groups, _ADD, stride, room)):
                return
            allowed[self.seeds] = False
            still_allowed = groups.lie_within(allowed)[ranking]
            leaders = groups.take(ranking[still_allowed][: round(count * _LEADERS)])

    def descend(self, limit: Limit, barred: Nodes = NOBODY) -> None:
        """Drop the groups of least worth, until the set is within the limit."""
        terrain, allowed = self._terrain, self.is_seed.copy()
        allowed[barred] = False
        while len(seeds := self.seeds[allowed[self.seeds]]):
            costs = terrain.costs[seeds]
            excess = max((self.cost - limit.cost) / costs.mean(), len(self.seeds) - limit.seeds)
            if excess <= 0:
                return
            stride = self._stride_now()
            if len(seeds) > (most := self._groups_to_compare(stride)) and terrain.is_random:
                seeds = self._rng.choice(seeds, most, replace=False)  # Rating all takes too long.
            count = min(-(len(seeds) + 1) % terrain.proposals, 2 * len(seeds))
            groups = terrain.proposer.removals(count, seeds, allowed, self._rng)
            self._step(groups, _DROP, stride, Limit(math.inf, math.ceil(excess) + 1))
            allowed &= self.is_seed

    def offer(self, groups: Groups) -> None:
        """Offer the front this set with each group added."""
        self._try(groups, _ADD)

    def _groups_to_compare(self, stride: int) -> int:
        batches = math.ceil(stride * _PROPOSALS_PER_SEED / self._terrain.proposals)
        return batches * self._terrain.proposals - 1  # The set itself takes the last place.

    def _stride_now(self) -> int:
        return min(self.stride, 1 + len(self.seeds) // _SEEDS_PER_STRIDE)

    def _flipped(self, nodes: Nodes) -> Nodes:
        return np.setxor1d(self.seeds, nodes, assume_unique=True)

    def _try(self, groups: Groups, sign: int) -> tuple[Floats, Floats]:
        """Rate a change by each group. Return how far each moves the merit, and each one's cost."""
        terrain = self._terrain
        # An empty group at the end rates the set as it is.
        rated = self._rate(self.seeds, groups.members, np.append(groups.starts, groups.starts[-1]))
        costs, sizes = groups.sums(terrain.costs), len(self.seeds) + sign * groups.sizes
        points = np.column_stack([self.cost + sign * costs, rated.gains[:-1]])
        points[(sizes == 0) | (sizes > terrain.most_seeds), COST] = np.inf
        terrain.front.offer(points, lambda group: self._flipped(groups.nodes_of(group)))
        return rated.merits[:-1] - rated.merits[-1], costs

    def _step(self, groups: Groups, sign: int, stride: int, room: Limit) -> Integers:
        """Add or drop the best groups that fit in the room. Return a ranking of all that could."""
        gains, costs = self._try(groups, sign)
        sizes = groups.sizes
        worth = gains / (costs + self._toll * sizes)
        worth *= 1 + self._noise * self._rng.random(len(worth))
        is_useful = (costs <= room.cost) & (sizes <= room.seeds) & ((gains > 0) | (sign == _DROP))
        shuffled = self._rng.permutation(np.flatnonzero(is_useful))  # This breaks ties.
        ranking = shuffled[np.argsort(-worth[shuffled], kind="stable")]
        chosen: list[int] = []
        taken: set[int] = set()
        spent = 0.0
        for group in ranking[: _PROPOSALS_PER_SEED * stride].tolist():
            nodes = groups.nodes_of(group).tolist()
            fits = spent + costs[group] <= room.cost and len(taken) + len(nodes) <= room.seeds
            if fits and taken.isdisjoint(nodes):
                chosen.append(group)
                taken.update(nodes)
                spent += costs[group]
                if len(taken) >= stride:
                    break
        if len(chosen) == 1:
            self.flip(groups.nodes_of(chosen[0]))
        elif chosen:
            self._take_in_turn(groups.take(np.array(chosen)), gains[chosen], sign)
        return ranking

    def _take_in_turn(self, groups: Groups, gains_alone: Floats, sign: int) -> None:
        """Add or drop those groups that do about as well after the ones before them as alone."""
        so_far, _ = self._try(Groups.prefixes(groups.members, groups.starts[1:]), sign)
        holds_up = np.diff(so_far, prepend=0) >= gains_alone - _OVERLAP * np.abs(gains_alone)
        holds_up[0] = True
        self.flip(groups.take(np.flatnonzero(holds_up)).members)
