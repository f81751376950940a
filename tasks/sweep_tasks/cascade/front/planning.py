"""The steps of one replicate: choosing seeds, scoring them, and advising on the plan."""

import dataclasses
from typing import Any

from sweep.task import (
    Cell,
    Input,
    Network,
    Selection,
    Step,
    once_per_plan,
    selected_nodes,
    shown_columns,
)
from sweep_tasks.cascade.front import advice, scoring
from sweep_tasks.cascade.front.assessment import assess, campaign_rows
from sweep_tasks.cascade.front.parameters import rival_to_current
from sweep_tasks.cascade.methods.common.within_budget import within_budget
from sweep_tasks.cascade.methods.method import Planned, Search
from sweep_tasks.cascade.methods.registry import METHODS
from sweep_tasks.cascade.methods.sizing.steps import plan_index
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.models.problem import plan_problem
from sweep_tasks.cascade.models.registry import MODELS
from sweep_tasks.cascade.objectives.cost import plan_budget
from sweep_tasks.cascade.streams import Stream
from sweep_tasks.graphs.partitions import plan_partition

# A method that draws no sample gets one for its advice. It is a rough one, as by this `certify`.
_ROUGH = 0.88
_ADVICE_SIMULATIONS = 64


def search_of(cell: Cell[CellParameters], replicate: int) -> Search[Any]:
    given, network = cell.parameters, cell.network
    return Search(
        cell=cell,
        given=given,
        replicate=replicate,
        problem=plan_problem(network, given),
        budget=plan_budget(network, given),
        blocks=plan_partition(network) if given.fair else None,
        front_points=given.front_points,
    )


def rival_search(search: Search[Any]) -> Search[Any] | None:
    """Return the same search for as many seeds as `current` has, if there is one."""
    network = search.cell.network
    if not (given := rival_to_current(search.given, network)):
        return None
    scenarios = [own for each in search.scenarios if (own := rival_search(each))]
    budget = plan_budget(network, given)
    return dataclasses.replace(search, given=given, budget=budget, scenarios=scenarios)


def plan_choice(search: Search[Any]) -> Planned:
    """Return the method's steps. What they find keeps to the budget."""
    method = METHODS[search.given.method]
    planned = method.plan(search)
    if method.heeds_budget or search.budget.is_a_count:
        return planned
    return planned._replace(found=within_budget(found=planned.found, budget=search.budget))


def plan_score(search: Search[Any], found: Step) -> Step:
    """Return the step that scores the sets `found` on the graph of this search."""
    return scoring.score(
        cascade=search.problem.cascade,
        found=found,
        budget=search.budget,
        simulations=search.given.simulations,
        points=search.front_points,
        seed=search.seed(Stream.SCORING),
        blocks=search.blocks,
    )


def plan_front_rows(search: Search[Any], planned: Planned) -> Step:
    small, small_score = planned.before_upscaling, None
    if small:
        small_score = plan_score(dataclasses.replace(search, problem=small.problem), small.found)
    return scoring.front_rows(
        search=small.found if small else planned.found,
        found=planned.found,
        scored=plan_score(search, planned.found),
        downscaled=small_score,
        replicate=search.replicate,
        note=planned.note,
    )


def plan_advice(search: Search[Any], found: Step, sample: Step | None) -> Step:
    """Return the step that advises on the plan. It uses the method's `sample`, if there is one."""
    if all(MODELS[each.given.model].reverse_sets for each in search.scenarios or [search]):
        index = sample or plan_index(search, None, _ROUGH)
        return advice.sampled_advice(index=index, found=found, budget=search.budget)
    return advice.simulated_advice(
        cascade=search.problem.cascade,
        found=found,
        budget=search.budget,
        simulations=min(search.given.simulations or _ADVICE_SIMULATIONS, _ADVICE_SIMULATIONS),
        seed=search.seed(Stream.ADVISING),
    )


@once_per_plan
def _current(network: Network, selection: Selection) -> Input:
    return Input(selected_nodes(network, selection, "current"))


def plan_assessment(
    search: Search[Any], found: Step, advised: Step, chance: Step, rival: Step | None
) -> Step:
    """Return the step that scores the plan beside its baselines. See `assess`."""
    return assess(
        cascade=search.problem.cascade,
        advice=advised,
        chance=chance,
        scored=plan_score(search, found),
        budget=search.budget,
        current=_current(search.cell.network, search.given.current) if rival else None,
        rival=rival,
        seed=search.seed(Stream.SCORING),
    )


def plan_shown(search: Search[Any]) -> Input | None:
    show = search.given.show
    return shown_columns(search.cell.network, show, "show") if show else None


def _plan_replicate(search: Search[Any]) -> list[Step]:
    planned, for_current = plan_choice(search), rival_search(search)
    rival = plan_choice(for_current).found if for_current else None
    advised = plan_advice(search, planned.found, planned.sample)
    assessed = plan_assessment(search, planned.found, advised, advised, rival)
    rows = campaign_rows(
        replicate=search.replicate,
        baselines_of=assessed,
        roster_of=advised,
        assessments=[assessed],
        shown=plan_shown(search),
    )
    return [plan_front_rows(search, planned), rows, *planned.rows]


def plan(cell: Cell[CellParameters]) -> list[Step]:
    """Return the steps that make a cell's rows."""
    searches = (search_of(cell, replicate) for replicate in range(cell.replicates))
    return [step for search in searches for step in _plan_replicate(search)]
