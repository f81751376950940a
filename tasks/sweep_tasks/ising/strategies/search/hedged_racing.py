"""A race for one control that serves several scenarios.

Each scenario first has a race of its own, and a *yardstick* measures what that winner gains. Joint
candidates then meet in two stages, as in `racing.py`, but each is run in every scenario. Its merit
is its least share of the yardsticks, or its mean gain. The uniform control always comes first among
the shares, because gains are measured from it.
"""

import itertools
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from sweep.task import Hedge, Step, step
from sweep_tasks.hedging import Weighing
from sweep_tasks.ising.solvers.belief import Arcs, arcs_of
from sweep_tasks.ising.solvers.metropolis_kernel import FEW_FIELDS, MEMBERS
from sweep_tasks.ising.solvers.population import Field, PackedCondition, Population
from sweep_tasks.ising.strategies.common.controls import Control, plan_uniform
from sweep_tasks.ising.strategies.search import allocation, joint_allocation
from sweep_tasks.ising.strategies.search.racing import (
    Course,
    Shares,
    as_shares,
    plan_race,
    setup_by_node,
)
from sweep_tasks.ising.system.coarse import stand_in_blocks
from sweep_tasks.ising.system.system import Stream
from sweep_tasks.numerics.arrays import Floats

# The least of several noisy shares needs more chains than one gain does. These fill 128 lanes.
_FIRST_MEMBERS, _FINAL_MEMBERS = 4, 8
_FEWEST_YARDSTICK_RUNS = 4
_OWN_CONTROLS = 6  # The most scenarios whose own controls enter.
_LEADERS = 4
_TIE_ERRORS, _TIE_BREAK = 2.0, 1e-6
_HARM_ERRORS = 3.0  # A loss against uniform counts if it is over this many standard errors.

# For each scenario, its trial runs. Each has the magnetisation under every share.
TrialRuns = list[list[Floats]]


class Scenario(TypedDict):
    """What the search for candidates knows of one scenario."""

    arcs: Arcs
    population: Population
    condition: PackedCondition
    own: Control


def _gains(trial_runs: TrialRuns) -> tuple[Floats, Floats]:
    """Return the gains, shaped (shares, scenarios), and their typical error in each scenario."""
    runs = [np.array(each) - np.array(each)[:, :1] for each in trial_runs]
    errors = [np.sqrt(each[:, 1:].var(axis=0, ddof=1).mean() / len(each)) for each in runs]
    return np.array([each.mean(axis=0) for each in runs]).T, np.array(errors)


def _own_gains(yardsticks: TrialRuns) -> tuple[Floats, Floats]:
    gains, errors = _gains(yardsticks)
    return gains[1], errors


def _merits(trial_runs: TrialRuns, yardsticks: TrialRuns, hedge: Hedge) -> Floats:
    """Return each share's merit.

    A scenario in which little can be gained has no say in the least share. A control must still
    not do clear harm there.
    """
    gains, errors = _gains(trial_runs)
    own_gains, own_errors = _own_gains(yardsticks)
    weighing = Weighing(hedge, own_gains, own_errors)
    merits, counted = weighing.merit(gains), weighing.counted
    if hedge == "mean":
        return merits
    if counted.any():
        # The least of many noisy shares is likely to be under uniform's exact 0. A control that
        # loses nowhere by more than noise ties with uniform, and its mean share breaks the tie.
        ties = (merits <= 0) & np.all(gains >= -_TIE_ERRORS * errors, axis=1)
        mean_shares = np.mean(gains[:, counted] / own_gains[counted], axis=1)
        merits = np.where(ties, _TIE_BREAK * mean_shares, merits)
    harms = (gains < -_HARM_ERRORS * errors) & ~counted
    return np.where(harms.any(axis=1), -np.inf, merits)


def _best_mixture(gains: Floats) -> Floats:
    """Return the weights of the rows whose weighted mean has the highest least entry."""
    from scipy.optimize import linprog  # Slow to import, and most runs do not need it.

    count, scenarios = gains.shape
    found = linprog(  # The unknowns are the weights, and then that least entry.
        c=np.append(np.zeros(count), -1),
        A_ub=np.column_stack([-gains.T, np.ones(scenarios)]),
        b_ub=np.zeros(scenarios),
        A_eq=[np.append(np.ones(count), 0)],
        b_eq=[1],
        bounds=[(0, None)] * count + [(None, None)],
    )
    return np.maximum(found.x[:-1], 0)


@step("ising.yardstick_shares", stored=False)
def yardstick_shares(*, population: Population, controls: list[Control], by_block: bool) -> Shares:
    """Return the controls in the form that a trial run takes."""
    return as_shares(population, controls, by_block)


