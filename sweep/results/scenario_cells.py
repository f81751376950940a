"""Tables in which each scenario looks like a cell of its own.

A task that makes no plan need not know of scenarios. It compares and draws them as it does cells.
"""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sweep.results.table_spec import SCENARIO

_SEPARATOR = ":"


def _with_ids(rows: pa.Table, ids: Any) -> pa.Table:
    return rows.set_column(rows.column_names.index("cell_id"), "cell_id", ids)


def as_cells(rows: pa.Table) -> pa.Table:
    """Return the rows with each scenario's number made part of its `cell_id`."""
    if SCENARIO not in rows.column_names:
        return rows
    numbers = rows[SCENARIO].cast(pa.string())
    ids = pc.binary_join_element_wise(rows["cell_id"], numbers, _SEPARATOR, null_handling="skip")
    return _with_ids(rows, ids).drop_columns([SCENARIO])


def as_scenarios(heads: pa.Table) -> pa.Table:
    """Undo `as_cells`, for a table that ends with the parameters."""
    parts = pc.split_pattern(heads["cell_id"], _SEPARATOR)
    numbers = pc.list_element(parts, 1).cast(pa.int64())
    return _with_ids(heads, pc.list_element(parts, 0)).append_column(SCENARIO, numbers)


def read_as_cells(read: Callable[[str], pa.Table], name: str, where: Any = None) -> pa.Table:
    """Return a table in that form. `cells` then lists the scenarios of the finished cells."""
    if name == "cells":
        rows = read("scenarios")
        rows = as_cells(rows.select(range(rows.column_names.index(SCENARIO) + 1)))
        rows = rows.append_column("status", pa.repeat("done", len(rows)))
        rows = rows.append_column("seconds", pa.nulls(len(rows), pa.float64()))
    else:
        rows = as_cells(read(name))
    return rows if where is None else rows.filter(where)
