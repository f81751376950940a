"""A model's rule in terms of single arcs and nodes, from which whole outbreaks can be drawn."""

from typing import NamedTuple

from sweep_tasks.numerics.arrays import Floats


class Transmission(NamedTuple):
    """Which arcs pass activity on, and how many must do so before a node turns active.

    By default each arc is tried once, with its own probability, and one success is enough.

    Attributes:
        symmetric: Whether the two directions of an undirected edge have the same probability.
        one_arc_per_target: Whether at most one of the arcs into a node succeeds.
        recovery: The chance that a node stops after each round. Until then it tries its arcs again.
        needed: Shape (nodes,): how many in-neighbours must reach each node. It is rounded up, and
            is never under 1. With it every arc succeeds, whatever its probability.
        needed_sd: Shape (nodes,): the standard deviation of normal noise that each cascade adds to
            `needed`, before the rounding.
    """

    symmetric: bool = False
    one_arc_per_target: bool = False
    recovery: float = 1.0
    needed: Floats | None = None
    needed_sd: Floats | None = None
