"""The compiled loops of the mean-field approximation.

A coupling matrix arrives as compressed sparse rows. Empty `weights` mean that all are 1.
"""

import math
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import boolean, float64, int64, uint32, uint64, void

from sweep_tasks.numerics.simd import any_lane, full, kernel, load, readonly, store, view, where

WIDTHS = (1, 8, 16)
_MATRIX = (readonly(int64), readonly(uint32), readonly(float64))
# Adding this rounds to a whole number, and leaves it in the low bits as a biased exponent.
_ROUNDER = 1.5 * 2.0**52 + 1023


@numba.njit(inline="always")
def _tanh(x: Any) -> Any:
    """Within 1e-11 of tanh, which LLVM has no vector form of."""
    x = where(x > 20.0, 20.0, x)
    x = where(x > -20.0, x, -20.0)
    rounded = x * (2 / math.log(2)) + _ROUNDER
    remainder = x + x - (rounded - _ROUNDER) * math.log(2)
    # exp(remainder) is close to (even + odd) / (even - odd), its Pade approximant of order 4.
    square = remainder * remainder
    even = (square * (1 / 1680) + 180 / 1680) * square + 1.0
    odd = (square * (20 / 1680) + 0.5) * remainder
    grown = (even + odd) * view(view(rounded, int64) << 52, float64)
    return (grown - (even - odd)) / (grown + (even - odd))


@cache
def iterate_kernel(width: int) -> Any:
    lanes = (readonly(float64), readonly(float64, 2), float64[:, ::1])

    @kernel(void(*_MATRIX, *lanes, float64, int64, float64[::1]), width)
    def iterate(
        indptr: Any,
        indices: Any,
        weights: Any,
        betas: Any,
        fields: Any,
        magnetisations: Any,
        tolerance: float,
        max_sweeps: int,
        still_moving: Any,
    ) -> None:
        """Algorithm 1, in place, until no value would change by more than `tolerance`.

        A smaller change is not made. So a node whose neighbours kept their values can be skipped,
        and a lane that has converged stays as it is while the others go on.
        """
        beta = load(betas, 0, width)
        stale = np.ones(len(fields), boolean)
        for _ in range(max_sweeps):
            moved = full(0.0, width)
            for node in range(len(fields)):
                if not stale[node]:
                    continue
                stale[node] = False
                local = load(fields, node, width)
                arcs = range(uint64(indptr[node]), uint64(indptr[node + 1]))
                for arc in arcs:
                    neighbour = load(magnetisations, indices[arc], width)
                    local = local + (neighbour * weights[arc] if len(weights) else neighbour)
                old = load(magnetisations, node, width)
                new = _tanh(local * beta)
                moves = (new - old) * (new - old) > tolerance * tolerance
                store(magnetisations, node, where(moves, new, old))
                moved = where(moves, 1.0, moved)
                disturbs = any_lane(moves)
                for arc in arcs:
                    stale[indices[arc]] |= disturbs
            store(still_moving, 0, moved)
            if not any_lane(moved > 0.0):
                break

    return iterate


@cache
def multiply_kernel() -> Any:
    @kernel(float64[::1](*_MATRIX, readonly(float64)))
    def multiply(indptr: Any, indices: Any, weights: Any, vector: Any) -> Any:
        """The matrix times a vector. SciPy would need a copy of the graph's arrays."""
        product = np.empty(len(vector))
        for row in range(len(vector)):
            total = 0.0
            for arc in range(uint64(indptr[row]), uint64(indptr[row + 1])):
                total += vector[indices[arc]] * (weights[arc] if len(weights) else 1.0)
            product[row] = total
        return product

    return multiply
