"""`ising.control`: spread a budget by some strategy, and simulate how far opinion shifts."""

from functools import lru_cache

from sweep.task import Cell, Step, Task, plan_labelled_graph
from sweep_tasks.ising import controls, responses, rows
from sweep_tasks.ising.parameters import ControlParameters, resolve
from sweep_tasks.ising.strategies import (
    OWN_STRATEGY,
    SCORING_STREAM,
    STRATEGIES,
    Options,
    plan_uniform,
)
from sweep_tasks.ising.summary import summarise
from sweep_tasks.ising.system import (
    System,
    plan_beta,
    plan_graph_rows,
    plan_structure,
    temperature_columns,
)


def _system(cell: Cell[ControlParameters]) -> System:
    given = cell.parameters
    assert given.burn_in is not None
    assert given.steps is not None
    structure = plan_structure(cell.network, given.ambient)
    return System(
        structure,
        given.beta or plan_beta(structure, given.beta_factor),
        given.g or 0.0,
        given.start,
        given.burn_in,
        given.steps,
        cell.random_seed,
        cell.replicates,
    )


def _chains(system: System, by_replicate: list[Step], budget: float) -> list[Step]:
    return [
        responses.chain(
            lattice=system.structure.lattice,
            population=system.structure.population,
            burn_in=system.burn_in,
            steps=system.steps,
            seed=system.seed(replicate, SCORING_STREAM),
            condition=system.condition(),
            control=control,
            budget=budget,
        )
        for replicate, control in enumerate(by_replicate)
    ]


@lru_cache(maxsize=4096)
def _uniform_chains(system: System, budget: float) -> list[Step]:
    return _chains(system, [plan_uniform(system)] * system.replicates, budget)


def plan(cell: Cell[ControlParameters]) -> list[Step]:
    given, system = cell.parameters, _system(cell)
    structure, strategy = system.structure, STRATEGIES.get(given.strategy, OWN_STRATEGY)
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
    predicted = responses.predicted(graph=structure.graph, condition=system.condition(), **applied)
    return [
        temperature_columns(
            beta=system.beta, factor=given.beta_factor, largest=structure.lambda_max
        ),
        rows.cell_rows(
            burn_in=system.burn_in,
            chains=_chains(system, by_replicate, spent),
            uniform_chains=_uniform_chains(system, given.budget),
            predicted=predicted,
            **applied,
        ),
        rows.node_rows(always=strategy.by_node, limit=given.max_node_rows, **applied),
    ]


TASK = Task(
    description="Whom to target to shift opinion most, in the Ising model (Garrod and Jones).",
    parameters=ControlParameters,
    tables=rows.TABLES,
    plan=plan,
    resolve=resolve,
    plan_graph=plan_graph_rows,
    summarise=summarise,
)
