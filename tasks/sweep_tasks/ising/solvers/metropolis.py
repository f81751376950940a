"""Random-site Metropolis (Supplement 2.3) or Glauber chains, many at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.task import Graph
from sweep_tasks.ising.solvers.metropolis_kernel import (
    CHUNK,
    FEW_FIELDS,
    LOOKAHEAD,
    MEMBERS,
    PADDING,
    WIDTHS,
    advance_kernel,
    draw_kernel,
    sum_kernel,
)
from sweep_tasks.ising.solvers.population import Blocks, Field, Setup
from sweep_tasks.numerics.arrays import Bytes, Floats, Floats32, Integers, Nodes
from sweep_tasks.numerics.simd import aligned_zeros

Dynamics = Literal["metropolis", "glauber"]
_WIDEST_BY_NODE = 64  # With more lanes, their fields by node crowd the caches.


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
    """A graph and its blocks, laid out for the kernel.

    The *sums* of a chain are those of each block's spins, and then its magnetisation.
    """

    blocks: Blocks
    neighbours: NodeLists
    members: NodeLists  # The nodes of each block.
    weights: Floats32  # One for each of `neighbours.entries`. Empty if all are 1.
    values: Floats  # Each node's part in the magnetisation. Empty if all people count alike.

    @classmethod
    def of(cls, graph: Graph, blocks: Blocks, value: Field | None = None) -> "Lattice":
        by_block = np.argsort(blocks.of_node, kind="stable")
        neighbours = NodeLists.padded(graph.degrees, graph.indices, graph.nodes)
        weights = np.zeros(0 if graph.weights is None else len(neighbours.entries), np.float32)
        if graph.weights is not None:
            weights[neighbours.entries != graph.nodes] = graph.weights
        values = np.empty(0)
        if value:
            people_per_node = (blocks.people / blocks.sizes)[blocks.of_node]
            values = blocks.by_node(value) * people_per_node / blocks.total(value)
        members = NodeLists.padded(blocks.sizes, by_block, graph.nodes)
        return cls(blocks, neighbours, members, weights, values)


class Draws:
    """The random numbers of one group of replicates.

    Its members share the site of each step, and have thresholds and first spins of their own. The
    numbers of step t depend on the seed, the member and t alone.
    """

    def __init__(
        self, seed: Sequence[int], nodes: int, dynamics: Dynamics = "metropolis", members: int = 1
    ) -> None:
        self._nodes, self._glauber = nodes, dynamics == "glauber"
        self.sign_if_up = 1.0 if self._glauber else -1.0
        self.members = 1 << (members - 1).bit_length()  # So that whole steps fill a vector.
        self._keys = np.random.SeedSequence(seed).generate_state(3, np.uint64)
        step, member = np.divmod(np.arange(2 * MEMBERS), self.members)
        self._counters = (step * MEMBERS + member).astype(np.uint64)
        self._sites = np.empty(CHUNK + LOOKAHEAD, np.uint32)
        self._thresholds = aligned_zeros((CHUNK * self.members + 2 * MEMBERS,), np.float32)
        self._start_thresholds: dict[int, Floats] = {}

    def start_thresholds(self, member: int) -> Floats:
        """Return a number in [-1, 1) for each node, which starts at +1 if its mean is above it."""
        if member not in self._start_thresholds:
            rng = np.random.default_rng([self._keys[2], member])
            self._start_thresholds[member] = 2 * rng.random(self._nodes) - 1
        return self._start_thresholds[member]

    def chunks(self, start: int, stop: int) -> Iterator[tuple[Nodes, Floats32]]:
        """Yield the sites and thresholds for the kernel. Each chunk overwrites the one before."""
        for first in range(start, stop, CHUNK):
            count = min(CHUNK, stop - first)
            sites = self._sites[: count + LOOKAHEAD]
            thresholds = self._thresholds[: (count * self.members // MEMBERS + 2) * MEMBERS]
            stream = (self._keys, first, self._nodes, self._glauber, self._counters)
            draw_kernel()(*stream, sites, thresholds)
            yield sites, thresholds


def _field_numbers(setups: Sequence[Setup]) -> NDArray[np.int32]:
    """Number the lanes' fields from 0. Lanes that were given one object have one number."""
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(id(each.field), len(numbers)) for each in setups], np.int32)


def _bundled(setups: Sequence[Setup]) -> Iterator[Sequence[Setup]]:
    """Split the lanes into runs that one call of the kernel takes. Those by node come last."""
    while setups:
        some = setups[: WIDTHS[-1]]
        if some[-1].field.by_node and _field_numbers(some).max() >= FEW_FIELDS:
            some = some[:_WIDEST_BY_NODE]
        yield some
        setups = setups[len(some) :]


