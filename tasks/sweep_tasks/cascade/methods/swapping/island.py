"""One island of the island search: a front, and the walks that improve it."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypedDict

import numpy as np

from sweep.task import should_pause
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.swapping.front import COST, SPREAD, Front, StoredFront
from sweep_tasks.cascade.methods.swapping.groups import LARGEST_GROUP, Groups, Proposer
from sweep_tasks.cascade.methods.swapping.rating import Rating
from sweep_tasks.cascade.methods.swapping.walk import Limit, Terrain, Walk
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Nodes

_MUTATIONS = 4  # In a generation. Each goes on from the last, even if that made the set worse.
_FOR_THE_PLAN = 0.4  # The share of generations that work on the set for the whole budget.
_STEPS = 6  # A mutation that changes many seeds does so in about this many steps each way.
_LARGEST_PUSH = 8
_DESCENTS = 0.25  # The share of generations that end by dropping all their seeds.
# The sets that a step compares, if each has one cascade and if each has many.
_PROPOSALS, _PROPOSALS_IF_RANDOM = 512, 128
_OVERSHOOT = 1.25  # The first walk spends this many times the budget, before it comes down.


class IslandState(TypedDict):
    """All that is needed to resume an island."""

    front: StoredFront
    hypervolumes: Floats  # Of cost and spread, from generation 0.


class _Held(NamedTuple):
    """The nodes that a mutation keeps out of the set, or within it, so that it is not undone."""

    out: Nodes = NOBODY
    within: Nodes = NOBODY


class Island:
    """The randomness of generation t depends on the seed and t alone, so it makes no difference
    where a search is cut into epochs."""

    def __init__(
        self,
        cascade: Cascade,
        rating: Rating,
        budget: Budget,
        front: Front,
        seed: Sequence[int],
    ) -> None:
        nodes = cascade.graph.nodes
        self._rating, self._budget, self._front, self._seed = rating, budget, front, seed
        costs = np.ones(nodes) if budget.costs is None else budget.costs
        candidates = costs <= budget.spendable
        if budget.candidates is not None:
            candidates &= budget.candidates
        self._terrain = Terrain(
            proposer=Proposer(cascade, candidates, costs),
            costs=costs,
            candidates=candidates,
            proposals=_PROPOSALS if rating.cascades == 1 else _PROPOSALS_IF_RANDOM,
            is_random=rating.cascades > 1,
            front=front,
            most_seeds=budget.max_seeds or nodes,
        )
        self._cascade = cascade
        self._hypervolumes: list[float] = []

    def start(self, parents: Sequence[fronts.SeedSets]) -> None:
        """Make generation 0 from these sets, the best connected nodes, and one greedy walk."""
        terrain, rng = self._terrain, generator([0, *self._seed])
        walk = Walk(terrain, partial(self._rating.rate, 0), rng)
        candidates = np.flatnonzero(terrain.candidates).astype(np.uint32)
        walk.offer(Groups.singles(candidates[[terrain.costs[candidates].argmin()]]))
        by_degree = candidates[np.argsort(-self._cascade.graph.degrees[candidates], kind="stable")]
        affordable = np.cumsum(terrain.costs[by_degree]) <= self._budget.spendable
        for sets in (fronts.prefixes(by_degree[affordable]), *parents):
            listed = fronts.unpack(sets)
            chosen = [listed[each] for each in fronts.thin(len(listed), self._front.places)]
            walk.offer(Groups(np.concatenate(chosen), np.cumsum([0, *map(len, chosen)])))
        walk.climb(Limit(_OVERSHOOT * self._budget.spendable, _OVERSHOOT * terrain.most_seeds))
        walk.descend(Limit(0, 0))
        self._end_generation()

    def resume(self, state: IslandState) -> None:
        """Go on from what `state` returned."""
        self._front.take_in(state["front"])
        self._hypervolumes = state["hypervolumes"].tolist()

    def welcome(self, neighbour: IslandState, migrants: int) -> None:
        """Let sets from evenly along the neighbour's front compete, its last set among them."""
        sets, points = fronts.unpack(neighbour["front"]["sets"]), neighbour["front"]["points"]
        chosen = np.unique((np.arange(1, migrants + 1) * len(sets) - 1) // migrants)
        self._front.offer(points[chosen], lambda number: sets[chosen[number]])

    def evolve_to(self, generation: int, patience: int | None) -> bool:
        """Return True once the search is done, or False after stopping short to pause."""
        history = self._hypervolumes
        while len(history) <= generation and not fronts.has_levelled_off(history, patience):
            self._generation(generator([len(history), *self._seed]))
            self._end_generation()
            if should_pause():
                return len(history) > generation
        return True

    def state(self) -> IslandState:
        return IslandState(front=self._front.stored(), hypervolumes=np.array(self._hypervolumes))

    def _end_generation(self) -> None:
        points, limit = self._front.points, self._budget.spendable
        best_so_far = np.maximum.accumulate(points[:, SPREAD])
        area = best_so_far @ np.diff(points[:, COST], append=limit)
        self._hypervolumes.append(float(area / limit / self._cascade.total_value))

    def _parent(self, rng: np.random.Generator) -> Nodes:
        """Return a set of the front. Small ones come more often, because they cost less time."""
        return self._front.sets[int(len(self._front.sets) * rng.random() ** 1.5)]

    def _generation(self, rng: np.random.Generator) -> None:
        """Take a parent, and mutate it a few times around its own cost."""
        terrain, is_for_the_plan = self._terrain, rng.random() < _FOR_THE_PLAN
        parent = self._front.sets[-1] if is_for_the_plan else self._parent(rng)
        cost_per_seed = terrain.costs[parent].mean()
        emphasis = min(max(rng.uniform(-0.25, 1.25), 0), 1)  # Both extremes come often.
        # Gain per cost overlooks expensive seeds, and is wrong where their number is limited.
        toll = cost_per_seed * 30 ** rng.uniform(-1, 1) * rng.integers(2)
        walk = Walk(terrain, partial(self._rating.rate, emphasis), rng, rng.random() ** 2, toll)
        walk.flip(parent)
        home = self._budget.spendable if is_for_the_plan else walk.cost * (1 + 1e-9)

        def near_home(extra_seeds: float) -> Limit:
            return Limit(home + extra_seeds * cost_per_seed, terrain.most_seeds + extra_seeds)

        for _ in range(_MUTATIONS):
            reach = round((len(parent) + 1) ** rng.random())  # About how many seeds change.
            walk.stride = math.ceil(reach / _STEPS)
            mutate = (self._swap, self._push, self._cross, self._restart)[rng.integers(4)]
            held = mutate(walk, reach, rng)
            walk.climb(near_home(max(reach // 2, 1)), barred=held.out)
            walk.descend(near_home(-(reach // 2)), barred=held.within)
            walk.climb(near_home(0))
        # The moves may have passed through a better set than any smaller one, so go on downwards.
        walk.stride = len(parent)
        if rng.random() < _DESCENTS:
            walk.descend(Limit(0, 0))

    def _swap(self, walk: Walk, reach: int, rng: np.random.Generator) -> _Held:
        """Drop seeds that lie close together, for others to take their place."""
        size = min(reach, LARGEST_GROUP + 1)
        anchors = rng.permutation(walk.seeds)[: math.ceil(reach / size)]
        groups = self._terrain.proposer.around(anchors, (size, size), walk.is_seed, rng)
        dropped = np.unique(groups.members)
        walk.flip(dropped)
        return _Held(out=dropped)

    def _push(self, walk: Walk, reach: int, rng: np.random.Generator) -> _Held:
        """Add neighbouring nodes somewhere new, whether or not they gain anything yet."""
        proposer, allowed = self._terrain.proposer, self._terrain.candidates & ~walk.is_seed
        sizes = (1, min(max(reach, LARGEST_GROUP), _LARGEST_PUSH))
        added = proposer.around(proposer.well_connected(1, rng), sizes, allowed, rng).members
        walk.flip(added)
        return _Held(within=added)

    def _cross(self, walk: Walk, reach: int, rng: np.random.Generator) -> _Held:
        """Add the seeds of a second parent."""
        other = self._parent(rng)
        added = other[~walk.is_seed[other]]
        walk.flip(added)
        walk.stride = math.ceil((len(added) + reach) / _STEPS / 2)
        return _Held()

    def _restart(self, walk: Walk, reach: int, rng: np.random.Generator) -> _Held:
        """Begin again from a few neighbouring nodes."""
        walk.stride = max(len(walk.seeds), 1)
        walk.flip(walk.seeds)
        self._push(walk, reach, rng)
        return _Held()
