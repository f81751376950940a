"""Projected gradient ascent on the mean-field magnetisation (Algorithm 2)."""

from typing import NamedTuple

import numpy as np

from sweep.task import Graph, Source, Step, step
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.mean_field import Coupling, State
from sweep_tasks.ising.solvers.population import PackedCondition, Population, UnitSetup
from sweep_tasks.ising.solvers.units import Units
from sweep_tasks.ising.strategies.common.controls import Control, in_proportion
from sweep_tasks.ising.system.system import System
from sweep_tasks.numerics.arrays import Floats

MAX_ITERATIONS = 200
# The ascent ends when a move adds less than this share of what has been gained over uniform.
RELATIVE_GAIN = 1e-4
# Each iteration tries these multiples of the last move's length, side by side.
_MULTIPLES = 2.0 ** np.arange(-4, 4)
# A move of length 1 adds the uniform field to the unit with the largest gradient.
_SHORTEST, _LONGEST = 1e-4, 1e7
_STATE_TOLERANCE = 1e-7


class Ascent(NamedTuple):
    control: Floats  # The field on each unit.
    converged: bool


class _Candidate(NamedTuple):
    """A control, and the fixed point that it leads to."""

    control: Floats
    setup: UnitSetup
    state: State
    score: float


def project(values: Floats, sizes: Floats, budget: float) -> Floats:
    """Return the field h >= 0 with sum(sizes * h) = budget that is closest to `values` (Eq. 32).

    All arrays are shaped (units,). Distance is summed over nodes, so a unit counts by its size.
    """
    values = values - values.max()  # Or a small budget would be lost in rounding.
    kept, weights = values, sizes
    while True:
        cut = (np.sum(kept * weights) - budget) / weights.sum()
        above = kept > cut
        if above.all():
            return np.maximum(values - cut, 0)
        kept, weights = kept[above], weights[above]


def _log_mean(coupling: Coupling, logarithms: Floats) -> float:
    """Return log(mean(exp(logarithms))) over nodes, without underflow."""
    largest = logarithms.max()
    return float(largest + np.log(coupling.mean(np.exp(logarithms - largest))))


def _log_odds(coupling: Coupling, setup: UnitSetup, state: State) -> float:
    """Return log((1 + M) / (1 - M)), which still rises where M rounds to 1 or -1."""
    by_unit = 2 * mean_field.scaled_local_fields(coupling, setup, state)
    log_up = np.log(setup.value) - np.logaddexp(0, -by_unit)
    return _log_mean(coupling, log_up) - _log_mean(coupling, log_up - by_unit)


def _solved(
    coupling: Coupling, uncontrolled: UnitSetup, controls: list[Floats]
) -> list[_Candidate]:
    """Solve each control from the system's own start, as a chain would meet it.

    A warm start could credit a control with a state that it cannot reach.
    """
    setups = [uncontrolled._replace(field=uncontrolled.field + control) for control in controls]
    states = mean_field.solve(coupling, setups, _STATE_TOLERANCE)
    return [
        _Candidate(control, setup, state, _log_odds(coupling, setup, state))
        for control, setup, state in zip(controls, setups, states, strict=True)
    ]


def ascend(coupling: Coupling, uncontrolled: UnitSetup, budget: float) -> Ascent:
    """Improve on the uniform control until no move helps. The budget must be positive."""
    sizes = coupling.sizes
    even = budget * uncontrolled.uniform_share(sizes)
    eligible = even > 0

    def within_budget(control: Floats) -> Floats:
        control[eligible] = project(control[eligible], sizes[eligible], budget)
        return control

    (uniform,) = _solved(coupling, uncontrolled, [even])
    current, length = uniform, 1.0
    for _ in range(MAX_ITERATIONS):
        gradient = mean_field.susceptibility(coupling, current.setup, current.state)
        direction = even * gradient.relative(eligible)
        lengths = length * _MULTIPLES
        controls = [within_budget(current.control + each * direction) for each in lengths]
        candidates = _solved(coupling, uncontrolled, controls)
        best = int(np.argmax([candidate.score for candidate in candidates]))
        gain = candidates[best].score - current.score
        if gain > 0:
            current, length = candidates[best], min(lengths[best], _LONGEST)
        else:
            length = lengths[0] / _MULTIPLES[-1]
        levelled_off = 0 < gain <= RELATIVE_GAIN * (current.score - uniform.score)
        longer_may_help = best == len(_MULTIPLES) - 1
        if length < _SHORTEST or (levelled_off and not longer_may_help):
            return Ascent(current.control, gradient.valid and current.state.converged)
    return Ascent(current.control, converged=False)


@step("ising.ascent", version=2, memory=mean_field.memory)
def ascent(
    *, links: Graph | Coupling, population: Population, condition: PackedCondition, budget: float
) -> Control:
    """Return the control at which the ascent ends, which is a local optimum of mean field."""
    units = Units(links, population)
    found = ascend(units.coupling, units.setup(population.setup(condition)), budget)
    return in_proportion(units.field(found.control), population.blocks, found.converged)


def plan_ascent(system: System, links: Source, budget: float) -> Step:
    """Plan the ascent by node if `links` is the graph, and by block if it is their coupling."""
    population = system.structure.population
    return ascent(links=links, population=population, condition=system.condition(), budget=budget)
