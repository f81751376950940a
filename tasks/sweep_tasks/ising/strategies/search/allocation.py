"""Candidates for the best control, by ascent on belief propagation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sweep_tasks.ising.solvers.belief import Arcs, Beliefs
from sweep_tasks.ising.solvers.mean_field import Susceptibility
from sweep_tasks.ising.solvers.population import Blocks, UnitSetup
from sweep_tasks.numerics.arrays import Floats, Integers

# An ascent offers the control that it has after each of these iterations.
KEPT_ITERATIONS = (3, 6, 12, 20, 30)
_BISECTIONS = 24
_TOLERANCE, _RESPONSE_SWEEPS = 1e-2, 8


class Surrogate(NamedTuple):
    """A cheap model of where a chain ends up: belief propagation, truncated after some sweeps.

    Left to converge, messages slide into states that a chain would take too long to reach.
    Truncating them, or adding a field against the control, prevents that. How much is right is not
    known beforehand, so several surrogates propose controls and simulation decides.
    """

    sweeps: int
    handicap: float  # beta times the field against the control.


SURROGATES = [
    Surrogate(6, 0.0),
    Surrogate(15, 0.0),
    Surrogate(15, 0.045),
    Surrogate(15, 0.1),
    Surrogate(15, -0.045),
    Surrogate(40, 0.0),
]


def _extra_fields(water_level: float, local: Floats, offsets: Floats) -> Floats:
    """Water-filling: return the extra field that brings each node's marginal gain to a common one.

    That gain is exp(-2 * water_level). A node's own is exp(2 * offset) * (1 - m^2), where
    m = tanh(local + extra). A node gets nothing if it cannot gain that much at any m. Nor does a
    node below 0 whose whole push, across the flat part of tanh, would earn less than that rate.
    """
    depth = np.maximum(offsets + water_level, 0)
    slope = np.exp(-2 * depth)  # 1 - m^2 at the common gain.
    magnetisation = np.sqrt(1 - slope)
    target = depth + np.log1p(magnetisation)  # atanh(m), which stays finite where m rounds to 1.
    extra = np.maximum(target - local, 0)
    pays = (local >= 0) | (magnetisation - np.tanh(local) > slope * extra)
    # A product with the mask, because np.where is slower on one that follows no pattern.
    return extra * (pays & (depth > 0))


def water_fill(
    extra_fields: Callable[[float, Integers], Floats],
    levels: tuple[float, float],
    count: int,
    total: float,
) -> Floats:
    """Return the extra fields of `count` nodes at the water level where they have this total.

    `extra_fields` takes a level and some of the nodes. At the first of `levels` they get nothing,
    and at the second they get the total or more.
    """
    (low, high), nodes = levels, np.arange(count)
    # Bisect the water level. `under` and `over` are the extra fields at `low` and `high`, for the
    # `nodes` that still get something at `high`.
    under, over = np.zeros(count), extra_fields(high, nodes)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        extra = extra_fields(middle, nodes)
        if extra.sum() > total:
            kept = extra > 0
            high, nodes, under, over = middle, nodes[kept], under[kept], extra[kept]
        else:
            low, under = middle, extra
    # Nodes that are alike jump together, and what is left may be enough for only the first few.
    jumps = np.maximum(over - under, 0)
    left_for_node = total - under.sum() - (np.cumsum(jumps) - jumps)
    filled = np.zeros(count)
    filled[nodes] = under + np.clip(left_for_node, 0, jumps)
    return filled


def fill(local: Floats, amplifications: Floats, total: float) -> Floats:
    """Return the x >= 0 with this total that maximises sum(amplifications * tanh(local + x)).

    All arrays are shaped (nodes,). Unlike a gradient, this sees that a node far below 0 repays a
    large push and not a small one.
    """
    offsets = np.log(amplifications) / 2
    highest = np.abs(local).max() + total / len(local) + 1 - min(offsets.min(), 0)
    return water_fill(
        lambda level, nodes: _extra_fields(level, local[nodes], offsets[nodes]),
        (-offsets.max(), highest),
        len(local),
        total,
    )


def beliefs_under(
    arcs: Arcs,
    setup: UnitSetup,
    surrogate: Surrogate,
    control: Floats,
    tolerance: float = _TOLERANCE,
) -> Beliefs:
    """Return a surrogate's beliefs under a control field, with their amplifications.

    Messages start afresh, as a chain would. Carried over, they would credit a control with what
    earlier ones had done.
    """
    beliefs = Beliefs(arcs, setup)
    field = setup.field + control - surrogate.handicap / setup.beta
    beliefs.propagate(field, tolerance * beliefs.message_range, surrogate.sweeps)
    beliefs.respond(_TOLERANCE, _RESPONSE_SWEEPS)
    return beliefs


def ascend(share: Floats, best_reply: Callable[[Floats], Floats]) -> list[Floats]:
    """Return the shares of the budget at `KEPT_ITERATIONS` of Frank and Wolfe's method.

    Each iteration moves part of the way to the `best_reply` to the current share.
    """
    kept = []
    for iteration in range(1, KEPT_ITERATIONS[-1] + 1):
        share = share + 2 / (iteration + 2) * (best_reply(share) - share)
        if iteration in KEPT_ITERATIONS:
            kept.append(share)
    return kept


def node_controls(
    arcs: Arcs, setup: UnitSetup, budget: float, surrogate: Surrogate
) -> list[Floats]:
    """Return candidates for each node's share of the budget. The setup's units are nodes."""
    uniform, total = setup.uniform_share(np.ones(arcs.graph.nodes)), setup.beta * budget
    eligible = uniform > 0

    def best_reply(share: Floats) -> Floats:
        beliefs, reply = beliefs_under(arcs, setup, surrogate, budget * share), np.zeros(len(share))
        without_control = beliefs.local_fields - total * share
        reply[eligible] = fill(without_control[eligible], beliefs.amplifications[eligible], total)
        return reply / total

    return [share / share.sum() for share in ascend(uniform, best_reply)]


def all_on_block(blocks: Blocks, block: int) -> Floats:
    """Return the share per person, shaped (blocks,), when one block gets the whole budget."""
    share = np.zeros(len(blocks.people))
    share[block] = 1 / blocks.people[block]
    return share


def uniform_by_block(blocks: Blocks, setup: UnitSetup) -> Floats:
    """Return the even share per person, shaped (blocks,), from a setup whose units are nodes."""
    is_eligible = np.bincount(blocks.of_node, np.ones(len(blocks.of_node)) * setup.eligible) > 0
    return is_eligible / np.sum(blocks.people[is_eligible])


def all_on_best_block(blocks: Blocks, setup: UnitSetup, log_gains: Floats) -> Floats:
    """Return `all_on_block` for the eligible block whose nodes have the highest mean gain."""
    gains = Susceptibility(log_gains, valid=True).relative(setup.eligible)
    return all_on_block(blocks, int(np.argmax(np.bincount(blocks.of_node, gains) / blocks.sizes)))


def block_controls(
    arcs: Arcs, blocks: Blocks, setup: UnitSetup, budget: float, surrogate: Surrogate
) -> list[Floats]:
    """Return candidates for the share per person, shaped (blocks,). The setup's units are nodes."""

    def best_reply(share: Floats) -> Floats:
        beliefs = beliefs_under(arcs, setup, surrogate, budget * share[blocks.of_node])
        return all_on_best_block(blocks, setup, beliefs.log_gains())

    return ascend(uniform_by_block(blocks, setup), best_reply)
