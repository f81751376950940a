"""One name and one type for each column, when users' functions return columns of their own."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa


def distinct_names(names: Sequence[str], taken: Iterable[str] = ()) -> list[str]:
    """Return the names, with `_result` after each that is taken or repeats an earlier one.

    Letter case does not tell two names apart, because SQL ignores it.
    """
    used, clashing = {name.lower() for name in taken}, []
    for position, name in enumerate(names):
        if name.lower() in used:
            clashing.append(position)
        used.add(name.lower())
    result = [*names]
    for position in clashing:
        while result[position].lower() in used:
            result[position] += "_result"
        used.add(result[position].lower())
    return result


def common_type(types: Iterable[pa.DataType]) -> pa.DataType:
    """Return a type that holds values of all these types. Where they clash, that is text."""
    schemas = [pa.schema([("column", each)]) for each in set(types)]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return pa.string()


def common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """Return a schema with every column of these schemas, each with its common type."""
    names = dict.fromkeys(name for schema in schemas for name in schema.names)
    return pa.schema(
        (name, common_type(schema.field(name).type for schema in schemas if name in schema.names))
        for name in names
    )


def as_text(values: Iterable[object]) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def as_type(values: Any, kind: pa.DataType) -> Any:
    if kind == pa.string() and values.type not in (kind, pa.dictionary(pa.int32(), kind)):
        return as_text(values.to_pylist())
    return values.cast(kind, safe=False)


def conformed(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the rows with the columns of this schema. Those that they lack are null."""
    if rows.schema == schema:
        return rows
    columns = [
        as_type(rows[field.name], field.type)
        if field.name in rows.column_names
        else pa.nulls(len(rows), field.type)
        for field in schema
    ]
    return pa.table(columns, schema)
