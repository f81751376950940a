"""The compiled loops that run outbreaks again, with some nodes blocked.

A *trace* is one outbreak with nobody blocked: the nodes that it reached, and the live arcs between
them. Blocking can only shrink an outbreak, so it can be run again inside its trace. An *entry* is
one node of one trace. Within a trace, entries are numbered from 0, and its sources come first.
"""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import boolean, float64, int32, int64, uint32, void

from sweep_tasks.cascade.arrays import Counts, Flags, Kernel, named_tuple_type
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import kernel, readonly

NEVER = 2**30  # The round of a node that is not reached. It also stands for no limit on rounds.
BLOCKED = 2**30  # Added to what a node needs, so that nothing reaches it.


class Traces(NamedTuple):
    """Trace t has the entries `first[t]:first[t + 1]`."""

    first: Integers
    node: Nodes  # By entry.
    needed: Counts  # By entry: how many arcs must reach it. A source needs none.
    indptr: Integers  # By entry: where its arcs begin.
    target: Nodes  # By arc: an entry's number within the trace.
    delay: Counts  # By arc: the rounds that it takes. It is empty if each takes one.


class Scratch(NamedTuple):
    """Work arrays, with room for the largest trace."""

    round: Counts  # By entry: when it is reached.
    arrival: Counts  # By entry: when enough arcs have arrived, even if it is blocked.
    earlier: Counts  # What `arrival` was for each of `reached`, before `hasten`.
    missing: Counts  # By entry: how many more arcs must reach it.
    reached: Nodes  # Entries, in the order in which they are reached.
    due: Counts  # By round: an arc that arrives then, or -1.
    also_due: Counts  # By arc: another that arrives in the same round, or -1.


TRACES_TYPE = named_tuple_type(
    Traces,
    first=int64[::1],
    node=uint32[::1],
    needed=int32[::1],
    indptr=int64[::1],
    target=uint32[::1],
    delay=int32[::1],
)
SCRATCH_TYPE = named_tuple_type(
    Scratch,
    reached=uint32[::1],
    **dict.fromkeys(("round", "arrival", "earlier", "missing", "due", "also_due"), int32[::1]),
)


@cache
def index_kernel() -> Kernel:
    @kernel(void(TRACES_TYPE, int64[::1], uint32[::1]))
    def list_traces_by_node(traces: Traces, ends: Integers, listed: Nodes) -> None:
        """Fill each node's list of traces from its end. `ends` then holds the lists' starts."""
        for trace in range(len(traces.first) - 1):
            for node in traces.node[traces.first[trace] : traces.first[trace + 1]]:
                ends[node] -= 1
                listed[ends[node]] = trace

    return list_traces_by_node


# The helpers allocate nothing. Without numba's runtime, they count no references to the arrays of
# their arguments, which would take longer than a small outbreak does.
helper = numba.njit(_nrt=False, error_model="numpy")


@numba.njit(inline="always")
def delay_of(traces: Traces, arc: Any) -> Any:
    return traces.delay[arc] if len(traces.delay) else np.int32(1)


@helper
def settle(
    traces: Traces, first: int, rounds: int, work: Scratch, count: int, waiting: int, now: int
) -> int:
    """Let an outbreak run its course, round by round, and return how many entries it has reached.

    The first `count` of `work.reached` were reached in the round `now`, and have yet to try their
    arcs. So many arcs are `waiting` in `work.due` already.
    """
    first_arc, tried = traces.indptr[first], 0
    while True:
        while tried < count:
            entry = first + work.reached[tried]
            tried += 1
            for arc in range(traces.indptr[entry], traces.indptr[entry + 1]):
                arrival = now + delay_of(traces, arc)
                if work.missing[traces.target[arc]] > 0 and arrival <= rounds:
                    work.also_due[arc - first_arc] = work.due[arrival]
                    work.due[arrival] = arc - first_arc
                    waiting += 1
        if not waiting:
            return count
        now += 1
        arc, work.due[now] = work.due[now], -1
        while arc >= 0:
            target = traces.target[first_arc + arc]
            work.missing[target] -= 1
            if work.missing[target] == 0 or work.missing[target] == BLOCKED:
                work.arrival[target] = now
            if work.missing[target] == 0:
                work.round[target], work.reached[count] = now, target
                count += 1
            arc, waiting = work.also_due[arc], waiting - 1


@helper
def run_outbreak(
    traces: Traces, trace: int, rounds: int, values: Floats, blocked: Flags, work: Scratch
) -> tuple[int, float]:
    """Run the outbreak without the blocked nodes. Return the number and value of those reached."""
    first, count = traces.first[trace], 0
    for entry in range(traces.first[trace + 1] - first):
        work.round[entry] = NEVER
        work.arrival[entry] = NEVER if traces.needed[first + entry] else 0
        missing = traces.needed[first + entry] + BLOCKED * blocked[traces.node[first + entry]]
        work.missing[entry] = missing
        if not missing:
            work.round[entry], work.reached[count] = 0, entry
            count += 1
    count, value = settle(traces, first, rounds, work, count, 0, 0), 0.0
    for position in range(count):
        value += values[traces.node[first + work.reached[position]]]
    return count, value


