"""Outbreaks one by one, each kept with the arcs that it could use. It suits any `Transmission`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.task import Graph
from sweep_tasks.cascade.arrays import Flags, readonly_view
from sweep_tasks.cascade.block.outbreaks import traces_kernel as kernels
from sweep_tasks.cascade.block.outbreaks.drawing_kernel import Rule, draw_kernel
from sweep_tasks.cascade.block.outbreaks.sample import Count
from sweep_tasks.cascade.block.outbreaks.traces_kernel import NEVER, Scratch, Traces
from sweep_tasks.cascade.block.outbreaks.worth_kernel import update_kernel
from sweep_tasks.cascade.models.simulation.chances import intervals_by_target
from sweep_tasks.cascade.models.transmission import Transmission
from sweep_tasks.numerics.arrays import Floats, Nodes


class TraceSample:
    """A `Sample` of traces."""

    def __init__(self, traces: Traces, values: Floats, rounds: int) -> None:
        self.traces, self.values, self.rounds = traces, values, rounds
        self.count = len(traces.first) - 1
        self.one_is_enough = bool(traces.needed.max() <= 1)
        self.size = 2 * len(traces.node) + len(traces.target)

    def scratch(self) -> Scratch:
        """Return work arrays that any of the traces fits in."""
        entries = int(np.diff(self.traces.first).max())
        arcs = int(np.diff(self.traces.indptr[self.traces.first]).max())
        last_round = min(self.rounds, entries * int(self.traces.delay.max(initial=1)))
        return Scratch(
            round=np.zeros(entries, np.int32),
            arrival=np.zeros(entries, np.int32),
            earlier=np.zeros(entries, np.int32),
            missing=np.zeros(entries, np.int32),
            reached=np.zeros(entries, np.uint32),
            due=np.full(last_round + 2, -1, np.int32),
            also_due=np.zeros(arcs, np.int32),
        )

    def spreads_by_prefix(self, orders: Sequence[Nodes]) -> list[Floats]:
        scratch, sums = self.scratch(), [np.zeros(len(order) + 1) for order in orders]
        for order, own in zip(orders, sums, strict=True):
            kernels.prefixes_kernel()(
                self.traces, self.rounds, self.one_is_enough, self.values, order, scratch, own
            )
        return [own / self.count for own in sums]

    def effects(self) -> "TraceEffects":
        return TraceEffects(self)


class TraceEffects:
    """The `Effects` of a `TraceSample`. A change is worked out only in the traces that it is in."""

    def __init__(self, sample: TraceSample) -> None:
        self._sample, self._scratch = sample, (sample.scratch(), sample.scratch())
        traces, nodes = sample.traces, len(sample.values)
        self._by_dominators = sample.rounds == NEVER and sample.one_is_enough
        # Node v is in the traces `_listed[_starts[v]:_starts[v + 1]]`.
        self._starts = np.cumsum(np.bincount(traces.node, minlength=nodes + 1))
        self._listed = np.empty(len(traces.node), np.uint32)
        kernels.index_kernel()(traces, self._starts, self._listed)
        self._outbreaks, self._total_worth = np.zeros(sample.count), np.zeros(nodes)
        self._worths = np.zeros(len(traces.node), np.float32)
        self.spread, self.work = 0.0, 0
        self._work_out(np.zeros(nodes, bool), np.ones(sample.count, bool))

    def _work_out(self, blocked: Flags, is_stale: Flags) -> None:
        sample = self._sample
        change, work = update_kernel(self._by_dominators)(
            *(sample.traces, np.flatnonzero(is_stale).astype(np.uint32), sample.rounds),
            *(sample.one_is_enough, sample.values, blocked, *self._scratch),
            *(self._outbreaks, self._worths, self._total_worth),
        )
        self.spread += change / sample.count
        self.work += work + sample.count // 32

    def worth(self) -> Floats:
        return self._total_worth / self._sample.count

    def update(self, blocked: Flags, changed: Nodes) -> None:
        is_stale = np.zeros(self._sample.count, bool)
        for node in changed:
            is_stale[self._listed[self._starts[node] : self._starts[node + 1]]] = True
        self._work_out(blocked, is_stale)


def _grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """Return a longer copy. Its new part takes no memory until it is written."""
    grown = np.empty(length, array.dtype)
    grown[: len(array)] = array
    return grown


class TraceSampler:
    """The `Sampler` of `TraceSample`s. Without `active` nodes, each has one random source."""

    def __init__(
        self,
        graph: Graph,
        probabilities: Floats,
        transmission: Transmission,
        active: Nodes,
        values: Floats,
        rounds: int | None,
    ) -> None:
        self._active, self._values, unused = active, values, np.empty(0)
        needed, needed_sd = transmission.needed, transmission.needed_sd
        has_noise = needed_sd is not None and needed_sd.any()
        by_intervals = transmission.one_arc_per_target
        arrays: dict[str, Any] = {
            "indptr": graph.indptr,
            "indices": graph.indices,
            "chances": probabilities,
            "interval_starts": intervals_by_target(graph, probabilities)[0]
            if by_intervals
            else unused,
            "needed": unused if needed is None else needed,
            "needed_sd": needed_sd if needed_sd is not None and has_noise else unused,
        }
        self._rule = Rule(
            **{name: readonly_view(array) for name, array in arrays.items()},
            recovery=float(transmission.recovery),
            rounds=NEVER if rounds is None else min(rounds, NEVER),
        )
        is_certain = not has_noise and np.isin(probabilities, (0, 1)).all()
        self.exact_at = (1 if len(active) else graph.nodes) if is_certain else None
        self.count = Count(32, 65_536) if len(active) else Count(256, 1_048_576)

    def _sources(self, count: int, rng: np.random.Generator, evenly: bool) -> Nodes:
        """Return a row of sources for each trace, or one row for all."""
        if len(self._active):
            return self._active[None]
        nodes = len(self._values)
        drawn = rng.permutation(nodes) if evenly else rng.integers(nodes, size=count)
        return np.resize(drawn, (count, 1)).astype(np.uint32)

    def draw(self, count: int, rng: np.random.Generator, evenly: bool = False) -> TraceSample:
        rule, nodes = self._rule, len(self._values)
        sources, keys = self._sources(count, rng, evenly), rng.bit_generator.random_raw(count)
        has_delays = rule.recovery < 1 and rule.rounds < NEVER
        none = np.empty(0, np.uint32)
        traces = Traces(
            first=np.zeros(count + 1, np.int64),
            node=none,
            needed=np.empty(0, np.int32),
            indptr=np.zeros(1, np.int64),
            target=none,
            delay=np.empty(0, np.int32),
        )
        done = entries = arcs = 0
        while done < count:  # There is always room for one more trace of the whole graph.
            entry_room = 3 * entries + 4 * count + nodes + 1
            arc_room = 3 * arcs + 4 * count + len(rule.indices)
            traces = Traces(
                first=traces.first,
                node=_grown(traces.node, entry_room),
                needed=_grown(traces.needed, entry_room),
                indptr=_grown(traces.indptr, entry_room + 1),
                target=_grown(traces.target, arc_room),
                delay=_grown(traces.delay, arc_room * has_delays),
            )
            done = draw_kernel()(rule, sources, keys, done, traces)
            entries = int(traces.first[done])
            arcs = int(traces.indptr[entries])
            traces = Traces(
                first=traces.first,
                node=traces.node[:entries],
                needed=traces.needed[:entries],
                indptr=traces.indptr[: entries + 1],
                target=traces.target[:arcs],
                delay=traces.delay[:arcs],
            )
        return TraceSample(traces, self._values, rule.rounds)
