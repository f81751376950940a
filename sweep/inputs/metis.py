"""METIS graphs: a line of counts, then a line of neighbours for each node from 1."""

from pathlib import Path

import numpy as np

from sweep.errors import UserError
from sweep.inputs.delimited import read_text
from sweep.inputs.raw import RawGraph, numbered_ids


def read_metis(path: Path) -> RawGraph:
    lines = [line.split() for line in read_text(path).splitlines() if not line.startswith("%")]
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
    notes = ["weights ignored"] if layout else []
    return RawGraph(numbered_ids(1, nodes), sources[once], targets[once], False, notes=notes)
