"""NSGA-II over seed sets of varying size: fewest seeds, widest spread."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypedDict

import moocore
import numpy as np

from sweep.task import should_pause
from sweep_tasks.cascade.arrays import Flags
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.fronts import SeedSets
from sweep_tasks.cascade.methods.islands.breed_kernel import breed_kernel
from sweep_tasks.cascade.objectives.cost import max_seeds
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

# A well-chosen first set of k seeds is drawn from the best k nodes, or up to this many times k.
_WIDEST_POOL = 3


class Fitness(Protocol):
    """A way to estimate spread: `SampledFitness` or `FreshFitness`."""

    attempts: int  # Activation attempts so far. They stay 0 where nothing is simulated.

    def spreads(self, sets: Nodes, sizes: Integers, rng: np.random.Generator) -> Floats: ...

    def single_spreads(self, rng: np.random.Generator) -> Floats: ...


class Evolution(NamedTuple):
    """The parameters of `cascade.front` that an island needs."""

    max_seed_fraction: float
    population: int
    tournament: int
    crossover: float
    mutation: float
    patience: int | None


class Rated(TypedDict):
    """Seed sets with their spreads."""

    sets: SeedSets
    spreads: Floats  # By the search's own fitness, so optimistic.


class IslandState(TypedDict):
    """All that is needed to resume an island."""

    population: Rated
    # The *archive* has the best set of each size so far, unless a smaller one is as good. An epoch
    # stores only the sets that it added, and `archive_of` puts them together.
    added: Rated
    best_spreads: Floats  # By size, over all epochs.
    hypervolumes: Floats  # Of the archive, from generation 0.
    attempts: Integers  # Up to each generation.


def best_first(sizes: Integers, spreads: Floats) -> Integers:
    """Return the sets' positions, by rank of dominance and then by falling crowding distance.

    A set's crowding distance is the gap between its two neighbours on its front, as a share of that
    front's extent, summed over both objectives. At the ends of a front it is infinite.
    """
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


def archive_of(epochs: Sequence[IslandState]) -> Rated:
    """Return the non-dominated sets among all that these epochs added."""
    groups = [state["added"] for state in epochs if len(state["added"]["spreads"])]
    sets = [seeds for group in groups for seeds in fronts.unpack(group["sets"])]
    spreads = np.concatenate([group["spreads"] for group in groups])
    kept = fronts.non_dominated(np.array([len(seeds) for seeds in sets]), spreads)
    return Rated(sets=fronts.pack([sets[i] for i in kept]), spreads=spreads[kept])


class Island:
    """One population, kept sorted best first.

    The randomness of generation t depends on the seed and t alone, so it makes no difference where
    a search is cut into epochs.
    """

    def __init__(
        self,
        fitness: Fitness,
        nodes: int,
        settings: Evolution,
        seed: Sequence[int],
        candidates: Flags | None = None,
    ) -> None:
        self._fitness, self._nodes, self._settings, self._seed = fitness, nodes, settings, seed
        everyone = np.arange(nodes, dtype=np.uint32)
        self._candidates = everyone if candidates is None else everyone[candidates]
        self._most_seeds = min(max_seeds(nodes, settings.max_seed_fraction), len(self._candidates))
        self._sets = np.empty((0, self._most_seeds), np.uint32)
        self._sizes: Integers = np.empty(0, np.int64)
        self._spreads = np.empty(0)
        self._best_sets: dict[int, Nodes] = {}  # By size, of those found in this epoch.
        self._best_spreads = np.full(self._most_seeds + 1, -1e-300)  # By size. Any set beats it.
        self._hypervolumes: list[float] = []
        self._attempts: list[int] = []

    def start(self, weighted_degrees: Floats) -> None:
        """Make generation 0.

        Half the sets are uniformly random. The others come from the best few nodes, ranked in turn
        by spread and by weighted degree, and drawn with odds in proportion to the latter.
        """
        rng, candidates = generator([0, *self._seed]), self._candidates
        scores = (self._fitness.single_spreads(rng), weighted_degrees)
        rankings = [candidates[np.argsort(-score[candidates], kind="stable")] for score in scores]
        sets = np.zeros((self._settings.population, self._most_seeds), np.uint32)
        sizes = rng.integers(1, self._most_seeds + 1, len(sets))
        for index, size in enumerate(sizes):
            if index % 2:
                sets[index, :size] = rng.choice(candidates, size, replace=False)
            else:
                pool = rankings[index // 2 % 2][: round(size * _WIDEST_POOL ** rng.random())]
                odds = weighted_degrees[pool] + 1e-9
                sets[index, :size] = rng.choice(pool, size, replace=False, p=odds / odds.sum())
        self._end_generation(sets, sizes, rng)

    def resume(self, state: IslandState) -> None:
        """Go on from what `state` returned, within the same epoch."""
        self.begin_epoch(state)
        if len(state["added"]["spreads"]):
            self._best_sets = {len(seeds): seeds for seeds in fronts.unpack(state["added"]["sets"])}

    def begin_epoch(self, state: IslandState) -> None:
        """Go on from the end of the last epoch."""
        self._sets, self._sizes, self._spreads = self._as_rows(state["population"])
        self._best_spreads = state["best_spreads"].copy()
        self._hypervolumes = state["hypervolumes"].tolist()
        self._attempts = state["attempts"].tolist()
        self._fitness.attempts = self._attempts[-1]

    def welcome(self, neighbour: IslandState, migrants: int) -> None:
        """Let sets from evenly along the front of a neighbour's population compete for places."""
        sets, sizes, spreads = self._as_rows(neighbour["population"])
        front = fronts.non_dominated(sizes, spreads)
        chosen = front[np.unique(((np.arange(migrants) + 0.5) * len(front) / migrants).astype(int))]
        self._select(sets[chosen], sizes[chosen], spreads[chosen])

    def evolve_to(self, generation: int) -> bool:
        """Return True once the search is done, or False after stopping short to pause."""
        settings = self._settings
        rates = (settings.tournament, settings.crossover, settings.mutation)
        marks = np.zeros(self._nodes, np.uint8)
        children, sizes = np.zeros_like(self._sets), np.empty_like(self._sizes)
        while len(self._hypervolumes) <= generation:
            if fronts.has_levelled_off(self._hypervolumes, settings.patience):
                break
            rng = generator([len(self._hypervolumes), *self._seed])
            breed_kernel()(
                rng, self._sets, self._sizes, *rates, self._candidates, marks, children, sizes
            )
            self._end_generation(children, sizes, rng)
            if should_pause():
                return len(self._hypervolumes) > generation
        return True

    def state(self) -> IslandState:
        staircase = np.maximum.accumulate(self._best_spreads)
        sizes = [size for size in sorted(self._best_sets) if staircase[size] > staircase[size - 1]]
        added = fronts.pack([self._best_sets[size] for size in sizes])
        alive = fronts.pack([row[:n] for row, n in zip(self._sets, self._sizes, strict=True)])
        return IslandState(
            population=Rated(sets=alive, spreads=self._spreads),
            added=Rated(sets=added, spreads=self._best_spreads[sizes]),
            best_spreads=self._best_spreads.copy(),
            hypervolumes=np.array(self._hypervolumes),
            attempts=np.array(self._attempts),
        )

    def _as_rows(self, rated: Rated) -> tuple[Nodes, Integers, Floats]:
        """Return the sets as the rows of a matrix, with their sizes and spreads."""
        sizes = rated["sets"]["sizes"]
        rows = np.zeros((len(sizes), self._most_seeds), np.uint32)
        rows[np.arange(self._most_seeds) < sizes[:, None]] = rated["sets"]["members"]
        return rows, sizes, rated["spreads"]

    def _end_generation(self, sets: Nodes, sizes: Integers, rng: np.random.Generator) -> None:
        self._select(sets, sizes, self._fitness.spreads(sets, sizes, rng))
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
        """Let these sets compete with the population, and keep the best."""
        self._archive(sets, sizes, spreads)
        sizes = np.concatenate([self._sizes, sizes])
        spreads = np.concatenate([self._spreads, spreads])
        survivors = best_first(sizes, spreads)[: self._settings.population]
        self._sets = np.concatenate([self._sets, sets])[survivors]
        self._sizes, self._spreads = sizes[survivors], spreads[survivors]

    def _archive(self, sets: Nodes, sizes: Integers, spreads: Floats) -> None:
        """Record each set that is the best of its size so far."""
        for index in np.flatnonzero(spreads > self._best_spreads[sizes]).tolist():
            size = int(sizes[index])
            if spreads[index] > self._best_spreads[size]:
                self._best_spreads[size] = spreads[index]
                self._best_sets[size] = sets[index, :size].copy()
