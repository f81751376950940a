"""A small synthetic graph with the communities and degrees of a large one."""

from typing import TypedDict

import numpy as np

from sweep.task import Edges, Graph, UserError
from sweep_tasks.graphs.block_model import ROUNDS, Stubs, connect
from sweep_tasks.numerics.arrays import Floats, Integers

DEGREE_SAMPLES = 100
_QUICK_ROUNDS = 2


class Downscaled(TypedDict):
    """A downscaled graph, in a form that can be stored."""

    codes: Integers  # As in `Edges`.
    directed: bool
    community: Integers  # By node, numbered as in the original.
    template: Integers  # By node: the original node whose degrees it was given.
    probabilities: Floats | None  # By edge, if the original has one on each.


def edges_of(small: Downscaled) -> Edges:
    codes = small["codes"].astype(np.int64)
    return Edges(len(small["community"]), codes, small["directed"], small["probabilities"])


def closest_sample(degrees: Integers, size: int, rng: np.random.Generator) -> Integers:
    """Return `size` row numbers of `degrees`, which has a column for each direction.

    Of many random samples, it is the one whose means and deviations are closest to those of all.
    """
    samples = np.array(
        [rng.choice(len(degrees), size, replace=False) for _ in range(DEGREE_SAMPLES)]
    )
    drawn = degrees[samples]
    gaps = (drawn.mean(axis=1) - degrees.mean(axis=0), drawn.std(axis=1) - degrees.std(axis=0))
    return samples[np.argmin((gaps[0] ** 2 + gaps[1] ** 2).sum(axis=1))]


def _pick_within(groups: Integers, wanted: Integers, rng: np.random.Generator) -> Integers:
    """Return, for each of `wanted`, a random position of that value in `groups`."""
    order, counts = np.argsort(groups, kind="stable"), np.bincount(groups)
    return order[(np.cumsum(counts) - counts)[wanted] + rng.integers(counts[wanted])]


def downscale(
    graph: Graph,
    community: Integers,
    scale: float,
    probabilities: Floats | None,
    rng: np.random.Generator,
    quick: bool = False,
) -> Downscaled:
    """Return a graph that is `scale` times smaller, drawn from a degree-corrected block model.

    Communities with fewer nodes than `scale` are dropped, and the others shrink by that factor.
    Each new node takes the degrees of an original node of its community, its *template*.

    Args:
        community: Each node's community.
        probabilities: Those of the original's arcs, if they differ. A new edge takes that of a
            random arc into its target's template.
        quick: Take each community's first sample of degrees, and try less hard to place all edges.
    """
    community = community.astype(np.int64)
    sizes = np.bincount(community)
    kept = sizes >= scale
    if not kept.any():
        raise UserError(
            f"scale {scale:g} is too large: the largest community has {sizes.max():,} nodes."
        )
    arcs = kept[community[graph.sources]] & kept[community[graph.indices]]
    sources, targets = graph.sources[arcs], graph.indices[arcs]
    # Each side has the arcs' near and far ends: outgoing, and on a directed graph incoming too.
    sides = [(sources, targets), (targets, sources)] if graph.directed else [(sources, targets)]
    degrees = np.column_stack([np.bincount(ends, minlength=graph.nodes) for ends, _ in sides])

    by_community = np.split(np.argsort(community, kind="stable"), np.cumsum(sizes)[:-1])
    template = np.concatenate(
        [
            rng.permutation(members)[: round(len(members) / scale)]
            if quick
            else members[closest_sample(degrees[members], round(len(members) / scale), rng)]
            for members in by_community
            if len(members) >= scale
        ]
    )
    new_community = community[template]

    def stubs(side: int) -> Stubs:
        """Return the new half-edges. Each leads where a random arc of its community does."""
        near, far = sides[side]
        nodes = np.repeat(np.arange(len(template)), degrees[template, side])
        return Stubs(
            nodes, community[far[_pick_within(community[near], new_community[nodes], rng)]]
        )

    edges = connect(
        new_community,
        stubs(0),
        stubs(1) if graph.directed else None,
        rng,
        _QUICK_ROUNDS if quick else ROUNDS,
    )
    if not len(edges.codes):
        raise UserError(f"scale {scale:g} is too large: the downscaled graph has no edges.")
    if probabilities is not None:
        similar_arcs = _pick_within(targets, template[edges.ends()[1]], rng)
        probabilities = probabilities[arcs][similar_arcs]
    return Downscaled(
        codes=edges.codes,
        directed=graph.directed,
        community=new_community,
        template=template,
        probabilities=probabilities,
    )
