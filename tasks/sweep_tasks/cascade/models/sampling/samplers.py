"""Drawing a `Sample` of a model's cascades."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sweep_tasks.cascade.arrays import Flags, readonly_view
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling.buffers import SIZE_CLASSES, Buffers
from sweep_tasks.cascade.models.sampling.components_kernel import components_kernel
from sweep_tasks.cascade.models.sampling.reverse_kernel import (
    LANES,
    NODE_RECORD,
    SPELL_RECORD,
    WAVE,
    Request,
    Search,
    reverse_kernel,
)
from sweep_tasks.cascade.models.sampling.sample import DrawSample, Sample, WriteReverseSets
from sweep_tasks.numerics.arrays import Floats, Floats32, Integers, Nodes

_BUFFER = 2**22  # The members that one call of a kernel may write.
_ENDLESS = 2**40
_LEAST_GAP = 1e-12  # In place of 0, which a probability of 1 would give and the kernel divides by.


class Thinning(NamedTuple):
    """Which reverse sets are thinned, and how far. The names are those of a `Request`."""

    largest_whole: int = _ENDLESS
    heaviest: int = 1


WHOLE = Thinning()


class ReverseSampler:
    """Draws reverse-reachable sets, on the terms of a cascade's campaign.

    Such a set holds the candidates that would activate one node, its *root*, in a cascade of its
    own. Roots are drawn in proportion to their value.

    Attributes:
        searches: Of the last draw, as in `Buffers`.
    """

    def __init__(
        self, cascade: Cascade, candidates: Flags | None = None, seeds: Nodes = NOBODY
    ) -> None:
        """Only `candidates` are listed. A set that `seeds` cover counts as if they were active."""
        if cascade.model.reverse_sets is None:
            raise ValueError(f"the model {cascade.model_name!r} has no reverse-reachable sets")
        self._cascade, campaign = cascade, cascade.campaign
        roles = np.ones(cascade.graph.nodes, np.float32)
        if campaign.attendance is not None:
            roles[:] = campaign.attendance
        stopping = campaign.with_active(seeds)
        chances_to_stop = roles[stopping]
        if candidates is not None:
            roles *= candidates
        roles[stopping] = -chances_to_stop
        self._can_stop = len(stopping) > 0
        self._write = cascade.model.reverse_sets(cascade, roles)
        self.searches: Integers = np.zeros((2, 2, SIZE_CLASSES), np.int64)

    def _roots(self, count: int, rng: np.random.Generator) -> tuple[Nodes, Integers]:
        """Return roots, and the number of sets for each.

        Each node gets the whole part of its share. The remainders are laid end to end and cut into
        equal strata, and each stratum draws one more root. That takes out most of the variance,
        and leaves the sets independent.
        """
        nodes, value = self._cascade.graph.nodes, self._cascade.campaign.value

        def strata(number: int) -> Floats:
            return (np.arange(number) + rng.random(number)) / max(number, 1)

        if value is None:
            each, left_over = divmod(count, nodes)
            drawn = np.minimum(strata(left_over) * nodes, nodes - 1).astype(np.uint32)
            if not each:
                return drawn, np.ones(count, np.int64)
            repeats = np.bincount(drawn, minlength=nodes) + each
        else:
            remainders, wholes = np.modf(value * (count / value.sum()))
            ends = np.cumsum(remainders)
            positions = np.searchsorted(ends, strata(count - int(wholes.sum())) * ends[-1])
            repeats = np.bincount(positions, minlength=nodes) + wholes.astype(np.int64)
        roots = np.flatnonzero(repeats)
        return roots.astype(np.uint32), repeats[roots]

    def draw(self, count: int, rng: np.random.Generator, thinning: Thinning = WHOLE) -> Sample:
        """Return a sample of this many sets."""
        (roots, repeats), rounds = self._roots(count, rng), self._cascade.campaign.rounds

        def write(done: int, buffers: Buffers) -> tuple[int, int, int]:
            steps = _ENDLESS if rounds is None else rounds
            return self._write(
                rng, Request(roots[done:], repeats[done:], steps, *thinning), buffers
            )

        unit = self._cascade.total_value / count
        nodes = self._cascade.graph.nodes
        sample, self.searches = _collect(nodes, len(roots), write, unit, self._can_stop)
        return sample


def components(cascade: Cascade) -> DrawSample:
    """Return what draws so many cascades, as the connected components of their live edges.

    A component weighs its size. Edges must be live independently, and with the same probability in
    both directions.
    """
    graph, sources, keep = cascade.graph, cascade.graph.sources, np.empty(0)
    once_per_edge = sources < graph.indices
    if cascade.into_each_node is None:
        probabilities = cascade.probabilities[once_per_edge]
        largest = probabilities.max(initial=0)
        keep = probabilities / (largest or 1)
    else:
        largest = cascade.into_each_node[0]
    ends = np.column_stack([sources[once_per_edge], graph.indices[once_per_edge]])
    edges = (ends, _mean_gaps(largest), keep)

    def draw(cascades: int, rng: np.random.Generator) -> Sample:
        def write(done: int, buffers: Buffers) -> tuple[int, int, int]:
            return components_kernel()(rng, *edges, cascades - done, buffers)

        return _collect(graph.nodes, cascades, write, 1 / cascades, can_stop=False)[0]

    return draw


def reverse_sets_of_independent_arcs(cascade: Cascade, roles: Floats32) -> WriteReverseSets:
    """Return the sampler for a model in which each arc is live with its own probability."""
    graph, largest, keep = cascade.graph, cascade.into_each_node, np.empty(0)
    if largest is None:
        largest = np.zeros(graph.nodes)
        np.maximum.at(largest, graph.indices, cascade.probabilities)
        keep = cascade.probabilities / np.maximum(largest, 1e-300)[graph.indices]
    return partial(reverse_kernel(False), reverse_search(cascade, roles, largest, keep))


def reverse_sets_of_one_arc_per_target(cascade: Cascade, roles: Floats32) -> WriteReverseSets:
    """Return the sampler for a model that declares `bit_parallel.ONE_ARC_PER_TARGET`."""
    interval_ends = np.empty(0)
    if cascade.varies_within_targets:
        interval_ends = cascade.chances[: len(cascade.graph.indices)] / 2**32
    return partial(reverse_kernel(True), reverse_search(cascade, roles, None, interval_ends))


def reverse_sets_of_lasting_infections(
    cascade: Cascade, roles: Floats32, recovery: float
) -> WriteReverseSets:
    """Return the sampler for a model in which a node tries its arcs until it recovers."""
    alike, nodes = cascade.into_each_node, cascade.graph.nodes
    gaps = _mean_gaps(cascade.probabilities) if alike is None else np.empty(0)
    search = reverse_search(cascade, roles, alike, gaps)._replace(
        recovery_gap=float(_mean_gaps(np.array(recovery))),
        spells=np.zeros(nodes, SPELL_RECORD),
        delayed=np.empty(nodes + 1, np.uint32),
    )
    return partial(reverse_kernel(False, lasting=True), search)


def reverse_search(
    cascade: Cascade, roles: Floats32, largest: Floats | None, by_arc: Floats
) -> Search:
    """Return the graph as `reverse_kernel` reads it.

    Args:
        largest: The probability at which to jump among the arcs into each node.
        by_arc: In the order of `graph.indices`, or empty.
    """
    graph, (starts, sources) = cascade.graph, cascade.incoming
    records = np.zeros(graph.nodes + 1, NODE_RECORD)
    records["first_arc"], records["role"][:-1] = starts, roles
    if largest is not None:
        records["mean_gap"][:-1] = _mean_gaps(largest.astype(np.float32))
    if len(by_arc):
        by_arc = by_arc[np.argsort(graph.indices, kind="stable")]
    return Search(
        records=records,
        sources=readonly_view(sources),
        by_arc=readonly_view(by_arc),
        queue=np.empty(LANES * graph.nodes + 1, np.uint32),
        live=np.empty(WAVE + graph.nodes, np.int64),
        recovery_gap=0.0,
        spells=np.empty(0, SPELL_RECORD),
        delayed=np.empty(0, np.uint32),
    )


def _mean_gaps(probabilities: Any) -> Any:
    """Return g = -1 / log(1 - p). For an exponential variate E, floor(g * E) is geometric: it is
    the number of trials that fail before one succeeds."""
    with np.errstate(divide="ignore"):
        return np.clip(1 / np.abs(np.log1p(-probabilities)), _LEAST_GAP, 1e30)


def _collect(
    nodes: int,
    count: int,
    write: Callable[[int, Buffers], tuple[int, int, int]],
    unit: float,
    can_stop: bool,
) -> tuple[Sample, Integers]:
    """Call a kernel until it has done `count` roots or cascades. Return them and its `searches`.

    `write` takes the number done so far.
    """
    room, done = _BUFFER + nodes + LANES, 0
    buffers = Buffers(
        solo_weights=np.zeros(nodes, np.int64),
        active_weights=np.zeros(nodes * can_stop, np.int64),
        lengths=np.empty(room, np.uint32),
        weights=np.empty(room, np.int64),
        roots=np.empty(room, np.uint32),
        members=np.empty(room + LANES * nodes, np.uint32),
        searches=np.zeros((2, 2, SIZE_CLASSES), np.int64),
    )
    parts = []
    while done < count:
        more, elements, members = write(done, buffers)
        done += more
        listed = (buffers.lengths, buffers.weights, buffers.roots)
        part = [*(each[:elements] for each in listed), buffers.members[:members]]
        parts.append([each.copy() for each in part] if done < count else part)
    lengths, weights, roots, all_members = map(np.concatenate, zip(*parts, strict=True))
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    sample = Sample(
        solo_weights=buffers.solo_weights,
        starts=starts,
        members=all_members,
        weights=weights,
        roots=roots,
        active_weights=buffers.active_weights,
        unit=unit,
        unlisted_sets=int(buffers.searches[1].sum() + buffers.searches[0, 1].sum()),
    )
    return sample, buffers.searches
