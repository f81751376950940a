"""Susceptible, infected, recovered, in rounds. The spread is all who were ever infected.

In each round an infected node infects each susceptible neighbour with the arc's probability, and
then recovers with the chance `recovery`. With a recovery of 1 that is the independent cascade.
"""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from sweep.task import Network, Number, SettingError
from sweep_tasks.cascade.models import independent_cascade
from sweep_tasks.cascade.models.model import Cascade, Model
from sweep_tasks.cascade.models.sampling import samplers
from sweep_tasks.cascade.models.sampling.sample import WriteReverseSets
from sweep_tasks.cascade.models.simulation.outbreaks import OutbreakSimulator
from sweep_tasks.cascade.models.simulation.simulator import Outcome, Simulator
from sweep_tasks.cascade.models.transmission import Transmission
from sweep_tasks.numerics.arrays import Floats32, Nodes


class Parameters(independent_cascade.Parameters):
    recovery: Annotated[Number, Field(ge=1e-6, le=1)] | None = Field(
        None,
        description="For sir: the chance that an infected node recovers at the end of a round. It "
        "is infectious for 1 / this many rounds on average.",
    )


def resolve(given: Parameters, network: Network) -> dict[str, float]:
    if given.recovery is None:
        raise SettingError(
            "model", "sir needs `recovery`: for example, 0.2 for five infectious rounds on average."
        )
    return independent_cascade.resolve(given, network)


def simulate(cascade: Cascade, seeds: Nodes, rng: np.random.Generator) -> Outcome:
    """Run one outbreak, from each node's infectious period and each arc's first success."""
    graph, chances = cascade.graph, cascade.probabilities
    periods = rng.geometric(cascade.parameters["recovery"], graph.nodes)
    delays = rng.geometric(np.maximum(chances, 1e-300))
    live = delays <= periods[graph.sources]
    ends = (graph.sources[live].astype(np.int32), graph.indices[live].astype(np.int32))
    arcs = csr_array((delays[live], ends), shape=(graph.nodes, graph.nodes))
    limit = np.inf if cascade.campaign.rounds is None else cascade.campaign.rounds
    round_of = dijkstra(arcs, indices=seeds, min_only=True, limit=limit)
    infected = np.isfinite(round_of)
    return Outcome(infected, round_of=np.where(infected, round_of, 0).astype(np.int64))


def _as_independent_cascade(cascade: Cascade) -> Cascade:
    return Cascade(cascade.graph, independent_cascade.MODEL, cascade.given, cascade.campaign)


def _simulator(cascade: Cascade) -> Simulator:
    if (recovery := cascade.parameters["recovery"]) == 1:
        return _as_independent_cascade(cascade).simulator()
    return OutbreakSimulator(cascade, recovery)


def _reverse_sets(cascade: Cascade, roles: Floats32) -> WriteReverseSets:
    if (recovery := cascade.parameters["recovery"]) == 1:
        return samplers.reverse_sets_of_independent_arcs(cascade, roles)
    return samplers.reverse_sets_of_lasting_infections(cascade, roles, recovery)


def _chance_over_a_period(cascade: Cascade) -> float:
    p, recovery = cascade.probabilities.mean(), cascade.parameters["recovery"]
    return float(p / (1 - (1 - p) * (1 - recovery)))


# It has no components, because the arcs out of a node share its infectious period.
MODEL = Model(
    name="sir",
    description="An epidemic. In each round an infected node infects each neighbour with the "
    "chance `p`, and then recovers with the chance `recovery`.",
    parameters=Parameters,
    resolve=resolve,
    probabilities=independent_cascade.probabilities,
    simulate=simulate,
    into_each_node=independent_cascade.MODEL.into_each_node,
    reads_weights=True,
    single_p=_chance_over_a_period,
    simulator=_simulator,
    reverse_sets=_reverse_sets,
    transmission=lambda cascade: Transmission(
        symmetric=True, recovery=cascade.parameters["recovery"]
    ),
)
