"""The compiled loops of the SIR model. They follow infections, and skip the trials that fail.

An outbreak is decided by two kinds of number. A node, once infected, has a *period* of rounds in
which it is infectious. An arc has a *delay*: the number of trials up to its first success. Both are
geometric. The arc is *live* if its delay is within its source's period, and a node is infected at
the least sum of delays over a path of live arcs from a seed.

The numbers come from a hash of the outbreak's *key* and of the node or the arc. So all seed sets
meet the same outbreaks, and what no outbreak reaches costs nothing.
"""

from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from numba import boolean, float64, int64, uint8, uint32, uint64, void

from sweep_tasks.cascade.arrays import Kernel, Unsigned, Vector, Words, named_tuple_type
from sweep_tasks.numerics.arrays import Bytes, Floats, Integers, Nodes
from sweep_tasks.numerics.simd import (
    GOLDEN_GAMMA,
    append_lanes,
    convert,
    full,
    kernel,
    load,
    load_from,
    log,
    nonzero_lanes,
    readonly,
    scramble,
    store,
)

LANES = 16  # The arcs or nodes in a vector. Lists have room for one more vector past their end.
WAVE = 512  # The arcs that may be live are looked at more closely once there are this many.
NEVER = 2**62  # In place of a round.
_WAITING, _COUNTED = 1, 2  # The bits of a node's status.
_LANE_NUMBERS = np.arange(LANES, dtype=np.uint32)
_LANE_COUNTERS = _LANE_NUMBERS.astype(np.uint64) * GOLDEN_GAMMA
_UNIT = 2.0**-53


class Disease(NamedTuple):
    """The graph, the model and the campaign. A *rate* is -log(1 - chance) for one round."""

    indptr: Integers  # These two are those of the `Graph`.
    indices: Nodes
    rates: Floats  # (arcs + LANES,): of infection.
    recovery_rate: float
    value: Floats  # (nodes,)
    last_round: int  # Or NEVER - 1.


class Work(NamedTuple):
    """Work space. The first two arrays are left as they come."""

    infected_in: Integers  # (nodes,), all NEVER: the earliest round so far.
    status: Bytes  # (nodes,), all zeros.
    # The rest have the shape (WAVE + nodes + LANES,).
    waiting: Nodes  # The nodes whose round has yet to come.
    due: Nodes  # Those whose round it is.
    reached: Nodes
    due_periods: Floats
    arcs: Nodes  # Arcs that may be live.
    periods: Floats  # Those of their sources.
    waits: Floats  # For each of those arcs, an exponential variate.


_DISEASE_TYPE = named_tuple_type(
    Disease,
    indptr=readonly(int64),
    indices=readonly(uint32),
    **dict.fromkeys(["rates", "value"], readonly(float64)),
    recovery_rate=float64,
    last_round=int64,
)
_WORK_TYPE = named_tuple_type(
    Work,
    infected_in=int64[::1],
    status=uint8[::1],
    **dict.fromkeys(["waiting", "due", "reached", "arcs"], uint32[::1]),
    **dict.fromkeys(["due_periods", "periods", "waits"], float64[::1]),
)


@numba.njit(inline="always")
def _uniforms(counters: Vector) -> Vector:
    """Return numbers in [0, 1), from keys plus counters that are multiplied by GOLDEN_GAMMA.

    An arc's counter is its number, and that of node v is -1 - v.
    """
    return convert(scramble(counters) >> 11, float64) * _UNIT


@numba.njit(inline="always")
def _exponentials(counters: Vector) -> Vector:
    """Return variates E. The trials up to a first success at some rate are floor(E / rate) + 1."""
    return 0.0 - log(1.0 - _uniforms(counters))


@numba.njit(inline="always")
def _key_of(word_key: Unsigned, outbreak: int) -> Unsigned:
    return scramble(word_key + uint64(outbreak) * GOLDEN_GAMMA)


