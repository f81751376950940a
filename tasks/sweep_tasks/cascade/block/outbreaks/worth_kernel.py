"""The compiled loops that find what blocking each node of a trace is worth. See `traces_kernel`."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import boolean, float32, float64, int64, uint32
from numba.types import Tuple

from sweep_tasks.cascade.arrays import Counts, Flags, Kernel
from sweep_tasks.cascade.block.outbreaks.traces_kernel import (
    BLOCKED,
    NEVER,
    SCRATCH_TYPE,
    TRACES_TYPE,
    Scratch,
    Traces,
    close_entry,
    delay_of,
    hasten,
    helper,
    open_entry,
    run_outbreak,
    settle,
)
from sweep_tasks.numerics.arrays import Floats, Floats32, Nodes
from sweep_tasks.numerics.simd import kernel, readonly

_ABOVE_SOURCES = -1  # The root of a dominator tree.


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


@helper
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


@helper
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
            arrivals[own], origins[own] = run.round[entry] + delay_of(traces, arc), entry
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
            for number in range(settle(traces, first, rounds, trial, 0, waiting, earliest - 1)):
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
        SCRATCH_TYPE,
        SCRATCH_TYPE,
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
            count, outbreak = run_outbreak(traces, trace, rounds, values, blocked, run)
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
                if BLOCKED // 2 < run.missing[entry] <= BLOCKED:
                    ready[waiting] = entry
                    waiting += 1
            for number in range(waiting):
                gate = np.int64(ready[number])
                if rounds == NEVER:
                    count, found[gate] = open_entry(traces, first, values, run, gate)
                    close_entry(traces, first, run, gate, count)
                elif one_is_enough:
                    count, found[gate] = hasten(traces, first, rounds, values, run, gate)
                    for position in range(count):
                        run.arrival[run.reached[position]] = run.earlier[position]
                    run.missing[gate] += BLOCKED
                else:
                    blocked[traces.node[first + gate]] = False
                    count, larger = run_outbreak(traces, trace, rounds, values, blocked, run)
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
