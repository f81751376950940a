"""The plan as a list of people, each with a stand-in."""

from typing import Any

import numpy as np

from sweep.task import Rows, step
from sweep_tasks.cascade.block.methods.searching import start_blocking
from sweep_tasks.cascade.block.outbreaks.samplers import sample_memory
from sweep_tasks.cascade.block.scoring import Scored
from sweep_tasks.cascade.block.tables import TABLES
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.streams import generator

_EFFORT = 0.25  # For the sample, as against that of a search.
_WORK = 400e6  # When this is used up, the nodes of lower rank get no substitute.
_ROUNDING = 1e-9


@step("cascade.block.substitutes", memory=sample_memory)
def substitutes(
    *, cascades: list[Cascade], found: Found, budget: list[Any], seed: list[int]
) -> list[int | None]:
    """Return, for each node of the plan, the candidate that prevents most in its place.

    That is judged on the mean over the cascades, one for each scenario. There is none if no
    candidate that fits the budget would prevent anything.
    """
    plan = fronts.last(found["sets"])
    best: list[int | None] = [None] * len(plan)
    if not all(cascade.model.transmission for cascade in cascades):
        return best
    blocking = start_blocking(cascades, budget, None, _EFFORT, generator(seed))
    negligible, end = _ROUNDING * blocking.spread, blocking.work + _WORK
    for rank, node in enumerate(plan):
        blocking.become(np.delete(plan, rank))
        options = blocking.options(1)
        options = options[options != node]
        worth = blocking.worth()[options]
        if worth.max(initial=0) > negligible:
            best[rank] = int(options[worth.argmax()])
        if blocking.work > end:
            break
    return best


@step("cascade.block.roster")
def roster_rows(
    *,
    found: Found,
    stand_ins: list[int | None],
    scores: list[Scored],
    shown: dict[str, list[Any]] | None,
    replicate: int,
) -> Rows:
    """Return one replicate's roster, with each node's mean effect over the scenarios' scores.

    The scenarios share their random numbers. The mean of their errors is the most that the error
    of their mean can be.
    """
    if not len(plan := fronts.last(found["sets"])):
        return {}
    effects = [scored["roster"] for scored in scores]
    columns = {
        "replicate": np.full(len(plan), replicate),
        "rank": np.arange(len(plan)) + 1,
        "node": plan,
        "substitute": stand_ins,
        **{name: np.mean([each[name] for each in effects], axis=0) for name in effects[0]},
    }
    for name, values in (shown or {}).items():
        own_name = f"{name}_of_node" if name.lower() in TABLES["roster"].columns else name
        columns[own_name] = [values[node] for node in plan]
    return {"roster": columns}
