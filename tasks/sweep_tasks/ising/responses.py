"""The steps that find how a system responds to a control, by simulation and by mean field."""

from collections.abc import Callable, Sequence
from typing import TypedDict, TypeVar

import numpy as np

from sweep.task import Graph, Paused, step
from sweep_tasks.arrays import Integers
from sweep_tasks.ising import mean_field
from sweep_tasks.ising.controls import Control
from sweep_tasks.ising.level import Level
from sweep_tasks.ising.metropolis import Dynamics, Lattice
from sweep_tasks.ising.population import Condition, Lane, Population
from sweep_tasks.ising.runs import Chain, Resumed, Schedule, chain_memory, observe, simulate

Result = TypeVar("Result")
_SHARED = ("lattice", "population", "burn_in")


class MeanField(TypedDict):
    magnetisation: float
    converged: bool


def _where_defined(
    compute: Callable[[list[Lane]], Sequence[Result]],
    population: Population,
    conditions: Sequence[Condition],
    controls: Sequence[Control],
    budgets: Sequence[float],
) -> list[Result | None]:
    lanes = [
        population.lane(condition, budget * control["share"])
        for condition, control, budget in zip(conditions, controls, budgets, strict=True)
        if control["share"] is not None
    ]
    results = iter(compute(lanes) if lanes else ())
    return [None if control["share"] is None else next(results) for control in controls]


@step(
    "ising.chain",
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
    condition: list[Condition],
    control: list[Control],
    budget: list[float],
    dynamics: Dynamics = "metropolis",
    trace_points: int | None = None,
    resume: Resumed = None,
) -> list[Chain | Paused | None]:
    def compute(lanes: list[Lane]) -> list[Chain | Paused]:
        states = resume and [
            s for s, c in zip(resume, control, strict=True) if c["share"] is not None
        ]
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

    return _where_defined(compute, population, condition, control, budget)


@step("ising.survey", shared=(*_SHARED, "seed", "dynamics"), lanes=256, memory=chain_memory)
def uncontrolled_block_sums(
    *,
    lattice: Lattice,
    population: Population,
    burn_in: int,
    seed: list[int],
    condition: list[Condition],
    dynamics: Dynamics = "metropolis",
    resume: Resumed = None,
) -> list[Integers | Paused]:
    """The state that a survey meets: each block's sum of spins at the end of burn-in."""
    lanes, schedule = (
        [*map(population.lane, condition)],
        Schedule(burn_in, 0, np.array([burn_in]), np.asarray),
    )
    return observe(
        lattice,
        lanes,
        schedule,
        lambda _, __, seen: seen[0],
        seed=seed,
        dynamics=dynamics,
        resume=resume,
    )


@step("ising.mean_field", shared=("graph", "population"), lanes=16, memory=mean_field.memory)
def predicted(
    *,
    graph: Graph | mean_field.Coupling,
    population: Population,
    condition: list[Condition],
    control: list[Control],
    budget: list[float],
) -> list[MeanField | None]:
    def compute(lanes: list[Lane]) -> list[MeanField]:
        level = Level(graph, population)
        return [
            MeanField(magnetisation=level.coupling.mean(values), converged=converged)
            for values, converged in mean_field.solve(level.coupling, [*map(level.by_unit, lanes)])
        ]

    return _where_defined(compute, population, condition, control, budget)
