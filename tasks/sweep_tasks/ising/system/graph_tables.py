"""The tables about each graph and its blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.task import (
    BlockSummary,
    Graph,
    Network,
    Partition,
    Rows,
    Step,
    Table,
    once_per_plan,
    step,
)
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.population import Blocks
from sweep_tasks.ising.system.coarse import degree_histograms
from sweep_tasks.ising.system.system import Structure, plan_structure
from sweep_tasks.numerics.arrays import Floats, Integers

Row = Any  # One row of a table, as a pandas Series.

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
        "middle. It holds no ids.",
        {"block": str, "degree_rank": int, "x": float, "y": float},
        per_graph=True,
    ),
}


def _discs(sizes: Integers) -> tuple[NDArray[np.complex128], Floats]:
    """Return a disc for each block: centres on a ring, as complex numbers, and radii.

    The discs' areas are in proportion to the sizes.
    """
    radii = np.sqrt(sizes / sizes.sum())
    arcs = radii + radii.mean()  # Each disc's part of the ring. The first is on the left.
    angles = np.pi - 2 * np.pi * (np.cumsum(arcs) - arcs / 2 - arcs[0] / 2) / arcs.sum()
    directions = np.exp(1j * angles)
    if len(sizes) == 1:
        return 0 * directions, radii
    # The ring is wide enough to leave a gap between every two neighbours.
    gaps = np.abs(directions - np.roll(directions, 1))
    return 1.4 * np.max((radii + np.roll(radii, 1)) / gaps) * directions, radii


@step("ising.degree_ranks", stored=False)
def degree_ranks(*, graph: Graph, partition: Partition) -> Integers:
    """Return each node's place in its block, from 1 for the best connected."""
    block_of = partition["of_node"]
    order = np.lexsort((-graph.degrees, block_of))
    ranks = np.empty(graph.nodes, np.int32)
    ranks[order] = 1 + np.arange(graph.nodes) - np.searchsorted(block_of[order], block_of[order])
    return ranks


@once_per_plan
def plan_degree_ranks(structure: Structure) -> Step:
    return degree_ranks(graph=structure.graph, partition=structure.partition)


def _layout(sizes: Integers, partition: Partition) -> dict[str, Any]:
    """Return points that follow from the blocks' sizes alone, so they say nothing of any person."""
    # Line up all nodes, by block and then by degree, and take evenly spaced places in that line.
    places = np.unique(np.linspace(0, sizes.sum() - 1, LAYOUT_NODES).round().astype(int))
    block = np.searchsorted(np.cumsum(sizes), places, side="right")
    # A block's points wind outwards from its centre, as a sunflower's seeds do.
    turns = np.arange(len(places)) - np.searchsorted(block, block)
    centres, radii = _discs(sizes)
    outwards = radii[block] * np.sqrt((turns + 0.5) / np.bincount(block)[block])
    points = centres[block] + outwards * np.exp(1j * _GOLDEN_ANGLE * turns)
    return {
        "block": {"labels": partition["labels"], "positions": block},
        "degree_rank": 1 + places - (np.cumsum(sizes) - sizes)[block],
        "x": points.real,
        "y": points.imag,
    }


def _block_rows(
    partition: Partition,
    coupling: Coupling,
    histograms: Sequence[Integers] | None,
    edges: int,
    largest: float | None,
) -> Rows:
    """Return the rows that a graph and a summary both have. `largest` is lambda_max."""
    labels, by_name = partition["labels"], partition["by_name"]
    sizes, place = coupling.sizes.astype(np.int64), np.argsort(by_name)
    centres, radii = _discs(sizes)
    pairs = np.lexsort((place[coupling.indices], place[coupling.rows]))
    rows: Rows = {
        "graphs": {
            "nodes": sizes.sum(),
            "edges": edges,
            "blocks": len(labels),
            "lambda_max": largest,
            "beta_c": 1 / largest if largest else None,
        },
        "blocks": {
            "block": {"labels": labels, "positions": by_name},
            "size": sizes[by_name],
            "x": centres.real[by_name],
            "y": centres.imag[by_name],
            "radius": radii[by_name],
        },
        "couplings": {
            "block": [labels[row] for row in coupling.rows[pairs]],
            "other_block": [labels[column] for column in coupling.indices[pairs]],
            "coupling": coupling.weights[pairs],
        },
    }
    if histograms:
        listed = [histograms[block] for block in by_name]
        degrees, nodes = np.concatenate(listed).T
        named = {"labels": labels, "positions": np.repeat(by_name, [*map(len, listed)])}
        rows["degrees"] = {"degree": degrees, "nodes": nodes, "block": named}
    return rows


@step("ising.graph_rows", version=3)
def graph_rows(*, graph: Graph, partition: Partition, coupling: Coupling, largest: float) -> Rows:
    """Return a graph's rows in all of `GRAPH_TABLES`."""
    blocks = Blocks.numbered(partition["of_node"])
    histograms = degree_histograms(graph, blocks)
    rows = _block_rows(partition, coupling, histograms, len(graph.indices) // 2, largest)
    return rows | {"layout": _layout(blocks.sizes, partition)}


@step("ising.summary_rows", version=2)
def summary_rows(
    *, summary: BlockSummary, partition: Partition, coupling: Coupling, largest: float | None
) -> Rows:
    """Return a summary's rows. It has no nodes, and so no `layout`."""
    edges = round(np.sum(summary["sizes"] @ summary["contacts"]) / 2)
    return _block_rows(partition, coupling, summary["degrees"], edges, largest)


def plan_graph_rows(network: Network) -> list[Step]:
    """Return the steps that make the rows about one network."""
    structure = plan_structure(network, None)
    common = {
        "partition": structure.partition,
        "coupling": structure.block_coupling,
        "largest": structure.lambda_max,
    }
    if structure.summary:
        return [summary_rows(summary=structure.summary, **common)]
    return [graph_rows(graph=structure.graph, **common)]
