"""The terms of a campaign that change what seeds reach, under any model."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from sweep.task import (
    Input,
    Integer,
    Network,
    NodeWorth,
    Selection,
    SettingError,
    Settings,
    blaming,
    node_worth,
    once_per_plan,
    selected_nodes,
)
from sweep_tasks.numerics.arrays import Floats, Nodes

NOBODY = np.empty(0, np.uint32)


def _as_number_or_column(given: Any) -> Any:
    if given is None or isinstance(given, str):
        return given
    if isinstance(given, bool) or not isinstance(given, int | float | np.number):
        raise ValueError(f"should be a number or the name of a node column, not {given!r}.")
    return float(given)


NumberOrColumn = Annotated[float | str | None, BeforeValidator(_as_number_or_column)]


def _check_chance(given: float | str | None) -> float | str | None:
    if isinstance(given, float) and not 0 < given <= 1:
        raise ValueError(f"should be above 0 and at most 1, not {given:g}.")
    return given


class CampaignParameters(Settings):
    active: Selection | None = Field(
        None,
        description="The nodes that have adopted already, as ids or a filter. They spread as seeds "
        "do, and cost nothing. Default: nobody.",
    )
    value: NodeWorth = Field(
        None,
        description="What reaching a node is worth: a numeric node column, or ids or a filter for "
        "nodes that are worth 1 each. `spread` is then the value reached. Default: 1 for everyone.",
    )
    rounds: Annotated[Integer, Field(ge=0, le=1_000_000)] | None = Field(
        None,
        description="The cascade stops after this many rounds. One round reaches the seeds' "
        "neighbours. Default: it runs until it dies out.",
    )
    attendance: Annotated[NumberOrColumn, AfterValidator(_check_chance)] = Field(
        None,
        description="The chance that a chosen seed takes part: a number or a node column. One that "
        "does not can still be reached by others. Default: all take part.",
    )


class Campaign(NamedTuple):
    """The parameters of `CampaignParameters`, on one graph. None stands for the default."""

    active: Nodes = NOBODY  # In ascending order.
    value: Floats | None = None  # By node.
    rounds: int | None = None
    attendance: Floats | None = None  # By node. It is 1 for those that are active.

    @classmethod
    def of(
        cls,
        nodes: int,
        active: Nodes | None = None,
        value: Floats | None = None,
        rounds: int | None = None,
        attendance: float | Floats | None = None,
    ) -> "Campaign":
        """Return the campaign on a graph of this many nodes."""
        active, by_node = NOBODY if active is None else active, None
        if attendance is not None:
            by_node = np.full(nodes, attendance, np.float64)
            by_node[active] = 1
        return cls(active, value, rounds, by_node)

    @property
    def is_plain(self) -> bool:
        """Whether all the terms are at their defaults."""
        others = (self.value, self.rounds, self.attendance)
        return not len(self.active) and all(each is None for each in others)

    def total_value(self, nodes: int) -> float:
        """Return what it is worth to reach all of a graph's nodes."""
        return float(nodes if self.value is None else self.value.sum())

    def with_active(self, seeds: Nodes) -> Nodes:
        """Return the seeds and the active nodes, once each."""
        return np.union1d(seeds, self.active) if len(self.active) else seeds


PLAIN = Campaign()


@once_per_plan
def _active(network: Network, selection: Selection) -> Input | None:
    nodes = selected_nodes(network, selection, "active")
    return Input(nodes) if len(nodes) else None


@once_per_plan
def _attendance(network: Network, column: str) -> Input:
    with blaming("attendance"):
        chances = network.numbers(column)
    if not (chances.min() >= 0 and 0 < chances.max() <= 1):
        raise SettingError(
            "attendance",
            f"column {column!r} of graph {network.name!r} runs from {chances.min():g} to "
            f"{chances.max():g}. Chances lie between 0 and 1, and some must be above 0.",
        )
    return Input(chances)


def plan_campaign(network: Network, given: Any) -> dict[str, Any]:
    """Return the keywords of `Campaign.of` for a step, less those that are at their defaults.

    A task need not have all of these parameters.
    """
    terms = {name: getattr(given, name, None) for name in CampaignParameters.model_fields}
    if terms["active"] is not None:
        terms["active"] = _active(network, terms["active"])
    if terms["value"] is not None:
        terms["value"] = node_worth(network, terms["value"], "value")
    if isinstance(terms["attendance"], str):
        terms["attendance"] = _attendance(network, terms["attendance"])
    return {name: term for name, term in terms.items() if term is not None}
