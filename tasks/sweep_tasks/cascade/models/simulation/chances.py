"""The arcs' probabilities as whole numbers, laid out as `trials_kernel` reads them."""

import numpy as np

from sweep.task import Graph
from sweep_tasks.cascade.arrays import Chances
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.simulation.trials_kernel import ARC_LANES
from sweep_tasks.numerics.arrays import Floats

_EXACT_UNITS = 2**36  # Weights are summed as whole numbers of these, so long sums stay exact.
_ARCS_AT_ONCE = 2**16  # `take` widens its indices, which for all arcs would need much memory.


def _as_chances(probabilities: Floats) -> Chances:
    return np.minimum(np.rint(probabilities * 2**32), 2**32 - 1).astype(np.uint32)


def _padded(values: Chances) -> Chances:
    """Add room for a whole vector to be read from the last arc."""
    return np.pad(values, (0, ARC_LANES))


def of_independent_events(probabilities: Floats) -> Chances:
    """Return each probability, in units of 2^-32."""
    return _padded(_as_chances(probabilities))


def of_independent_arcs(cascade: Cascade) -> Chances:
    """Return each arc's probability, in units of 2^-32."""
    if cascade.into_each_node is None:
        return of_independent_events(cascade.probabilities)
    targets, by_target = cascade.graph.indices, _as_chances(cascade.into_each_node)
    padded = np.zeros(len(targets) + ARC_LANES, np.uint32)
    for first in range(0, len(targets), _ARCS_AT_ONCE):
        part = targets[first : first + _ARCS_AT_ONCE]
        padded[first : first + len(part)] = by_target.take(part)
    return padded


def intervals_by_target(graph: Graph, weights: Floats) -> tuple[Floats, Floats]:
    """Return where each arc's interval starts, and where it ends.

    The arcs into one node divide [0, 1) into intervals that are as long as their weights. The node
    draws a uniform number, and the arc whose interval holds that number is live.
    """
    by_target = np.argsort(graph.indices, kind="stable")
    targets = graph.indices[by_target]
    lengths = np.rint(weights[by_target] * _EXACT_UNITS).astype(np.int64)
    length_before = np.cumsum(lengths) - lengths
    sorted_starts = length_before - length_before[np.searchsorted(targets, targets)]
    starts, ends = np.empty((2, len(targets)))
    starts[by_target] = sorted_starts / _EXACT_UNITS
    ends[by_target] = (sorted_starts + lengths) / _EXACT_UNITS
    return starts, ends


def of_one_arc_per_target(cascade: Cascade) -> Chances:
    """Return three lists by arc, one after another: intervals' ends, their starts, and targets."""
    graph = cascade.graph
    starts, ends = intervals_by_target(graph, cascade.probabilities)
    lists = (_as_chances(ends), _as_chances(starts), graph.indices)
    return np.concatenate([_padded(each) for each in lists])
