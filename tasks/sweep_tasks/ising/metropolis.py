"""Random-site Metropolis chains (Supplement 2.3), many at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from sweep.task import Graph
from sweep_tasks.arrays import Floats, Integers
from sweep_tasks.ising.metropolis_kernel import (
    CHUNK,
    LOOKAHEAD,
    PADDING,
    WIDTHS,
    advance_kernel,
    draw_kernel,
    sum_kernel,
)
from sweep_tasks.ising.population import Blocks, Lane, Start
from sweep_tasks.simd import aligned_zeros

TRACE_POINTS = 17
_LANES_PER_CACHE_LINE = 16


class NodeLists(NamedTuple):
    """Padded lists of nodes. A row of `spans` is a list's start in `entries`, and its length."""

    spans: NDArray[np.uint32]
    entries: NDArray[np.uint32]

    @classmethod
    def padded(cls, lengths: Integers, members: Integers, nodes: int) -> "NodeLists":
        room = np.maximum(-(-lengths // PADDING), 1) * PADDING
        starts = np.cumsum(room) - room
        entries = aligned_zeros((int(room.sum()),), np.uint32)
        entries[:] = nodes
        shift = starts - (np.cumsum(lengths) - lengths)
        entries[np.repeat(shift, lengths) + np.arange(len(members))] = members
        return cls(np.column_stack([starts, lengths]).astype(np.uint32), entries)


@dataclass(frozen=True, eq=False)
class Lattice:
    """A graph and its blocks, laid out for the kernel."""

    blocks: Blocks
    neighbours: NodeLists
    members: NodeLists
    weights: NDArray[np.float32]  # As `neighbours.entries`. Empty if all are 1.

    @classmethod
    def of(cls, graph: Graph, blocks: Blocks) -> "Lattice":
        by_block = np.argsort(blocks.of_node, kind="stable")
        neighbours = NodeLists.padded(graph.degrees, graph.indices, graph.nodes)
        weights = np.zeros(0 if graph.weights is None else len(neighbours.entries), np.float32)
        if graph.weights is not None:
            weights[neighbours.entries != graph.nodes] = graph.weights
        return cls(
            blocks, neighbours, NodeLists.padded(blocks.sizes, by_block, graph.nodes), weights
        )


class Chain(TypedDict):
    magnetisation: float  # Averaged over every step after burn-in.
    blocks: Floats  # The same, by block.
    trace: Floats  # At TRACE_POINTS even times over the second half of burn-in.


class Stream:
    """The randomness of one replicate. Step t's site and uniform depend on the seed and t alone."""

    def __init__(self, seed: Sequence[int], nodes: int) -> None:
        self._nodes = nodes
        self._key, self._start_seed = np.random.SeedSequence(seed).generate_state(2, np.uint64)
        self._sites = np.empty(CHUNK + LOOKAHEAD, np.uint32)
        self._uniforms = np.empty(CHUNK + LOOKAHEAD, np.float32)

    def starts_up(self) -> NDArray[np.bool_]:
        """Which spins are +1 in the random start."""
        return np.random.default_rng(self._start_seed).random(self._nodes) < 0.5

    def chunks(
        self, start: int, stop: int
    ) -> Iterator[tuple[NDArray[np.uint32], NDArray[np.float32]]]:
        """Sites, with a look-ahead, and logarithms of uniforms. Each chunk overwrites the last."""
        for first in range(start, stop, CHUNK):
            count = min(CHUNK, stop - first)
            sites, uniforms = self._sites[: count + LOOKAHEAD], self._uniforms[:count]
            draw_kernel()(self._key, first, self._nodes, sites, self._uniforms)
            yield sites, np.log(uniforms, out=uniforms)


class _Bundle:
    """As many lanes as one vector holds."""

    def __init__(self, lattice: Lattice, lanes: Sequence[Lane], stream: Stream) -> None:
        blocks = lattice.blocks
        nodes, count = len(blocks.of_node), len(lanes)
        width = next(width for width in WIDTHS if width >= count)
        self._lattice, self._count, self._width = lattice, count, width

        self._by_node = any(blocks.is_by_node(lane.field) for lane in lanes)
        rows = nodes if self._by_node else len(blocks.sizes)
        self._fields = aligned_zeros((rows, width), np.float32)
        for first in range(0, count, _LANES_PER_CACHE_LINE):
            fields = [lane.field for lane in lanes[first : first + _LANES_PER_CACHE_LINE]]
            by_lane = np.array([*map(blocks.by_node, fields)] if self._by_node else fields, "f4")
            self._fields[:, first : first + len(fields)] = by_lane.T
        self._twice_beta = np.zeros(width, np.float32)
        self._twice_beta[:count] = [2 * lane.beta for lane in lanes]

        def lanes_starting(start: Start) -> NDArray[np.uint8]:
            flags = [lane.start == start for lane in lanes] + [False] * (width - count)
            return np.packbits(flags, bitorder="little")

        self._spins = aligned_zeros((nodes + 1, width // 8), np.uint8)
        self._spins[:nodes] = lanes_starting("positive")
        if (random := lanes_starting("random")).any():
            self._spins[:nodes][stream.starts_up()] |= random
        self._tallies = aligned_zeros((2, len(blocks.sizes), width), np.int32)

    def block_sums(self) -> Integers:
        sums = np.empty_like(self._tallies[0])
        sum_kernel(self._width)(self._spins, *self._lattice.members, sums)
        return sums[:, : self._count]

    def advance(
        self, sites: NDArray[np.uint32], log_uniforms: NDArray[np.float32], measuring: bool
    ) -> Integers:
        """Take the steps. While `measuring`, returns the kernel's two tallies."""
        if measuring:
            self._tallies.fill(0)
        advance_kernel(self._width, weighted=bool(len(self._lattice.weights)))(
            self._spins,
            *self._lattice.neighbours,
            self._lattice.weights,
            self._lattice.blocks.of_node,
            self._fields,
            self._by_node,
            self._twice_beta,
            sites,
            log_uniforms,
            measuring,
            *self._tallies,
        )
        return self._tallies[:, :, : self._count]


class Chains:
    """Chains that share a stream. None of them depends on which others are there."""

    def __init__(self, lattice: Lattice, lanes: Sequence[Lane], seed: Sequence[int]) -> None:
        self._stream = Stream(seed, len(lattice.blocks.of_node))
        self._time = 0
        # Lanes with fields by node go together: the other bundles then read a few cached rows.
        order = np.argsort([lattice.blocks.is_by_node(lane.field) for lane in lanes], kind="stable")
        self._position = np.argsort(order)
        self._bundles = [
            _Bundle(lattice, [lanes[i] for i in order[first : first + WIDTHS[-1]]], self._stream)
            for first in range(0, len(lanes), WIDTHS[-1])
        ]

    def _by_lane(self, by_bundle: Sequence[Integers]) -> Integers:
        return np.concatenate(by_bundle, axis=-1, dtype=np.int64)[..., self._position]

    def block_sums(self) -> Integers:
        """The sum of each block's spins now, shaped (blocks, lanes)."""
        return self._by_lane([bundle.block_sums() for bundle in self._bundles])

    def advance_to(self, time: int) -> None:
        for chunk in self._stream.chunks(self._time, time):
            for bundle in self._bundles:
                bundle.advance(*chunk, measuring=False)
        self._time = time

    def measure(self, steps: int) -> Floats:
        """Take `steps` steps, and average `block_sums` over the states after each."""
        sums = self.block_sums()
        total = np.zeros(sums.shape)
        for sites, log_uniforms in self._stream.chunks(self._time, self._time + steps):
            change, lasting_change = self._by_lane(
                [bundle.advance(sites, log_uniforms, measuring=True) for bundle in self._bundles]
            )
            total += sums * len(log_uniforms) + lasting_change
            sums = sums + change
        self._time += steps
        return total / steps


def simulate(
    lattice: Lattice, lanes: Sequence[Lane], *, burn_in: int, steps: int, seed: Sequence[int]
) -> list[Chain]:
    """One chain per lane. A step is one attempted flip, at a random site."""
    nodes = len(lattice.blocks.of_node)
    chains = Chains(lattice, lanes, seed)
    traces = np.empty((len(lanes), TRACE_POINTS))
    for point, time in enumerate(np.linspace(burn_in // 2, burn_in, TRACE_POINTS)):
        chains.advance_to(round(time))
        traces[:, point] = chains.block_sums().sum(axis=0) / nodes
    mean_sums = np.ascontiguousarray(chains.measure(steps).T)
    return [
        Chain(magnetisation=magnetisation, blocks=blocks, trace=trace)
        for magnetisation, blocks, trace in zip(
            (mean_sums.sum(axis=1) / nodes).tolist(),
            mean_sums / lattice.blocks.sizes,
            traces,
            strict=True,
        )
    ]
