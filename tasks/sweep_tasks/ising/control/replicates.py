"""Planning a cell's chains: those under its own control, and those under the uniform one.

Replicates come in rounds. Without `target_se` there is one. With it, every possible round is
planned, and each later one has a gate: a step that turns the round off if the markup is precise
enough already.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

from sweep.task import Step, once_per_plan
from sweep_tasks.ising.control import precision, responses
from sweep_tasks.ising.control.parameters import ControlParameters
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS, FAR_PROBES, PROBES, probe_temperatures
from sweep_tasks.ising.strategies.common.controls import mean_control, plan_uniform
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy
from sweep_tasks.ising.system.system import Stream, System


class PlannedChains(TypedDict):
    """The chains under one control. A step that is given this receives a `Simulated`."""

    chains: list[Step]
    probes: list[Step]
    far_probes: list[Step]


class Replicates(NamedTuple):
    rounds: list[Problem[Any]]
    control: Step  # The control of all replicates, or the average of their own ones.
    own: PlannedChains
    uniform: PlannedChains


def _plan_chains(
    system: System, controls: Step | list[Step], budget: float, trace_points: int | None
) -> list[Step]:
    """Plan a chain for each of the system's replicates, under one control or each under its own."""
    condition = system.condition()
    if isinstance(controls, Step):
        controls = [controls] * system.replicates.stop
    return [
        responses.chain(
            **system.chain_arguments(replicate, Stream.SCORING),
            steps=system.steps,
            trace_points=trace_points,
            condition=condition,
            control=controls[replicate],
            budget=budget,
        )
        for replicate in system.replicates
    ]


@once_per_plan
def _plan_uniform_chains(system: System, budget: float, trace_points: int | None) -> list[Step]:
    return _plan_chains(system, plan_uniform(system), budget, trace_points)


def _plan_first_round(system: System, plan_chains: Callable[[System], list[Step]]) -> PlannedChains:
    """Plan the first chains, with probes if they are enough to tell whether a cell has settled."""
    chains = [*plan_chains(system)]  # A copy, because later rounds add to it.
    if len(chains) < ENOUGH_CHAINS:
        return PlannedChains(chains=chains, probes=[], far_probes=[])

    def probes(temperature: float, count: int) -> list[Step]:
        return plan_chains(system.hotter(temperature)._replace(replicates=range(count)))

    warm, hot, cold = probe_temperatures(system.nodes)
    return PlannedChains(
        chains=chains,
        probes=probes(warm, PROBES),
        far_probes=probes(hot, FAR_PROBES) + probes(cold, FAR_PROBES),
    )


def plan_replicates(
    strategy: Strategy, problem: Problem[Any], given: ControlParameters
) -> Replicates:
    """Plan the controls and the chains of every round."""
    first, *later = precision.rounds(len(problem.system.replicates), given.max_replicates)
    system = problem.system._replace(replicates=first)
    rounds = [problem._replace(system=system)]
    # With nothing to spend, all strategies are the same.
    controls = strategy.plan(rounds[0]) if problem.budget else plan_uniform(system)

    def own_chains(system: System) -> list[Step]:
        return _plan_chains(system, controls, problem.budget, given.trace_points)

    def uniform_chains(system: System) -> list[Step]:
        return _plan_uniform_chains(system, given.budget, given.trace_points)

    own = _plan_first_round(system, own_chains)
    uniform = _plan_first_round(system, uniform_chains)
    for replicates in later:
        gate = precision.unless_precise(
            condition=system.condition(),
            own=own,
            uniform=uniform,
            burn_in=system.burn_in,
            nodes=system.nodes,
            target=given.target_se,
        )
        system = system._replace(replicates=replicates, gate=gate)
        rounds.append(problem._replace(system=system))
        if isinstance(controls, list):
            more = strategy.plan(rounds[-1])
            assert isinstance(more, list)
            controls += more
        own["chains"] += own_chains(system)
        uniform["chains"] += uniform_chains(system)

    if isinstance(controls, Step):
        return Replicates(rounds, controls, own, uniform)
    average = mean_control(population=system.structure.population, controls=controls)
    return Replicates(rounds, average, own, uniform)
