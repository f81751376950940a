"""The steps that find how a system responds to a control, by simulation and by mean field.

Each takes a condition, a control and a budget for every lane. A lane's result is None if its
condition is None or its control is undefined.
"""

from collections.abc import Sequence
from typing import TypedDict

from sweep.task import Graph, Paused, step
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.metropolis import Dynamics, Lattice
from sweep_tasks.ising.solvers.population import PackedCondition, Population, Setup
from sweep_tasks.ising.solvers.runs import Chain, Resumed, chain_memory, simulate, where_needed
from sweep_tasks.ising.solvers.units import Units
from sweep_tasks.ising.strategies.common.controls import Control, share_of


class Prediction(TypedDict):
    magnetisation: float
    converged: bool


def _controlled(
    population: Population,
    conditions: Sequence[PackedCondition | None],
    controls: Sequence[Control],
    budgets: Sequence[float],
) -> list[Setup | None]:
    return [
        population.setup(condition, share.times(budget))
        if condition and (share := share_of(control))
        else None
        for condition, control, budget in zip(conditions, controls, budgets, strict=True)
    ]


@step(
    "ising.chain",
    version=2,
    shared=("lattice", "population", "burn_in", "steps", "seed", "dynamics", "trace_points"),
    lanes=256,
    memory=chain_memory,
)
def chain(
    *,
    lattice: Lattice,
    population: Population,
    burn_in: int,
    steps: int,
    seed: list[int],
    condition: list[PackedCondition | None],
    control: list[Control],
    budget: list[float],
    dynamics: Dynamics = "metropolis",
    trace_points: int | None = None,
    resume: Resumed = None,
) -> list[Chain | Paused | None]:
    """Return a simulated chain for each lane. All of them see the same random numbers."""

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

    return where_needed(compute, _controlled(population, condition, control, budget), resume)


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
        states = mean_field.solve(units.coupling, [units.setup(setup) for setup in setups])
        return [
            Prediction(magnetisation=units.coupling.mean(magnetisations), converged=converged)
            for magnetisations, converged in states
        ]

    return where_needed(compute, _controlled(population, condition, control, budget))
