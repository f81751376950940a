"""`ising.control`: spread a budget by some strategy, and simulate how far opinion shifts."""

from sweep.task import Cell, Step, Task, lazily
from sweep_tasks.ising.control import responses, rows
from sweep_tasks.ising.control.parameters import ControlParameters, resolve
from sweep_tasks.ising.control.replicates import plan_replicates
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS
from sweep_tasks.ising.strategies.common.strategy import Problem
from sweep_tasks.ising.strategies.registry import STRATEGIES
from sweep_tasks.ising.system import sharing
from sweep_tasks.ising.system.graph_tables import GRAPH_TABLES, plan_degree_ranks, plan_graph_rows
from sweep_tasks.ising.system.system import plan_system, plan_temperature_columns

_STRATEGY_TABLES = {
    name: table for strategy in STRATEGIES.values() for name, table in strategy.tables.items()
}


def plan(cell: Cell[ControlParameters]) -> list[Step]:
    """Return the steps that make a cell's rows."""
    given = cell.parameters
    strategy, system = STRATEGIES[given.strategy], plan_system(cell, given.start)
    structure, spent = system.structure, given.budget if strategy.spends else 0.0
    replicates = plan_replicates(strategy, Problem(system, spent, strategy.prepare(cell)), given)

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
            **applied,
        ),
        rows.node_rows(
            degree_ranks=plan_degree_ranks(structure),
            always=strategy.by_node,
            limit=given.max_node_rows,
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
    if spent:
        steps += strategy.plan_rows(replicates.rounds)
    return steps


TASK = Task(
    description="Whom to target to shift opinion most, in the Ising model (Garrod and Jones).",
    parameters=ControlParameters,
    tables=rows.TABLES | _STRATEGY_TABLES | GRAPH_TABLES,
    plan=plan,
    resolve=resolve,
    plan_graph=plan_graph_rows,
    answer=lazily("sweep_tasks.ising.control.answer:answer"),
    report=lazily("sweep_tasks.ising.control.report:report"),
    takes_summaries=True,
    replicates=ENOUGH_CHAINS,
    sharing=sharing.CONTROL,
)
