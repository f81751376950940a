"""Which kind of sample suits a model, a graph and a campaign."""

import numpy as np

from sweep.task import Demand
from sweep_tasks.cascade.block.outbreaks.components import ComponentSampler
from sweep_tasks.cascade.block.outbreaks.sample import (
    Sample,
    Sampler,
    SearchableSample,
    count_for_size,
)
from sweep_tasks.cascade.block.outbreaks.simulated import SimulatingSampler
from sweep_tasks.cascade.block.outbreaks.traces import TraceSampler
from sweep_tasks.cascade.models.model import Cascade

# The default size of a sample to search on is so much for each node, up to a limit.
_SIZE_PER_NODE, _MOST_SIZE = 10_000, 8_000_000


def sample_memory(demand: Demand) -> float:
    """Return the bytes that a step needs for a sample of the default size."""
    return 30 * _MOST_SIZE + 500 * demand.nodes + 60 * demand.arcs


def _searchable_sampler(cascade: Cascade) -> Sampler[SearchableSample]:
    assert cascade.model.transmission is not None
    graph, (active, value, rounds, _) = cascade.graph, cascade.campaign
    values = np.ones(graph.nodes) if value is None else value
    if cascade.model.components and not graph.directed and not len(active) and rounds is None:
        return ComponentSampler(graph, cascade.probabilities, values)
    transmission = cascade.model.transmission(cascade)
    return TraceSampler(graph, cascade.probabilities, transmission, active, values, rounds)


def sampler_of(cascade: Cascade) -> Sampler[Sample]:
    """Return the fastest sampler that the model allows."""
    if cascade.model.transmission is None:
        return SimulatingSampler(cascade)
    return _searchable_sampler(cascade)


def default_size(cascade: Cascade, share: float = 1) -> float:
    """Return this share of the size of a sample to search on, in nodes and arcs."""
    return share * min(_SIZE_PER_NODE * cascade.graph.nodes, _MOST_SIZE)


def sample_to_search(
    cascade: Cascade, count: int | None, rng: np.random.Generator, share: float = 1
) -> SearchableSample:
    """Return `count` outbreaks or, without that, a sample of this share of the default size."""
    sampler = _searchable_sampler(cascade)
    count = count or count_for_size(sampler, default_size(cascade, share), rng)
    return sampler.draw(min(count, sampler.exact_at or count), rng, evenly=True)
