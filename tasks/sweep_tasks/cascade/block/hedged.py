"""One plan for all the scenarios of [uncertain], scored in each beside a plan that knew it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sweep.task import Hedge, HedgedSteps, Network, Rows, Scenario, Step, step
from sweep_tasks.cascade.block import planning, scoring
from sweep_tasks.cascade.block.methods import searching
from sweep_tasks.cascade.block.methods.method import Posed
from sweep_tasks.cascade.block.methods.ranking import found_in
from sweep_tasks.cascade.block.methods.registry import METHODS
from sweep_tasks.cascade.block.outbreaks.sample import Sample
from sweep_tasks.cascade.block.outbreaks.samplers import sample_memory, sample_to_judge
from sweep_tasks.cascade.block.parameters import plan_budget
from sweep_tasks.cascade.block.planning import Stream
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.model import Cascade, CellParameters
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator
from sweep_tasks.hedging import Weighing, best_of_rounds, share_columns
from sweep_tasks.numerics.arrays import Floats, Nodes

_ROUNDS = 4
_PLANS_COMPARED = 8  # Of those that were made for one scenario each.


def _prevented(sample: Sample, plans: Sequence[Found]) -> Floats:
    by_prefix = sample.spreads_by_prefix([fronts.last(each["sets"]) for each in plans])
    return np.array([spreads[0] - spreads[-1] for spreads in by_prefix])


@step("cascade.block.hedge", memory=lambda size: 4 * sample_memory(size))
def search_all_scenarios(
    *,
    method: str,
    cascades: list[Cascade],
    knowing: list[Found],
    hedge: Hedge,
    budget: list[Any],
    samples: int | None,
    effort: float,
    seed: list[int],
) -> Found:
    """Run a method's search on weighted sums of the scenarios, and return its best plan."""
    search, rng = METHODS[method].search, generator(seed)
    assert search is not None
    blocking = searching.start_blocking(cascades, budget, samples, effort, rng)
    blocking.effort /= _ROUNDS / 2
    unblocked, own = blocking.spreads, zip(blocking.samples, knowing, strict=True)
    best_gains = np.array([_prevented(sample, [plan])[0] for sample, plan in own])

    def solve(weights: Floats) -> tuple[Nodes, Floats]:
        blocking.weights = weights
        blocking.become(order := search(blocking, rng))
        return order, unblocked - blocking.spreads

    order = best_of_rounds(solve, Weighing(hedge, best_gains), _ROUNDS)
    spreads = np.sum([sample.spreads_by_prefix([order])[0] for sample in blocking.samples], axis=0)
    return Found(sets=searching.best_prefixes([order], [spreads], blocking.budget))


@step("cascade.block.trial", memory=sample_memory)
def trial(*, cascade: Cascade, plans: list[Found], seed: list[int]) -> Floats:
    """Return what each plan prevents in one scenario."""
    return _prevented(sample_to_judge(cascade, generator([*seed, 1])), plans)


@step("cascade.block.safest")
def safest(*, plans: list[Found], trials: list[Floats], hedge: Hedge, budget: list[Any]) -> Found:
    """Return the plan of highest merit. Each scenario's trial ends with the plan that knew it."""
    gains = np.transpose(trials)
    chosen = plans[int(Weighing(hedge, gains.max(axis=0)).merit(gains[:-1]).argmax())]
    return found_in(fronts.last(chosen["sets"]), Budget.of(budget))


@step("cascade.block.scenario_row")
def scenario_row(*, scores: list[scoring.Scored], best_scores: list[scoring.Scored]) -> Rows:
    """Return a scenario's row, over the outbreaks of all replicates."""
    gains, best_gains = (
        np.concatenate([each["prevented"] for each in own]) for own in (scores, best_scores)
    )
    return {"scenarios": share_columns(gains, best_gains)}


def _plan_choice(scenarios: Sequence[Posed], knowing: Sequence[Step]) -> Step:
    """Return the step that makes one plan. `knowing` has the plan for each scenario alone."""
    distinct = [*{each.key: each for each in knowing}.values()]
    if len(distinct) == 1:  # The method takes no notice of the unknowns.
        return distinct[0]
    first, given = scenarios[0], scenarios[0].cell.parameters
    evenly = np.unique(np.linspace(0, len(distinct) - 1, _PLANS_COMPARED).round().astype(int))
    plans = [distinct[place] for place in evenly]
    if all(METHODS[each.cell.parameters.method].search for each in scenarios):
        for_all = search_all_scenarios(
            method=given.method,
            cascades=[each.problem.cascade for each in scenarios],
            knowing=knowing,
            hedge=given.hedge,
            **searching.search_arguments(first),
        )
        plans.insert(0, for_all)
    trials = [
        trial(cascade=each.problem.cascade, plans=[*plans, own], seed=each.seed)
        for each, own in zip(scenarios, knowing, strict=True)
    ]
    return safest(plans=plans, trials=trials, hedge=given.hedge, budget=first.budget)


def plan(network: Network, scenarios: Sequence[Scenario[CellParameters]]) -> HedgedSteps:
    """Return the steps of a cell with scenarios."""
    # A cost that is a degree counts the recorded ties, and not those that a scenario adds.
    budget = plan_budget(network, scenarios[0].planning.parameters)

    def pose_all(cells: Sequence[Any], replicate: int, stream: Stream) -> list[Posed]:
        return [planning.pose(cell, replicate, stream)._replace(budget=budget) for cell in cells]

    for_planning, for_scoring = zip(*scenarios, strict=True)
    method_of = [METHODS[cell.parameters.method] for cell in for_planning]
    rosters, rows, scores, best_scores = [], [], [], []
    for replicate in range(for_planning[0].replicates):
        alone = pose_all(for_planning, replicate, Stream.CHOOSING)
        knowing = [method.plan(each) for method, each in zip(method_of, alone, strict=True)]
        found = _plan_choice(pose_all(for_planning, replicate, Stream.HEDGING), knowing)
        truths = pose_all(for_scoring, replicate, Stream.SCORING)
        scores.append([planning.plan_score(each, found) for each in truths])
        best_scores.append([*map(planning.plan_score, truths, knowing)])
        rows.append(
            [
                scoring.front_rows(found=found, scored=each, replicate=replicate)
                for each in scores[-1]
            ]
        )
        substituting = pose_all(for_planning, replicate, Stream.SUBSTITUTING)
        rosters.append(planning.plan_roster(substituting, found, scores[-1], replicate))
    by_scenario = [
        [
            *(each[number] for each in rows),
            scenario_row(
                scores=[each[number] for each in scores],
                best_scores=[each[number] for each in best_scores],
            ),
        ]
        for number in range(len(scenarios))
    ]
    return HedgedSteps(rosters, by_scenario)
