"""METIS graphs: a line of counts, then a line of neighbours for each node from 1."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from sweep.core.errors import UserError
from sweep.inputs.delimited import decode, read_bytes
from sweep.inputs.raw import RawGraph, numbered_ids


def read_metis(path: Path, weighted: bool) -> RawGraph:
    text = decode(read_bytes(path), path)
    lines = [line.split() for line in text.splitlines() if not line.startswith("%")]
    try:
        nodes, edges, *options = map(int, lines[0])
        layout = options[0] if options else 0
        # Its three digits say whether there are node sizes, node weights and edge weights.
        node_weights = layout // 10 % 10 * (options[1] if len(options) > 1 else 1)
        columns = slice(layout // 100 + node_weights, None, 1 + layout % 10)
        neighbours = [line[columns] for line in lines[1:]]
        targets = np.array([int(each) - 1 for row in neighbours for each in row], np.int64)
    except (ValueError, IndexError):
        raise UserError(f"{path} is not a METIS file of whole numbers.") from None
    sources = np.repeat(np.arange(len(neighbours)), [len(row) for row in neighbours])
    ends = np.concatenate([sources, targets])
    # Isolated nodes at the end are blank lines, which editors trim: the edges prove it whole.
    if len(targets) != 2 * edges or not edges or not 0 <= ends.min() <= ends.max() < nodes:
        raise UserError(
            f"{path} does not hold the {nodes:,} nodes and {edges:,} edges that its first line "
            "promises. It may be cut short."
        )
    once = sources <= targets
    weights = None
    if weighted and layout % 10:
        listed = [each for line in lines[1:] for each in line[columns.start + 1 :: 2]]
        if len(listed) != len(targets):
            raise UserError(f"{path} has an edge without its weight. It may be cut short.")
        weights = pa.array(listed).filter(once)
    notes = ["weights ignored"] if layout and not weighted else []
    return RawGraph(numbered_ids(1, nodes), sources[once], targets[once], False, {}, notes, weights)
