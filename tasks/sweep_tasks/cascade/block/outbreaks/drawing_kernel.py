"""The compiled loop that draws the traces which `traces_kernel` works on."""

import math
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import float64, int64, uint32, uint64

from sweep_tasks.cascade.arrays import Kernel, Words, named_tuple_type
from sweep_tasks.cascade.block.outbreaks.traces_kernel import NEVER, TRACES_TYPE, Traces
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import GOLDEN_GAMMA, kernel, readonly, scramble


class Rule(NamedTuple):
    """A `Transmission` on one graph. An array is empty where the rule has no use for it."""

    indptr: Integers
    indices: Nodes
    chances: Floats  # By arc.
    interval_starts: Floats  # By arc: it is live if its target's draw lies in this interval.
    needed: Floats  # By node.
    needed_sd: Floats
    recovery: float
    rounds: int


_RULE = named_tuple_type(
    Rule,
    indptr=readonly(int64),
    indices=readonly(uint32),
    **dict.fromkeys(("chances", "interval_starts", "needed", "needed_sd"), readonly(float64)),
    recovery=float64,
    rounds=int64,
)


@numba.njit(inline="always")
def _uniform(key: Any, counter: Any) -> Any:
    """Return a number in (0, 1) that depends only on the key and the counter."""
    bits = scramble(key + np.uint64(counter) * GOLDEN_GAMMA)
    return (np.int64(bits >> np.uint64(12)) + 0.5) * 2.0**-52


@numba.njit(inline="always")
def _tries(uniform: float, chance: float) -> float:
    """Return the number of tries up to the first success, as a float that may be infinite."""
    return 1.0 if uniform < chance else 1 + np.floor(math.log1p(-uniform) / math.log1p(-chance))


@cache
def draw_kernel() -> Kernel:
    @kernel(int64(_RULE, readonly(uint32, 2), readonly(uint64), int64, TRACES_TYPE))
    def draw_traces(rule: Rule, sources: Nodes, keys: Words, done: int, traces: Traces) -> int:
        """Draw a trace for each key after those `done`. Return how many are done when room ends.

        `sources` has a row for each trace, or one for all. The search counts arcs, and not the
        rounds that they take, so a trace may hold nodes that are always reached too late.
        """
        nodes, arcs = len(rule.indptr) - 1, len(rule.indices)
        # By node. `missing` and `needs` hold only if it has been met in this trace.
        met_in = np.full(nodes, -1, np.int64)
        missing, needs = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
        entry_of, hops = np.empty(nodes, np.uint32), np.empty(nodes, np.int32)
        for trace in range(done, len(keys)):
            key, first = keys[trace], traces.first[trace]
            if first + nodes >= len(traces.node):
                return trace
            size, written = 0, traces.indptr[first]
            for node in sources[trace % len(sources)]:
                met_in[node], missing[node], entry_of[node], hops[node] = trace, 0, size, 0
                traces.node[first + size], traces.needed[first + size] = node, 0
                size += 1
            entry = 0
            while entry < size:
                node = traces.node[first + entry]
                begin, end = rule.indptr[node], rule.indptr[node + 1]
                if hops[node] >= rule.rounds:
                    end = begin
                if written + end - begin > len(traces.target):
                    return trace
                duration = 1.0
                if rule.recovery < 1:
                    duration = _tries(_uniform(key, arcs + node), rule.recovery)
                    if rule.rounds < NEVER:
                        duration = min(duration, rule.rounds - hops[node])
                for arc in range(np.uint64(begin), np.uint64(end)):
                    target, chance, delay = rule.indices[arc], rule.chances[arc], 1.0
                    if len(rule.interval_starts):
                        within = _uniform(key, target) - rule.interval_starts[arc]
                        if not (within >= 0) & (within < chance):
                            continue
                    else:
                        uniform = _uniform(key, arc)
                        if not uniform < chance * duration:  # Most arcs fail without a logarithm.
                            continue
                        delay = _tries(uniform, chance)
                        if delay > duration:
                            continue
                    if met_in[target] != trace:
                        needed = rule.needed[target] if len(rule.needed) else 1.0
                        if len(rule.needed_sd):  # Box and Muller's normal variate.
                            radius = math.sqrt(-2 * math.log(_uniform(key, arcs + nodes + target)))
                            angle = 2 * math.pi * _uniform(key, arcs + 2 * nodes + target)
                            needed += rule.needed_sd[target] * radius * math.cos(angle)
                        met_in[target] = trace
                        needs[target] = missing[target] = min(max(np.ceil(needed), 1), nodes)
                    missing[target] -= 1
                    if missing[target] == 0:
                        entry_of[target], hops[target] = size, hops[node] + 1
                        traces.node[first + size] = target
                        traces.needed[first + size] = needs[target]
                        size += 1
                    traces.target[written] = target
                    if len(traces.delay):
                        traces.delay[written] = delay
                    written += 1
                entry += 1
                traces.indptr[first + entry] = written

            # Keep the arcs to nodes that were reached, and name those by their entries.
            begin = kept = traces.indptr[first]
            for entry in range(first, first + size):
                for arc in range(begin, traces.indptr[entry + 1]):
                    if missing[traces.target[arc]] <= 0:
                        traces.target[kept] = entry_of[traces.target[arc]]
                        if len(traces.delay):
                            traces.delay[kept] = traces.delay[arc]
                        kept += 1
                begin, traces.indptr[entry + 1] = traces.indptr[entry + 1], kept
            traces.first[trace + 1] = first + size
        return len(keys)

    return draw_traces
