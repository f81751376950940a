"""Candidates for one control that serves several scenarios, by ascent on belief propagation.

Each iteration replies to a weighted sum of the scenarios' gains, and then shifts weight to those
that lag.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from sweep.task import Hedge
from sweep_tasks.hedging import Weighing
from sweep_tasks.ising.solvers.belief import Arcs, Beliefs
from sweep_tasks.ising.solvers.population import Blocks, UnitSetup
from sweep_tasks.ising.strategies.search import allocation
from sweep_tasks.ising.strategies.search.allocation import Surrogate
from sweep_tasks.numerics.arrays import Floats, Integers

_FIELDS_TRIED = 16  # For each node. Averaging over the iterations fills in between them.
_PACE = 0.25
_TOLERANCE = 2e-3  # Finer than for one scenario, as the weights follow small differences in M.
# A surrogate's gain for a scenario's own control is trusted up to this factor of the simulated one.
_TRUSTED_FACTOR = 3.0
_LEVELS = 40.0  # The range of water levels, as the log of a ratio of marginal gains.


class Case(NamedTuple):
    """One scenario, on the nodes of a graph."""

    arcs: Arcs
    setup: UnitSetup
    own_share: Floats  # The control that was made for this scenario alone.
    own_gain: float  # What that gains in simulation.
    own_error: float


def joint_fill(gains: Floats, fields: Floats, total: float) -> Floats:
    """Return a field for each node, with this total and the highest sum of gains.

    Args:
        gains: What each node gains from each of the fields, shaped (nodes, fields).
        fields: Ascending from 0. The last is at least the total's mean over the nodes.
    """
    steepest = np.max(gains[:, 1:] / fields[1:])
    if not steepest > 0:  # Every node is saturated.
        return np.full(len(gains), total / len(gains))
    relative, costs = (gains / steepest).astype(np.float32), fields.astype(np.float32)

    def extra_fields(level: float, nodes: Integers) -> Floats:
        if level >= _LEVELS:
            return np.full(len(nodes), fields[-1])
        return fields[np.argmax(relative[nodes] - np.float32(np.exp(-level)) * costs, axis=1)]

    return allocation.water_fill(extra_fields, (0, _LEVELS), len(gains), total)


def _fields_to_try(cases: Sequence[Case], budget: float, uniform: Floats) -> Floats:
    """Return 0 and a geometric range, from below the uniform field to above any scenario's own."""
    largest = min(2 * max(uniform.max(), *(case.own_share.max() for case in cases)), 1)
    return budget * np.append(0, np.geomspace(uniform.max() / 2, largest, _FIELDS_TRIED - 1))


def hedged_controls(
    cases: Sequence[Case], blocks: Blocks | None, budget: float, surrogate: Surrogate, hedge: Hedge
) -> list[Floats]:
    """Return candidates for the share per person: by block if there are `blocks`, else by node."""
    first = cases[0].setup
    if blocks:
        uniform = allocation.uniform_by_block(blocks, first)
    else:
        uniform = first.uniform_share(np.ones(len(first.field)))
    eligible, fields = uniform > 0, _fields_to_try(cases, budget, uniform)

    def beliefs_of(case: Case, share: Floats) -> Beliefs:
        control = budget * (share[blocks.of_node] if blocks else share)
        return allocation.beliefs_under(case.arcs, case.setup, surrogate, control, _TOLERANCE)

    baselines = np.array([beliefs_of(case, uniform).magnetisation() for case in cases])
    foreseen = [beliefs_of(case, case.own_share).magnetisation() for case in cases] - baselines
    simulated, errors = np.array([(case.own_gain, case.own_error) for case in cases]).T
    ratios = np.divide(foreseen, simulated, out=np.ones(len(cases)), where=simulated > 0)
    ratios = ratios.clip(1 / _TRUSTED_FACTOR, _TRUSTED_FACTOR)
    weighing = Weighing(hedge, simulated * ratios, errors * ratios)

    def best_reply(share: Floats) -> Floats:
        reached, log_gains = [], []
        table = np.zeros((0 if blocks else np.count_nonzero(eligible), len(fields)))
        for case, weight in zip(cases, weighing.weights, strict=True):
            beliefs = beliefs_of(case, share)
            reached.append(beliefs.magnetisation())
            if weight and blocks:
                log_gains.append(np.log(weight) + beliefs.log_gains())
            elif weight:
                beta = case.setup.beta
                local = (beliefs.local_fields - beta * budget * share)[eligible]
                opinions = np.tanh(local[:, None] + beta * fields)
                scale = weight * beliefs.amplifications[eligible]
                table += scale[:, None] * (opinions - opinions[:, :1])
        weighing.update(reached - baselines, _PACE)
        if blocks:
            return allocation.all_on_best_block(blocks, first, logsumexp(log_gains, axis=0))
        reply = np.zeros(len(share))
        reply[eligible] = joint_fill(table, fields, budget)
        return reply / reply.sum()

    return allocation.ascend(uniform, best_reply)[1:]  # The weights have hardly moved by the first.
