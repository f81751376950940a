"""Complex contagion: a node adopts once enough of its in-neighbours have, and never with none.

One seed may reach nobody where two together reach many. So the spread is not submodular, there are
no reverse-reachable sets, and nothing is proved about any seeds.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from sweep.task import Network, Number, SettingError, Settings, blaming
from sweep_tasks.cascade.models import weighted_cascade
from sweep_tasks.cascade.models.campaign import NumberOrColumn
from sweep_tasks.cascade.models.model import Cascade, Model
from sweep_tasks.cascade.models.simulation.simulator import Outcome, rounds_up_to
from sweep_tasks.cascade.models.simulation.thresholds import ThresholdFitness, ThresholdSimulator
from sweep_tasks.cascade.models.transmission import Transmission
from sweep_tasks.numerics.arrays import Floats, Nodes

_ROUND_OFF = 1e-12  # A share of 0.28 of 25 neighbours is 7, though the product is a little more.


class Parameters(Settings):
    threshold_count: NumberOrColumn = Field(
        None,
        description="For threshold: how many of a node's in-neighbours must adopt before it does. "
        "A whole number, or a node column.",
    )
    threshold_share: NumberOrColumn = Field(
        None,
        description="In place of `threshold_count`: the least share of them, from 0 to 1. A "
        "number, or a node column.",
    )
    threshold_sd: Annotated[Number, Field(ge=0, le=1_000_000)] | None = Field(
        None,
        description="For threshold: each cascade draws each node's count or share anew, from a "
        "normal distribution with this standard deviation. Default: thresholds are fixed.",
    )


def _check_range(name: str, given: float | str, network: Network) -> None:
    with blaming(name):
        values = network.numbers(given) if isinstance(given, str) else np.array([given])
    if name == "threshold_share":
        rule, is_right = "lie between 0 and 1", (values >= 0) & (values <= 1)
    else:
        rule = "be a whole number of 0 or more"
        is_right = np.isfinite(values) & (values >= 0) & (values == np.floor(values))
    if not is_right.all():
        found = "not"
        if isinstance(given, str):
            found = f"but column {given!r} of graph {network.name!r} has"
        raise SettingError(name, f"should {rule}, {found} {values[~is_right][0]:g}.")


def resolve(given: Parameters, network: Network) -> dict[str, None]:
    count, share = given.threshold_count, given.threshold_share
    if count is not None and share is not None:
        raise SettingError(
            "threshold_share", "takes the place of `threshold_count`. Give only one."
        )
    if count is not None:
        _check_range("threshold_count", count, network)
    elif share is not None:
        _check_range("threshold_share", share, network)
        if (given.threshold_sd or 0) > 1:
            raise SettingError("threshold_sd", "is that of a share, and should be at most 1.")
    else:
        raise SettingError(
            "model",
            "threshold needs `threshold_count`, such as 2, or `threshold_share`, such as 0.3.",
        )
    return {"threshold_sd": None} if given.threshold_sd == 0 else {}


def needs(cascade: Cascade) -> tuple[Floats, Floats]:
    """Return a mean and a standard deviation for each node.

    The node needs max(1, ceil(mean + sd * Z)) in-neighbours, where Z is standard normal.
    """
    given, ones = cascade.parameters, np.ones(cascade.graph.nodes)
    sd = given.get("threshold_sd", 0)
    if "threshold_count" in given:
        return ones * given["threshold_count"] - 0.5, ones * sd  # So a draw goes to the nearest.
    in_degrees = ones * cascade.graph.in_degrees
    return in_degrees * given["threshold_share"] * (1 - _ROUND_OFF), in_degrees * sd


def simulate(cascade: Cascade, seeds: Nodes, rng: np.random.Generator) -> Outcome:
    """Run one cascade."""
    graph, (means, sds) = cascade.graph, needs(cascade)
    needed = np.maximum(np.ceil(means + sds * rng.standard_normal(graph.nodes)), 1)
    sources, active = graph.sources, np.zeros(graph.nodes, bool)
    active[seeds] = True
    round_of = np.zeros(graph.nodes, np.int64)
    for number in rounds_up_to(cascade.campaign.rounds):
        active_neighbours = np.bincount(graph.indices[active[sources]], minlength=graph.nodes)
        adopting = (active_neighbours >= needed) & ~active
        if not adopting.any():
            break
        active |= adopting
        round_of[adopting] = number
    return Outcome(active, round_of=round_of)


def _simulator(cascade: Cascade) -> ThresholdSimulator:
    return ThresholdSimulator(cascade, *needs(cascade))


def _transmission(cascade: Cascade) -> Transmission:
    means, sds = needs(cascade)
    return Transmission(needed=means, needed_sd=sds)


MODEL = Model(
    name="threshold",
    description="Complex contagion. A node adopts once `threshold_count` of its in-neighbours "
    "have, or at least the share `threshold_share`. Weights play no part.",
    parameters=Parameters,
    resolve=resolve,
    node_columns=("threshold_count", "threshold_share"),
    probabilities=weighted_cascade.probabilities,  # Each neighbour's share.
    simulate=simulate,
    default_method="island-search",
    is_random=lambda given: bool(given.threshold_sd),
    simulator=_simulator,
    transmission=_transmission,
    fixed_fitness=lambda cascade, *how: ThresholdFitness(_simulator(cascade), *how),
)
