"""Independent cascade: a newly active node u activates each neighbour v with chance p(u, v)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from sweep.task import Graph, Network, Number, SettingError, Settings
from sweep_tasks.cascade.models.model import (
    Cascade,
    GivenProbability,
    Model,
    SampleSize,
    require_stated_direction,
)
from sweep_tasks.cascade.models.sampling import samplers
from sweep_tasks.cascade.models.simulation import bit_parallel
from sweep_tasks.cascade.models.simulation.simulator import Outcome
from sweep_tasks.numerics.arrays import Floats, Nodes

DEFAULT_P = 0.05


class Parameters(Settings):
    p: Annotated[Number, Field(ge=0, le=1)] | None = Field(
        None,
        description="For ic: the chance that a newly active node activates a neighbour, the same "
        f"on every edge. Default: the graph's `weight` column if it names one, else {DEFAULT_P}.",
    )


def resolve(given: Parameters, network: Network) -> dict[str, float]:
    """Without `p`, the graph's weights are the probabilities, and `p` stays null."""
    if given.p is not None:
        return {}
    if network.weights is None:
        return {"p": DEFAULT_P}
    if not 0 <= network.weights.min() <= network.weights.max() <= 1:
        raise SettingError(
            f"graphs.{network.name}.weight",
            f"runs from {network.weights.min():g} to {network.weights.max():g}, and "
            "probabilities lie in [0, 1]. Rescale the column, or set `p`.",
        )
    require_stated_direction(network)
    return {}


def probabilities(graph: Graph, p: GivenProbability) -> Floats:
    return np.full(len(graph.indices), p, np.float64)


def simulate(cascade: Cascade, seeds: Nodes, rng: np.random.Generator) -> Outcome:
    """Run one cascade. An arc is tried at most once, so its trial can be drawn beforehand."""
    sources, targets = cascade.graph.sources, cascade.graph.indices
    succeeds = rng.random(len(targets)) < cascade.probabilities
    active = np.zeros(cascade.graph.nodes, bool)
    active[seeds] = True
    newly_active, attempts = active.copy(), 0
    while newly_active.any():
        tried = newly_active[sources] & ~active[targets]
        attempts += int(tried.sum())
        newly_active = np.zeros_like(active)
        newly_active[targets[tried & succeeds]] = True
        active |= newly_active
    return Outcome(active, attempts)


def sample_size(directed: bool) -> SampleSize:
    """Most nodes reach few others, so telling them apart takes many cascades.

    A directed graph gets fewer, because reverse sets cost far more than components.
    """
    return SampleSize(per_node=256 if directed else 512, in_all=2_000_000)


MODEL = Model(
    name="ic",
    description="Independent cascade. A newly active node has one chance, `p`, to activate each "
    "neighbour.",
    parameters=Parameters,
    resolve=resolve,
    probabilities=probabilities,
    simulate=simulate,
    reads_weights=True,
    single_p=lambda cascade: cascade.probabilities.mean(),
    bit_parallel=bit_parallel.INDEPENDENT_ARCS,
    reverse_sets=samplers.reverse_sets_of_independent_arcs,
    components=samplers.components,
    sample_size=sample_size,
)
