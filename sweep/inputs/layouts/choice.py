"""Which layout a table has. It is read only where that is beyond doubt."""

from dataclasses import replace

from sweep.config.config import GraphSpec
from sweep.inputs.cells import Table
from sweep.inputs.layouts import doubts
from sweep.inputs.layouts.edges import read_edges
from sweep.inputs.layouts.lists import read_lists
from sweep.inputs.layouts.matrix import read_if_matrix, read_matrix
from sweep.inputs.raw import RawGraph


def graphs_from_table(table: Table, spec: GraphSpec) -> dict[str, RawGraph]:
    """Return a graph for each value of the `split` column, or else one graph under ""."""
    keys = [*(spec.columns or []), spec.weight, spec.tie, spec.split]
    uses_default_names = any(isinstance(key, str) and key.isdecimal() for key in keys)
    if table.has_default_names and not uses_default_names and len(table.rows) > 1:
        table = replace(table, rows=table.rows[1:], has_header=False)
    if spec.layout == "matrix":
        return {"": read_matrix(table, spec)}
    if spec.layout == "lists":
        return {"": read_lists(table, spec)}
    if not (spec.layout or spec.columns or spec.tie or spec.split):
        if (matrix := read_if_matrix(table, spec)) is not None:
            return {"": matrix}
        doubts.refuse_misshapen_matrix(table)
        doubts.refuse_nomination_table(table)
    return read_edges(table, spec)
