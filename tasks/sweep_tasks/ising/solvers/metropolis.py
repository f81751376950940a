"""Random-site Metropolis (Supplement 2.3) or Glauber chains, many at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.task import Graph
from sweep_tasks.ising.solvers.metropolis_kernel import (
    CHUNK,
    LOOKAHEAD,
    PADDING,
    WIDTHS,
    advance_kernel,
    draw_kernel,
    sum_kernel,
)
from sweep_tasks.ising.solvers.population import Blocks, Setup
from sweep_tasks.numerics.arrays import Bytes, Floats, Floats32, Integers, Nodes
from sweep_tasks.numerics.simd import aligned_zeros

Dynamics = Literal["metropolis", "glauber"]
_LANES_PER_CACHE_LINE = 16


class NodeLists(NamedTuple):
    """Padded lists of nodes. A row of `spans` is a list's start in `entries`, and its length."""

    spans: NDArray[np.uint32]
    entries: Nodes

    @classmethod
    def padded(cls, lengths: Integers, members: Integers, nodes: int) -> "NodeLists":
        """Return lists of these lengths, from all `members` in a row. The padding is `nodes`."""
        room = np.maximum((lengths + PADDING - 1) // PADDING, 1) * PADDING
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
    members: NodeLists  # The nodes of each block.
    weights: Floats32  # One for each of `neighbours.entries`. Empty if all are 1.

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


class Draws:
    """The random numbers of one replicate. Those of step t depend on the seed and t alone."""

    def __init__(self, seed: Sequence[int], nodes: int, dynamics: Dynamics = "metropolis") -> None:
        self._nodes, self._glauber = nodes, dynamics == "glauber"
        self.sign_if_up = 1.0 if self._glauber else -1.0
        self._key, self._start_seed = np.random.SeedSequence(seed).generate_state(2, np.uint64)
        self._sites = np.empty(CHUNK + LOOKAHEAD, np.uint32)
        self._uniforms = np.empty(CHUNK + LOOKAHEAD, np.float32)

    @cached_property
    def start_thresholds(self) -> Floats:
        """A number in [-1, 1) for each node, whose spin starts at +1 if its mean is above that."""
        return 2 * np.random.default_rng(self._start_seed).random(self._nodes) - 1

    def chunks(self, start: int, stop: int) -> Iterator[tuple[Nodes, Floats32]]:
        """Yield the sites and thresholds for the kernel. Each chunk overwrites the one before."""
        for first in range(start, stop, CHUNK):
            count = min(CHUNK, stop - first)
            sites, uniforms = self._sites[: count + LOOKAHEAD], self._uniforms[:count]
            draw_kernel()(self._key, first, self._nodes, sites, self._uniforms)
            if self._glauber:
                uniforms /= np.maximum(1 - uniforms, np.float32(2**-25))
            yield sites, np.log(uniforms, out=uniforms)


class _Bundle:
    """The chains of one call of the kernel: as many lanes as one vector holds."""

    def __init__(self, lattice: Lattice, setups: Sequence[Setup], draws: Draws) -> None:
        blocks, count = lattice.blocks, len(setups)
        width = next(width for width in WIDTHS if width >= count)
        self._lattice, self._count, self._width = lattice, count, width
        self._sign_if_up = draws.sign_if_up
        self._twice_beta = np.zeros(width, np.float32)
        self._twice_beta[:count] = [2 * setup.beta for setup in setups]
        self._by_node = any(setup.field.by_node for setup in setups)
        self._fields = self._field_rows(setups)
        self._spins = aligned_zeros((len(blocks.of_node) + 1, width // 8), np.uint8)
        self._start(setups, draws)
        self._tallies = aligned_zeros((2, len(blocks.sizes), width), np.int32)

    def _field_rows(self, setups: Sequence[Setup]) -> Floats32:
        """Return the fields, shaped (nodes, width), or (blocks, width) if no lane's is by node."""
        blocks = self._lattice.blocks
        values_of = blocks.by_node if self._by_node else blocks.means
        rows = len(blocks.of_node) if self._by_node else len(blocks.sizes)
        fields = aligned_zeros((rows, self._width), np.float32)
        for first in range(0, len(setups), _LANES_PER_CACHE_LINE):
            some = setups[first : first + _LANES_PER_CACHE_LINE]
            by_lane = np.array([values_of(setup.field) for setup in some], np.float32)
            fields[:, first : first + len(some)] = by_lane.T
        return fields

    def _start(self, setups: Sequence[Setup], draws: Draws) -> None:
        """Set each lane's first spins. They are all -1 until then."""
        all_up = np.zeros(self._width, bool)
        for lane, setup in enumerate(setups):
            if setup.start == "positive":
                all_up[lane] = True
            elif setup.start != "negative":
                means = (
                    0.0 if setup.start == "random" else self._lattice.blocks.by_node(setup.start)
                )
                self.set_spins(lane, (draws.start_thresholds < means).view(np.uint8))
        self._spins[:-1] |= np.packbits(all_up, bitorder="little")

    def set_spins(self, lane: int, up: Bytes) -> None:
        """Set one lane's spins, from a 1 or a 0 for each node."""
        column = self._spins[:-1, lane // 8]
        bit = lane % 8
        column &= 0xFF ^ (1 << bit)
        column |= up << bit

    def packed_spins(self) -> list[Bytes]:
        """Return each lane's spins, with a bit per node."""
        columns = np.ascontiguousarray(self._spins[:-1].T)
        return [np.packbits((columns[lane // 8] >> (lane % 8)) & 1) for lane in range(self._count)]

    def block_sums(self) -> Integers:
        sums = np.empty_like(self._tallies[0])
        sum_kernel(self._width)(self._spins, *self._lattice.members, sums)
        return sums[:, : self._count]

    def advance(self, sites: Nodes, thresholds: Floats32, measuring: bool) -> Integers:
        """Take the steps. While `measuring`, return the kernel's `change` and `lasting_change`."""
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
            thresholds,
            self._sign_if_up,
            measuring,
            *self._tallies,
        )
        return self._tallies[:, :, : self._count]


class Chains:
    """Chains that share their random numbers. None of them depends on which others are there."""

    def __init__(
        self,
        lattice: Lattice,
        setups: Sequence[Setup],
        seed: Sequence[int],
        dynamics: Dynamics = "metropolis",
    ) -> None:
        self._draws = Draws(seed, len(lattice.blocks.of_node), dynamics)
        self._time, self._nodes = 0, len(lattice.blocks.of_node)
        # Lanes with fields by node go together: the other bundles then read a few cached rows.
        order = np.argsort([setup.field.by_node for setup in setups], kind="stable")
        self._position = np.argsort(order)
        self._bundles = [
            _Bundle(lattice, [setups[i] for i in order[first : first + WIDTHS[-1]]], self._draws)
            for first in range(0, len(setups), WIDTHS[-1])
        ]

    def _by_lane(self, by_bundle: Sequence[Integers]) -> Integers:
        return np.concatenate(by_bundle, axis=-1, dtype=np.int64)[..., self._position]

    def block_sums(self) -> Integers:
        """Return the sum of each block's spins now, shaped (blocks, lanes)."""
        return self._by_lane([bundle.block_sums() for bundle in self._bundles])

    def advance_to(self, time: int) -> None:
        """Attempt flips until this many have been attempted since the start."""
        for chunk in self._draws.chunks(self._time, time):
            for bundle in self._bundles:
                bundle.advance(*chunk, measuring=False)
        self._time = time

    def total_until(self, time: int) -> Floats:
        """Advance to this time, and return the total of `block_sums` after each of those steps."""
        sums = self.block_sums()
        total = np.zeros(sums.shape)
        for sites, thresholds in self._draws.chunks(self._time, time):
            change, lasting_change = self._by_lane(
                [bundle.advance(sites, thresholds, measuring=True) for bundle in self._bundles]
            )
            total += sums * len(thresholds) + lasting_change
            sums = sums + change
        self._time = time
        return total

    def spins(self) -> list[Bytes]:
        """Return each lane's spins, with a bit per node."""
        by_bundle = [spins for bundle in self._bundles for spins in bundle.packed_spins()]
        return [by_bundle[position] for position in self._position]

    def restore(self, time: int, spins: Sequence[Bytes]) -> None:
        """Go back to a time, and to the spins that `spins` returned then."""
        self._time = time
        for position, packed in zip(self._position.tolist(), spins, strict=True):
            bundle, lane = divmod(position, WIDTHS[-1])
            self._bundles[bundle].set_spins(lane, np.unpackbits(packed)[: self._nodes])
