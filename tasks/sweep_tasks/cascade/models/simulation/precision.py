"""How many cascades it takes to score seeds to a given relative error."""

import math
from collections.abc import Sequence

import numpy as np

from sweep_tasks.cascade.arrays import Sizes
from sweep_tasks.cascade.models.simulation.plain import PlainSimulator
from sweep_tasks.cascade.models.simulation.simulator import Simulator
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Nodes

RELATIVE_ERROR = 0.01
USUAL_SIMULATIONS, FEWEST_SIMULATIONS, MOST_SIMULATIONS = 1024, 32, 65_536
_ARC_TRIALS = 2**29  # A large graph starts with about this many, over its number of arcs.
_MOST_SIZES = 2**25  # Of sets times simulations, for the sake of memory.


def _needed(sizes: Sizes) -> float:
    """Return the simulations at which the mean of sizes like these has the relative error."""
    return float(sizes.var(ddof=1) / (RELATIVE_ERROR * sizes.mean()) ** 2) if sizes.any() else 0


def first_simulations(arcs: int) -> int:
    """Return how many cascades cost little on a graph of this size."""
    affordable = 2 ** math.floor(math.log2(_ARC_TRIALS / max(arcs, 1)))
    return int(np.clip(affordable, FEWEST_SIMULATIONS, USUAL_SIMULATIONS))


def simulations_for(
    simulator: Simulator, seeds: Nodes, first_sizes: Sizes, sets: int, seed: Sequence[int]
) -> int:
    """Return the simulations that give the spread of these seeds the relative error.

    Args:
        first_sizes: Those of their first cascades, which were drawn from `seed`.
        sets: How many sets are scored together with them.
    """
    sizes, most = first_sizes, min(MOST_SIMULATIONS, _MOST_SIZES // sets)
    if isinstance(simulator, PlainSimulator):  # It is far too slow for more.
        return len(sizes)
    while (needed := _needed(sizes)) > len(sizes) and 2 * len(sizes) <= most:
        # Powers of two make it likely that the methods of a sweep end at the same number.
        count = 2 ** min(math.ceil(math.log2(needed)), math.floor(math.log2(most)))
        (sizes,) = simulator.sizes([seeds], count, generator(seed))
    return len(sizes)
