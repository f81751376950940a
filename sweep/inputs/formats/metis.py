"""METIS graphs: a line of counts, then a line of neighbours for each node from 1."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError
from sweep.inputs.contents import read_text
from sweep.inputs.raw import RawGraph, numbered_ids


def _line_layout(options: list[int]) -> tuple[int, bool]:
    """Return how many numbers precede a node's neighbours, and whether each has a weight."""
    # The three digits of the first option switch on node sizes, node weights and edge weights.
    sizes, node_weights, edge_weights = list(f"{options[0] if options else 0:03}")
    leading_numbers = 1 if sizes == "1" else 0
    if node_weights == "1":
        leading_numbers += options[1] if len(options) > 1 else 1
    return leading_numbers, edge_weights == "1"


def read_metis(path: Path, spec: GraphSpec) -> RawGraph:
    """Return the undirected graph of a METIS file."""
    text = read_text(path, spec.encoding).lstrip().rstrip("\x1a")
    lines = [line.split() for line in text.splitlines() if not line.startswith("%")]
    advice = 'If it is a list of edges, set `layout = "edges"`.'
    try:
        nodes, edges, *options = map(int, lines[0])
        start, has_weights = _line_layout(options)
        neighbours = [line[start :: 2 if has_weights else 1] for line in lines[1:]]
        targets = np.array([int(each) - 1 for row in neighbours for each in row], np.int64)
    except (ValueError, IndexError, OverflowError):
        raise UserError(f"{path} is not a METIS file of whole numbers. {advice}") from None
    sources = np.repeat(np.arange(len(neighbours)), [len(row) for row in neighbours])
    ends = np.concatenate([sources, targets])
    # Isolated nodes at the end are blank lines, which editors trim: the edges prove it whole.
    if len(targets) != 2 * edges or not edges or not 0 <= ends.min() <= ends.max() < nodes:
        raise UserError(
            f"{path} does not hold the {nodes:,} nodes and {edges:,} edges that its first line "
            f"promises. It may be cut short. {advice}"
        )
    if not np.array_equal(np.bincount(sources), np.bincount(targets)):
        raise UserError(f"{path} does not list each edge at both its ends. Look for a blank line.")
    is_first_listing = sources <= targets
    weights = None
    if spec.weight is not None and has_weights:
        listed = [each for line in lines[1:] for each in line[start + 1 :: 2]]
        if len(listed) != len(targets):
            raise UserError(f"{path} has an edge without its weight. It may be cut short.")
        weights = pa.array(listed).filter(is_first_listing)
    return RawGraph(
        numbered_ids(1, nodes),
        sources[is_first_listing],
        targets[is_first_listing],
        directed=False,
        notes=["weights ignored"] if (start or has_weights) and spec.weight is None else [],
        weights=weights,
        two_way=np.ones(np.count_nonzero(is_first_listing), bool),
    )
