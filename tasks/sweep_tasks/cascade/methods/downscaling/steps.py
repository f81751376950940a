"""The steps that downscale a graph, and that upscale the seed sets found on it."""

from typing import TYPE_CHECKING

import numpy as np

from sweep.task import Graph, Network, Partition, UserError, step, value_now
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.downscaling import small_graph, upscaling
from sweep_tasks.cascade.methods.downscaling.small_graph import Downscaled, edges_of
from sweep_tasks.cascade.methods.downscaling.upscaling import Ranking
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.campaign import Campaign
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.registry import ModelArgument, cascade_of
from sweep_tasks.cascade.streams import Stream, generator
from sweep_tasks.graphs.partitions import COMMUNITIES, default_communities
from sweep_tasks.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    import networkx


@step("cascade.downscale", memory=lambda size: 50 * size.arcs)
def downscale(
    *,
    graph: Graph,
    communities: Partition,
    scale: float,
    probabilities: Floats | None,
    seed: list[int],
    quick: bool = False,
) -> Downscaled:
    """Return a synthetic graph that is `scale` times smaller: see `small_graph.downscale`."""
    of_node = communities["of_node"]
    return small_graph.downscale(graph, of_node, scale, probabilities, generator(seed), quick)


def downscale_now(network: Network, scale: float, random_seed: int) -> "networkx.Graph":
    """Return the first replicate's downscaled graph as a NetworkX graph, without a run."""
    import networkx  # Slow to import, and a run does not need it.

    if not scale >= 1:
        raise UserError(f"scale should be 1 or more, not {scale!r}.")
    planned = downscale(
        graph=network.graph,
        communities=COMMUNITIES[default_communities(network)](graph=network.graph),
        scale=scale,
        probabilities=network.arc_weights,
        seed=Stream.DOWNSCALING.seed(random_seed, replicate=0),
    )
    small: Downscaled = value_now(planned)
    result = networkx.DiGraph() if small["directed"] else networkx.Graph()
    result.add_nodes_from((n, {"community": c}) for n, c in enumerate(small["community"].tolist()))
    pairs = np.column_stack(edges_of(small).ends()).tolist()
    if (weights := small["probabilities"]) is None:
        result.add_edges_from(pairs)
    else:
        result.add_weighted_edges_from(
            (*p, w) for p, w in zip(pairs, weights.tolist(), strict=True)
        )
    return result


@step("cascade.downscaled_graph", stored=False)
def downscaled_graph(*, small: Downscaled) -> Graph:
    """Return the small graph in the form that kernels read."""
    return edges_of(small).graph()


@step("cascade.downscaled_model", version=2, stored=False)
def downscaled_cascade(
    *,
    small: Downscaled,
    model: ModelArgument,
    p: float | None,
    rounds: int | None = None,
    attendance: float | None = None,
) -> Cascade:
    """Return the model applied to the small graph."""
    graph = edges_of(small).graph()
    campaign = Campaign.of(graph.nodes, rounds=rounds, attendance=attendance)
    return cascade_of(graph, model, p if graph.weights is None else graph.weights, campaign)


@step("cascade.upscale")
def upscale(
    *,
    found: Found,
    small: Downscaled,
    small_order: Integers | None,
    communities: Partition,
    order: Integers,
    scale: float,
    count: int,
) -> Found:
    """Return the sets `found` on the small graph, as sets of at most `count` original nodes.

    `order` and `small_order` have each graph's nodes from the most central. A seed becomes the
    nodes of matching rank in its community or, without `small_order`, its community's top nodes.
    """
    original, community = Ranking(communities["of_node"], order), small["community"]
    ranks = None if small_order is None else Ranking(community, small_order).ranks()
    sets = [
        upscaling.upscale(
            community[seeds], None if ranks is None else ranks[seeds], scale, original
        )
        for seeds in fronts.unpack(found["sets"])
    ]
    # Rounding can leave a set a few seeds over the limit, or with none.
    return Found(sets=fronts.pack([seeds[:count] for seeds in sets if len(seeds)]))
