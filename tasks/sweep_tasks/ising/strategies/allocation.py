"""Candidates for the best control, by ascent on belief propagation."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sweep_tasks.ising.solvers.belief import Arcs, Beliefs
from sweep_tasks.ising.solvers.mean_field import log_slopes
from sweep_tasks.ising.solvers.population import Blocks, Lane
from sweep_tasks.numerics.arrays import Floats

KEPT_ITERATIONS = (3, 6, 12, 20, 30)
_BISECTIONS = 24
_TOLERANCE, _RESPONSE_SWEEPS = 1e-2, 8


class Surrogate(NamedTuple):
    """Messages slide into states that a chain would take too long to reach. Few sweeps, or an
    opposing field, hold them back."""

    sweeps: int
    handicap: float  # beta times that field.


SURROGATES = [
    Surrogate(6, 0.0),
    Surrogate(15, 0.0),
    Surrogate(15, 0.045),
    Surrogate(15, 0.1),
    Surrogate(15, -0.045),
    Surrogate(40, 0.0),
]


def _raised(level: float, local: Floats, offsets: Floats) -> Floats:
    """What brings each node to where its gain per unit is the same, if that pays on the whole."""
    excess = np.maximum(offsets + level, 0)
    decay = np.exp(-2 * excess)
    magnetisation = np.sqrt(1 - decay)
    raised = np.maximum(excess + np.log1p(magnetisation) - local, 0)
    return (
        raised * ((local >= 0) | (magnetisation - np.tanh(local) > decay * raised)) * (excess > 0)
    )


def fill(local: Floats, amplifications: Floats, total: float) -> Floats:
    """The x >= 0 with this total that maximises sum(amplifications * tanh(local + x)).

    Unlike a gradient, it sees that a node far below 0 repays a large push and not a small one.
    """
    offsets, nodes = np.log(amplifications) / 2, np.arange(len(local))
    low, high = -offsets.max(), np.abs(local).max() + total / len(local) + 1
    under, over = np.zeros(len(local)), _raised(high, local, offsets)
    for _ in range(_BISECTIONS):
        raised = _raised(middle := (low + high) / 2, local[nodes], offsets[nodes])
        if raised.sum() > total:
            kept = raised > 0
            high, nodes, under, over = middle, nodes[kept], under[kept], raised[kept]
        else:
            low, under = middle, raised
    # Nodes that are alike cross the level together, and there may be enough for only some.
    gaps, filled = np.maximum(over - under, 0), np.zeros(len(local))
    filled[nodes] = under + np.clip(total - under.sum() - (np.cumsum(gaps) - gaps), 0, gaps)
    return filled


def _ascend(
    arcs: Arcs,
    lane: Lane,
    surrogate: Surrogate,
    control: Floats,
    by_node: Callable[[Floats], Floats],
    best: Callable[[Beliefs, Floats], Floats],
) -> Iterator[Floats]:
    """Frank and Wolfe's method. Messages start afresh each time, as a chain would: carried over,
    they would credit a control with what earlier ones had done."""
    for iteration in range(1, KEPT_ITERATIONS[-1] + 1):
        beliefs = Beliefs(arcs, lane)
        field = lane.field + by_node(control) - surrogate.handicap / lane.beta
        beliefs.propagate(field, _TOLERANCE, surrogate.sweeps)
        beliefs.respond(_TOLERANCE, _RESPONSE_SWEEPS)
        control = control + 2 / (iteration + 2) * (best(beliefs, control) - control)
        if iteration in KEPT_ITERATIONS:
            yield control


def node_controls(arcs: Arcs, lane: Lane, budget: float, surrogate: Surrogate) -> list[Floats]:
    """Shares of the budget. The lane's arrays are by node."""
    nodes, total = arcs.graph.nodes, lane.beta * budget

    def best(beliefs: Beliefs, share: Floats) -> Floats:
        return fill(beliefs.local_fields - total * share, beliefs.amplifications, total) / total

    shares = _ascend(
        arcs, lane, surrogate, np.full(nodes, 1 / nodes), lambda share: budget * share, best
    )
    return [share / share.sum() for share in shares]


def block_controls(
    arcs: Arcs, blocks: Blocks, lane: Lane, budget: float, surrogate: Surrogate
) -> list[Floats]:
    """The same for controls that treat a block's nodes alike: the share for each of its people."""

    def best(beliefs: Beliefs, _: Floats) -> Floats:
        log_gains = log_slopes(lane.beta, beliefs.local_fields) + np.log(beliefs.amplifications)
        gains = np.bincount(blocks.of_node, np.exp(log_gains - log_gains.max())) / blocks.sizes
        return (np.arange(len(gains)) == gains.argmax()) / blocks.people

    uniform = np.full(len(blocks.sizes), 1 / blocks.people.sum())
    return [
        *_ascend(arcs, lane, surrogate, uniform, lambda share: budget * share[blocks.of_node], best)
    ]
