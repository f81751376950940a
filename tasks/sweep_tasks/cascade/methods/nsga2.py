"""NSGA-II over seed sets of varying size: fewest seeds, widest spread."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypedDict

import moocore
import numpy as np

from sweep.task import should_pause
from sweep_tasks.cascade.methods import fronts
from sweep_tasks.cascade.methods.fronts import SeedSets
from sweep_tasks.cascade.methods.nsga2_kernel import breed_kernel
from sweep_tasks.cascade.models.sampling import generator
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

# With `patience`, a search ends once that many generations add less than this share.
LEVEL = 1e-3
# A smart set of k seeds is drawn from the best k to this many times k nodes.
_WIDEST_POOL = 3


class Fitness(Protocol):
    attempts: int  # Activation attempts so far. They stay 0 where nothing is simulated.

    def spreads(self, sets: Nodes, sizes: Integers, rng: np.random.Generator) -> Floats: ...

    def single_spreads(self, rng: np.random.Generator) -> Floats: ...


class Evolution(NamedTuple):
    max_seed_fraction: float
    population: int
    tournament: int
    crossover: float
    mutation: float
    patience: int | None


class Rated(TypedDict):
    sets: SeedSets
    spreads: Floats  # By the search's own fitness, so optimistic.


class IslandState(TypedDict):
    population: Rated
    archive: Rated
    hypervolumes: Floats  # Of the archive, from generation 0.
    attempts: Integers  # Up to each generation.


def best_first(sizes: Integers, spreads: Floats) -> Integers:
    """Positions by rank of dominance, then by crowding distance."""
    ranks = moocore.pareto_rank(np.column_stack([sizes, -spreads]))
    # Along a front both objectives rise, so one order finds the neighbours in both.
    order = np.lexsort((sizes, ranks))
    ranks = ranks[order]
    first = np.searchsorted(ranks, ranks)
    last = np.searchsorted(ranks, ranks, side="right") - 1
    crowding = np.zeros(len(order))
    for values in (sizes[order], spreads[order]):
        extent = np.maximum(values[last] - values[first], 1e-300)
        crowding[1:-1] += np.abs(values[2:] - values[:-2]).clip(max=extent[1:-1]) / extent[1:-1]
    crowding[first] = crowding[last] = np.inf
    return order[np.lexsort((-crowding, ranks))]


def best_of(groups: Sequence[Rated]) -> Rated:
    """The non-dominated sets among all of these."""
    sets = [seeds for group in groups for seeds in fronts.unpack(group["sets"])]
    spreads = np.concatenate([group["spreads"] for group in groups])
    kept = fronts.non_dominated(np.array([len(seeds) for seeds in sets]), spreads)
    return Rated(sets=fronts.pack([sets[i] for i in kept]), spreads=spreads[kept])


class Island:
    """One population. Generation t's randomness depends on the seed and t alone, so where a search
    is cut into epochs makes no difference."""

    def __init__(
        self, fitness: Fitness, nodes: int, settings: Evolution, seed: Sequence[int]
    ) -> None:
        self._fitness, self._nodes, self._settings, self._seed = fitness, nodes, settings, seed
        self._limit = fronts.max_seeds(nodes, settings.max_seed_fraction)
        self._sets = np.empty((0, self._limit), np.uint32)
        self._sizes: Integers = np.empty(0, np.int64)
        self._spreads = np.empty(0)
        self._best_sets: dict[int, Nodes] = {}
        self._best_spreads = np.zeros(self._limit + 1)  # By size.
        self._hypervolumes: list[float] = []
        self._attempts: list[int] = []

    def start(self, reach: Floats) -> None:
        """Half the sets are uniform. The others come from the best few nodes, by spread or by
        `reach` in turn, each with odds in proportion to its reach."""
        rng = generator([0, *self._seed])
        scores = (self._fitness.single_spreads(rng), reach)
        rankings = [np.argsort(-score, kind="stable") for score in scores]
        sets = np.zeros((self._settings.population, self._limit), np.uint32)
        sizes = rng.integers(1, self._limit + 1, len(sets))
        for index, size in enumerate(sizes):
            if index % 2:
                sets[index, :size] = rng.choice(self._nodes, size, replace=False)
            else:
                pool = rankings[index // 2 % 2][: round(size * _WIDEST_POOL ** rng.random())]
                odds = reach[pool] + 1e-9
                sets[index, :size] = rng.choice(pool, size, replace=False, p=odds / odds.sum())
        self._end_generation(sets, sizes, rng)

    def resume(self, state: IslandState) -> None:
        self._sets, self._sizes, self._spreads = self._as_rows(state["population"])
        self._archive(*self._as_rows(state["archive"]))
        self._hypervolumes = state["hypervolumes"].tolist()
        self._attempts = state["attempts"].tolist()
        self._fitness.attempts = self._attempts[-1]

    def welcome(self, neighbour: IslandState, migrants: int) -> None:
        """Let sets from evenly along the neighbour's front compete for a place."""
        sets, sizes, spreads = self._as_rows(neighbour["archive"])
        chosen = np.unique(((np.arange(migrants) + 0.5) * len(sizes) / migrants).astype(int))
        self._select(sets[chosen], sizes[chosen], spreads[chosen])

    def evolve_to(self, generation: int) -> bool:
        """Returns False if it has stopped short, to pause."""
        settings = self._settings
        rates = (settings.tournament, settings.crossover, settings.mutation)
        marks = np.zeros(self._nodes, np.uint8)
        children, sizes = np.zeros_like(self._sets), np.empty_like(self._sizes)
        while len(self._hypervolumes) <= generation and not self._levelled_off():
            rng = generator([len(self._hypervolumes), *self._seed])
            breed_kernel()(rng, self._sets, self._sizes, *rates, marks, children, sizes)
            self._end_generation(children, sizes, rng)
            if should_pause():
                return len(self._hypervolumes) > generation
        return True

    def state(self) -> IslandState:
        sizes = np.array(sorted(self._best_sets))
        sizes = sizes[fronts.non_dominated(sizes, self._best_spreads[sizes])]
        archived = fronts.pack([self._best_sets[size] for size in sizes])
        alive = fronts.pack([row[:n] for row, n in zip(self._sets, self._sizes, strict=True)])
        return IslandState(
            population=Rated(sets=alive, spreads=self._spreads),
            archive=Rated(sets=archived, spreads=self._best_spreads[sizes]),
            hypervolumes=np.array(self._hypervolumes),
            attempts=np.array(self._attempts),
        )

    def _levelled_off(self) -> bool:
        patience, history = self._settings.patience, self._hypervolumes
        if patience is None or len(history) <= patience:
            return False
        return history[-1] <= history[-1 - patience] * (1 + LEVEL)

    def _as_rows(self, rated: Rated) -> tuple[Nodes, Integers, Floats]:
        sizes = rated["sets"]["sizes"]
        rows = np.zeros((len(sizes), self._limit), np.uint32)
        rows[np.arange(self._limit) < sizes[:, None]] = rated["sets"]["members"]
        return rows, sizes, rated["spreads"]

    def _end_generation(self, sets: Nodes, sizes: Integers, rng: np.random.Generator) -> None:
        self._select(sets, sizes, self._fitness.spreads(sets, sizes, rng))
        # Running maxima, so that dominated sets, which a resumed archive lacks, play no part.
        staircase = np.maximum.accumulate(self._best_spreads)
        self._hypervolumes.append(
            fronts.hypervolume(
                np.arange(len(staircase)),
                staircase,
                self._nodes,
                self._settings.max_seed_fraction,
            )
        )
        self._attempts.append(self._fitness.attempts)

    def _select(self, sets: Nodes, sizes: Integers, spreads: Floats) -> None:
        self._archive(sets, sizes, spreads)
        sizes = np.concatenate([self._sizes, sizes])
        spreads = np.concatenate([self._spreads, spreads])
        survivors = best_first(sizes, spreads)[: self._settings.population]
        self._sets = np.concatenate([self._sets, sets])[survivors]
        self._sizes, self._spreads = sizes[survivors], spreads[survivors]

    def _archive(self, sets: Nodes, sizes: Integers, spreads: Floats) -> None:
        for index in np.flatnonzero(spreads > self._best_spreads[sizes]).tolist():
            size = int(sizes[index])
            if spreads[index] > self._best_spreads[size]:
                self._best_spreads[size] = spreads[index]
                self._best_sets[size] = sets[index, :size].copy()
