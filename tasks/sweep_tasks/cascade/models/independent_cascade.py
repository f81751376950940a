"""Independent cascade: a newly active node u activates each neighbour v with chance p(u, v)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from sweep.task import Graph, Network, Number, SettingError, Settings
from sweep_tasks.cascade.models.model import (
    Cascade,
    GivenProbability,
    Model,
    require_stated_direction,
)
from sweep_tasks.cascade.models.sampling import samplers
from sweep_tasks.cascade.models.simulation import bit_parallel
from sweep_tasks.cascade.models.simulation.simulator import Outcome, rounds_up_to
from sweep_tasks.cascade.models.transmission import Transmission
from sweep_tasks.numerics.arrays import Floats, Nodes

DEFAULT_P = 0.05


class Parameters(Settings):
    p: Annotated[Number, Field(ge=0, le=1)] | None = Field(
        None,
        description="For ic: the chance that a newly active node activates a neighbour, the same "
        f"on every edge. Default: the graph's `weight` column if it names one, else {DEFAULT_P}.",
    )
    p_per_weight: Annotated[Number, Field(ge=0, le=1)] | None = Field(
        None,
        description="In place of `p`, for weights that count contacts: the chance per contact. "
        "An edge of weight w has the probability 1 - (1 - this)^w.",
    )


def _check_contacts(given: Parameters, network: Network) -> None:
    if given.p is not None:
        raise SettingError("p_per_weight", "takes the place of `p`. Give only one of them.")
    if network.weights is None:
        raise SettingError(
            "p_per_weight",
            f"needs weights, and graph {network.name!r} has none. Name its `weight` column or, if "
            'it lists a pair once for each contact, set `repeats = "count"`.',
        )
    if network.weights.min() < 0:
        raise SettingError(f"graphs.{network.name}.weight", "should not be negative.")


def resolve(given: Parameters, network: Network) -> dict[str, float]:
    """Without `p`, the graph's weights are the probabilities, and `p` stays null."""
    if given.p_per_weight is not None:
        _check_contacts(given, network)
        return {}
    if given.p is not None:
        return {}
    if network.weights is None:
        return {"p": DEFAULT_P}
    if not 0 <= network.weights.min() <= network.weights.max() <= 1:
        raise SettingError(
            f"graphs.{network.name}.weight",
            f"runs from {network.weights.min():g} to {network.weights.max():g}, and "
            "probabilities lie in [0, 1]. Rescale the column, or set `p` or `p_per_weight`.",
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
    newly_active, attempts, round_of = active.copy(), 0, np.zeros(len(active), np.int64)
    for number in rounds_up_to(cascade.campaign.rounds):
        tried = newly_active[sources] & ~active[targets]
        attempts += int(tried.sum())
        newly_active = np.zeros_like(active)
        newly_active[targets[tried & succeeds]] = True
        if not newly_active.any():
            break
        active |= newly_active
        round_of[newly_active] = number
    return Outcome(active, attempts, round_of)


MODEL = Model(
    name="ic",
    description="Independent cascade. A newly active node has one chance, `p`, to activate each "
    "neighbour.",
    parameters=Parameters,
    resolve=resolve,
    probabilities=probabilities,
    simulate=simulate,
    into_each_node=lambda graph, p: np.full(graph.nodes, p, np.float64),
    reads_weights=True,
    single_p=lambda cascade: cascade.probabilities.mean(),
    bit_parallel=bit_parallel.INDEPENDENT_ARCS,
    transmission=lambda cascade: Transmission(symmetric=True),
    reverse_sets=samplers.reverse_sets_of_independent_arcs,
    components=samplers.components,
)
