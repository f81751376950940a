"""The steps that downscale a graph, compare it with the original, and upscale seed sets."""

from typing import Any

import numpy as np

from sweep.task import Graph, Network, Partition, Rows, UserError, step, value_now
from sweep_tasks.cascade.methods import downscaling, fronts
from sweep_tasks.cascade.methods.downscaling import Downscaled, Ranking, edges_of
from sweep_tasks.cascade.methods.search_steps import Found
from sweep_tasks.cascade.models.model import Cascade, Model
from sweep_tasks.cascade.models.sampling import Purpose, generator, seed_of
from sweep_tasks.graphs.partitions import COMMUNITIES, default_communities
from sweep_tasks.numerics.arrays import Floats, Integers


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
    of_node = communities["of_node"]
    return downscaling.downscale(graph, of_node, scale, probabilities, generator(seed), quick)


def downscale_now(network: Network, scale: float, random_seed: int) -> Any:
    """The first replicate's graph, as NetworkX's, without a plan."""
    import networkx

    if not scale >= 1:
        raise UserError(f"scale should be 1 or more, not {scale!r}.")
    planned = downscale(
        graph=network.graph,
        communities=COMMUNITIES[default_communities(network)](graph=network.graph),
        scale=scale,
        probabilities=network.arc_weights,
        seed=seed_of(0, Purpose.DOWNSCALING, random_seed),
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
    return edges_of(small).graph()


@step("cascade.downscaled_model", stored=False)
def downscaled_cascade(*, small: Downscaled, model: Model, p: float | None) -> Cascade:
    graph = edges_of(small).graph()
    return Cascade.of(graph, model, p if graph.weights is None else graph.weights)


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
    """Without `small_order`, seeds become the top nodes of their communities."""
    original, community = Ranking(communities["of_node"], order), small["community"]
    ranks = None if small_order is None else Ranking(community, small_order).ranks()
    sets = [
        downscaling.upscale(
            community[seeds], None if ranks is None else ranks[seeds], scale, original
        )
        for seeds in fronts.unpack(found["sets"])
    ]
    # Rounding can leave a set a few seeds over the limit, or with none.
    return Found(sets=fronts.pack([seeds[:count] for seeds in sets if len(seeds)]))


def _degrees(graph: Graph) -> Integers:
    return graph.degrees + (graph.in_degrees if graph.directed else 0)


def power_law_exponent(degrees: Integers) -> float | None:
    """The continuous maximum-likelihood estimate, from the smallest degree above 0."""
    degrees = degrees[degrees > 0]
    mean_log = float(np.log(degrees / degrees.min()).mean())
    return 1 + 1 / mean_log if mean_log else None


def _shape(degrees: Integers, prefix: str = "") -> dict[str, Any]:
    return {
        f"{prefix}nodes": len(degrees),
        f"{prefix}edges": degrees.sum() // 2,
        f"{prefix}mean_degree": degrees.mean(),
        f"{prefix}max_degree": degrees.max(),
        f"{prefix}exponent": power_law_exponent(degrees),
    }


def _histogram(degrees: Integers) -> dict[str, Any]:
    return dict(zip(("degree", "nodes"), np.unique(degrees, return_counts=True), strict=True))


@step("cascade.graph_rows")
def graph_rows(*, graph: Graph) -> Rows:
    degrees = _degrees(graph)
    return {"graphs": _shape(degrees), "degrees": _histogram(degrees)}


@step("cascade.downscaling_rows")
def downscaling_rows(
    *,
    graph: Graph,
    communities: Partition,
    small: Downscaled,
    scale: float,
    replicate: int,
    export: bool,
) -> Rows:
    edges, community = edges_of(small), small["community"]
    degrees, original = _degrees(edges.graph()), _degrees(graph)
    targets, length = original[small["template"]], max(degrees.max(), original.max()) + 1
    shares = [np.bincount(each, minlength=length) / len(each) for each in (degrees, original)]
    histogram = _histogram(degrees)
    rows = {
        "downscaled_graphs": {
            "replicate": replicate,
            **_shape(degrees),
            "communities": len(np.unique(community)),
            **_shape(original, "original_"),
            "original_communities": len(communities["labels"]),
            "target_edges": original.sum() / 2 / scale,
            "lost_degree": 1 - degrees.sum() / targets.sum(),
            "degree_distance": np.abs(np.cumsum(shares[0] - shares[1])).max(),
        },
        "downscaled_degrees": {
            "replicate": np.full(len(histogram["nodes"]), replicate),
            **histogram,
        },
    }
    if export:
        sources, ends = edges.ends()
        rows["downscaled_edges"] = {
            "replicate": np.full(len(sources), replicate),
            "source": sources,
            "target": ends,
            "source_community": community[sources],
            "target_community": community[ends],
        }
        if small["probabilities"] is not None:
            rows["downscaled_edges"]["probability"] = small["probabilities"]
    return rows
