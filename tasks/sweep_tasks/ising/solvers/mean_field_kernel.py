"""The compiled loops of the mean-field approximation.

The coupling matrix K arrives as compressed sparse rows: `indptr`, `indices` and `weights`. Empty
`weights` mean that all are 1. A lane is one of the systems that are solved side by side.
"""

import math
from collections.abc import Callable
from functools import cache

import numba
import numpy as np
from numba import boolean, float64, int64, uint32, uint64, void

from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import (
    Vector,
    any_lane,
    full,
    kernel,
    load,
    readonly,
    store,
    view,
    where,
)

WIDTHS = (1, 8, 16)  # The numbers of lanes that kernels are compiled for.
_MATRIX = (readonly(int64), readonly(uint32), readonly(float64))
# Adding this rounds to a whole number, and leaves it in the low bits as a biased exponent.
_ROUNDER = 1.5 * 2.0**52 + 1023


@numba.njit(inline="always")
def _tanh(x: Vector) -> Vector:
    """Return tanh to within 1e-11. LLVM has no vector form of it."""
    x = where(x > 20.0, 20.0, x)
    x = where(x > -20.0, x, -20.0)
    # exp(2x) = 2^n exp(remainder), where n is the whole number nearest to 2x / log(2).
    rounded = x * (2 / math.log(2)) + _ROUNDER
    remainder = x + x - (rounded - _ROUNDER) * math.log(2)
    # exp(remainder) is close to (even + odd) / (even - odd), its Pade approximant of order 4.
    square = remainder * remainder
    even = (square * (1 / 1680) + 180 / 1680) * square + 1.0
    odd = (square * (20 / 1680) + 0.5) * remainder
    power_of_two = view(view(rounded, int64) << 52, float64)
    numerator, denominator = (even + odd) * power_of_two, even - odd  # Their ratio is exp(2x).
    return (numerator - denominator) / (numerator + denominator)


@cache
def iterate_kernel(width: int) -> Callable[..., None]:
    lanes = (readonly(float64), readonly(float64, 2), float64[:, ::1])

    @kernel(void(*_MATRIX, *lanes, float64, int64, float64[::1]), width)
    def iterate(
        indptr: Integers,
        indices: Nodes,
        weights: Floats,
        betas: Floats,
        fields: Floats,
        magnetisations: Floats,
        tolerance: float,
        max_sweeps: int,
        still_moving: Floats,
    ) -> None:
        """Iterate m = tanh(beta (K m + field)) in place, one unit after another (Algorithm 1).

        It stops when no value would change by more than `tolerance`. A smaller change is not made.
        So a unit whose neighbours kept their values can be skipped, and a lane that has converged
        stays as it is while the others go on.

        Args:
            betas: Shaped (width,).
            fields, magnetisations: Shaped (units, width).
            still_moving: Shaped (width,). Receives 1 for a lane that did not converge, else 0.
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
                    stale[indices[arc]] |= disturbs  # Avoids a branch that cannot be predicted.
            store(still_moving, 0, moved)
            if not any_lane(moved > 0.0):
                break

    return iterate


@cache
def multiply_kernel() -> Callable[..., Floats]:
    @kernel(float64[::1](*_MATRIX, readonly(float64)))
    def multiply(indptr: Integers, indices: Nodes, weights: Floats, vector: Floats) -> Floats:
        """Return K times a vector. SciPy would need a copy of the graph's arrays."""
        product = np.empty(len(vector))
        for row in range(len(vector)):
            total = 0.0
            for arc in range(uint64(indptr[row]), uint64(indptr[row + 1])):
                total += vector[indices[arc]] * (weights[arc] if len(weights) else 1.0)
            product[row] = total
        return product

    return multiply
