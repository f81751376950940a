"""Projected gradient ascent on the mean-field magnetisation (Algorithm 2)."""

from typing import NamedTuple

import numpy as np

from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.mean_field import Coupling, State
from sweep_tasks.ising.solvers.population import Lane
from sweep_tasks.numerics.arrays import Floats

MAX_ITERATIONS = 200
# The ascent ends when a step adds less than this share of what has been gained over uniform.
RELATIVE_GAIN = 1e-4
# Each iteration tries these multiples of the last step's length at once, as lanes.
_LADDER = 2.0 ** np.arange(-4, 4)
# Step lengths are in units of the uniform field, for the unit with the largest gradient.
_SHORTEST, _LONGEST = 1e-4, 1e7
_STATE_TOLERANCE = 1e-7


class Ascent(NamedTuple):
    control: Floats
    converged: bool


def project(values: Floats, sizes: Floats, budget: float) -> Floats:
    """The closest field h >= 0 with sum(sizes * h) = budget (Eq. 32), in distance over nodes."""
    values = values - values.max()  # The budget must not be lost in rounding.
    kept, weights = values, sizes
    while True:
        level = (np.sum(kept * weights) - budget) / weights.sum()
        above = kept > level
        if above.all():
            return np.maximum(values - level, 0)
        kept, weights = kept[above], weights[above]


def _log_mean(coupling: Coupling, logarithms: Floats) -> float:
    largest = logarithms.max()
    return float(largest + np.log(coupling.mean(np.exp(logarithms - largest))))


def _log_odds(coupling: Coupling, lane: Lane, state: State) -> float:
    """log((1 + M) / (1 - M)), which still rises where M rounds to 1 or -1."""
    local = 2 * mean_field.scaled_local_fields(coupling, lane, state)
    log_up = -np.logaddexp(0, -local)
    return _log_mean(coupling, log_up) - _log_mean(coupling, log_up - local)


def ascend(coupling: Coupling, uncontrolled: Lane, budget: float) -> Ascent:
    """Improve on the uniform control until no step length helps. The budget must be positive.

    Every candidate is solved from the lane's start, as a chain would meet it. A warm start could
    credit a control with a state that it cannot reach.
    """
    uniform = budget / coupling.sizes.sum()

    def best_of(controls: list[Floats]) -> tuple[int, float, Lane, State]:
        lanes = [uncontrolled._replace(field=uncontrolled.field + control) for control in controls]
        states = mean_field.solve(coupling, lanes, _STATE_TOLERANCE)
        scores = [_log_odds(coupling, *pair) for pair in zip(lanes, states, strict=True)]
        best = int(np.argmax(scores))
        return best, scores[best], lanes[best], states[best]

    control = np.full(len(coupling.sizes), uniform)
    _, uniform_score, lane, state = best_of([control])
    score, length = uniform_score, 1.0
    for _ in range(MAX_ITERATIONS):
        gradient = mean_field.susceptibility(coupling, lane, state)
        direction = uniform * gradient.relative()
        lengths = length * _LADDER
        controls = [project(control + each * direction, coupling.sizes, budget) for each in lengths]
        best, best_score, best_lane, best_state = best_of(controls)
        gain = best_score - score
        if gain > 0:
            control, score, lane, state = controls[best], best_score, best_lane, best_state
        length = min(lengths[best], _LONGEST) if gain > 0 else lengths[0] / _LADDER[-1]
        levelled_off = 0 < gain <= RELATIVE_GAIN * (score - uniform_score)
        if length < _SHORTEST or (levelled_off and best < len(_LADDER) - 1):
            return Ascent(control, gradient.valid and state.converged)
    return Ascent(control, False)
