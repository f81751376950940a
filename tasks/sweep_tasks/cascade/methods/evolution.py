"""Evolving a front on the original graph, with mutations that know each node's gain and loss."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np

from sweep.task import should_pause
from sweep_tasks.cascade.methods import fronts
from sweep_tasks.cascade.methods.coverage import first_gains
from sweep_tasks.cascade.methods.objectives import Budget
from sweep_tasks.cascade.methods.walk_kernel import block_gains_kernel, walk_kernel
from sweep_tasks.cascade.models.sampling import Sample, generator
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

# A slot keeps the set with the most spread + emphasis * (fairness - spread), both as shares.
EMPHASES = np.array([0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 0.98])
CHILDREN = 16  # Per generation and emphasis.
_COST_UNITS = 2**40  # In the budget. Whole numbers add up alike in any order.
_CROSSOVER, _DEAR_SEED = 0.25, 0.5  # Chances.
_SHORTEST_WALK, _CHEAPEST_DEAR_SEED = 0.02, 0.05  # Shares of the child's cost.


class WalkIndex(NamedTuple):
    sample: Sample
    node_starts: Integers
    elements: Nodes
    gains: Integers
    rooted: bool  # Whether elements are reverse-reachable sets, and not components.

    @classmethod
    def of(cls, sample: Sample, rooted: bool) -> "WalkIndex":
        return cls(sample, *sample.by_node(), first_gains(sample), rooted)


class Archive(TypedDict):
    sets: fronts.SeedSets  # By emphasis, then by step of cost. Some are empty.
    values: Floats
    hypervolumes: list[float]  # Of cost and spread, by the search's own sample, by generation.


class Walker:
    """Generation t's randomness depends on the seed and t alone, so a pause changes nothing."""

    def __init__(
        self,
        index: WalkIndex,
        budget: Budget,
        blocks: Nodes | None,
        points: int,
        per_cost: bool = True,
    ) -> None:
        """Nodes are compared by their gain per cost or, without `per_cost`, by their gain."""
        sample, nodes = index.sample, len(index.gains)
        self._emphases = EMPHASES[: 1 if blocks is None else None]
        steps, most = max(2, points // len(self._emphases)), budget.most_seeds()
        self._priced = budget.costs is not None
        if budget.costs is None:
            self._costs, self._steps = np.ones(nodes, np.int64), fronts.thin(most, steps) + 1
            self._range = budget.limit
        else:
            units = np.minimum(budget.costs / budget.most, 2) * _COST_UNITS
            self._costs, self._range = np.maximum(units, 1).astype(np.int64), _COST_UNITS
            spacing = np.linspace(0, 1, steps) ** 1.5  # A front is steepest at its start.
            cheapest = self._costs.min()
            self._steps = np.unique(cheapest + spacing * (_COST_UNITS - cheapest)).astype(np.int64)

        block_of = np.zeros(nodes, np.uint32) if blocks is None else blocks
        wholes = np.array([nodes, *(() if blocks is None else np.bincount(blocks))]) / sample.unit
        gains = np.zeros((len(wholes), nodes), np.int64)
        gains[0] = index.gains
        lists = (sample.starts, sample.members, sample.weights, index.node_starts, index.elements)
        self._sample = (sample.own, *lists, index.rooted)
        gain_factors = 1 / self._costs if per_cost else np.ones(nodes)
        self._nodes = (self._costs, gain_factors, block_of, wholes)
        self._seeds, self._totals = np.empty(nodes, np.uint32), np.zeros(2, np.int64)
        cover, (losses, places) = (
            np.zeros((len(sample.weights), 2), np.uint32),
            np.zeros((2, nodes), np.int64),
        )
        reached = np.zeros(len(wholes), np.int64)
        self._state = (cover, gains, losses, reached, self._seeds, places, self._totals)
        if blocks is not None:
            block_gains_kernel()(self._sample, block_of, self._state)

        slots = (len(self._emphases), len(self._steps))
        self._values, self._sizes = np.zeros(slots), np.zeros(slots, np.int64)
        self._sets = np.empty((*slots, most + 1), np.uint32)
        self._hypervolumes: list[float] = []

    def _walk(
        self,
        start: Nodes,
        turns: Any,
        rng: np.random.Generator,
        emphasis: float = 0,
        spared: int = -1,
    ) -> None:
        archive = (self._steps, self._emphases, self._values, self._sizes, self._sets)
        costs = np.clip(turns, 0, self._steps[-1] * 1.25).astype(np.int64)
        walk_kernel()(
            rng, self._sample, self._nodes, self._state, archive, start, costs, emphasis, spared
        )

    def greedy_order(self) -> Nodes:
        """By largest gain per cost, among the nodes that the budget still allows."""
        self._walk(self._seeds[:0], self._steps[-1:], generator(0))
        return self._seeds[: self._totals[0]].copy()

    def start(self, parents: Sequence[Nodes]) -> None:
        """The last parent is shrunk to the smallest cost, so that no part of the front is empty."""
        for number, parent in enumerate(parents, 1):
            self._walk(parent, self._steps[[0, 0]] if number == len(parents) else [], generator(0))
        if self._priced:  # The parents were chosen without regard to cost.
            self._walk(parent[:0], self._steps[-1] * np.array([1, 1.25, 0]), generator(0))
        self._end_generation()

    def resume(self, archive: Archive) -> None:
        self._values[:], self._sizes.flat[:] = archive["values"], archive["sets"]["sizes"]
        self._sets[np.arange(self._sets.shape[2]) < self._sizes[..., None]] = archive["sets"][
            "members"
        ]
        self._hypervolumes = [*archive["hypervolumes"]]

    def _set_near(self, level: int, cost: float) -> Nodes:
        """The best that costs no more."""
        step = self._values[level, : max(1, np.searchsorted(self._steps, cost, "right"))].argmax()
        return self._sets[level, step, : self._sizes[level, step]].copy()

    def _best_up_to(self, parent: Nodes, most: float, rng: np.random.Generator) -> int:
        """Gain per cost overlooks a dear node that fills a budget better than cheap ones do."""
        self._walk(parent, [], rng)
        gains = self._state[1][0] * (self._costs <= max(most, self._steps[0]))
        gains[parent] = 0
        return int(gains.argmax())

    def _breed(self, level: int, cost: float, rng: np.random.Generator) -> None:
        parent, most = self._set_near(level, cost), self._steps[-1]
        reach = max(cost * _SHORTEST_WALK ** rng.random(), 2 * self._steps[0])
        lower, upper = cost - reach / 2, cost + reach / 2
        turns = [lower, min(upper, most)] if rng.random() < 0.5 else [upper, lower]
        spared = -1
        if self._priced and rng.random() < _DEAR_SEED:
            spared, turns = (
                self._best_up_to(parent, cost * _CHEAPEST_DEAR_SEED ** rng.random() ** 2, rng),
                [cost, cost],
            )
            parent = np.append(parent, np.uint32(spared))
        elif rng.random() < _CROSSOVER:  # The best of both parents' seeds.
            mate = self._set_near(int(rng.integers(len(self._emphases))), rng.uniform(lower, upper))
            parent, turns = np.append(parent, mate), [lower, cost]
        self._walk(parent, turns, rng, self._emphases[level], spared)

    def evolve_to(self, generation: int, seed: Sequence[int]) -> bool:
        """Returns False if it has stopped short, to pause."""
        while len(self._hypervolumes) <= generation:
            rng = generator([len(self._hypervolumes), *seed])
            for level in range(len(self._emphases)):
                # In order of cost, so that each parent is near the last child.
                shares = ((np.arange(CHILDREN) + rng.random(CHILDREN)) / (CHILDREN - 1)).clip(max=1)
                for share in shares[:: 1 if (level + len(self._hypervolumes)) % 2 else -1]:
                    self._breed(level, share**1.5 * self._steps[-1], rng)
            if self._priced:
                self._fill_gaps(rng)
            self._end_generation()
            if should_pause():
                return len(self._hypervolumes) > generation
        return True

    def _fill_gaps(self, rng: np.random.Generator) -> None:
        """Before a dear seed becomes affordable, the front is flat. Cheap ones can fill that."""
        flat = np.diff(np.maximum.accumulate(self._values[0])) <= 0
        for last in np.flatnonzero(flat & ~np.append(flat[1:], False)) + 1:
            self._walk(self._set_near(0, self._steps[last]), self._steps[[last]], rng)

    def _end_generation(self) -> None:
        widths = np.diff(self._steps, append=self._range) / self._range
        self._hypervolumes.append(float(np.sum(np.maximum.accumulate(self._values[0]) * widths)))

    def archive(self) -> Archive:
        rows = zip(self._sets.reshape(self._sizes.size, -1), self._sizes.flat, strict=True)
        sets = fronts.pack([np.sort(row[:size]) for row, size in rows])
        return Archive(sets=sets, values=self._values, hypervolumes=self._hypervolumes)


def best_sets(archives: Sequence[Archive]) -> fronts.SeedSets:
    """Each slot's best over the islands, once, unless a cheaper one is as good."""
    by_island = [fronts.unpack(archive["sets"]) for archive in archives]
    values = np.array([archive["values"] for archive in archives])
    best = values.max(axis=0)
    improves = np.diff(np.maximum.accumulate(best, axis=1), axis=1, prepend=0) > 0
    winners = values.argmax(axis=0).ravel()
    sets = (by_island[winners[slot]][slot] for slot in np.flatnonzero(improves))
    return fronts.pack([*{seeds.tobytes(): seeds for seeds in sets}.values()])