class _Bundle:
    """The chains of one call of the kernel: as many lanes as one vector holds."""

    def __init__(self, lattice: Lattice, setups: Sequence[Setup], draws: Draws) -> None:
        blocks, count = lattice.blocks, len(setups)
        width = next(width for width in WIDTHS if width >= count)
        self._lattice, self._count, self._width = lattice, count, width
        self._draws = draws
        self._members = np.zeros(width, np.int32)
        self._members[:count] = [setup.member for setup in setups]
        self._twice_beta = np.zeros(width, np.float32)
        self._twice_beta[:count] = [2 * setup.beta for setup in setups]
        self._by_node = any(setup.field.by_node for setup in setups)
        numbers = _field_numbers(setups)
        fields = [setup.field for setup in setups]
        if self._by_node and numbers.max() < FEW_FIELDS < width:
            self._field_columns = np.resize(numbers, width)
            distinct = [fields[lane] for lane in np.unique(numbers, return_index=True)[1]]
            self._fields = self._field_rows(distinct, FEW_FIELDS)
        else:
            self._field_columns, self._fields = numbers[:0], self._field_rows(fields, width)
        self._spins = aligned_zeros((len(blocks.of_node) + 1, width // 8), np.uint8)
        self._start(setups, draws)
        self._tallies = aligned_zeros((2, len(blocks.sizes), width), np.int32)
        self._valued_tallies = aligned_zeros((2, width), np.float64)

    def _field_rows(self, fields: Sequence[Field], columns: int) -> Floats32:
        """Return a column for each field, with a row for each node, or block if none is by node."""
        blocks = self._lattice.blocks
        values_of = blocks.by_node if self._by_node else blocks.means
        rows = len(blocks.of_node) if self._by_node else len(blocks.sizes)
        table = aligned_zeros((rows, columns), np.float32)
        for first in range(0, len(fields), FEW_FIELDS):
            some = np.array([*map(values_of, fields[first : first + FEW_FIELDS])], np.float32)
            table[:, first : first + len(some)] = some.T
        return table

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
                up = draws.start_thresholds(setup.member) < means
                self.set_spins(lane, up.view(np.uint8))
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

    def _as_sums(self, by_block: Integers, valued: Floats) -> Floats:
        """Return sums shaped (lanes, blocks + 1), from the kernel's two kinds of tally."""
        sums = np.empty((self._count, len(by_block) + 1))
        sums[:, :-1] = by_block[:, : self._count].T
        if len(self._lattice.values):
            sums[:, -1] = valued[: self._count]
        else:
            sums[:, -1] = self._lattice.blocks.overall(sums[:, :-1])
        return sums

    def sums(self) -> Floats:
        by_block, valued = self._tallies[0], self._valued_tallies[0]
        lattice = self._lattice
        sum_kernel(self._width)(self._spins, *lattice.members, lattice.values, by_block, valued)
        return self._as_sums(by_block, valued)

    def advance(self, sites: Nodes, thresholds: Floats32, measuring: bool = False) -> None:
        advance_kernel(self._width, weighted=bool(len(self._lattice.weights)))(
            self._spins,
            *self._lattice.neighbours,
            self._lattice.weights,
            self._lattice.blocks.of_node,
            self._fields,
            self._by_node,
            self._field_columns,
            self._twice_beta,
            self._members,
            sites,
            thresholds,
            self._draws.members,
            self._draws.sign_if_up,
            measuring,
            *self._tallies,
            self._lattice.values,
            self._valued_tallies,
        )

    def measure(self, sites: Nodes, thresholds: Floats32) -> list[Floats]:
        """Take the steps, and return the kernel's `change` and `lasting_change` of the sums."""
        self._tallies.fill(0)
        self._valued_tallies.fill(0)
        self.advance(sites, thresholds, measuring=True)
        return [*map(self._as_sums, self._tallies, self._valued_tallies)]


class Chains:
    """Chains of one group of replicates. None of them depends on which others are there."""

    def __init__(
        self,
        lattice: Lattice,
        setups: Sequence[Setup],
        seed: Sequence[int],
        dynamics: Dynamics = "metropolis",
    ) -> None:
        members = 1 + max(setup.member for setup in setups)
        self._draws = Draws(seed, len(lattice.blocks.of_node), dynamics, members)
        self._time, self._nodes = 0, len(lattice.blocks.of_node)
        # Lanes with fields by node go together: the other bundles then read a few cached rows.
        by_node = np.array([setup.field.by_node for setup in setups])
        order = np.lexsort((_field_numbers(setups), by_node))
        self._position = np.argsort(order)
        runs = [*_bundled([setups[lane] for lane in order])]
        self._bundles = [_Bundle(lattice, some, self._draws) for some in runs]
        self._lanes = [
            (bundle, lane)
            for bundle, some in zip(self._bundles, runs, strict=True)
            for lane in range(len(some))
        ]

    def _by_lane(self, by_bundle: Sequence[Floats]) -> Floats:
        return np.concatenate(by_bundle)[self._position]

    def sums(self) -> Floats:
        """Return the sums now, shaped (lanes, blocks + 1)."""
        return self._by_lane([bundle.sums() for bundle in self._bundles])

    def advance_to(self, time: int) -> None:
        """Attempt flips until this many have been attempted since the start."""
        for chunk in self._draws.chunks(self._time, time):
            for bundle in self._bundles:
                bundle.advance(*chunk)
        self._time = time

    def total_until(self, time: int) -> Floats:
        """Advance to this time, and return the total of `sums` after each of those steps."""
        sums = self.sums()
        total = np.zeros(sums.shape)
        for sites, thresholds in self._draws.chunks(self._time, time):
            by_bundle = [bundle.measure(sites, thresholds) for bundle in self._bundles]
            change, lasting_change = map(self._by_lane, zip(*by_bundle, strict=True))
            total += sums * (len(sites) - LOOKAHEAD) + lasting_change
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
            bundle, lane = self._lanes[position]
            bundle.set_spins(lane, np.unpackbits(packed)[: self._nodes])