@helper
def open_entry(
    traces: Traces, first: int, values: Floats, work: Scratch, entry: int
) -> tuple[int, float]:
    """Open a blocked entry of an outbreak that has run its course without a limit on rounds.

    Return the number and value of the entries that this adds, which are left in `work.reached`.
    """
    work.missing[entry] -= BLOCKED
    work.reached[0] = entry
    count, tried, value = int(work.missing[entry] <= 0), 0, 0.0
    while tried < count:
        position = first + work.reached[tried]
        tried += 1
        value += values[traces.node[position]]
        for arc in range(traces.indptr[position], traces.indptr[position + 1]):
            target = traces.target[arc]
            work.missing[target] -= 1
            if work.missing[target] == 0:
                work.reached[count] = target
                count += 1
    return count, value


@helper
def close_entry(traces: Traces, first: int, work: Scratch, entry: int, count: int) -> None:
    """Undo `open_entry`, which added so many entries."""
    for position in range(count):
        added = first + work.reached[position]
        for arc in range(traces.indptr[added], traces.indptr[added + 1]):
            work.missing[traces.target[arc]] += 1
    work.missing[entry] += BLOCKED


@helper
def hasten(
    traces: Traces, first: int, rounds: int, values: Floats, work: Scratch, entry: int
) -> tuple[int, float]:
    """Do what `open_entry` does, where rounds are limited and one arc is enough.

    The entry may also speed up others, and so bring more within the limit. This is Dijkstra's
    search over those that it speeds up. Return their number, and the value that is added.
    """
    work.missing[entry] -= BLOCKED
    first_arc, now = traces.indptr[first], np.int64(work.arrival[entry])
    if now == NEVER:
        return 0, 0.0
    work.reached[0], work.earlier[0] = entry, now
    count, tried, waiting, value = 1, 0, 0, values[traces.node[first + entry]]
    while True:
        while tried < count:
            own, was_reached = work.reached[tried], work.earlier[tried] < NEVER
            tried += 1
            if work.missing[own] > BLOCKED // 2:
                continue
            value += 0 if was_reached else values[traces.node[first + own]]
            for arc in range(traces.indptr[first + own], traces.indptr[first + own + 1]):
                arrival = now + delay_of(traces, arc)
                if arrival < work.arrival[traces.target[arc]] and arrival <= rounds:
                    work.also_due[arc - first_arc] = work.due[arrival]
                    work.due[arrival] = arc - first_arc
                    waiting += 1
        if not waiting:
            return count, value
        now += 1
        arc, work.due[now] = work.due[now], -1
        while arc >= 0:
            target = traces.target[first_arc + arc]
            if now < work.arrival[target]:
                work.reached[count], work.earlier[count] = target, work.arrival[target]
                work.arrival[target], count = now, count + 1
            arc, waiting = work.also_due[arc], waiting - 1


@cache
def prefixes_kernel() -> Kernel:
    inputs = (TRACES_TYPE, int64, boolean, readonly(float64), readonly(uint32), SCRATCH_TYPE)

    @kernel(void(*inputs, float64[::1]))
    def sums_by_prefix(
        traces: Traces,
        rounds: int,
        one_is_enough: bool,
        values: Floats,
        order: Nodes,
        work: Scratch,
        sums: Floats,
    ) -> None:
        """Set `sums[k]` to the sum of the outbreaks when the first k of an order are blocked.

        Each outbreak runs with all of them blocked. They are then opened from last to first.
        """
        blocked, rank_of = np.zeros(len(values), np.bool_), np.empty(len(values), np.int64)
        for rank, node in enumerate(order):
            blocked[node], rank_of[node] = True, rank
        entry_of_rank = np.full(len(order), -1, np.int64)
        for trace in range(len(traces.first) - 1):
            first, lowest, highest = traces.first[trace], len(order), -1
            for entry in range(traces.first[trace + 1] - first):
                node = traces.node[first + entry]
                if blocked[node]:
                    entry_of_rank[rank_of[node]] = entry
                    lowest, highest = min(lowest, rank_of[node]), max(highest, rank_of[node])
            _, outbreak = run_outbreak(traces, trace, rounds, values, blocked, work)
            sums[len(order)] += outbreak
            for rank in range(highest, lowest - 1, -1):
                entry, entry_of_rank[rank] = entry_of_rank[rank], -1
                if entry < 0:
                    continue
                blocked[order[rank]] = False
                if rounds < NEVER and one_is_enough:
                    added = hasten(traces, first, rounds, values, work, entry)[1]
                elif rounds < NEVER and work.missing[entry] <= BLOCKED:
                    added = run_outbreak(traces, trace, rounds, values, blocked, work)[1] - outbreak
                else:
                    added = open_entry(traces, first, values, work, entry)[1]
                sums[rank] += added
                outbreak += added
            for rank in range(lowest, highest + 1):
                blocked[order[rank]] = True
        for rank in range(len(order) - 1, -1, -1):
            sums[rank] += sums[rank + 1]

    return sums_by_prefix
