"""Tables as Parquet files. Until a run ends they are *pieces*, one for each window of its plan."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sweep.errors import UserError
from sweep.folder import ResultsFolder
from sweep.storage.directory import Directory


def _file_name(table: str) -> str:
    return f"{table}.parquet"


def _write(directory: Directory, groups: Iterable[tuple[str, pa.Table]]) -> None:
    """Row groups, each with its file's name. No file is replaced unless all were written."""
    with ExitStack() as files, ExitStack() as open_writers:
        writers = {}
        for name, group in groups:
            if name not in writers:
                file = files.enter_context(directory.replacing(name))
                writers[name] = open_writers.enter_context(
                    pq.ParquetWriter(file, group.schema, store_schema=False)
                )
            writers[name].write_table(group)


def write_pieces(
    folder: ResultsFolder, window: int, groups: Iterable[tuple[str, pa.Table]]
) -> None:
    wanted = ((f"{name}.{window:06}", rows) for name, rows in groups if len(rows) or not window)
    _write(folder.pieces, wanted)


def remove_pieces(folder: ResultsFolder) -> None:
    for name in folder.pieces.sizes():
        folder.pieces.remove(name)


def remove_table(folder: ResultsFolder, name: str) -> None:
    folder.root.remove(_file_name(name))


def write_table(folder: ResultsFolder, name: str, groups: Iterable[pa.Table]) -> None:
    _write(folder.root, ((_file_name(name), group) for group in groups))


def _pieces(folder: ResultsFolder) -> dict[str, list[str]]:
    by_table = defaultdict(list)
    for name in folder.pieces.sizes():
        if not name.startswith("."):
            by_table[name.rpartition(".")[0]].append(name)
    return by_table


def _common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """A user's function may return other columns in each window. Clashing types become text."""
    fields = []
    for name in dict.fromkeys(name for schema in schemas for name in schema.names):
        own = [pa.schema([schema.field(name)]) for schema in schemas if name in schema.names]
        try:
            fields.append(pa.unify_schemas(own, promote_options="permissive").field(0))
        except pa.ArrowException:
            fields.append(pa.field(name, pa.string()))
    return pa.schema(fields)


def _as_type(rows: pa.Table, field: pa.Field) -> Any:
    if field.name not in rows.column_names:
        return pa.nulls(len(rows), field.type)
    values = rows[field.name]
    if field.type == pa.string() != values.type:
        return pa.array([None if v is None else str(v) for v in values.to_pylist()], field.type)
    return values.cast(field.type, safe=False)


def _joined(directory: Directory, names: Sequence[str]) -> Iterator[pa.Table]:
    schemas = [pq.read_schema(directory.open(name)) for name in names]
    schema, alike = _common_schema(schemas), all(each == schemas[0] for each in schemas)
    texts = [field.name for field in schema if alike and field.type == pa.string()]
    for name in names:
        file = pq.ParquetFile(directory.open(name), read_dictionary=texts)
        for rows in map(file.read_row_group, range(file.num_row_groups)):
            yield rows if alike else pa.table([_as_type(rows, field) for field in schema], schema)


def join_pieces(folder: ResultsFolder, tables: Sequence[str]) -> None:
    pieces = _pieces(folder)
    for name in tables:
        if len(pieces[name]) > 1:
            write_table(folder, name, _joined(folder.pieces, pieces[name]))
        else:  # Copied, because a query may be reading the piece.
            folder.root.write(_file_name(name), folder.pieces.read(pieces[name][0]) or b"")


def read_table(folder: ResultsFolder, name: str, where: Any = None) -> pa.Table:
    file = pq.ParquetFile(folder.root.open(_file_name(name)))
    if where is None:
        return file.read()
    groups = map(file.read_row_group, range(file.num_row_groups))
    return pa.concat_tables(group.filter(where) for group in groups)


def _in_memory(files: Sequence[bytes]) -> Any:
    import pyarrow.dataset as ds  # Slow to import, and a run does not need it.

    parquet = ds.ParquetFileFormat()
    fragments = [parquet.make_fragment(pa.py_buffer(data)) for data in files]
    return ds.FileSystemDataset(
        fragments, _common_schema([f.physical_schema for f in fragments]), parquet
    )


def datasets(folder: ResultsFolder, fixed: bool = False) -> dict[str, Any]:
    """Each table that can be read now. If `fixed`, a later run does not change what they show."""
    import pyarrow.dataset as ds

    names = folder.manifest()["tables"]
    pieces = {} if folder.manifest()["tables_current"] else _pieces(folder)
    so_far = {name: [*map(folder.pieces.read, each)] for name, each in pieces.items()}
    # Asked again, because the run may have ended, and removed its pieces, in the meantime.
    current = folder.manifest()["tables_current"]
    if "cells" in so_far and not current:
        print("The last run has not ended: these are its cells so far.", file=sys.stderr)
        return {name: _in_memory([*filter(None, so_far[name])]) for name in names if name in so_far}
    present = folder.root.sizes()
    files = {name: _file_name(name) for name in names if _file_name(name) in present}
    if not files:
        raise UserError(f"{folder} has no tables yet. Its run writes some within seconds.")
    if not current:
        print("The last run has not ended: these tables are an earlier run's.", file=sys.stderr)
    if fixed:
        return {name: _in_memory([folder.root.read(file) or b""]) for name, file in files.items()}
    root = folder.root
    return {
        name: ds.dataset((root / file).path, filesystem=root.system) for name, file in files.items()
    }
