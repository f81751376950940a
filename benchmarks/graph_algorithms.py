"""PageRank by power iteration and our Louvain against igraph's, in seconds of CPU on one thread.

Code of our own is worth having only if it is at least twice as fast, with the conversion to igraph
counted. Louvain is, and PageRank is not.

Usage: SWEEP_DATA=folder python benchmarks/graph_algorithms.py
"""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import igraph
import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

import sweep
from sweep.task import Edges, Graph
from sweep_tasks.graphs.louvain import louvain_communities
from sweep_tasks.graphs.partitions import as_igraph

FILES = ["politician_edges.csv", "ego-facebook.txt", "deezer_europe_edges.csv", "HU_edges.csv"]
NODES, EDGES, COMMUNITY_SIZE = 300_000, 2_000_000, 500


def power_iteration(graph: Graph) -> np.ndarray:
    """Return PageRank, up to a factor and to the same precision as igraph's, with SciPy alone."""
    entries = (np.ones(len(graph.indices)), graph.indices, graph.indptr)
    adjacency = csr_array(entries, shape=(graph.nodes, graph.nodes))
    shares, values = 0.85 / np.maximum(graph.in_degrees, 1), np.ones(graph.nodes)
    for _ in range(160):
        values = 1 + adjacency @ (shares * values)
    return values


def generated() -> Graph:
    """Return a graph with uneven degrees, in which four edges in five stay within a community."""
    rng = np.random.default_rng(0)
    sources, anywhere = rng.integers(NODES, size=(2, EDGES))
    homes = np.where(rng.random(EDGES) < 0.8, sources, anywhere) // COMMUNITY_SIZE
    targets = homes * COMMUNITY_SIZE + (COMMUNITY_SIZE * rng.random(EDGES) ** 3).astype(int)
    shuffled = rng.permutation(NODES)
    return Edges.simple(NODES, shuffled[sources], shuffled[targets], directed=False).graph()


def graphs() -> Iterator[tuple[str, Graph]]:
    for file in FILES:
        yield file, sweep.read_graph(Path(os.environ["SWEEP_DATA"], file)).edges.graph()
    yield "generated", generated()


def timed(function: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    """Return the result, and the least CPU time of up to three calls. A slow call is made once."""
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 1:
        began = time.process_time()
        result = function(*arguments)
        seconds.append(time.process_time() - began)
    return result, min(seconds)


def compare(name: str, graph: Graph) -> None:
    converted, conversion = timed(as_igraph, graph)
    print(f"{name}: {converted.ecount():,} edges, converted in {conversion:.3f} s")

    def show(algorithm: str, ours: float, theirs: float, quality: str) -> None:
        ratio = (conversion + theirs) / ours
        print(f"  {algorithm}: ours {ours:.3f} s, igraph {theirs:.3f} s, {ratio:.1f}x; {quality}")

    our_ranks, ours = timed(power_iteration, graph)
    their_ranks, theirs = timed(igraph.Graph.pagerank, converted)
    difference = np.abs(our_ranks / our_ranks.sum() / their_ranks - 1).max()
    show("PageRank", ours, theirs, f"largest relative difference {difference:.0e}")

    our_blocks, ours = timed(louvain_communities, graph)
    their_blocks, theirs = timed(igraph.Graph.community_multilevel, converted)
    modularity = converted.modularity(our_blocks.tolist())
    show("Louvain", ours, theirs, f"modularity {modularity:.3f} and {their_blocks.modularity:.3f}")


if __name__ == "__main__":
    louvain_communities(Edges.simple(2, np.array([0]), np.array([1]), False).graph())  # Compiles.
    with threadpool_limits(1):
        for named_graph in graphs():
            compare(*named_graph)
