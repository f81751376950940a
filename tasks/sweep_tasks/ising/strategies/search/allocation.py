"""Candidates for the best control, by ascent on belief propagation."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sweep_tasks.ising.solvers.belief import Arcs, Beliefs
from sweep_tasks.ising.solvers.population import Blocks, UnitSetup
from sweep_tasks.numerics.arrays import Floats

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


def fill(local: Floats, amplifications: Floats, total: float) -> Floats:
    """Return the x >= 0 with this total that maximises sum(amplifications * tanh(local + x)).

    All arrays are shaped (nodes,). Unlike a gradient, this sees that a node far below 0 repays a
    large push and not a small one.
    """
    offsets, nodes = np.log(amplifications) / 2, np.arange(len(local))
    # Bisect the water level. `under` and `over` are the extra fields at `low` and `high`, for the
    # `nodes` that still get something at `high`.
    low, high = -offsets.max(), np.abs(local).max() + total / len(local) + 1
    under, over = np.zeros(len(local)), _extra_fields(high, local, offsets)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        extra = _extra_fields(middle, local[nodes], offsets[nodes])
        if extra.sum() > total:
            kept = extra > 0
            high, nodes, under, over = middle, nodes[kept], under[kept], extra[kept]
        else:
            low, under = middle, extra
    # Nodes that are alike jump together, and what is left may be enough for only the first few.
    jumps = np.maximum(over - under, 0)
    left_for_node = total - under.sum() - (np.cumsum(jumps) - jumps)
    filled = np.zeros(len(local))
    filled[nodes] = under + np.clip(left_for_node, 0, jumps)
    return filled


def _ascend(
    arcs: Arcs,
    setup: UnitSetup,
    surrogate: Surrogate,
    share: Floats,
    field_by_node: Callable[[Floats], Floats],
    best_reply: Callable[[Beliefs, Floats], Floats],
) -> Iterator[Floats]:
    """Yield the shares of the budget at `KEPT_ITERATIONS` of Frank and Wolfe's method.

    Each iteration finds the beliefs under the current share, and moves part of the way to the
    `best_reply` to them. Messages start afresh each time, as a chain would. Carried over, they
    would credit a control with what earlier ones had done.
    """
    for iteration in range(1, KEPT_ITERATIONS[-1] + 1):
        beliefs = Beliefs(arcs, setup)
        field = setup.field + field_by_node(share) - surrogate.handicap / setup.beta
        beliefs.propagate(field, _TOLERANCE, surrogate.sweeps)
        beliefs.respond(_TOLERANCE, _RESPONSE_SWEEPS)
        share = share + 2 / (iteration + 2) * (best_reply(beliefs, share) - share)
        if iteration in KEPT_ITERATIONS:
            yield share


def node_controls(
    arcs: Arcs, setup: UnitSetup, budget: float, surrogate: Surrogate
) -> list[Floats]:
    """Return candidates for each node's share of the budget. The setup's units are nodes."""
    nodes, total = arcs.graph.nodes, setup.beta * budget

    def best_reply(beliefs: Beliefs, share: Floats) -> Floats:
        without_control = beliefs.local_fields - total * share
        return fill(without_control, beliefs.amplifications, total) / total

    uniform = np.full(nodes, 1 / nodes)
    shares = _ascend(arcs, setup, surrogate, uniform, lambda share: budget * share, best_reply)
    return [share / share.sum() for share in shares]


def all_on_block(blocks: Blocks, block: int) -> Floats:
    """Return the share per person, shaped (blocks,), when one block gets the whole budget."""
    share = np.zeros(len(blocks.people))
    share[block] = 1 / blocks.people[block]
    return share


def block_controls(
    arcs: Arcs, blocks: Blocks, setup: UnitSetup, budget: float, surrogate: Surrogate
) -> list[Floats]:
    """Return candidates for the share per person, shaped (blocks,). The setup's units are nodes."""

    def field_by_node(share: Floats) -> Floats:
        return budget * share[blocks.of_node]

    def best_reply(beliefs: Beliefs, _: Floats) -> Floats:
        log_gains = beliefs.log_gains()
        gains = np.bincount(blocks.of_node, np.exp(log_gains - log_gains.max())) / blocks.sizes
        return all_on_block(blocks, int(gains.argmax()))

    uniform = np.full(len(blocks.sizes), 1 / blocks.people.sum())
    return [*_ascend(arcs, setup, surrogate, uniform, field_by_node, best_reply)]
