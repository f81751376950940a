"""One plan for all the scenarios of [uncertain], scored in each beside a plan that knew it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from sweep.task import Hedge, HedgedSteps, Network, Rows, Scenario, Step, step
from sweep_tasks.cascade.front import planning
from sweep_tasks.cascade.front.assessment import campaign_rows
from sweep_tasks.cascade.front.scoring import Scored, without_seeds
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found, Planned, Search
from sweep_tasks.cascade.methods.registry import METHODS
from sweep_tasks.cascade.models.model import Cascade, CellParameters
from sweep_tasks.cascade.models.simulation.bit_parallel import simulator_memory
from sweep_tasks.cascade.models.simulation.precision import first_simulations
from sweep_tasks.cascade.streams import Stream, generator
from sweep_tasks.hedging import Weighing, share_columns
from sweep_tasks.numerics.arrays import Floats
from sweep_tasks.numerics.estimates import mean_and_error

_PLANS_COMPARED = 8


def _gains(cascade: Cascade, plans: Sequence[Found], simulations: int, seed: list[int]) -> Floats:
    """Return what each plan adds to doing nothing, with shape (plans, simulations)."""
    simulator, sets = cascade.simulator(), [fronts.last(each["sets"]) for each in plans]
    sizes = simulator.sizes(sets, simulations, generator(seed))
    return (sizes - without_seeds(cascade, simulator, simulations, seed)).astype(np.float64)


@step("cascade.trial_gains", memory=simulator_memory)
def trial_gains(
    *, cascade: Cascade, plans: list[Found], simulations: int | None, seed: list[int]
) -> dict[str, Floats]:
    """Return each plan's `gain` in one scenario, and `gain_se`."""
    count = simulations or first_simulations(len(cascade.graph.indices))
    return mean_and_error("gain", _gains(cascade, plans, count, seed).T)


@step("cascade.safest")
def safest(*, plans: list[Found], trials: list[dict[str, Floats]], hedge: Hedge) -> Found:
    """Return the plan of highest merit. Each scenario's trial ends with the plan that knew it."""
    gains = np.array([each["gain"] for each in trials]).T
    errors = np.array([each["gain_se"][-1] if "gain_se" in each else 0 for each in trials])
    chosen = plans[int(Weighing(hedge, gains.max(axis=0), errors).merit(gains[:-1]).argmax())]
    return Found(sets=chosen["sets"])  # Any proof is about one scenario, and is left behind.


@step("cascade.scenario_row", memory=simulator_memory)
def scenario_row(
    *,
    cascade: Cascade,
    plans: list[Found],
    knowing: list[Found],
    scores: list[Scored],
    seeds: list[list[int]],
) -> Rows:
    """Return a scenario's row, over the cascades of all replicates. Each list has one for each."""
    pairs = zip(plans, knowing, scores, seeds, strict=True)
    gains = [_gains(cascade, both, scored["simulations"], seed) for *both, scored, seed in pairs]
    return {"scenarios": share_columns(*np.concatenate(gains, axis=1))}


def _plan_choice(search: Search[Any]) -> Planned:
    """Return the steps that make one plan for the search's scenarios."""
    methods = {each.given.method for each in search.scenarios}
    if len(methods) == 1 and METHODS[search.given.method].hedges:
        return planning.plan_choice(search)
    own = [planning.plan_choice(each) for each in search.scenarios]
    distinct = [*{each.found.key: each.found for each in own}.values()]
    if len(distinct) == 1:  # The method takes no notice of the unknowns.
        return own[0]
    evenly = np.unique(np.linspace(0, len(distinct) - 1, _PLANS_COMPARED).round().astype(int))
    plans = [distinct[place] for place in evenly]
    trials = [
        trial_gains(
            cascade=each.problem.cascade,
            plans=[*plans, knowing.found],
            simulations=each.given.simulations,
            seed=each.seed(Stream.HEDGING),
        )
        for each, knowing in zip(search.scenarios, own, strict=True)
    ]
    return Planned(safest(plans=plans, trials=trials, hedge=search.hedge))


def plan(network: Network, scenarios: Sequence[Scenario[CellParameters]]) -> HedgedSteps:
    """Return the steps of a cell with scenarios."""
    of_plan, by_scenario = list[Step](), [list[Step]() for _ in scenarios]
    for_row: list[list[dict[str, Any]]] = [[] for _ in scenarios]
    for replicate in range(scenarios[0].planning.replicates):
        alone = [planning.search_of(each.planning, replicate) for each in scenarios]
        search = dataclasses.replace(alone[0], scenarios=alone, hedge=alone[0].given.hedge)
        planned, for_current = _plan_choice(search), planning.rival_search(search)
        found, rival = planned.found, _plan_choice(for_current).found if for_current else None
        advised, assessments = planning.plan_advice(search, found, planned.sample), []
        for number, scenario in enumerate(scenarios):
            knowing = planning.plan_choice(alone[number])
            chance = planning.plan_advice(alone[number], found, knowing.sample)
            scoring = planning.search_of(scenario.scoring, replicate)
            assessments.append(planning.plan_assessment(scoring, found, advised, chance, rival))
            by_scenario[number] += [
                planning.plan_front_rows(scoring, Planned(found, note=planned.note)),
                campaign_rows(replicate=replicate, baselines_of=assessments[-1]),
            ]
            for_row[number].append(
                {
                    "plans": found,
                    "knowing": knowing.found,
                    "scores": planning.plan_score(scoring, found),
                    "seeds": scoring.seed(Stream.SCORING),
                }
            )
        shown = planning.plan_shown(search)
        roster = campaign_rows(
            replicate=replicate, roster_of=advised, assessments=assessments, shown=shown
        )
        of_plan += [roster, *planned.rows]
    for scenario, steps, replicates in zip(scenarios, by_scenario, for_row, strict=True):
        lists = {name: [each[name] for each in replicates] for name in replicates[0]}
        cascade = planning.search_of(scenario.scoring, 0).problem.cascade
        steps.append(scenario_row(cascade=cascade, **lists))
    return HedgedSteps(of_plan, by_scenario)
