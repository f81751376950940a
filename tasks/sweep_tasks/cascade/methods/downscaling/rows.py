"""The rows that describe a graph, and that compare a downscaled one with its original."""

from typing import Any

import numpy as np

from sweep.task import Graph, Partition, Rows, step
from sweep_tasks.cascade.methods.downscaling.small_graph import Downscaled, edges_of
from sweep_tasks.numerics.arrays import Integers


def _degrees(graph: Graph) -> Integers:
    """Return the number of edges at each node, in either direction."""
    return graph.degrees + graph.in_degrees if graph.directed else graph.degrees


def power_law_exponent(degrees: Integers) -> float | None:
    """Return the continuous maximum-likelihood estimate, from the smallest degree above 0."""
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
    """Return the rows of the tables `graphs` and `degrees`."""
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
    """Return the rows about one downscaled graph. Its edges are listed only with `export`."""
    edges, community = edges_of(small), small["community"]
    degrees, original = _degrees(edges.graph()), _degrees(graph)
    wanted_degrees = original[small["template"]]
    length = max(degrees.max(), original.max()) + 1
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
            "lost_degree": 1 - degrees.sum() / wanted_degrees.sum(),
            "degree_distance": np.abs(np.cumsum(shares[0] - shares[1])).max(),
        },
        "downscaled_degrees": {
            "replicate": np.full(len(histogram["nodes"]), replicate),
            **histogram,
        },
    }
    if export:
        sources, targets = edges.ends()
        rows["downscaled_edges"] = {
            "replicate": np.full(len(sources), replicate),
            "source": sources,
            "target": targets,
            "source_community": community[sources],
            "target_community": community[targets],
        }
        if small["probabilities"] is not None:
            rows["downscaled_edges"]["probability"] = small["probabilities"]
    return rows
