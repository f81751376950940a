"""The compiled loops of belief propagation.

A message is the factor by which a neighbour multiplies a node's odds of +1, so an arc needs no
tanh. The message from j to i is kept at the arc from i to j, so a node's incoming messages lie side
by side. Both kernels take the graph as:
    indptr, indices: Compressed sparse rows, shaped (nodes + 1,) and (arcs,).
    reverse: The position of each arc's opposite, shaped (arcs,).
    bonds: exp(2 beta J) for each arc's coupling J, or a single value for all arcs.
"""

import math
from collections.abc import Callable
from functools import cache

import numba
import numpy as np
from numba import boolean, float64, int64, uint32, uint64

from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import kernel, readonly

_GRAPH = (readonly(int64), readonly(uint32), readonly(uint32), readonly(float64))
_STOP = (float64, int64)  # The tolerance, and the most sweeps.
# An unstable state's amplifications grow without limit, so they stop here.
_LARGEST_AMPLIFICATION = 1e12


@numba.njit(inline="always")
def _odds(local: float) -> float:
    """Return the odds of +1 for a node whose magnetisation is tanh(local)."""
    return math.exp(2 * min(max(local, -100.0), 100.0))


@cache
def propagate_kernel() -> Callable[..., bool]:
    @kernel(boolean(*_GRAPH, readonly(float64), float64[::1], float64[::1], *_STOP))
    def propagate(
        indptr: Integers,
        indices: Nodes,
        reverse: Nodes,
        bonds: Floats,
        scaled_fields: Floats,
        messages: Floats,
        local_fields: Floats,
        tolerance: float,
        max_sweeps: int,
    ) -> bool:
        """Update the messages in place, node by node, and return whether they converged.

        A node's odds are exp(2 scaled_field) times the product of its incoming messages. Without
        the message from j they are its cavity odds c, and it sends j (c bond + 1) / (c + bond). A
        relative change under `tolerance` is not made, so a node whose incoming messages have not
        changed can be skipped.

        Args:
            scaled_fields: beta times each node's field, shaped (nodes,).
            messages: Shaped (arcs,).
            local_fields: Receives atanh of each node's magnetisation, shaped (nodes,).
        """
        stale = np.ones(len(local_fields), boolean)
        stride = uint64(1 if len(bonds) > 1 else 0)  # Through `bonds`, to avoid a branch per arc.
        for _ in range(max_sweeps):
            moved = False
            for node in range(len(stale)):
                if not stale[node]:
                    continue
                stale[node] = False
                arcs = range(uint64(indptr[node]), uint64(indptr[node + 1]))
                local, product = scaled_fields[node], 1.0
                for arc in arcs:
                    product *= messages[arc]
                    if not 1e-100 < product < 1e100:  # A hub's product could overflow.
                        local, product = local + math.log(product) / 2, 1.0
                local_fields[node] = local = local + math.log(product) / 2
                odds = _odds(local)
                for arc in arcs:
                    bond, old = bonds[arc * stride], messages[reverse[arc]]
                    new = (odds * bond + messages[arc]) / (odds + bond * messages[arc])
                    moves = abs(new - old) > tolerance * old
                    messages[reverse[arc]] = new if moves else old
                    stale[indices[arc]] |= moves  # Avoids a branch that cannot be predicted.
                    moved |= moves
            if not moved:
                return True
        return False

    return propagate


@cache
def respond_kernel() -> Callable[..., bool]:
    @kernel(boolean(*_GRAPH, *[readonly(float64)] * 3, float64[::1], float64[::1], *_STOP))
    def respond(
        indptr: Integers,
        indices: Nodes,
        reverse: Nodes,
        bonds: Floats,
        local_fields: Floats,
        messages: Floats,
        values: Floats,
        responses: Floats,
        amplifications: Floats,
        tolerance: float,
        max_sweeps: int,
    ) -> bool:
        """Find the linear response to the field `values` in place. Return whether it converged.

        A node's amplification is its value plus its incoming responses. It sends each neighbour
        that sum less the neighbour's own part, times the slope of the message with respect to the
        cavity field. The Bethe susceptibility is symmetric, so the amplification is also the gain
        in sum(values * m) for each unit that the node's own field adds to its own magnetisation.

        Args:
            local_fields, messages: As `propagate` left them.
            values: Positive, and shaped (nodes,).
            responses: The first-order change of each message, shaped (arcs,).
            amplifications: Shaped (nodes,).
        """
        slopes = np.empty(len(messages))
        stride = uint64(1 if len(bonds) > 1 else 0)
        for node in range(len(local_fields)):
            odds = _odds(local_fields[node])
            for arc in range(uint64(indptr[node]), uint64(indptr[node + 1])):
                bond, cavity = bonds[arc * stride], odds / messages[arc]
                slopes[arc] = cavity * (bond * bond - 1) / ((bond * cavity + 1) * (cavity + bond))
        for _ in range(max_sweeps):
            moved = False
            for node in range(len(local_fields)):
                arcs = range(uint64(indptr[node]), uint64(indptr[node + 1]))
                total = values[node]
                for arc in arcs:
                    total += responses[arc]
                total = min(total, _LARGEST_AMPLIFICATION)
                changed = abs(total - amplifications[node]) > tolerance * total
                moved |= changed or total == _LARGEST_AMPLIFICATION
                amplifications[node] = total
                for arc in arcs:
                    responses[reverse[arc]] = slopes[arc] * max(
                        total - responses[arc], values[node]
                    )
            if not moved:
                return True
        return False

    return respond
