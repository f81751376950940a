"""The mean-field approximation, on the full graph (Eq. 10) or on blocks (Eq. 11)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, cg, eigsh

from sweep.task import BlockSummary, Demand, Graph
from sweep_tasks.ising.solvers.mean_field_kernel import WIDTHS, iterate_kernel, multiply_kernel
from sweep_tasks.ising.solvers.population import FIRST_MAGNETISATION, Blocks, EvenStart, UnitSetup
from sweep_tasks.numerics.arrays import Booleans, Floats, Nodes
from sweep_tasks.numerics.simd import aligned_zeros

TOLERANCE = 1e-6
MAX_SWEEPS = 20_000
BYTES_PER_NODE = 700  # For sixteen lanes.
# Random spins average to 0, which may be an unstable fixed point: a tilt leads away from it.
_TILT = 1e-3
_MOST_RESTARTS = 50  # For the eigenvalue solver. Social networks need under ten.


@dataclass(frozen=True, eq=False)
class Coupling:
    """A sparse matrix K between units, which are nodes or blocks.

    K[x, y] is the mean number of neighbours that a node of x has in y. So `sizes[x] * K[x, y]` is
    symmetric (Eq. 5), and between nodes K is the adjacency matrix.
    """

    indptr: NDArray[np.int64]
    indices: Nodes
    weights: Floats  # Empty if all are 1.
    sizes: Floats  # The count of people in each unit.

    @classmethod
    def of_nodes(cls, graph: Graph) -> "Coupling":
        weights = np.empty(0) if graph.weights is None else graph.weights
        return cls(graph.indptr, graph.indices, weights, np.ones(graph.nodes))

    @classmethod
    def of_blocks(cls, graph: Graph, blocks: Blocks) -> "Coupling":
        """Return the total weight of the arcs from block x to block y, over the size of x."""
        count = len(blocks.sizes)
        sources = np.repeat(blocks.of_node.astype(np.int64) * count, graph.degrees)
        pair_of_arc = sources + blocks.of_node[graph.indices]
        pairs, arcs = np.unique(pair_of_arc, return_counts=True)
        if graph.weights is not None:
            arcs = np.bincount(np.searchsorted(pairs, pair_of_arc), graph.weights)
        rows, columns = np.divmod(pairs, count)
        indptr = np.searchsorted(rows, np.arange(count + 1))
        sizes = blocks.sizes.astype(np.float64)
        return cls(indptr, columns.astype(np.uint32), arcs / sizes[rows], sizes)

    @classmethod
    def of_summary(cls, summary: BlockSummary) -> "Coupling":
        matrix = csr_array(summary["contacts"])
        indptr, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
        return cls(indptr, indices, matrix.data, summary["sizes"].astype(np.float64))

    @property
    def rows(self) -> NDArray[np.int64]:
        """The row of each stored entry, in the order of `indices`."""
        return np.repeat(np.arange(len(self.sizes)), np.diff(self.indptr))

    def __matmul__(self, vector: Floats) -> Floats:
        return multiply_kernel()(self.indptr, self.indices, self.weights, vector)

    def mean(self, values: Floats) -> float:
        """Return the mean over people of values that are shaped (units,)."""
        return float(np.sum(values * self.sizes) / self.sizes.sum())


class State(NamedTuple):
    """A fixed point of mean field, or where the iteration stopped without finding one."""

    magnetisations: Floats  # Shaped (units,).
    converged: bool


class Susceptibility(NamedTuple):
    """The gain in total magnetisation per unit of budget spent on each unit.

    It is kept as a logarithm: in a cold system the gains underflow, yet their ratios matter.
    """

    log_gains: Floats
    valid: bool  # False if the state is not stable, or the solver did not converge.

    def relative(self, eligible: Booleans | bool = True) -> Floats:
        """Return the gains of the eligible units over the largest of them, and 0 for the others."""
        log_gains = np.where(eligible, self.log_gains, -np.inf)
        return np.exp(log_gains - log_gains.max())


def memory(demand: Demand) -> float:
    """Return the bytes that a step needs to solve mean field."""
    return BYTES_PER_NODE * demand.nodes


def _operator(size: int, multiply: Callable[[Floats], Floats]) -> LinearOperator:
    return LinearOperator((size, size), lambda vector: multiply(vector.ravel()), dtype=np.float64)


def largest_eigenvalue(graph: Graph) -> float:
    """Return the adjacency matrix's lambda_max, which is 1 / beta_c (Eq. 45), to 12 digits.

    On long paths and lattices other eigenvalues lie so close to it that telling them apart takes
    very long, and matters little. There it is right to 4 digits.
    """
    adjacency = _operator(graph.nodes, Coupling.of_nodes(graph).__matmul__)
    start = np.ones(graph.nodes)
    solve = partial(eigsh, adjacency, 1, which="LA", v0=start, return_eigenvectors=False, rng=0)
    try:
        (value,) = solve(maxiter=_MOST_RESTARTS)
    except ArpackNoConvergence:
        (value,) = solve(tol=1e-4)
    return float(f"{value:.12g}")


def initial_values(start: EvenStart | Floats) -> Floats:
    """Return the magnetisations that an iteration starts from: one for all, or one per unit."""
    values = FIRST_MAGNETISATION[start] if isinstance(start, str) else start
    return np.where(values == 0, _TILT, values)


def log_slopes(beta: float, local: Floats) -> Floats:
    """Return log(beta (1 - m^2)) where m = tanh(local), even if m rounds to 1."""
    return np.log(4 * beta) - 2 * np.logaddexp(local, -local)


def solve(
    coupling: Coupling, setups: Sequence[UnitSetup], tolerance: float = TOLERANCE
) -> list[State]:
    """Return the fixed point of m = tanh(beta (K m + field)) that each setup's start leads to.

    The setups are solved side by side as lanes. No result depends on the others.
    """
    states: list[State] = []
    for first in range(0, len(setups), WIDTHS[-1]):
        bundle = setups[first : first + WIDTHS[-1]]
        width = next(width for width in WIDTHS if width >= len(bundle))
        fields, values = aligned_zeros((2, len(coupling.sizes), width), np.float64)
        betas, still_moving = np.zeros((2, width))
        used = slice(len(bundle))
        betas[used] = [setup.beta for setup in bundle]
        fields[:, used] = np.array([setup.field for setup in bundle]).T
        for lane, setup in enumerate(bundle):
            values[:, lane] = initial_values(setup.start)
        matrix = (coupling.indptr, coupling.indices, coupling.weights)
        iterate_kernel(width)(*matrix, betas, fields, values, tolerance, MAX_SWEEPS, still_moving)
        states += map(State, values[:, used].T.copy(), (still_moving == 0).tolist())
    return states


def scaled_local_fields(coupling: Coupling, setup: UnitSetup, state: State) -> Floats:
    """Return beta (K m + field) by unit, which still varies where its tanh rounds to 1."""
    return setup.beta * (coupling @ state.magnetisations + setup.field)


def susceptibility(coupling: Coupling, setup: UnitSetup, state: State) -> Susceptibility:
    """Return each unit's susceptibility x in this state.

    It solves (diag(1 / (beta (1 - m^2))) - K) x = value (Eqs. 26 and 40, the latter corrected). If
    the state is unstable, the gains are those of each unit by itself, beta (1 - m^2) value.
    """
    local = np.abs(scaled_local_fields(coupling, setup, state))
    log_slope = log_slopes(setup.beta, local)
    # With x = inner * y the system is symmetric, and positive definite if the state is stable.
    root_slope, root_size = np.exp(log_slope / 2), np.sqrt(coupling.sizes)
    inner, outer = root_slope / root_size, root_slope * root_size
    system = _operator(len(local), lambda y: y - outer * (coupling @ (inner * y)))

    def amplify(value: Floats | float) -> tuple[Floats, bool]:
        y, unconverged = cg(system, outer * value, rtol=1e-8, atol=1e-14, maxiter=10_000)
        # x = slope * amplification keeps its relative precision where the slope underflows.
        return value + coupling @ (inner * y), not unconverged

    amplification, converged = amplify(1.0)
    # For a non-negative K, a positive solution is proof of stability.
    valid = converged and bool(np.all(amplification > 0.5))
    if valid and np.ndim(setup.value):
        amplification, valid = amplify(setup.value)
        amplification = np.maximum(amplification, setup.value)  # As it is, but for rounding.
    return Susceptibility(log_slope + np.log(amplification if valid else setup.value), valid)
