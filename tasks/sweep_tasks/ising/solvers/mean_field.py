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
from sweep_tasks.ising.solvers.population import FIRST_MAGNETISATION, Blocks, EvenStart, Lane
from sweep_tasks.numerics.arrays import Floats
from sweep_tasks.numerics.simd import aligned_zeros

TOLERANCE = 1e-6
MAX_SWEEPS = 20_000
BYTES_PER_NODE = 700  # For sixteen lanes.
# Random spins average to 0, which may be an unstable fixed point: a tilt leads away from it.
_TILT = 1e-3
_MOST_RESTARTS = 50  # Of the eigenvalue solver. Social networks need under ten.


@dataclass(frozen=True, eq=False)
class Coupling:
    """A sparse matrix K between units, which are nodes or blocks.

    K[x, y] is the mean number of neighbours that a node of x has in y. So `sizes[x] * K[x, y]` is
    symmetric (Eq. 5), and between nodes K is the adjacency matrix.
    """

    indptr: NDArray[np.int64]
    indices: NDArray[np.uint32]
    weights: Floats  # Empty if all are 1.
    sizes: Floats

    @classmethod
    def of_nodes(cls, graph: Graph) -> "Coupling":
        weights = np.empty(0) if graph.weights is None else graph.weights
        return cls(graph.indptr, graph.indices, weights, np.ones(graph.nodes))

    @classmethod
    def of_blocks(cls, graph: Graph, blocks: Blocks) -> "Coupling":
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
        """The row of each entry."""
        return np.repeat(np.arange(len(self.sizes)), np.diff(self.indptr))

    def __matmul__(self, vector: Floats) -> Floats:
        return multiply_kernel()(self.indptr, self.indices, self.weights, vector)

    def mean(self, values: Floats) -> float:
        """The mean over nodes of a value per unit."""
        return float(np.sum(values * self.sizes) / self.sizes.sum())


class State(NamedTuple):
    magnetisations: Floats
    converged: bool


class Susceptibility(NamedTuple):
    """The gain in total magnetisation per unit of budget spent on each unit.

    It is kept as a logarithm: in a cold system the gains underflow, yet their ratios matter.
    """

    log_gains: Floats
    valid: bool  # False if the state is not stable, or the solver did not converge.

    def relative(self) -> Floats:
        return np.exp(self.log_gains - self.log_gains.max())


def memory(demand: Demand) -> float:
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
    values = FIRST_MAGNETISATION[start] if isinstance(start, str) else start
    return np.where(values == 0, _TILT, values)


def log_slopes(beta: float, local: Floats) -> Floats:
    """Of beta (1 - m^2), given atanh(m)."""
    return np.log(4 * beta) - 2 * np.logaddexp(local, -local)


def solve(coupling: Coupling, lanes: Sequence[Lane], tolerance: float = TOLERANCE) -> list[State]:
    """The fixed point that each lane's start leads to. Fields have a value per unit."""
    states: list[State] = []
    for first in range(0, len(lanes), WIDTHS[-1]):
        bundle = lanes[first : first + WIDTHS[-1]]
        width = next(width for width in WIDTHS if width >= len(bundle))
        fields, values = aligned_zeros((2, len(coupling.sizes), width), np.float64)
        betas, still_moving = np.zeros((2, width))
        used = slice(len(bundle))
        betas[used] = [lane.beta for lane in bundle]
        fields[:, used] = np.array([lane.field for lane in bundle]).T
        for column, lane in enumerate(bundle):
            values[:, column] = initial_values(lane.start)
        matrix = (coupling.indptr, coupling.indices, coupling.weights)
        iterate_kernel(width)(*matrix, betas, fields, values, tolerance, MAX_SWEEPS, still_moving)
        states += map(State, values[:, used].T.copy(), (still_moving == 0).tolist())
    return states


def scaled_local_fields(coupling: Coupling, lane: Lane, state: State) -> Floats:
    """The arguments of tanh, which still differ where the magnetisations round to 1."""
    return lane.beta * (coupling @ state.magnetisations + lane.field)


def susceptibility(coupling: Coupling, lane: Lane, state: State) -> Susceptibility:
    """Solve (diag(1 / (beta (1 - m^2))) - K) x = 1 (Eqs. 26 and 40, the latter corrected)."""
    local = np.abs(scaled_local_fields(coupling, lane, state))
    log_slope = log_slopes(lane.beta, local)
    # With x = inner * y the system is symmetric, and positive definite if the state is stable.
    root_slope, root_size = np.exp(log_slope / 2), np.sqrt(coupling.sizes)
    inner, outer = root_slope / root_size, root_slope * root_size
    system = _operator(len(local), lambda y: y - outer * (coupling @ (inner * y)))
    y, unconverged = cg(system, outer, rtol=1e-8, atol=1e-14, maxiter=10_000)
    # x = slope * amplification keeps its relative precision where the slope underflows.
    amplification = 1 + coupling @ (inner * y)
    # For a non-negative K, a positive solution is proof of stability.
    stable = bool(np.all(amplification > 0.5))
    valid = stable and not unconverged
    return Susceptibility(log_slope + (np.log(amplification) if valid else 0), valid)