@step(
    "ising.hedged_candidates", stored=False, memory=lambda size: 60 * size.arcs + 600 * size.nodes
)
def hedged_candidates(
    *,
    scenarios: list[Scenario],
    yardsticks: TrialRuns,
    budget: float,
    surrogate: allocation.Surrogate,
    by_block: bool,
    hedge: Hedge,
) -> Shares:
    """Return the controls that a joint ascent on one surrogate passes through."""
    cases = [
        joint_allocation.Case(
            each["arcs"],
            setup_by_node(each["population"], each["condition"], by_block),
            as_shares(each["population"], [each["own"]], by_block)[0],
            gain,
            error,
        )
        for each, gain, error in zip(scenarios, *_own_gains(yardsticks), strict=True)
    ]
    blocks = stand_in_blocks(scenarios[0]["population"].blocks.people) if by_block else None
    surrogate = allocation.Surrogate(*surrogate)
    return joint_allocation.hedged_controls(cases, blocks, budget, surrogate, hedge)


@step("ising.hedged_entrants", stored=False)
def hedged_entrants(
    *,
    population: Population,
    uniform: Control,
    own: list[Control],
    found: list[Shares],
    by_block: bool,
) -> Shares:
    """Return uniform, the average of the scenarios' own controls, some of those, and `found`."""
    even, *shares = as_shares(population, [uniform, *own], by_block)
    some = np.unique(np.linspace(0, len(shares) - 1, _OWN_CONTROLS).round().astype(int))
    return [even, np.mean(shares, axis=0), *(shares[i] for i in some), *itertools.chain(*found)]


@step("ising.hedged_finalists", version=2, stored=False)
def hedged_finalists(
    *, shares: Shares, trial_runs: TrialRuns, yardsticks: TrialRuns, hedge: Hedge
) -> Shares:
    """Return the first two shares, the leaders, and blends of them.

    One more blend is the best there is if gains mix as controls do. It can join entrants that each
    fail somewhere.
    """
    order = np.argsort(-_merits(trial_runs, yardsticks, hedge), kind="stable")
    leaders = [shares[position] for position in order[:_LEADERS]]
    own_gains, errors = _own_gains(yardsticks)
    if (counted := Weighing(hedge, own_gains, errors).counted).any():
        weights = _best_mixture(_gains(trial_runs)[0][:, counted] / own_gains[counted])
        leaders.insert(0, np.average(shares, axis=0, weights=weights))
    blends = [np.mean(leaders, axis=0)]
    blends += [(first + second) / 2 for first, second in itertools.combinations(leaders, 2)]
    return (shares[:2] + leaders + blends)[:FEW_FIELDS]


@step("ising.hedged_winner", version=2)
def hedged_winner(
    *, shares: Shares, trial_runs: TrialRuns, yardsticks: TrialRuns, hedge: Hedge, by_block: bool
) -> Control:
    """Return the control with the highest merit."""
    best = int(_merits(trial_runs, yardsticks, hedge).argmax())
    note = None if best else "no control that was tried beats uniform over these scenarios"
    return Control(share=Field(shares[best], by_node=not by_block), converged=True, note=note)


def _plan_yardstick(course: Course, own: Step) -> list[Step]:
    shares = yardstick_shares(
        population=course.system.structure.population,
        controls=[plan_uniform(course.system), own],
        by_block=course.by_block,
    )
    runs = max(len(course.lattices), _FEWEST_YARDSTICK_RUNS)
    lattices = [*itertools.islice(itertools.cycle(course.lattices), runs)]
    return course._replace(lattices=lattices).stage(shares, Stream.YARDSTICK, MEMBERS)


def plan_hedged_race(courses: Sequence[Course], hedge: Hedge) -> Step:
    """Plan the winner over the scenarios that these courses are in."""
    system, budget, _, _, by_block = courses[0]
    own = [*map(plan_race, courses)]
    judging: dict[str, Any] = {"yardsticks": [*map(_plan_yardstick, courses, own)], "hedge": hedge}
    scenarios = [
        {
            "arcs": arcs_of(graph=course.graph),
            "population": course.system.structure.population,
            "condition": course.system.condition(),
            "own": control,
        }
        for course, control in zip(courses, own, strict=True)
    ]
    found = [
        hedged_candidates(
            scenarios=scenarios, budget=budget, surrogate=each, by_block=by_block, **judging
        )
        for each in allocation.SURROGATES
    ]
    first = hedged_entrants(
        population=system.structure.population,
        uniform=plan_uniform(system),
        own=own,
        found=found,
        by_block=by_block,
    )
    runs = [course.stage(first, Stream.FIRST_STAGE, _FIRST_MEMBERS) for course in courses]
    final = hedged_finalists(shares=first, trial_runs=runs, **judging)
    runs = [course.stage(final, Stream.FINAL_STAGE, _FINAL_MEMBERS) for course in courses]
    return hedged_winner(shares=final, trial_runs=runs, by_block=by_block, **judging)
