"""The steps that find how a system responds to a control, by simulation and by mean field.

Each takes a condition, a control and a budget for every lane. A lane's result is None if its
condition is None or its control is undefined.
"""

from collections.abc import Sequence
from typing import TypedDict

from sweep.task import Graph, Paused, step
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.metropolis import Dynamics, Lattice
from sweep_tasks.ising.solvers.population import (
    Condition,
    Field,
    PackedCondition,
    Population,
    Setup,
)
from sweep_tasks.ising.solvers.runs import Chain, Resumed, chain_memory, simulate, where_needed
from sweep_tasks.ising.solvers.units import Units
from sweep_tasks.ising.strategies.common.controls import Control, share_of


class Prediction(TypedDict):
    magnetisation: float
    converged: bool


def _controlled(
    populations: Sequence[Population],
    conditions: Sequence[PackedCondition | None],
    controls: Sequence[Control],
    budgets: Sequence[float],
) -> list[Setup | None]:
    """Return each lane's system. Lanes that differ only in beta or start share one field."""
    fields: dict[tuple[int, int, float, float], Field] = {}
    setups: list[Setup | None] = []
    lanes = zip(populations, conditions, controls, budgets, strict=True)
    for population, condition, control, budget in lanes:
        share = share_of(control)
        if condition is None or share is None:
            setups.append(None)
            continue
        beta, g, _ = condition
        if (key := (id(population), id(control), budget, g)) not in fields:
            fields[key] = population.blocks.add(population.ambient.times(g), share.times(budget))
        setups.append(Setup(beta, fields[key], population.start(Condition(*condition))))
    return setups


@step(
    "ising.chain",
    version=3,
    shared=("lattice", "burn_in", "steps", "seed", "dynamics", "trace_points"),
    lanes=256,
    memory=chain_memory,
)
def chain(
    *,
    lattice: Lattice,
    burn_in: int,
    steps: int,
    seed: list[int],
    population: list[Population],
    condition: list[PackedCondition | None],
    control: list[Control],
    budget: list[float],
    member: list[int],
    dynamics: Dynamics = "metropolis",
    trace_points: int | None = None,
    resume: Resumed = None,
) -> list[Chain | Paused | None]:
    """Return a simulated chain for each lane. Those of one member have the same random numbers."""

    def compute(setups: list[Setup], progress: Resumed) -> list[Chain | Paused]:
        return simulate(
            lattice,
            setups,
            burn_in=burn_in,
            steps=steps,
            seed=seed,
            dynamics=dynamics,
            trace_points=trace_points,
            resume=progress,
        )

    setups = zip(_controlled(population, condition, control, budget), member, strict=True)
    numbered = [setup and setup._replace(member=number) for setup, number in setups]
    return where_needed(compute, numbered, resume)


@step(
    "ising.mean_field",
    version=2,
    shared=("graph", "population"),
    lanes=16,
    memory=mean_field.memory,
)
def predicted(
    *,
    graph: Graph | mean_field.Coupling,
    population: Population,
    condition: list[PackedCondition | None],
    control: list[Control],
    budget: list[float],
) -> list[Prediction | None]:
    """Return each lane's magnetisation by mean field, on a graph or on the coupling of blocks."""

    def compute(setups: list[Setup], _: Resumed) -> list[Prediction]:
        units = Units(graph, population)
        by_unit = [*map(units.setup, setups)]
        states = mean_field.solve(units.coupling, by_unit)
        return [
            Prediction(magnetisation=units.coupling.mean(means * setup.value), converged=converged)
            for setup, (means, converged) in zip(by_unit, states, strict=True)
        ]

    populations = [population] * len(condition)
    return where_needed(compute, _controlled(populations, condition, control, budget))
