"""Drawing a `Sample` of a model's cascades."""

import dataclasses
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sweep.task import Demand
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling.sample import Sample, WriteReverseSets
from sweep_tasks.cascade.models.sampling.sampling_kernel import (
    Buffers,
    components_kernel,
    reverse_kernel,
)
from sweep_tasks.numerics.arrays import Floats, Nodes

# Fewer cascades are sampled if they would list more nodes than this in all (4 bytes each, twice).
MAX_MEMBERS = 100_000_000
_BUFFER = 2**22  # The members that one call of a kernel may write.
_PILOT_SETS = 200


def sample_memory(demand: Demand) -> float:
    """Return the bytes for a step with the argument `samples`, if a cascade lists ten nodes."""
    return 16 * min(10 * demand.arguments["samples"] * demand.nodes, MAX_MEMBERS) + 16 * demand.arcs


def draw_sample(cascade: Cascade, per_node: int, rng: np.random.Generator) -> Sample:
    """Return a sample with `per_node` cascades for each node, or with as many as fit in memory.

    It has components where the model offers them, because reverse-reachable sets are huge above
    the percolation threshold.
    """
    if cascade.has_components:
        assert cascade.model.components is not None
        return cascade.model.components(cascade, per_node, rng)
    return reverse_sample(cascade, per_node, rng)


def reverse_sample(
    cascade: Cascade, per_node: float, rng: np.random.Generator, max_members: float = math.inf
) -> Sample:
    """Return a sample of reverse-reachable sets, each of weight 1.

    Such a set holds the nodes that would activate one node, its *root*, in a cascade of its own.
    Every node is the root equally often, to within one, which takes out most of the variance.
    """
    if cascade.model.reverse_sets is None:
        raise ValueError(f"the model {cascade.model_name!r} has no reverse-reachable sets")
    nodes, write = cascade.graph.nodes, cascade.model.reverse_sets(cascade)

    def sample_from(roots: Nodes) -> Sample:
        found = _collect(nodes, len(roots), lambda done, buffers: write(rng, roots[done:], buffers))
        weights = np.ones_like(found.weights)
        return dataclasses.replace(found, weights=weights, unit=nodes / len(roots))

    # A separate pilot fixes the count: stopping once the memory is full would favour small sets.
    pilot = sample_from(rng.integers(nodes, size=_PILOT_SETS, dtype=np.uint32))
    mean_size = 1 + len(pilot.members) / _PILOT_SETS
    sets_that_fit = min(max_members, MAX_MEMBERS) / mean_size
    sets_per_root, extra_sets = divmod(max(1, int(min(per_node * nodes, sets_that_fit))), nodes)
    counts = np.full(nodes, sets_per_root)
    counts[rng.choice(nodes, extra_sets, replace=False)] += 1
    return sample_from(np.repeat(np.arange(nodes, dtype=np.uint32), counts))


def components(cascade: Cascade, cascades: int, rng: np.random.Generator) -> Sample:
    """Return the connected components of the live edges of each cascade. Each weighs its size.

    Edges must be live independently, and with the same probability in both directions.
    """
    graph, sources = cascade.graph, cascade.graph.sources
    once_per_edge = sources < graph.indices
    probabilities = cascade.probabilities[once_per_edge]
    largest = probabilities.max(initial=0)
    keep = probabilities / largest if cascade.varies_within_targets and largest else np.empty(0)
    edges = (sources[once_per_edge], graph.indices[once_per_edge], _mean_gaps(largest), keep)
    members_per_cascade = min(graph.nodes, 2 * probabilities.sum() + 1)
    cascades = max(1, min(cascades, int(MAX_MEMBERS / members_per_cascade)))
    return _collect(
        graph.nodes,
        cascades,
        lambda done, buffers: components_kernel()(rng, *edges, cascades - done, buffers),
    )


def reverse_sets_of_independent_arcs(cascade: Cascade) -> WriteReverseSets:
    """Return the sampler for a model in which each arc is live with its own probability."""
    graph, probabilities = cascade.graph, cascade.probabilities
    largest, keep = np.zeros(graph.nodes), np.empty(0)
    if cascade.varies_within_targets:
        np.maximum.at(largest, graph.indices, probabilities)
        keep = probabilities / np.maximum(largest, 1e-300)[graph.indices]
    else:
        largest[graph.indices] = probabilities
    return _reverse_sampler(cascade, _mean_gaps(largest), keep, one_per_target=False)


def reverse_sets_of_one_arc_per_target(cascade: Cascade) -> WriteReverseSets:
    """Return the sampler for a model that declares `bit_parallel.ONE_ARC_PER_TARGET`."""
    interval_ends = np.empty(0)
    if cascade.varies_within_targets:
        interval_ends = cascade.chances[: len(cascade.probabilities)] / 2**32
    return _reverse_sampler(cascade, np.empty(0), interval_ends, one_per_target=True)


def _reverse_sampler(
    cascade: Cascade, mean_gaps: Floats, by_arc: Floats, one_per_target: bool
) -> WriteReverseSets:
    """List the arcs by target, and bind them to the kernel. `by_arc` may be empty."""
    graph = cascade.graph
    indptr, sources = graph.indptr, graph.indices  # An undirected graph is its own reverse.
    if graph.directed or len(by_arc):
        by_target = np.argsort(graph.indices, kind="stable")
        indptr = np.searchsorted(graph.indices[by_target], np.arange(graph.nodes + 1))
        sources = graph.sources[by_target]
        if len(by_arc):
            by_arc = by_arc[by_target]
    return partial(reverse_kernel(one_per_target), indptr, sources, mean_gaps, by_arc)


def _mean_gaps(probabilities: Floats) -> Floats:
    """Return g = -1 / log(1 - p). For an exponential variate E, floor(g * E) is geometric: it is
    the number of trials that fail before one succeeds."""
    with np.errstate(divide="ignore"):
        return 1 / np.abs(np.log1p(-probabilities))


def _collect(
    nodes: int, count: int, write: Callable[[int, Buffers], tuple[int, int, int]]
) -> Sample:
    """Call a kernel with new buffers until it has done `count` roots or cascades.

    `write` takes the number done so far. Each element of the result weighs its size.
    """
    solo_weights, done = np.zeros(nodes, np.int64), 0
    all_lengths, all_members = [np.zeros(1, np.uint32)], []
    while done < count:
        lengths, members = np.empty((2, _BUFFER + nodes), np.uint32)
        more, element_count, member_count = write(done, Buffers(solo_weights, lengths, members))
        done += more
        all_lengths.append(lengths[:element_count])
        all_members.append(members[:member_count])
    lengths = np.concatenate(all_lengths)
    starts = np.cumsum(lengths, dtype=np.int64)
    members = np.concatenate(all_members) if len(all_members) > 1 else all_members[0]
    return Sample(solo_weights, starts, members, lengths[1:], 1 / count)
