"""The compiled loops that run outbreaks again, with some nodes blocked.

A *trace* is one outbreak with nobody blocked: the nodes that it reached, and the live arcs between
them. Blocking can only shrink an outbreak, so it can be run again inside its trace. An *entry* is
one node of one trace. Within a trace, entries are numbered from 0, and its sources come first.
"""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import boolean, float32, float64, int32, int64, uint32, void
from numba.types import Tuple

from sweep_tasks.cascade.arrays import Counts, Flags, Kernel, named_tuple_type
from sweep_tasks.numerics.arrays import Floats, Floats32, Integers, Nodes
from sweep_tasks.numerics.simd import kernel, readonly

NEVER = 2**30  # The round of a node that is not reached. It also stands for no limit on rounds.
_BLOCKED = 2**30  # Added to what a node needs, so that nothing reaches it.
_ABOVE_SOURCES = -1  # The root of a dominator tree.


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
    earlier: Counts  # What `arrival` was for each of `reached`, before `_hasten`.
    missing: Counts  # By entry: how many more arcs must reach it.
    reached: Nodes  # Entries, in the order in which they are reached.
    due: Counts  # By round: an arc that arrives then, or -1.
    also_due: Counts  # By arc: another that arrives in the same round, or -1.


class Tree(NamedTuple):
    """A dominator tree."""

    position: Counts  # By entry: its place in the order of arrival.
    dominator: Counts  # By position: that of its nearest dominator.


class Trials(NamedTuple):
    """Work arrays for running part of an outbreak again."""

    run: Scratch  # Its `missing` is 0 except for the entries that a trial delays.
    spare: Counts  # By entry: how many of the arcs that arrive by its round it can do without.
    delayed: Counts  # Entries.
    last_in: Counts  # By entry: an arc into it, or -1.
    earlier_in: Counts  # By arc: another into the same entry, or -1.
    arrivals: Counts  # By arc: the round in which it arrives.
    origins: Counts  # By arc: the entry that it leaves.


