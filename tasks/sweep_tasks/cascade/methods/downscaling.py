"""A small synthetic graph with the communities and degrees of a large one, and the way back."""

from typing import Literal, TypedDict

import numpy as np

from sweep.task import Edges, Graph, UserError
from sweep_tasks.graphs.block_model import ROUNDS, Stubs, connect
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

DEGREE_SAMPLES = 100
_QUICK_ROUNDS = 2
Upscaling = Literal["top", "rank"]


class Downscaled(TypedDict):
    codes: Integers  # As in `Edges`.
    directed: bool
    community: Integers  # By node, numbered as in the original.
    template: Integers  # By node: the original node whose degrees it was given.
    probabilities: Floats | None  # By edge, if the original has one on each.


def edges_of(small: Downscaled) -> Edges:
    codes = small["codes"].astype(np.int64)
    return Edges(len(small["community"]), codes, small["directed"], small["probabilities"])


def closest_sample(degrees: Integers, size: int, rng: np.random.Generator) -> Integers:
    """Of many samples of rows, the one whose means and deviations are closest to those of all."""
    samples = np.array(
        [rng.choice(len(degrees), size, replace=False) for _ in range(DEGREE_SAMPLES)]
    )
    drawn = degrees[samples]
    gaps = (drawn.mean(axis=1) - degrees.mean(axis=0), drawn.std(axis=1) - degrees.std(axis=0))
    return samples[np.argmin((gaps[0] ** 2 + gaps[1] ** 2).sum(axis=1))]


def _pick_within(groups: Integers, wanted: Integers, rng: np.random.Generator) -> Integers:
    """For each of `wanted`, a random position of that value in `groups`."""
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
    """Communities with fewer nodes than `scale` are dropped. The others shrink by that factor.

    If `quick`, a community's first sample of degrees is taken, and stubs get few tries.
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
    sides = [(sources, targets), (targets, sources)][: 1 + graph.directed]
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
    own = community[template]

    def stubs(side: int) -> Stubs:
        """Each wants the community at the far end of a random arc of its own community."""
        near, far = sides[side]
        nodes = np.repeat(np.arange(len(template)), degrees[template, side])
        return Stubs(nodes, community[far[_pick_within(community[near], own[nodes], rng)]])

    edges = connect(
        own, stubs(0), stubs(1) if graph.directed else None, rng, _QUICK_ROUNDS if quick else ROUNDS
    )
    if not len(edges.codes):
        raise UserError(f"scale {scale:g} is too large: the downscaled graph has no edges.")
    if probabilities is not None:
        like = _pick_within(targets, template[edges.ends()[1]], rng)
        probabilities = probabilities[arcs][like]
    return Downscaled(
        codes=edges.codes,
        directed=graph.directed,
        community=own,
        template=template,
        probabilities=probabilities,
    )


class Ranking:
    """The nodes of each community, from the most central."""

    def __init__(self, community: Integers, order: Integers) -> None:
        self.community, self.sizes = community.astype(np.int64), np.bincount(community)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.nodes = order[np.argsort(community[order], kind="stable")]

    def ranks(self) -> Integers:
        return np.argsort(self.nodes) - self.starts[self.community]


def upscale(
    communities: Integers, ranks: Integers | None, scale: float, original: Ranking
) -> Nodes:
    """`scale` nodes of the original for each seed, given the seeds' communities and ranks there.

    Rank r stands for the original's ranks from r * scale up to (r + 1) * scale. Without ranks, the
    seeds of a community stand for its top nodes.
    """
    if ranks is None:
        communities = np.sort(communities)
        ranks = np.arange(len(communities)) - np.searchsorted(communities, communities)
    first, stop = (
        np.minimum(np.rint(rank * scale).astype(np.int64), original.sizes[communities])
        for rank in (ranks, ranks + 1)
    )
    counts = stop - first
    offsets = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    positions = np.repeat(original.starts[communities] + first, counts) + offsets
    return original.nodes[positions].astype(np.uint32)
