"""`ising.control`: spread a budget by some strategy, and simulate how far opinion shifts."""

from typing import Any

from sweep.task import Cell, Step, Task, lazily, once_per_plan, plan_labelled_graph
from sweep_tasks.ising.control import precision, rows
from sweep_tasks.ising.control.parameters import ControlParameters, resolve
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS, HOT_PROBES, PROBES, probe_temperatures
from sweep_tasks.ising.strategies import controls, responses
from sweep_tasks.ising.strategies.registry import (
    OWN_STRATEGY,
    STRATEGIES,
    Options,
    Strategy,
    plan_surveys,
    plan_uniform,
)
from sweep_tasks.ising.system import sharing
from sweep_tasks.ising.system.graph_tables import GRAPH_TABLES, plan_degree_ranks, plan_graph_rows
from sweep_tasks.ising.system.system import Purpose, System, plan_system, plan_temperature_columns


def _chains(
    system: System, by_replicate: list[Step], budget: float, trace_points: int | None
) -> list[Step]:
    condition = system.condition()
    return [
        responses.chain(
            **system.chain_arguments(replicate, Purpose.SCORING),
            steps=system.steps,
            trace_points=trace_points,
            condition=condition,
            control=control,
            budget=budget,
        )
        for replicate, control in zip(system.replicates, by_replicate, strict=True)
    ]


@once_per_plan
def _uniform_chains(system: System, budget: float, trace_points: int | None) -> list[Step]:
    return _chains(system, [plan_uniform(system)] * len(system.replicates), budget, trace_points)


class _Replicates:
    """The planned chains of a cell, with what each replicate has of its own."""

    def __init__(
        self,
        system: System,
        given: ControlParameters,
        strategy: Strategy,
        options: Options,
        nodes: int,
    ) -> None:
        # Steps that are given these receive a `Simulated`.
        self.own: dict[str, list[Step]] = {"chains": [], "probes": [], "hot_probes": []}
        self.uniform: dict[str, list[Step]] = {"chains": [], "probes": [], "hot_probes": []}
        self.surveys: list[Any] = []
        rounds = [system.replicates]
        if given.target_se and given.max_replicates:
            rounds = precision.rounds(len(system.replicates), given.max_replicates)
        shared, own_controls = None, list[Step]()
        for replicates in rounds:
            gate = None
            if self.own["chains"]:
                gate = precision.unless_precise(
                    condition=system.condition(),
                    own=self.own,
                    uniform=self.uniform,
                    burn_in=system.burn_in,
                    nodes=nodes,
                    target=given.target_se,
                )
            system = system._replace(replicates=replicates, gate=gate)
            # With nothing to spend, all strategies are one.
            planned = shared or (
                strategy.plan(system, options) if options.budget else plan_uniform(system)
            )
            if isinstance(planned, Step):
                shared, planned = planned, [planned] * len(replicates)
            own_controls += planned
            trace_points = given.trace_points
            self.own["chains"] += _chains(system, planned, options.budget, trace_points)
            self.uniform["chains"] += _uniform_chains(system, given.budget, trace_points)
            if not gate and len(replicates) >= ENOUGH_CHAINS:
                groups = {"probes": PROBES, "hot_probes": HOT_PROBES}.items()
                for (name, count), heat in zip(groups, probe_temperatures(nodes), strict=True):
                    hot = system.hotter(heat)._replace(replicates=range(count))
                    self.own[name] = _chains(hot, planned[:count], options.budget, trace_points)
                    self.uniform[name] = _uniform_chains(hot, given.budget, trace_points)
            if given.survey_fraction and options.budget:
                self.surveys += plan_surveys(system, options)
        self.control = shared or controls.mean_control(
            population=system.structure.population, controls=own_controls
        )


def plan(cell: Cell[ControlParameters]) -> list[Step]:
    given, system = cell.parameters, plan_system(cell, cell.parameters.start)
    structure, strategy = system.structure, STRATEGIES.get(given.strategy or "", OWN_STRATEGY)
    spent = given.budget if strategy.spends else 0.0
    plug_in = None
    if strategy is OWN_STRATEGY:
        plug_in = cell.plug_in("strategy", controls.OFFERED), plan_labelled_graph(cell.network)
    options, nodes = (
        Options(spent, given.threshold, given.survey_fraction, plug_in),
        len(cell.network.ids),
    )
    runs = _Replicates(system, given, strategy, options, nodes)

    applied = {"population": structure.population, "control": runs.control, "budget": spent}
    links = structure.block_coupling if structure.summary else structure.graph
    steps = [
        plan_temperature_columns(system, given.beta_factor),
        rows.cell_rows(
            burn_in=system.burn_in,
            g=system.g,
            own=runs.own,
            uniform=runs.uniform,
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
    if points := given.trace_points:
        length, chains = system.burn_in + system.steps, runs.own["chains"]
        steps.append(rows.trace_rows(chains=chains, length=length, points=points, nodes=nodes))
    if runs.surveys:
        steps.append(rows.survey_rows(population=structure.population, surveys=runs.surveys))
    return steps


TASK = Task(
    description="Whom to target to shift opinion most, in the Ising model (Garrod and Jones).",
    parameters=ControlParameters,
    tables=rows.TABLES | GRAPH_TABLES,
    plan=plan,
    resolve=resolve,
    plan_graph=plan_graph_rows,
    answer=lazily("sweep_tasks.ising.control.answer:answer"),
    report=lazily("sweep_tasks.ising.control.report:report"),
    takes_summaries=True,
    replicates=ENOUGH_CHAINS,
    sharing=sharing.CONTROL,
)
