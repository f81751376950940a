"""`ising.control`: spread a budget by some strategy, and simulate how far opinion shifts."""

from functools import lru_cache

from sweep.task import Cell, Step, Task, lazily, plan_labelled_graph
from sweep_tasks.ising import controls, responses, rows
from sweep_tasks.ising.graph_tables import GRAPH_TABLES, plan_graph_rows
from sweep_tasks.ising.parameters import ControlParameters, resolve
from sweep_tasks.ising.strategies import (
    OWN_STRATEGY,
    STRATEGIES,
    Options,
    plan_surveys,
    plan_uniform,
)
from sweep_tasks.ising.summary import summarise
from sweep_tasks.ising.system import Purpose, System, plan_system, plan_temperature_columns


def _chains(
    system: System, by_replicate: list[Step], budget: float, trace_points: int | None
) -> list[Step]:
    return [
        responses.chain(
            **system.chain_arguments(replicate, Purpose.SCORING),
            steps=system.steps,
            trace_points=trace_points,
            condition=system.condition(),
            control=control,
            budget=budget,
        )
        for replicate, control in enumerate(by_replicate)
    ]


@lru_cache(maxsize=4096)
def _uniform_chains(system: System, budget: float, trace_points: int | None) -> list[Step]:
    return _chains(system, [plan_uniform(system)] * system.replicates, budget, trace_points)


def plan(cell: Cell[ControlParameters]) -> list[Step]:
    given, system = cell.parameters, plan_system(cell, cell.parameters.start)
    structure, strategy = system.structure, STRATEGIES.get(given.strategy or "", OWN_STRATEGY)
    spent = given.budget if strategy.spends else 0.0
    plug_in = None
    if strategy is OWN_STRATEGY:
        plug_in = cell.plug_in("strategy", controls.OFFERED), plan_labelled_graph(cell.network)
    options = Options(spent, given.threshold, given.survey_fraction, plug_in)
    # With nothing to spend, all strategies are one.
    planned = strategy.plan(system, options) if spent else plan_uniform(system)
    if isinstance(planned, Step):
        control, by_replicate = planned, [planned] * cell.replicates
    else:
        control, by_replicate = (
            controls.mean_control(population=structure.population, controls=planned),
            planned,
        )

    applied = {"population": structure.population, "control": control, "budget": spent}
    links = structure.block_coupling if structure.summary else structure.graph
    chains = _chains(system, by_replicate, spent, given.trace_points)
    steps = [
        plan_temperature_columns(system, given.beta_factor),
        rows.cell_rows(
            burn_in=system.burn_in,
            g=system.g,
            chains=chains,
            uniform_chains=_uniform_chains(system, given.budget, given.trace_points),
            predicted=responses.predicted(graph=links, condition=system.condition(), **applied),
            **applied,
        ),
        rows.node_rows(always=strategy.by_node, limit=given.max_node_rows, **applied),
    ]
    if given.trace_points:
        length, nodes = system.burn_in + system.steps, len(cell.network.ids)
        steps.append(
            rows.trace_rows(chains=chains, length=length, points=given.trace_points, nodes=nodes)
        )
    if given.survey_fraction and spent:
        surveys = plan_surveys(system, options)
        steps.append(rows.survey_rows(population=structure.population, surveys=surveys))
    return steps


TASK = Task(
    description="Whom to target to shift opinion most, in the Ising model (Garrod and Jones).",
    parameters=ControlParameters,
    tables=rows.TABLES | GRAPH_TABLES,
    plan=plan,
    resolve=resolve,
    plan_graph=plan_graph_rows,
    summarise=summarise,
    report=lazily("sweep_tasks.ising.control_report:report"),
    takes_summaries=True,
)
