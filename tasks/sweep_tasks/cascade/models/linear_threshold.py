"""Linear threshold: v turns active once the sum of w(u, v) over active u reaches its threshold.

Thresholds are uniform in (0, 1], and are drawn anew for each cascade. The fast paths use an
equivalent rule of Kempe, Kleinberg and Tardos: each node v heeds at most one of its arcs, that from
u with chance w(u, v).
"""

import numpy as np

from sweep.task import Graph, Network, SettingError, Settings
from sweep_tasks.cascade.models import weighted_cascade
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


def resolve(given: Settings, network: Network) -> dict[str, None]:
    if network.weights is not None and network.weights.min() < 0:
        raise SettingError(f"graphs.{network.name}.weight", "should not be negative.")
    if network.weights is not None:
        require_stated_direction(network)
    return {}


def arc_weights(graph: Graph, given: GivenProbability) -> Floats:
    """Return the graph's weights, or 1 / in-degree. Those into a node are cut to a sum of 1."""
    if isinstance(given, np.ndarray):
        weights = given.astype(np.float64)
    else:
        weights = weighted_cascade.probabilities(graph, None)
    sum_by_target = np.bincount(graph.indices, weights)
    return weights / np.maximum(sum_by_target, 1)[graph.indices]


def simulate(cascade: Cascade, seeds: Nodes, rng: np.random.Generator) -> Outcome:
    """Run one cascade by the rule with thresholds."""
    graph = cascade.graph
    sources, targets = graph.sources, graph.indices
    thresholds = 1 - rng.random(graph.nodes)
    influence = np.zeros(graph.nodes)
    active = np.zeros(graph.nodes, bool)
    active[seeds] = True
    newly_active, attempts, round_of = active.copy(), 0, np.zeros(graph.nodes, np.int64)
    for number in rounds_up_to(cascade.campaign.rounds):
        tried = newly_active[sources] & ~active[targets]
        attempts += int(tried.sum())
        influence += np.bincount(targets[tried], cascade.probabilities[tried], graph.nodes)
        newly_active = (influence >= thresholds) & ~active
        if not newly_active.any():
            break
        active |= newly_active
        round_of[newly_active] = number
    return Outcome(active, attempts, round_of)


MODEL = Model(
    name="lt",
    description="Linear threshold. Each node draws a uniform threshold, and turns active once the "
    "weights of its active neighbours reach it. The weights are 1 / its in-degree, or the graph's "
    "`weight` column, scaled down where those into a node sum to over 1.",
    resolve=resolve,
    probabilities=arc_weights,
    simulate=simulate,
    reads_weights=True,
    bit_parallel=bit_parallel.ONE_ARC_PER_TARGET,
    transmission=lambda cascade: Transmission(one_arc_per_target=True),
    reverse_sets=samplers.reverse_sets_of_one_arc_per_target,
)
