"""A guess at the ties that a network's data lacks, drawn from its degrees and communities."""

import numpy as np

from sweep.task import Edges, UserError
from sweep_tasks.graphs.block_model import Stubs, connect
from sweep_tasks.graphs.louvain import louvain_communities
from sweep_tasks.numerics.arrays import Floats, Integers

# A degree that fewer nodes have than this says little, and is mostly taken at face value.
_NODES_FOR_A_TREND = 20
_ATTEMPTS, _ROUNDS = 100, 3


def propensities(degrees: Integers) -> Floats:
    """Return a weight for each node, in proportion to the number of ties that it likely lacks.

    If every tie is lost with the same chance, a node that is seen with d ties lacks, on average, a
    constant times (d + 1) n(d + 1) / n(d), where n counts the nodes of each degree (Robbins's
    formula). So a node that is seen with no tie gains some, and a hub gains in proportion to d.
    """
    counts = np.append(np.bincount(degrees), 0)
    expected = (degrees + 1) * counts[degrees + 1] + _NODES_FOR_A_TREND * degrees
    return expected / (counts[degrees] + _NODES_FOR_A_TREND)


def _members_drawn(
    community: Integers, weights: Floats, wanted: Integers, rng: np.random.Generator
) -> Integers:
    """Return a member of each of the `wanted` communities, drawn in proportion to its weight."""
    order = np.argsort(community, kind="stable")
    cumulative = np.append(0, np.cumsum(weights[order]))
    starts = np.append(0, np.cumsum(np.bincount(community)))
    low, high = cumulative[starts[wanted]], cumulative[starts[wanted + 1]]
    places = np.searchsorted(cumulative, rng.uniform(low, high), side="right") - 1
    return order[np.minimum(places, starts[wanted + 1] - 1)]


def _with_weights(recorded: Edges, codes: Integers, rng: np.random.Generator) -> Edges:
    """Return all the edges. A new one takes the weight of a recorded one, drawn at random."""
    weights = None
    if recorded.weights is not None:
        weights = rng.choice(recorded.weights, len(codes))
        weights[np.searchsorted(codes, recorded.codes)] = recorded.weights
    return Edges(recorded.nodes, codes.astype(np.int64), recorded.directed, weights)


def with_missing_ties(recorded: Edges, share: float, rng: np.random.Generator) -> Edges:
    """Return the graph with so many new ties that they are this share of all its ties.

    Each joins the same two communities as a random recorded tie. Raises UserError if the
    communities have no room for them.
    """
    graph, total = recorded.graph(), round(len(recorded.codes) / (1 - share))
    pairs = graph.nodes * (graph.nodes - 1) // (1 if recorded.directed else 2)
    if total > pairs:
        raise UserError(f"{share:g} is too large: it makes {total:,} ties, of {pairs:,} possible.")
    community = louvain_communities(graph).astype(np.int64)
    sources, targets = recorded.ends()
    sending, receiving = propensities(graph.degrees), propensities(graph.in_degrees)
    edges = recorded
    # Some stubs find no partner that they lack already. Those ties are drawn again.
    for _ in range(_ATTEMPTS):
        if not (lacking := total - len(edges.codes)):
            break
        models = rng.integers(len(sources), size=lacking)
        near, far = community[sources[models]], community[targets[models]]
        out = Stubs(_members_drawn(community, sending, near, rng), far)
        into = Stubs(_members_drawn(community, receiving, far, rng), near)
        if recorded.directed:
            edges = connect(community, out, into, rng, _ROUNDS, edges)
        else:
            both = Stubs(*map(np.concatenate, zip(out, into, strict=True)))
            edges = connect(community, both, None, rng, _ROUNDS, edges)
    if len(edges.codes) < total:
        raise UserError(
            f"{share:g} is too large: the graph is so dense that only {len(edges.codes):,} of the "
            f"{total:,} ties found room."
        )
    return _with_weights(recorded, edges.codes, rng)
