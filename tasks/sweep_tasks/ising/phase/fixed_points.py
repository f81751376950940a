"""Metastable states as the stable fixed points of mean field or of belief propagation."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sweep.task import Graph, Rows, Source, Step, step
from sweep_tasks.ising.phase.rows import NO_STATE, state_rows
from sweep_tasks.ising.phase.search import Search, block_start
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.belief import Arcs, Beliefs
from sweep_tasks.ising.solvers.mean_field import Coupling, Susceptibility
from sweep_tasks.ising.solvers.population import Population, Setup, UnitSetup
from sweep_tasks.ising.solvers.units import Units
from sweep_tasks.numerics.arrays import Floats

_SOLVED_AT_ONCE = 16


class _Solution(NamedTuple):
    converged: bool
    magnetisations: Floats  # Shaped (units,).
    susceptibility: Callable[[], Susceptibility]  # It is slow, and only a new state needs it.


def _by_mean_field(coupling: Coupling, setups: Iterator[UnitSetup]) -> Iterator[_Solution]:
    while batch := [*itertools.islice(setups, _SOLVED_AT_ONCE)]:
        for setup, state in zip(batch, mean_field.solve(coupling, batch), strict=True):
            susceptibility = partial(mean_field.susceptibility, coupling, setup, state)
            yield _Solution(state.converged, state.magnetisations, susceptibility)


def _by_beliefs(arcs: Arcs, setups: Iterator[UnitSetup]) -> Iterator[_Solution]:
    for setup in setups:
        beliefs = Beliefs(arcs, setup)
        converged = beliefs.propagate(setup.field)
        yield _Solution(converged, np.tanh(beliefs.local_fields), beliefs.susceptibility)


@step("ising.fixed_points", version=2, memory=lambda size: mean_field.memory(size) + 40 * size.arcs)
def fixed_points(
    *,
    links: Graph | Coupling | Arcs,
    population: Population,
    beta: float,
    g: float,
    starts: int,
    resolution: float,
    seed: list[int],
) -> Rows:
    """Return a cell's rows, by belief propagation if `links` are `Arcs` and else by mean field.

    A start joins the nearest state found so far, if no block's magnetisation differs from it by
    more than `resolution`. Otherwise its end is a new state, if that is a stable fixed point.
    """
    blocks, field = population.blocks, population.ambient.times(g)
    units = Units(links.graph if isinstance(links, Arcs) else links, population)
    setups = (
        units.setup(Setup(beta, field, block_start(start, len(blocks.sizes), seed)))
        for start in range(starts)
    )
    if isinstance(links, Arcs):
        solutions = _by_beliefs(links, setups)
    else:
        solutions = _by_mean_field(units.coupling, setups)

    ends, groups = np.empty((starts, len(blocks.sizes))), np.full(starts, NO_STATE)
    founders: list[int] = []  # For each group, the first start that ended there.
    gains: list[Floats] = []
    for start, solution in enumerate(solutions):
        ends[start] = blocks.means(units.field(solution.magnetisations))
        distances = np.abs(ends[founders] - ends[start]).max(axis=1)
        if distances.min(initial=np.inf) <= resolution:
            groups[start] = distances.argmin()
        elif solution.converged and (found := solution.susceptibility()).valid:
            groups[start] = len(founders)
            founders.append(start)
            gains.append(blocks.means(units.field(np.exp(found.log_gains)))[np.newaxis])
    return state_rows(population, ends, groups, gains, starts)


def plan_fixed_points(search: Search, links: Source) -> Step:
    return fixed_points(
        links=links,
        population=search.system.structure.population,
        beta=search.system.beta,
        g=search.system.g,
        starts=search.starts,
        resolution=search.resolution,
        seed=search.start_seed,
    )
