"""Bringing the tables of an earlier release up to date. This is done as they are read."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from sweep.config.graph_axes import graph_columns
from sweep.core.settings import Settings
from sweep.results.table_files import Snapshot
from sweep.results.table_spec import SCENARIO, Table, arrow_type, parameter_type


def _type_of_parameter(name: str, annotation: Any, cells: pa.Schema) -> pa.DataType:
    was_named = name in cells.names and cells.field(name).type == pa.string()
    return parameter_type(annotation, ["a name"] if was_named else [])


def up_to_date(
    found: Snapshot, specs: Mapping[str, Table], model: type[Settings]
) -> dict[str, Any]:
    """Return every table of the task, each with all the columns that it has today.

    A table that the folder lacks has no rows, and a column that it lacks is null. The same serves
    a run that has not ended, whose tables that compare cells are not written yet.
    """
    cells = found.datasets["cells"].schema
    of_graph = [cells.field(name) for name in graph_columns(cells.names)]
    parameters = [
        pa.field(name, _type_of_parameter(name, field.annotation, cells))
        for name, field in model.model_fields.items()
    ]
    # With [uncertain], the engine adds a column, and a table if the task has none so named.
    added = {name: found.datasets[name] for name in found.datasets.keys() & {"scenarios"}}
    numbered = [f for each in added.values() for f in each.schema if f.name == SCENARIO]
    tables = {}
    for name, spec in specs.items():
        heads = of_graph if spec.per_graph else [cells.field("cell_id"), *of_graph, *parameters]
        own = [pa.field(column, arrow_type(kind)) for column, kind in spec.columns.items()]
        fields = [*heads, *own]
        if not (spec.per_graph or name == "cells" or SCENARIO in pa.schema(fields).names):
            fields = [*heads, *numbered, *own]
        if name not in found.datasets:
            tables[name] = ds.dataset(pa.schema(fields).empty_table())
            continue
        if spec.takes_more_columns:
            known = pa.schema(fields).names
            fields += [each for each in found.datasets[name].schema if each.name not in known]
        tables[name] = found.datasets[name].replace_schema(pa.schema(fields))
    return added | tables
