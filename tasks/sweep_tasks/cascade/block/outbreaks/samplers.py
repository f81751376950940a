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
# Under SIR, a search on a larger graph than this takes the arcs out of a node to be independent.
# One sample then holds the outbreaks from all sources, which gains more than that error loses.
_MOST_NODES_SEARCHED_EXACTLY = 100


def sample_memory(demand: Demand) -> float:
    """Return the bytes that a step needs for a sample of the default size."""
    return 30 * _MOST_SIZE + 500 * demand.nodes + 60 * demand.arcs


def _searchable_sampler(cascade: Cascade, roughly: bool = False) -> Sampler[SearchableSample]:
    """With `roughly`, the arcs out of a node may be taken not to share its infectious period."""
    assert cascade.model.transmission is not None
    graph, (active, value, rounds, _) = cascade.graph, cascade.campaign
    values = np.ones(graph.nodes) if value is None else value
    transmission, chances = cascade.model.transmission(cascade), cascade.probabilities
    if transmission.needed is not None:
        chances = np.ones(len(chances))
    is_mutual = transmission.symmetric and not graph.directed and not len(active) and rounds is None
    if is_mutual and transmission.recovery == 1:
        return ComponentSampler(graph, chances, values)
    if is_mutual and roughly:
        over_a_period = chances / (chances + (1 - chances) * transmission.recovery)
        return ComponentSampler(graph, over_a_period, values)
    return TraceSampler(graph, chances, transmission, active, values, rounds)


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
    sampler = _searchable_sampler(
        cascade, roughly=cascade.graph.nodes > _MOST_NODES_SEARCHED_EXACTLY
    )
    count = count or count_for_size(sampler, default_size(cascade, share), rng)
    return sampler.draw(min(count, sampler.exact_at or count), rng, evenly=True)


def sample_to_judge(cascade: Cascade, rng: np.random.Generator, share: float = 1) -> Sample:
    """Return a sample of this share of the default size, which follows the model exactly."""
    sampler = sampler_of(cascade)
    return sampler.draw(
        count_for_size(sampler, default_size(cascade, share), rng), rng, evenly=True
    )
