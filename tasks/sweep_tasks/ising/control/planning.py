"""The steps of a cell of `ising.control`, with or without scenarios."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sweep.task import Cell, HedgedSteps, Network, Scenario, Step, shown_columns
from sweep_tasks.ising.control import responses, rows
from sweep_tasks.ising.control.parameters import ControlParameters
from sweep_tasks.ising.control.replicates import (
    Replicates,
    Spending,
    first_round,
    plan_average,
    plan_beside,
    plan_replicates,
)
from sweep_tasks.ising.fit.scenarios import plan_fitted
from sweep_tasks.ising.fit.survey import answers_input
from sweep_tasks.ising.strategies.common.planning import (
    Controls,
    plan_controls,
    plan_hedged_controls,
)
from sweep_tasks.ising.strategies.common.strategy import Problem
from sweep_tasks.ising.strategies.registry import STRATEGIES
from sweep_tasks.ising.system.graph_tables import plan_degree_ranks
from sweep_tasks.ising.system.system import (
    Audience,
    Structure,
    System,
    plan_structure,
    plan_system,
    plan_temperature_columns,
)


def _audience(given: ControlParameters) -> Audience:
    return Audience(given.eligible, given.value)


def _plan_system(cell: Cell[ControlParameters]) -> System:
    given = cell.parameters
    start = given.start
    if start == "observed" and given.observed:
        start = answers_input(cell.network, given.observed)
    return plan_system(cell, start, _audience(given), plan_fitted(cell) if given.observed else None)


def _problem(cell: Cell[ControlParameters]) -> Problem[Any]:
    strategy = STRATEGIES[cell.parameters.strategy]
    spent = cell.parameters.budget if strategy.spends else 0.0
    return Problem(_plan_system(cell), spent, strategy.prepare(cell))


def _outcome_steps(
    given: ControlParameters, replicates: Replicates, spent: float, by_block: bool
) -> list[Step]:
    """Plan the rows about what a control does in one system."""
    system = replicates.rounds[0]
    structure = system.structure
    applied = {"population": structure.population, "control": replicates.control, "budget": spent}
    links = structure.block_coupling if structure.summary else structure.graph
    steps = [
        plan_temperature_columns(system, given.beta_factor),
        rows.cell_rows(
            burn_in=system.burn_in,
            g=system.g,
            own=replicates.own,
            uniform=replicates.uniform,
            target_se=given.target_se,
            predicted=responses.predicted(graph=links, condition=system.condition(), **applied),
            by_block=by_block,
            **applied,
        ),
    ]
    if given.trace_points:
        traces = rows.trace_rows(
            chains=replicates.own["chains"],
            length=system.burn_in + system.steps,
            points=given.trace_points,
            nodes=system.nodes,
        )
        steps.append(traces)
    return steps


def _plan_node_rows(
    network: Network, given: ControlParameters, structure: Structure, control: Step, spent: float
) -> Step:
    return rows.node_rows(
        population=structure.population,
        control=control,
        budget=spent,
        degree_ranks=plan_degree_ranks(structure),
        always=STRATEGIES[given.strategy].by_node or bool(given.show),
        limit=given.max_node_rows,
        shown=shown_columns(network, given.show, "show") if given.show else None,
    )


def plan(cell: Cell[ControlParameters]) -> list[Step]:
    """Return the steps that make a cell's rows."""
    given, problem = cell.parameters, _problem(cell)
    strategy, (system, spent, _) = STRATEGIES[given.strategy], problem
    spending = Spending(spent, lambda each: plan_controls(strategy, problem._replace(system=each)))
    replicates = plan_replicates(system, spending, given)
    steps = _outcome_steps(given, replicates, spent, by_block=True)
    steps.append(_plan_node_rows(cell.network, given, system.structure, replicates.control, spent))
    if spent:
        steps += strategy.plan_rows([problem._replace(system=each) for each in replicates.rounds])
    return steps


def _for_replicates(problem: Problem[Any], replicates: range) -> Problem[Any]:
    """Return the problem without a gate, since any scenario may yet need these replicates."""
    return problem._replace(system=problem.system._replace(replicates=replicates))


def plan_hedged(network: Network, scenarios: Sequence[Scenario[ControlParameters]]) -> HedgedSteps:
    """Return the steps that make one control, and score it beside each scenario's own."""
    given, problems = (
        scenarios[0].planning.parameters,
        [_problem(each.planning) for each in scenarios],
    )
    strategy, spent = STRATEGIES[given.strategy], problems[0].budget

    @cache
    def hedged_controls(replicates: range) -> Controls:
        in_round = [_for_replicates(problem, replicates) for problem in problems]
        return plan_hedged_controls(strategy, in_round, given.hedge or "worst")

    def steps_of(cell: Cell[ControlParameters], problem: Problem[Any]) -> list[Step]:
        system = _plan_system(cell)
        hedged = Spending(spent, lambda each: hedged_controls(each.replicates))
        alone = Spending(
            spent, lambda each: plan_controls(strategy, _for_replicates(problem, each.replicates))
        )
        replicates = plan_replicates(system, hedged, cell.parameters)
        row = rows.scenario_rows(
            own=replicates.own,
            best=plan_beside(replicates.rounds, alone, given.trace_points),
            uniform=replicates.uniform,
            burn_in=system.burn_in,
            nodes=system.nodes,
        )
        steps = [
            *_outcome_steps(cell.parameters, replicates._replace(control=control), spent, False),
            row,
        ]
        if spent:
            steps += strategy.plan_rows([_for_replicates(problem, first.replicates)])
        return steps

    first = first_round(problems[0].system, given)
    control = plan_average(first, hedged_controls(first.replicates))
    structure = plan_structure(network, None, _audience(given))
    of_plan = [
        rows.plan_rows(population=structure.population, control=control, budget=spent),
        _plan_node_rows(network, given, structure, control, spent),
    ]
    scored = [each.scoring for each in scenarios]
    return HedgedSteps(of_plan, [*map(steps_of, scored, problems)])
