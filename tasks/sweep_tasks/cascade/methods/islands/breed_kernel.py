"""The compiled loop that breeds seed sets. A set is the first `sizes[i]` entries of `sets[i]`."""

from functools import cache

import numba
import numpy as np
from numba import float64, int64, uint8, uint32, void
from numpy.typing import NDArray

from sweep_tasks.cascade.arrays import Kernel
from sweep_tasks.numerics.arrays import Integers, Nodes
from sweep_tasks.numerics.simd import GENERATOR, kernel, readonly


@numba.njit(inline="always")
def _below(rng: np.random.Generator, limit: int) -> int:
    """Return a uniform whole number from 0 up to, but without, `limit`."""
    return int64(rng.random() * limit)


@numba.njit(inline="always")
def _winner(rng: np.random.Generator, population: int, tournament: int) -> int:
    """Return the winner of a tournament. The population is sorted, so the lowest index wins."""
    best = population
    for _ in range(tournament):
        best = min(best, _below(rng, population))
    return best


@cache
def breed_kernel() -> Kernel:
    parents = (readonly(uint32, 2), readonly(int64))

    @kernel(
        void(
            GENERATOR,
            *parents,
            int64,
            float64,
            float64,
            readonly(uint32),
            uint8[::1],
            uint32[:, ::1],
            int64[::1],
        )
    )
    def breed(
        rng: np.random.Generator,
        sets: Nodes,
        sizes: Integers,
        tournament: int,
        crossover: float,
        mutation: float,
        candidates: Nodes,
        marks: NDArray[np.uint8],
        children: Nodes,
        child_sizes: Integers,
    ) -> None:
        """Fill `children` and `child_sizes`, from parents that are sorted best first.

        Crossover sets two parents' shared seeds aside, and swaps the tails of what remains.
        Mutation replaces one seed by a random one of the `candidates`.

        Args:
            sets, children: (population, most seeds).
            crossover, mutation: The chance of each.
            marks: (nodes,). Work space, which is all zeros before and after.
        """
        limit = sets.shape[1]
        shared, rests = np.empty(limit, np.uint32), np.empty((2, limit), np.uint32)
        lengths, cuts = np.zeros(2, np.int64), np.zeros(2, np.int64)
        for first_child in range(0, len(children), 2):
            pair = (_winner(rng, len(sizes), tournament), _winner(rng, len(sizes), tournament))
            # Split the seeds into those of both parents, and the rest of each.
            for parent in pair:
                for node in sets[parent, : sizes[parent]]:
                    marks[node] += 1
            common = 0
            for side in range(2):
                lengths[side] = 0
                for node in sets[pair[side], : sizes[pair[side]]]:
                    if marks[node] == 1:
                        rests[side, lengths[side]] = node
                        lengths[side] += 1
                    elif marks[node] == 2:
                        shared[common] = node
                        common += 1
                    marks[node] = 0
            # Cut each rest into a head and a tail. Without crossover, the tails are empty.
            cuts[0], cuts[1] = lengths[0], lengths[1]
            if rng.random() < crossover:
                for side in range(2):
                    cuts[side] = _below(rng, lengths[side] + 1)
                    # A set has no order, so its head is a random subset.
                    rest = rests[side]
                    for position in range(cuts[side]):
                        swap = position + _below(rng, lengths[side] - position)
                        rest[position], rest[swap] = rest[swap], rest[position]

            # A child has the shared seeds, one parent's head and the other's tail.
            for side in range(min(2, len(children) - first_child)):
                child, other, size = children[first_child + side], 1 - side, 0
                for part in (
                    shared[:common],
                    rests[side, : cuts[side]],
                    rests[other, cuts[other] : lengths[other]],
                ):
                    for node in part[: limit - size]:
                        child[size] = node
                        size += 1
                if size == 0:
                    child[0], size = sets[pair[side], 0], 1
                if size < len(candidates) and rng.random() < mutation:
                    newcomer = candidates[_below(rng, len(candidates))]
                    while newcomer in child[:size]:
                        newcomer = candidates[_below(rng, len(candidates))]
                    child[_below(rng, size)] = newcomer
                child_sizes[first_child + side] = size

    return breed
