"""Cascades sampled once. A seed set's spread is then the weight of the elements that it reaches."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from sweep.task import Demand
from sweep_tasks.cascade.models.model import Cascade, Model
from sweep_tasks.cascade.models.sampling_kernel import (
    components_kernel,
    invert_kernel,
    reverse_kernel,
)
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

# Fewer cascades are sampled if they would list more nodes than this in all (4 bytes each, twice).
MAX_MEMBERS = 100_000_000
_BUFFER = 2**22
_PILOT_SETS = 200


@dataclass(frozen=True, eq=False)
class Sample:
    """Element e has the nodes `members[starts[e]:starts[e + 1]]`."""

    own: Integers  # By node: the weight of the elements that hold only that node.
    starts: Integers
    members: Nodes
    weights: Nodes
    unit: float  # The spread that a weight of 1 stands for.

    def by_node(self, order: Nodes | None = None) -> tuple[Integers, Nodes]:
        """Each node's elements, as starts and ascending entries. `order` numbers them anew."""
        if order is None:
            order = np.arange(len(self.weights), dtype=np.uint32)
        starts, elements = np.zeros(len(self.own) + 1, np.int64), np.empty_like(self.members)
        invert_kernel()(self.starts, self.members, order, starts, elements)
        return starts, elements


class Purpose(IntEnum):
    """Of a seed. They differ, so that no front is scored on cascades that it has seen."""

    SCORING, DOWNSCALING, SAMPLING, EVOLVING, REFINING = range(1, 6)


def seed_of(replicate: int, purpose: Purpose, random_seed: int, island: int = 0) -> list[int]:
    return [replicate, int(purpose), island, random_seed]


def generator(seed: Any) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(seed))


def default_samples(model: Model, directed: bool, nodes: float) -> int:
    """Cascades per node that keep greedy choice within 1% of its limit, and more if they are cheap.

    Under IC most nodes reach few others, so telling them apart takes more cascades than under WC.
    """
    least, total = (512, 2_000_000) if model == "ic" else (32, 250_000)
    if model == "ic" and directed:  # Reverse sets, which cost far more than components.
        least = 256
    return min(max(least, round(total / nodes)), 20_000)


def sample_memory(demand: Demand) -> float:
    """For a step with the argument `samples`, if a cascade lists about ten nodes."""
    return 16 * min(10 * demand.arguments["samples"] * demand.nodes, MAX_MEMBERS) + 16 * demand.arcs


def _mean_gaps(probabilities: Any) -> Any:
    """The whole part of this times an exponential variate is the number of failures in a row."""
    with np.errstate(divide="ignore"):
        return 1 / np.abs(np.log1p(-probabilities))


def _collect(nodes: int, count: int, fill: Callable[..., tuple[int, int, int]]) -> Sample:
    own, done = np.zeros(nodes, np.int64), 0
    all_lengths, all_members = [np.zeros(1, np.uint32)], []
    while done < count:
        lengths, members = np.empty((2, _BUFFER + nodes), np.uint32)
        more, elements, used = fill(done, own, lengths, members)
        done += more
        all_lengths.append(lengths[:elements])
        all_members.append(members[:used])
    lengths = np.concatenate(all_lengths)
    starts = np.cumsum(lengths, dtype=np.int64)
    members = np.concatenate(all_members) if len(all_members) > 1 else all_members[0]
    return Sample(own, starts, members, lengths[1:], 1 / count)


def _components(cascade: Cascade, worlds: int, rng: np.random.Generator) -> Sample:
    """An element is a component of one world's live edges, and weighs its size."""
    graph, sources = cascade.graph, cascade.graph.sources
    once = sources < graph.indices
    probabilities = cascade.probabilities[once]
    largest = probabilities.max(initial=0)
    keep = probabilities / largest if cascade.varies_within_targets and largest else np.empty(0)
    edges = (sources[once], graph.indices[once], _mean_gaps(largest), keep)
    members_per_world = min(graph.nodes, 2 * probabilities.sum() + 1)
    worlds = max(1, min(worlds, int(MAX_MEMBERS / members_per_world)))
    return _collect(
        graph.nodes,
        worlds,
        lambda done, *out: components_kernel()(rng, *edges, worlds - done, *out),
    )


def _arcs_by_target(cascade: Cascade) -> tuple[Integers, Nodes, Floats, Floats]:
    graph, probabilities = cascade.graph, cascade.probabilities
    largest = np.zeros(graph.nodes)
    keep = np.empty(0)
    if cascade.model == "lt" and cascade.varies_within_targets:
        keep = cascade.chances[: len(probabilities)] / 2**32
    elif cascade.varies_within_targets:
        np.maximum.at(largest, graph.indices, probabilities)
        keep = probabilities / np.maximum(largest, 1e-300)[graph.indices]
    else:
        largest[graph.indices] = probabilities
    if not (graph.directed or len(keep)):
        return graph.indptr, graph.indices, _mean_gaps(largest), keep
    order = np.argsort(graph.indices, kind="stable")
    indptr = np.searchsorted(graph.indices[order], np.arange(graph.nodes + 1))
    return indptr, graph.sources[order], _mean_gaps(largest), keep[order] if len(keep) else keep


def reverse_sample(
    cascade: Cascade, per_node: float, rng: np.random.Generator, max_members: float = math.inf
) -> Sample:
    """An element is the nodes that reach one root in a world of its own, and weighs 1.

    Every node is the root equally often, to within one, which takes out most of the variance.
    """
    nodes, arcs = cascade.graph.nodes, _arcs_by_target(cascade)

    def sample(roots: Nodes) -> Sample:
        def fill(done: int, *out: Any) -> tuple[int, int, int]:
            return reverse_kernel(cascade.model == "lt")(rng, *arcs, roots[done:], *out)

        found = _collect(nodes, len(roots), fill)
        weights = np.ones_like(found.weights)
        return Sample(found.own, found.starts, found.members, weights, nodes / len(roots))

    # A separate pilot fixes the count: stopping once the budget is spent would favour small sets.
    mean_size = (
        1
        + len(sample(rng.integers(nodes, size=_PILOT_SETS, dtype=np.uint32)).members) / _PILOT_SETS
    )
    rounds, extra = divmod(
        max(1, int(min(per_node * nodes, min(max_members, MAX_MEMBERS) / mean_size))), nodes
    )
    counts = np.full(nodes, rounds)
    counts[rng.choice(nodes, extra, replace=False)] += 1
    return sample(np.repeat(np.arange(nodes, dtype=np.uint32), counts))


def draw_sample(cascade: Cascade, per_node: int, rng: np.random.Generator) -> Sample:
    """Components where there are any: reverse sets are huge above the percolation threshold."""
    return (_components if cascade.symmetric else reverse_sample)(cascade, per_node, rng)
