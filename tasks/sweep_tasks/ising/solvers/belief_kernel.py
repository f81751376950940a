"""The compiled loops of belief propagation.

A message is the factor by which a neighbour multiplies a node's odds of +1, so an arc needs no
tanh. It is kept at the arc from its receiver to its sender, and `reverse` gives each arc's twin.
`bonds` is exp(2 beta J) by arc, or has one value for all.
"""

import math
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import boolean, float64, int64, uint32, uint64

from sweep_tasks.numerics.simd import kernel, readonly

_GRAPH = (readonly(int64), readonly(uint32), readonly(uint32), readonly(float64))
_STOP = (float64, int64)


@numba.njit(inline="always")
def _odds(local: Any) -> Any:
    return math.exp(2 * min(max(local, -100.0), 100.0))


@cache
def propagate_kernel() -> Any:
    @kernel(boolean(*_GRAPH, readonly(float64), float64[::1], float64[::1], *_STOP))
    def propagate(
        indptr: Any,
        indices: Any,
        reverse: Any,
        bonds: Any,
        scaled_fields: Any,
        messages: Any,
        local_fields: Any,
        tolerance: float,
        max_sweeps: int,
    ) -> bool:
        """Update `messages` in place, and set each node's atanh(m). Returns whether they rest."""
        stale, weighted = np.ones(len(local_fields), boolean), uint64(len(bonds) > 1)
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
                    if not 1e-100 < product < 1e100:
                        local, product = local + math.log(product) / 2, 1.0
                local_fields[node] = local = local + math.log(product) / 2
                odds = _odds(local)
                for arc in arcs:
                    bond, old = bonds[arc * weighted], messages[reverse[arc]]
                    new = (odds * bond + messages[arc]) / (odds + bond * messages[arc])
                    moves = abs(new - old) > tolerance * old
                    messages[reverse[arc]] = new if moves else old
                    stale[indices[arc]] |= moves
                    moved |= moves
            if not moved:
                return True
        return False

    return propagate


@cache
def respond_kernel() -> Any:
    @kernel(
        boolean(*_GRAPH, readonly(float64), readonly(float64), float64[::1], float64[::1], *_STOP)
    )
    def respond(
        indptr: Any,
        indices: Any,
        reverse: Any,
        bonds: Any,
        local_fields: Any,
        messages: Any,
        responses: Any,
        amplifications: Any,
        tolerance: float,
        max_sweeps: int,
    ) -> bool:
        """The messages' first-order `responses` to a uniform field, in place.

        The Bethe susceptibility is symmetric, so this is the adjoint too: a node's amplification
        is the gain in total magnetisation for each unit that its own field adds to its own.
        """
        slopes, weighted = np.empty(len(messages)), uint64(len(bonds) > 1)
        for node in range(len(local_fields)):
            odds = _odds(local_fields[node])
            for arc in range(uint64(indptr[node]), uint64(indptr[node + 1])):
                bond, cavity = bonds[arc * weighted], odds / messages[arc]
                slopes[arc] = cavity * (bond * bond - 1) / ((bond * cavity + 1) * (cavity + bond))
        for _ in range(max_sweeps):
            moved = False
            for node in range(len(local_fields)):
                arcs = range(uint64(indptr[node]), uint64(indptr[node + 1]))
                total = 1.0
                for arc in arcs:
                    total += responses[arc]
                total = min(total, 1e12)  # An unstable state has no limit.
                moved |= abs(total - amplifications[node]) > tolerance * total or total == 1e12
                amplifications[node] = total
                for arc in arcs:
                    responses[reverse[arc]] = slopes[arc] * max(total - responses[arc], 1.0)
            if not moved:
                return True
        return False

    return respond
