"""Planning a cell's chains: those under its own control, and those under the uniform one.

Replicates come in rounds. Without `target_se` there is one. With it, every possible round is
planned, and each later one has a gate: a step that turns the round off if the markup is precise
enough already.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict

from sweep.task import Step, once_per_plan
from sweep_tasks.ising.control import precision, responses
from sweep_tasks.ising.control.parameters import ControlParameters
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS, FAR_PROBES, PROBES, probe_temperatures
from sweep_tasks.ising.solvers.groups import place_of
from sweep_tasks.ising.strategies.common.controls import mean_control, plan_uniform
from sweep_tasks.ising.strategies.common.planning import Controls
from sweep_tasks.ising.system.system import System


class PlannedChains(TypedDict):
    """The chains under one control. A step that is given this receives a `Simulated`."""

    chains: list[Step]
    probes: list[Step]
    far_probes: list[Step]
    grouped: bool


class Replicates(NamedTuple):
    rounds: list[System]
    control: Step  # The control of all replicates, or the average of their own ones.
    own: PlannedChains
    uniform: PlannedChains


@once_per_plan
def _one_in_each_group(system: System, trace_points: int | None) -> dict[int, Step]:
    """Plan a chain in each group of the system's replicates, for its shared arguments alone."""
    idle = {"condition": None, "control": None, "budget": 0.0}
    return {
        place_of(replicate)[0]: responses.chain(
            **system.grouped_chain_arguments(replicate),
            steps=system.steps,
            trace_points=trace_points,
            **idle,
        )
        for replicate in system.replicates
    }


def _plan_chains(
    system: System, controls: Controls, budget: float, trace_points: int | None
) -> list[Step]:
    """Plan a chain for each of the system's replicates, under one control or each under its own."""
    condition = system.condition()

    def plan_chain(replicate: int) -> Step:
        return responses.chain(
            **system.grouped_chain_arguments(replicate),
            steps=system.steps,
            trace_points=trace_points,
            condition=condition,
            control=controls if isinstance(controls, Step) else controls[replicate],
            budget=budget,
        )

    if not (system.has_groups and isinstance(controls, Step)):
        return [*map(plan_chain, system.replicates)]
    # These steps take most of the driver's time. Those of one member differ only in their seed.
    of_member, chains = dict[int, Step](), []
    of_group = _one_in_each_group(
        system._replace(beta=0.0, g=0.0, start="random", gate=None), trace_points
    )
    for replicate in system.replicates:
        group, member = place_of(replicate)
        if member not in of_member:
            of_member[member] = plan_chain(replicate)
        chains.append(of_member[member].in_call_of(of_group[group]))
    return chains


@once_per_plan
def _plan_uniform_chains(system: System, budget: float, trace_points: int | None) -> list[Step]:
    return _plan_chains(system, plan_uniform(system), budget, trace_points)


def _plan_first_round(system: System, plan_chains: Callable[[System], list[Step]]) -> PlannedChains:
    """Plan the first chains, with probes if they are enough to tell whether a cell has settled."""
    chains = [*plan_chains(system)]  # A copy, because later rounds add to it.
    if len(chains) < ENOUGH_CHAINS:
        return PlannedChains(chains=chains, probes=[], far_probes=[], grouped=system.has_groups)

    def probes(temperature: float, count: int) -> list[Step]:
        return plan_chains(system.hotter(temperature)._replace(replicates=range(count)))

    warm, hot, cold = probe_temperatures(system.nodes)
    return PlannedChains(
        chains=chains,
        probes=probes(warm, PROBES),
        far_probes=probes(hot, FAR_PROBES) + probes(cold, FAR_PROBES),
        grouped=system.has_groups,
    )


class Spending(NamedTuple):
    """A budget, and a function that plans its controls for a round's system."""

    budget: float
    plan_controls: Callable[[System], Controls]


class _Rounds:
    """The controls and the chains of one way of spending, as rounds are added."""

    def __init__(self, first: System, spending: Spending, trace_points: int | None) -> None:
        self._first, self._spending, self._trace_points = first, spending, trace_points
        self._controls = spending.plan_controls(first)
        self.chains = _plan_first_round(first, self._plan_chains)

    def _plan_chains(self, system: System) -> list[Step]:
        return _plan_chains(system, self._controls, self._spending.budget, self._trace_points)

    def add(self, system: System) -> None:
        if isinstance(self._controls, list):
            more = self._spending.plan_controls(system)
            assert isinstance(more, list)
            self._controls = self._controls + more
        self.chains["chains"] += self._plan_chains(system)

    def control(self) -> Step:
        return plan_average(self._first, self._controls)


def plan_average(system: System, controls: Controls) -> Step:
    """Plan the one control of all replicates, or the average of their own ones."""
    if isinstance(controls, Step):
        return controls
    return mean_control(population=system.structure.population, controls=controls)


def first_round(system: System, given: ControlParameters) -> System:
    first, *_ = precision.rounds(len(system.replicates), given.max_replicates)
    return system._replace(replicates=first)


def plan_replicates(system: System, spending: Spending, given: ControlParameters) -> Replicates:
    """Plan the controls and the chains of every round."""
    _, *later = precision.rounds(len(system.replicates), given.max_replicates)
    rounds = [first_round(system, given)]

    def uniform_chains(system: System) -> list[Step]:
        return _plan_uniform_chains(system, given.budget, given.trace_points)

    own = _Rounds(rounds[0], spending, given.trace_points)
    uniform = _plan_first_round(rounds[0], uniform_chains)
    for replicates in later:
        gate = precision.unless_precise(
            condition=rounds[-1].condition(),
            own=own.chains,
            uniform=uniform,
            burn_in=system.burn_in,
            nodes=system.nodes,
            target=given.target_se,
        )
        rounds.append(system._replace(replicates=replicates, gate=gate))
        own.add(rounds[-1])
        uniform["chains"] += uniform_chains(rounds[-1])
    return Replicates(rounds, own.control(), own.chains, uniform)


def plan_beside(
    rounds: Sequence[System], spending: Spending, trace_points: int | None
) -> PlannedChains:
    """Plan the chains of another way of spending, in the rounds that a cell runs."""
    other = _Rounds(rounds[0], spending, trace_points)
    for system in rounds[1:]:
        other.add(system)
    return other.chains
