"""A degree-corrected stochastic block model, as a simple graph."""

from typing import NamedTuple

import numpy as np

from sweep.task import Edges
from sweep_tasks.numerics.arrays import Integers

ROUNDS = 30
# After this many rounds, a stub that wants another block accepts any stub that does so too.
_CHOOSY_ROUNDS = 3


class Stubs(NamedTuple):
    """Half-edges: a node has one per unit of degree, each wanting a partner in some block."""

    nodes: Integers
    wanted: Integers

    def take(self, positions: Integers) -> "Stubs":
        return Stubs(self.nodes[positions], self.wanted[positions])


def _pair(left: Integers, right: Integers, rng: np.random.Generator) -> tuple[Integers, Integers]:
    """Pair equal keys at random, as many as possible. Return their positions on each side."""

    def numbered(keys: Integers) -> tuple[Integers, Integers]:
        """Return a random order by key, and tickets for it: the key, and the place among equals."""
        order = rng.permutation(len(keys))
        order = order[np.argsort(keys[order], kind="stable")]
        keys = keys[order]
        return order, keys * 2**32 + np.arange(len(keys)) - np.searchsorted(keys, keys)

    dense = np.unique(np.concatenate([left, right]), return_inverse=True)[1]
    left_order, left_tickets = numbered(dense[: len(left)])
    right_order, right_tickets = numbered(dense[len(left) :])
    _, lefts, rights = np.intersect1d(left_tickets, right_tickets, True, return_indices=True)
    return left_order[lefts], right_order[rights]


def connect(
    block_of_node: Integers,
    out: Stubs,
    into: Stubs | None,
    rng: np.random.Generator,
    rounds: int = ROUNDS,
    existing: Edges | None = None,
) -> Edges:
    """Return the edges that come of joining stubs at random, each to one of the block it wants.

    A directed graph has its arcs' tails in `out` and their heads in `into`. Without `into` the
    graph is undirected, and `out` holds every stub.

    Stubs that would repeat an edge or make a loop try again with each other, for up to `rounds`
    rounds. Those that cannot be placed, as in a block too small for its degrees, are dropped. Any
    `existing` edges are not repeated either, and are among those returned.
    """
    nodes, blocks, directed = len(block_of_node), block_of_node.max() + 1, into is not None
    block_of_node = block_of_node.astype(np.int64)
    stubs = out if into is None else Stubs(*map(np.concatenate, zip(out, into, strict=True)))
    leaving = np.arange(len(stubs.nodes)) < len(out.nodes)
    codes = existing.codes if existing else np.empty(0, np.int64)  # The edges so far, sorted.
    for attempt in range(rounds):
        if not len(stubs.nodes):
            break
        own, choosy = block_of_node[stubs.nodes], attempt < _CHOOSY_ROUNDS
        within = own == stubs.wanted
        if not directed:
            # Split the stubs into two sides: by their blocks' order where that tells, else by lot.
            leaving = np.where(
                within | (not choosy), rng.random(len(own)) < 0.5, own < stubs.wanted
            )
        # Two stubs can be joined if they are on opposite sides and have the same key.
        keys = np.where(leaving, own * blocks + stubs.wanted, stubs.wanted * blocks + own)
        keys = np.where(within | choosy, keys, -1)
        lefts, rights = _pair(keys[leaving], keys[~leaving], rng)
        lefts, rights = np.flatnonzero(leaving)[lefts], np.flatnonzero(~leaving)[rights]
        proposed = Edges.codes_of(stubs.nodes[lefts], stubs.nodes[rights], directed)
        proposed, first = np.unique(proposed, return_index=True)
        # Both are sorted, and np.isin would hash all the edges again in every round.
        places = np.searchsorted(codes, proposed)
        new = np.append(codes, -1)[places] != proposed
        new &= stubs.nodes[lefts[first]] != stubs.nodes[rights[first]]
        codes = np.insert(codes, places[new], proposed[new])
        joined = np.append(lefts[first[new]], rights[first[new]])
        waiting = np.delete(np.arange(len(own)), joined)
        stubs, leaving = stubs.take(waiting), leaving[waiting]
    return Edges(nodes, codes, directed)