@cache
def outbreak_kernel() -> Kernel:
    seed_types = (readonly(uint32), readonly(uint64), readonly(int64))
    results = (float64[:, :, ::1], int64[::1])

    @kernel(
        void(_DISEASE_TYPE, *seed_types, uint64, readonly(uint32), boolean, _WORK_TYPE, *results)
    )
    def run_outbreaks(
        disease: Disease,
        seeds: Nodes,
        seeded_in: Words,
        set_sizes: Integers,
        word_key: Unsigned,
        group_of: Nodes,
        is_timed: bool,
        work: Work,
        gained: Floats,
        times_reached: Integers,
    ) -> None:
        """Run up to 64 outbreaks from the first `set_sizes[0]`, `set_sizes[1]`, ... seeds.

        Each set's outbreak goes on from that of the set before it.

        Args:
            seeded_in: (seeds,). A bit for each outbreak in which this seed takes part.
            group_of: (nodes,). The group that each node counts in. If it is empty, a node counts in
                that of the round in which it is infected, or else in the last one.
            is_timed: Whether rounds matter. If not, every delay counts as 0, which is faster.
            gained: (outbreaks, sets, groups). The value that a set reaches beyond the set before it
                is added here.
            times_reached: (nodes,). 1 is added for each outbreak that reaches a node.
        """
        indptr, indices, rates, recovery_rate, value, last_round = disease
        infected_in, status, waiting, due, reached, due_periods, arcs, periods, waits = work
        last_group, mean_period = gained.shape[2] - 1, 1 / recovery_rate
        lane_numbers, lane_counters = load(_LANE_NUMBERS, 0, LANES), load(_LANE_COUNTERS, 0, LANES)
        for outbreak in range(len(gained)):
            key, reached_count = _key_of(word_key, outbreak), 0
            for number in range(len(set_sizes)):
                waiting_count = now = 0
                for position in range(set_sizes[number - 1] if number else 0, set_sizes[number]):
                    node = seeds[position]
                    if infected_in[node] and seeded_in[position] >> uint64(outbreak) & uint64(1):
                        infected_in[node], waiting[waiting_count] = 0, node
                        waiting_count += 1

                while waiting_count:
                    # A list is always written to, and grows by 0 or 1. Adding a test to its length
                    # avoids a branch that the CPU could not predict.
                    due_count, kept, next_round = 0, 0, NEVER
                    for position in range(waiting_count):
                        node = due[uint64(due_count)] = waiting[uint64(kept)] = waiting[position]
                        is_due = infected_in[node] == now
                        due_count += is_due
                        kept += not is_due
                        next_round = min(next_round, NEVER if is_due else infected_in[node])
                    waiting_count, done = kept, 0
                    for row in range((due_count + LANES - 1) // LANES):
                        counters = key - (convert(load(due, row, LANES), uint64) + 1) * GOLDEN_GAMMA
                        store(due_periods, row, _exponentials(counters) * mean_period)

                    while done < due_count:
                        # First, the nodes that are due are counted, and list arcs that may be live.
                        listed = 0
                        while done < due_count and listed < WAVE:
                            node = due[uint64(done)]
                            period = min(np.floor(due_periods[uint64(done)]) + 1, last_round - now)
                            done += 1
                            if not status[node] & _COUNTED:
                                group = int64(group_of[node]) if len(group_of) else now
                                gained[outbreak, number, min(group, last_group)] += value[node]
                                reached[uint64(reached_count)] = node
                                reached_count += 1
                            status[node] = _COUNTED
                            first, stop = indptr[node], indptr[uint64(node + 1)] if period else 0
                            while first < stop:
                                # An arc is live if -log(1 - u) < rate * period. Then so is u.
                                counters = lane_counters + (key + uint64(first) * GOLDEN_GAMMA)
                                passes = load_from(rates, first, LANES) * period > _uniforms(
                                    counters
                                )
                                lanes = nonzero_lanes(passes) & (1 << min(stop - first, LANES)) - 1
                                store(periods[listed:], 0, full(period, LANES))
                                listed = append_lanes(arcs, listed, lane_numbers + first, lanes)
                                first += LANES
                        # Second, the arcs go whose targets are infected soon enough anyway.
                        kept = 0
                        for position in range(listed):
                            arc = arcs[uint64(kept)] = arcs[position]
                            periods[uint64(kept)] = periods[position]
                            kept += infected_in[indices[arc]] > now + is_timed
                        # Third, the rest get their delays.
                        for row in range((kept + LANES - 1) // LANES):
                            counters = key + convert(load(arcs, row, LANES), uint64) * GOLDEN_GAMMA
                            store(waits, row, _exponentials(counters))
                        for position in range(kept):
                            failures = waits[position] / rates[arcs[position]]
                            delay = int64(min(failures, periods[position])) + 1
                            arrival = now + delay * is_timed
                            target = waiting[uint64(waiting_count)] = indices[arcs[position]]
                            is_sooner = (failures < periods[position]) & (
                                arrival < infected_in[target]
                            )
                            arrival |= NEVER * (not is_sooner)
                            infected_in[target] = min(arrival, infected_in[target])
                            next_round = min(next_round, arrival)
                            waiting_count += is_sooner & (status[target] & _WAITING == 0)
                            status[target] |= _WAITING * is_sooner
                    now = next_round

            for node in reached[:reached_count]:
                infected_in[node], status[node] = NEVER, 0
                times_reached[node] += 1

    return run_outbreaks


@cache
def live_kernel() -> Kernel:
    @kernel(void(_DISEASE_TYPE, uint64, uint64[::1]))
    def find_live(disease: Disease, word_key: Unsigned, live: Words) -> None:
        """Set bit s of `live[arc]` if the arc is live in outbreak s, for `many_sets_kernel`."""
        indptr, rates, mean_period = disease.indptr, disease.rates, 1 / disease.recovery_rate
        keys, periods = np.empty(64, np.uint64), np.empty(64)
        for outbreak in range(64):
            keys[outbreak] = _key_of(word_key, outbreak)
        for node in range(len(indptr) - 1):
            for row in range(64 // LANES):
                counters = load(keys, row, LANES) - uint64(node + 1) * GOLDEN_GAMMA
                store(periods, row, _exponentials(counters) * mean_period)
            for outbreak in range(64):
                periods[outbreak] = np.floor(periods[outbreak]) + 1
            for arc in range(indptr[node], indptr[node + 1]):
                bits = 0
                for row in range(64 // LANES):
                    waits = _exponentials(load(keys, row, LANES) + uint64(arc) * GOLDEN_GAMMA)
                    is_live = load(periods, row, LANES) > waits / rates[arc]
                    bits |= nonzero_lanes(is_live) << row * LANES
                live[arc] = bits

    return find_live
