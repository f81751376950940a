"""The steps that find how a system responds to a control, by simulation and by mean field."""

from collections.abc import Callable, Sequence
from typing import TypedDict, TypeVar

import numpy as np

from sweep.task import Graph, Paused, step
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.level import Level
from sweep_tasks.ising.solvers.metropolis import Dynamics, Lattice
from sweep_tasks.ising.solvers.population import Condition, Population, Setup
from sweep_tasks.ising.solvers.runs import Chain, Resumed, Schedule, chain_memory, observe, simulate
from sweep_tasks.ising.strategies.controls import Control, share_of
from sweep_tasks.numerics.arrays import Integers

Result = TypeVar("Result")
_SHARED = ("lattice", "population", "burn_in")


class MeanField(TypedDict):
    magnetisation: float
    converged: bool


def _where_defined(
    compute: Callable[[list[Setup], Resumed], Sequence[Result]],
    lanes: Sequence[Setup | None],
    resume: Resumed = None,
) -> list[Result | None]:
    wanted = [lane for lane in lanes if lane]
    states = resume and [state for state, lane in zip(resume, lanes, strict=True) if lane]
    results = iter(compute(wanted, states) if wanted else ())
    return [next(results) if lane else None for lane in lanes]


def _controlled(
    population: Population,
    conditions: Sequence[Condition | None],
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
    shared=(*_SHARED, "steps", "seed", "dynamics", "trace_points"),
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
    condition: list[Condition | None],
    control: list[Control],
    budget: list[float],
    dynamics: Dynamics = "metropolis",
    trace_points: int | None = None,
    resume: Resumed = None,
) -> list[Chain | Paused | None]:
    def compute(lanes: list[Setup], states: Resumed) -> list[Chain | Paused]:
        return simulate(
            lattice,
            lanes,
            burn_in=burn_in,
            steps=steps,
            seed=seed,
            dynamics=dynamics,
            trace_points=trace_points,
            resume=states,
        )

    return _where_defined(compute, _controlled(population, condition, control, budget), resume)


@step(
    "ising.survey", version=2, shared=(*_SHARED, "seed", "dynamics"), lanes=256, memory=chain_memory
)
def uncontrolled_block_sums(
    *,
    lattice: Lattice,
    population: Population,
    burn_in: int,
    seed: list[int],
    condition: list[Condition | None],
    dynamics: Dynamics = "metropolis",
    resume: Resumed = None,
) -> list[Integers | Paused | None]:
    """The state that a survey meets: each block's sum of spins at the end of burn-in."""
    schedule = Schedule(burn_in, 0, np.array([burn_in]), np.asarray)

    def compute(lanes: list[Setup], states: Resumed) -> list[Integers | Paused]:
        return observe(
            lattice,
            lanes,
            schedule,
            lambda _, __, seen: seen[0],
            seed=seed,
            dynamics=dynamics,
            resume=states,
        )

    return _where_defined(compute, [each and population.setup(each) for each in condition], resume)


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
    condition: list[Condition | None],
    control: list[Control],
    budget: list[float],
) -> list[MeanField | None]:
    def compute(lanes: list[Setup], _: Resumed) -> list[MeanField]:
        level = Level(graph, population)
        return [
            MeanField(magnetisation=level.coupling.mean(values), converged=converged)
            for values, converged in mean_field.solve(level.coupling, [*map(level.lane, lanes)])
        ]

    return _where_defined(compute, _controlled(population, condition, control, budget))