TRACES_TYPE = named_tuple_type(
    Traces,
    first=int64[::1],
    node=uint32[::1],
    needed=int32[::1],
    indptr=int64[::1],
    target=uint32[::1],
    delay=int32[::1],
)
_SCRATCH = named_tuple_type(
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
_helper = numba.njit(_nrt=False, error_model="numpy")


@numba.njit(inline="always")
def _delay(traces: Traces, arc: Any) -> Any:
    return traces.delay[arc] if len(traces.delay) else np.int32(1)


@_helper
def _settle(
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
                arrival = now + _delay(traces, arc)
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
            if work.missing[target] == 0 or work.missing[target] == _BLOCKED:
                work.arrival[target] = now
            if work.missing[target] == 0:
                work.round[target], work.reached[count] = now, target
                count += 1
            arc, waiting = work.also_due[arc], waiting - 1


@_helper
def _run(
    traces: Traces, trace: int, rounds: int, values: Floats, blocked: Flags, work: Scratch
) -> tuple[int, float]:
    """Run the outbreak without the blocked nodes. Return the number and value of those reached."""
    first, count = traces.first[trace], 0
    for entry in range(traces.first[trace + 1] - first):
        work.round[entry] = NEVER
        work.arrival[entry] = NEVER if traces.needed[first + entry] else 0
        missing = traces.needed[first + entry] + _BLOCKED * blocked[traces.node[first + entry]]
        work.missing[entry] = missing
        if not missing:
            work.round[entry], work.reached[count] = 0, entry
            count += 1
    count, value = _settle(traces, first, rounds, work, count, 0, 0), 0.0
    for position in range(count):
        value += values[traces.node[first + work.reached[position]]]
    return count, value


@_helper
def _open(
    traces: Traces, first: int, values: Floats, work: Scratch, entry: int
) -> tuple[int, float]:
    """Open a blocked entry of an outbreak that has run its course without a limit on rounds.

    Return the number and value of the entries that this adds, which are left in `work.reached`.
    """
    work.missing[entry] -= _BLOCKED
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


@_helper
def _close(traces: Traces, first: int, work: Scratch, entry: int, count: int) -> None:
    """Undo `_open`, which added so many entries."""
    for position in range(count):
        added = first + work.reached[position]
        for arc in range(traces.indptr[added], traces.indptr[added + 1]):
            work.missing[traces.target[arc]] += 1
    work.missing[entry] += _BLOCKED


@_helper
def _hasten(
    traces: Traces, first: int, rounds: int, values: Floats, work: Scratch, entry: int
) -> tuple[int, float]:
    """Do what `_open` does, where rounds are limited and one arc is enough.

    The entry may also speed up others, and so bring more within the limit. This is Dijkstra's
    search over those that it speeds up. Return their number, and the value that is added.
    """
    work.missing[entry] -= _BLOCKED
    first_arc, now = traces.indptr[first], np.int64(work.arrival[entry])
    if now == NEVER:
        return 0, 0.0
    work.reached[0], work.earlier[0] = entry, now
    count, tried, waiting, value = 1, 0, 0, values[traces.node[first + entry]]
    while True:
        while tried < count:
            own, was_reached = work.reached[tried], work.earlier[tried] < NEVER
            tried += 1
            if work.missing[own] > _BLOCKED // 2:
                continue
            value += 0 if was_reached else values[traces.node[first + own]]
            for arc in range(traces.indptr[first + own], traces.indptr[first + own + 1]):
                arrival = now + _delay(traces, arc)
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


@_helper
def _worths_by_dominators(
    traces: Traces, first: int, values: Floats, run: Scratch, count: int, tree: Tree, worths: Floats
) -> int:
    """Find the worth of the entries that `run` reached, if one arc is enough and time is no limit.

    An entry is worth all that it dominates, which is what every path from the sources to them
    passes it. The dominators are found by Cooper, Harvey and Kennedy's iteration, on positions in
    the order of arrival: no entry arrives before its dominator. Return the work done.
    """
    for position in range(count):
        entry = run.reached[position]
        tree.position[entry] = position
        tree.dominator[position] = _ABOVE_SOURCES if run.round[entry] == 0 else NEVER
        worths[entry] = values[traces.node[first + entry]]
    work, is_settled = 0, False
    while not is_settled:
        is_settled = True
        for position in range(count):
            entry = first + run.reached[position]
            work += 2 + traces.indptr[entry + 1] - traces.indptr[entry]
            for arc in range(traces.indptr[entry], traces.indptr[entry + 1]):
                target = traces.target[arc]
                if run.round[target] == NEVER:
                    continue
                own = tree.position[target]
                common, other = tree.dominator[own], np.int32(position)
                if common == NEVER:
                    tree.dominator[own] = other
                    continue
                while other != common:
                    if other > common:
                        other = tree.dominator[other]
                    else:
                        common = tree.dominator[common]
                if common != tree.dominator[own]:
                    tree.dominator[own], is_settled = common, False
    for position in range(count - 1, -1, -1):
        if tree.dominator[position] != _ABOVE_SOURCES:
            worths[run.reached[tree.dominator[position]]] += worths[run.reached[position]]
    return work


@_helper
def _worths_by_trials(
    traces: Traces,
    first: int,
    rounds: int,
    values: Floats,
    run: Scratch,
    count: int,
    trials: Trials,
    worths: Floats,
) -> int:
    """Find the worth of the entries that `run` reached after its sources, under any rule.

    Blocking one delays only the entries that are then left with too few arcs by their round, so
    only those are run again. Return the work done.
    """
    trial, spare, delayed, last_in, earlier_in, arrivals, origins = trials
    first_arc, work = traces.indptr[first], 0
    for position in range(count):
        entry = run.reached[position]
        spare[entry], last_in[entry] = -traces.needed[first + entry], -1
    for position in range(count):
        entry = run.reached[position]
        for arc in range(traces.indptr[first + entry], traces.indptr[first + entry + 1]):
            target, own = traces.target[arc], arc - first_arc
            arrivals[own], origins[own] = run.round[entry] + _delay(traces, arc), entry
            if run.round[target] < NEVER:
                spare[target] += arrivals[own] <= run.round[target]
                earlier_in[own], last_in[target] = last_in[target], own

    for position in range(count):
        entry = run.reached[position]
        if run.round[entry] == 0:
            continue
        delayed[0], delays, tried, lost = entry, 1, 0, 0.0
        while tried < delays:
            at = first + delayed[tried]
            tried += 1
            lost += values[traces.node[at]]
            work += 2 + 2 * (traces.indptr[at + 1] - traces.indptr[at])
            for arc in range(traces.indptr[at], traces.indptr[at + 1]):
                target = traces.target[arc]
                if arrivals[arc - first_arc] <= run.round[target] < NEVER:
                    spare[target] -= 1
                    if spare[target] == -1:
                        trial.missing[target] = traces.needed[first + target]
                        delayed[delays] = target
                        delays += 1
        waiting, earliest = 0, NEVER
        for number in range(delays):
            at = first + delayed[number]
            for arc in range(traces.indptr[at], traces.indptr[at + 1]):
                target = traces.target[arc]
                spare[target] += arrivals[arc - first_arc] <= run.round[target] < NEVER
            own = last_in[delayed[number]] if number else -1
            while own >= 0:
                origin, arrival = origins[own], arrivals[own]
                if origin != entry and not trial.missing[origin] and arrival <= rounds:
                    trial.also_due[own], trial.due[arrival] = trial.due[arrival], own
                    waiting, earliest = waiting + 1, min(earliest, arrival)
                own = earlier_in[own]
        if waiting:
            for number in range(_settle(traces, first, rounds, trial, 0, waiting, earliest - 1)):
                lost -= values[traces.node[first + trial.reached[number]]]
        for number in range(delays):
            trial.missing[delayed[number]] = 0
        worths[entry] = lost
    return work


@cache
def update_kernel(by_dominators: bool) -> Kernel:
    inputs = (
        TRACES_TYPE,
        readonly(uint32),
        int64,
        boolean,
        readonly(float64),
        boolean[::1],
        _SCRATCH,
        _SCRATCH,
    )
    outputs = (float64[::1], float32[::1], float64[::1])

    @kernel(Tuple((float64, int64))(*inputs, *outputs), by_dominators)
    def update_traces(
        traces: Traces,
        chosen: Nodes,
        rounds: int,
        one_is_enough: bool,
        values: Floats,
        blocked: Flags,
        run: Scratch,
        trial: Scratch,
        outbreaks: Floats,
        worths: Floats32,
        total_worth: Floats,
    ) -> tuple[float, int]:
        """Bring the `chosen` traces' outbreaks and their entries' worths up to date.

        An entry's worth is how much smaller the outbreak is with it blocked than with it open.

        Returns:
            The change in the sum of the outbreaks, and the number of entries and arcs looked at.
        """
        by_entry = np.empty((6, len(run.round)), np.int32)
        by_arc = np.empty((3, len(run.also_due)), np.int32)
        ready, tree = by_entry[0], Tree(by_entry[1], by_entry[2])
        trials = Trials(
            trial, by_entry[3], by_entry[4], by_entry[5], by_arc[0], by_arc[1], by_arc[2]
        )
        found, change, work = np.zeros(len(run.round)), 0.0, 0
        for trace in chosen:
            first, size = traces.first[trace], traces.first[trace + 1] - traces.first[trace]
            count, outbreak = _run(traces, trace, rounds, values, blocked, run)
            change += outbreak - outbreaks[trace]
            outbreaks[trace] = outbreak
            work += 12 + size // 3 + 2 * count
            if by_dominators:
                work += _worths_by_dominators(traces, first, values, run, count, tree, found)
            else:
                work += _worths_by_trials(traces, first, rounds, values, run, count, trials, found)
                found[0] = outbreak  # A source can be blocked only if it is the only one.

            waiting = 0  # A blocked entry matters only if enough arcs arrive there.
            for entry in range(size):
                if _BLOCKED // 2 < run.missing[entry] <= _BLOCKED:
                    ready[waiting] = entry
                    waiting += 1
            for number in range(waiting):
                gate = np.int64(ready[number])
                if rounds == NEVER:
                    count, found[gate] = _open(traces, first, values, run, gate)
                    _close(traces, first, run, gate, count)
                elif one_is_enough:
                    count, found[gate] = _hasten(traces, first, rounds, values, run, gate)
                    for position in range(count):
                        run.arrival[run.reached[position]] = run.earlier[position]
                    run.missing[gate] += _BLOCKED
                else:
                    blocked[traces.node[first + gate]] = False
                    count, larger = _run(traces, trace, rounds, values, blocked, run)
                    blocked[traces.node[first + gate]] = True
                    found[gate], work = larger - outbreak, work + size // 4
                work += 3 * count

            for entry in range(size):
                worth, before = np.float32(found[entry]), worths[first + entry]
                if worth != before:
                    total_worth[traces.node[first + entry]] += np.float64(worth) - before
                    worths[first + entry] = worth
                found[entry] = 0
        return change, work

    return update_traces


@cache
def prefixes_kernel() -> Kernel:
    inputs = (TRACES_TYPE, int64, boolean, readonly(float64), readonly(uint32), _SCRATCH)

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
            _, outbreak = _run(traces, trace, rounds, values, blocked, work)
            sums[len(order)] += outbreak
            for rank in range(highest, lowest - 1, -1):
                entry, entry_of_rank[rank] = entry_of_rank[rank], -1
                if entry < 0:
                    continue
                blocked[order[rank]] = False
                if rounds < NEVER and one_is_enough:
                    added = _hasten(traces, first, rounds, values, work, entry)[1]
                elif rounds < NEVER and work.missing[entry] <= _BLOCKED:
                    added = _run(traces, trace, rounds, values, blocked, work)[1] - outbreak
                else:
                    added = _open(traces, first, values, work, entry)[1]
                sums[rank] += added
                outbreak += added
            for rank in range(lowest, highest + 1):
                blocked[order[rank]] = True
        for rank in range(len(order) - 1, -1, -1):
            sums[rank] += sums[rank + 1]

    return sums_by_prefix
