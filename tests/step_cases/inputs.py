"""What the cases of all tasks share."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from sweep.core.graph import Edges
from sweep.user.dependencies import Ledger
from sweep.user.labelled_graph import LabelledGraph
from sweep.user.user_code import load_function

NODES, SEED = 60, [3, 1]
ORDER = np.arange(NODES) * 7 % NODES


def wave(count, phase=0.0):
    """Return numbers that look random and depend on no generator."""
    return np.sin(phase + 1.7 * np.arange(count) ** 1.3)


def edges(directed):
    sources = np.tile(np.arange(NODES), 3)
    near = (sources + 1 + np.arange(3 * NODES) % 7) % NODES
    hubs = (np.abs(wave(3 * NODES)) ** 4 * (NODES - 1)).astype(int)
    return Edges.simple(NODES, sources, np.where(np.arange(3 * NODES) % 4, near, hubs), directed)


GRAPH, DIGRAPH = edges(False).graph(), edges(True).graph()
WEIGHTED = Edges(NODES, edges(False).codes, False, 0.3 + wave(len(edges(False).codes)) / 4).graph()
OF_NODE = np.repeat(np.arange(3, dtype=np.uint32), [30, 18, 12])
PARTITION = {"labels": ["b", "c", "a"], "of_node": OF_NODE, "by_name": np.array([2, 0, 1])}
LABELS = (pa.array([*map(str, range(NODES))]), pa.table({}))
LABELLED = LabelledGraph(GRAPH.indptr, GRAPH.indices, False, None, *LABELS)


def own(name):
    return load_function(f"own_functions.py:{name}", Path(__file__).parent, Ledger()).input.value


def each(shared, **varied):
    """Return a case for each position of the `varied` lists."""
    return [
        shared | dict(zip(varied, row, strict=True)) for row in zip(*varied.values(), strict=True)
    ]
