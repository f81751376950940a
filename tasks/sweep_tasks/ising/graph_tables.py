"""The tables about each graph and its blocks."""

from typing import Any

import numpy as np

from sweep.task import BlockSummary, Graph, Network, NodeId, Partition, Rows, Step, Table, step
from sweep_tasks.ising.coarse import degree_histograms
from sweep_tasks.ising.mean_field import Coupling
from sweep_tasks.ising.population import Blocks
from sweep_tasks.ising.system import plan_structure

LAYOUT_NODES = 2000
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))

GRAPH_TABLES = {
    "graphs": Table(
        "A row per graph.",
        {"nodes": int, "edges": int, "blocks": int, "lambda_max": float, "beta_c": float},
        per_graph=True,
    ),
    "blocks": Table(
        "A row per block, with its centre and radius in the layout.",
        {"block": str, "size": int, "x": float, "y": float, "radius": float},
        per_graph=True,
    ),
    "couplings": Table(
        "The mean number of neighbours that a node of block has in other_block, where not 0.",
        {"block": str, "other_block": str, "coupling": float},
        per_graph=True,
    ),
    "degrees": Table(
        "Each block's degree distribution.",
        {"block": str, "degree": int, "nodes": int},
        per_graph=True,
    ),
    "layout": Table(
        f"Where to draw up to {LAYOUT_NODES:,} nodes: each block is a disc, with its hubs in the "
        "middle.",
        {"node": NodeId, "block": str, "x": float, "y": float},
        per_graph=True,
    ),
}


def _discs(sizes: Any) -> tuple[Any, Any]:
    """Centres on a ring, as complex numbers, and radii for areas in proportion to the sizes."""
    radii = np.sqrt(sizes / sizes.sum())
    arcs = radii + radii.mean()
    angles = np.pi - 2 * np.pi * (np.cumsum(arcs) - arcs / 2 - arcs[0] / 2) / arcs.sum()
    directions = np.exp(1j * angles)
    if len(sizes) == 1:
        return 0 * directions, radii
    gaps = np.abs(directions - np.roll(directions, 1))
    return 1.4 * np.max((radii + np.roll(radii, 1)) / gaps) * directions, radii


def _layout(graph: Graph, blocks: Blocks, labels: list[str]) -> dict[str, Any]:
    """Positions say nothing about edges, so the tables can be shared without the network."""
    order = np.lexsort((-graph.degrees, blocks.of_node))
    nodes = order[np.unique(np.linspace(0, graph.nodes - 1, LAYOUT_NODES).round().astype(int))]
    block = blocks.of_node[nodes]
    ranks = np.arange(len(nodes)) - np.searchsorted(block, block)
    centres, radii = _discs(blocks.sizes)
    outwards = radii[block] * np.sqrt((ranks + 0.5) / np.bincount(block)[block])
    points = centres[block] + outwards * np.exp(1j * _GOLDEN_ANGLE * ranks)
    named = {"labels": labels, "positions": block}
    return {"node": nodes, "block": named, "x": points.real, "y": points.imag}


def _block_rows(
    labels: list[str], coupling: Coupling, histograms: Any, edges: int, largest: float | None
) -> Rows:
    sizes = coupling.sizes.astype(np.int64)
    centres, radii = _discs(sizes)
    rows: Rows = {
        "graphs": {
            "nodes": sizes.sum(),
            "edges": edges,
            "blocks": len(labels),
            "lambda_max": largest,
            "beta_c": largest and 1 / largest,
        },
        "blocks": {
            "block": labels,
            "size": sizes,
            "x": centres.real,
            "y": centres.imag,
            "radius": radii,
        },
        "couplings": {
            "block": [labels[row] for row in coupling.rows],
            "other_block": [labels[column] for column in coupling.indices],
            "coupling": coupling.weights,
        },
    }
    if histograms:
        degrees, nodes = np.concatenate(histograms).T
        block = np.repeat(np.arange(len(labels)), [*map(len, histograms)])
        named = {"labels": labels, "positions": block}
        rows["degrees"] = {"degree": degrees, "nodes": nodes, "block": named}
    return rows


@step("ising.graph_rows", version=2)
def graph_rows(*, graph: Graph, partition: Partition, coupling: Coupling, largest: float) -> Rows:
    labels, blocks = partition["labels"], Blocks.numbered(partition["of_node"])
    histograms = degree_histograms(graph, blocks)
    rows = _block_rows(labels, coupling, histograms, len(graph.indices) // 2, largest)
    return rows | {"layout": _layout(graph, blocks, labels)}


@step("ising.summary_rows")
def summary_rows(*, summary: BlockSummary, coupling: Coupling) -> Rows:
    edges = round(np.sum(summary["sizes"] @ summary["coupling"]) / 2)
    return _block_rows(
        summary["labels"], coupling, summary["degrees"], edges, summary["lambda_max"]
    )


def plan_graph_rows(network: Network) -> list[Step]:
    structure = plan_structure(network, None)
    if structure.summary:
        return [summary_rows(summary=structure.summary, coupling=structure.block_coupling)]
    return [
        graph_rows(
            graph=structure.graph,
            partition=structure.partition,
            coupling=structure.block_coupling,
            largest=structure.lambda_max,
        )
    ]
