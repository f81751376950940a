"""Asking a strategy for its controls, for one scenario or for several.

Whatever a strategy returns is confined here to the people who are eligible.
"""

from collections.abc import Sequence
from typing import Any

from sweep.task import Hedge, Step, step
from sweep_tasks.ising.solvers.population import Population
from sweep_tasks.ising.strategies.common.controls import (
    Control,
    evenly,
    in_proportion,
    mean_control,
    plan_uniform,
    share_of,
    undefined,
)
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy
from sweep_tasks.ising.system.system import plan_split_by_eligibility

Controls = Step | list[Step]  # One for all of a system's replicates, or one for each.


@step("ising.among_eligible")
def among_eligible(
    *, population: Population, planned_on: Population, control: Control, or_evenly: bool
) -> Control:
    """Return the control with its whole budget on the eligible, in the same proportions.

    The control's blocks are those of `planned_on`. If it targets nobody who is eligible, the result
    is undefined, unless `or_evenly` is set.
    """
    share, blocks = share_of(control), population.blocks
    if share is None or population.eligible is None:
        return control
    weights = planned_on.blocks.by_node(share) * blocks.by_node(population.eligible)
    if not weights.any():
        reason = "nobody whom it targets is eligible"
        note = f"in some replicates {reason}, so the budget was spread evenly"
        return evenly(population, note) if or_evenly else undefined(reason)
    confined = in_proportion(blocks.field(weights), blocks, control["converged"])
    confined["note"] = control["note"]
    return confined


def _as_strategy_sees_it(strategy: Strategy, problem: Problem[Any]) -> Problem[Any]:
    if not strategy.uses_couplings:
        return problem
    structure = plan_split_by_eligibility(problem.system.structure)
    return problem._replace(system=problem.system._replace(structure=structure))


def _confined(controls: Controls, problem: Problem[Any], seen: Problem[Any]) -> Controls:
    if not problem.system.structure.eligible:
        return controls
    people = {
        "population": problem.system.structure.population,
        "planned_on": seen.system.structure.population,
    }
    if isinstance(controls, Step):
        return among_eligible(control=controls, or_evenly=False, **people)
    # Every replicate needs a control, or its chain would have no partner under the uniform one.
    return [among_eligible(control=each, or_evenly=True, **people) for each in controls]


def plan_controls(strategy: Strategy, problem: Problem[Any]) -> Controls:
    """Plan the strategy's controls for one scenario."""
    if not problem.budget:  # With nothing to spend, all strategies are the same.
        return plan_uniform(problem.system)
    seen = _as_strategy_sees_it(strategy, problem)
    return _confined(strategy.plan(seen), problem, seen)


def plan_hedged_controls(
    strategy: Strategy, problems: Sequence[Problem[Any]], hedge: Hedge
) -> Controls:
    """Plan controls that serve for all the scenarios."""
    first = problems[0]
    if len(problems) == 1 or not first.budget or strategy.is_baseline:
        return plan_controls(strategy, first)
    if strategy.hedge:
        seen = [_as_strategy_sees_it(strategy, problem) for problem in problems]
        return _confined(strategy.hedge(seen, hedge), first, seen[0])
    population = first.system.structure.population
    own: list[Any] = [plan_controls(strategy, problem) for problem in problems]
    if isinstance(own[0], Step):
        return mean_control(population=population, controls=own)
    return [mean_control(population=population, controls=each) for each in zip(*own, strict=True)]
