"""Tables as Parquet files. Until a run ends they are *pieces*, one for each window of its plan."""

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sweep.core.errors import UserError
from sweep.results import schemas
from sweep.results.folder import PROVENANCE, PROVENANCE_OF_PIECES, ResultsFolder, read_json
from sweep.results.fragments import TableFile, fragment_of
from sweep.results.splicing import Splicer
from sweep.storage.directory import Directory


def _file_name(table: str) -> str:
    return f"{table}.parquet"


def piece_name(table: str, window: int) -> str:
    return f"{table}.{window:06}"


def remove_pieces(folder: ResultsFolder) -> None:
    for name in folder.pieces.sizes():
        folder.pieces.remove(name)


def remove_table(folder: ResultsFolder, name: str) -> None:
    folder.root.remove(_file_name(name))


def write_table(folder: ResultsFolder, name: str, groups: Iterable[pa.Table]) -> None:
    """Write a table from row groups of one schema. There must be one at least."""
    fragments = (fragment_of(name, rows) for rows in groups)
    with folder.root.replacing(_file_name(name)) as draft:
        file = TableFile(draft, (first := next(fragments)).schema)
        for fragment in itertools.chain([first], fragments):
            file.append(fragment)
        file.close()


def _pieces(folder: ResultsFolder) -> dict[str, list[str]]:
    """Return the file names of each table's pieces, in the order of their windows."""
    by_table = defaultdict(list)
    for name in folder.pieces.sizes():
        if not name.startswith("."):
            by_table[name.rpartition(".")[0]].append(name)
    return by_table


def _with_one_schema(
    directory: Directory, names: Sequence[str], schema: pa.Schema
) -> Iterator[pa.Table]:
    distinct = schemas.distinct_names(schema.names)
    for name in names:
        file = pq.ParquetFile(directory.open(name))
        yield from (
            schemas.conformed(rows, schema).rename_columns(distinct)
            for rows in map(file.read_row_group, range(file.num_row_groups))
        )


def _join(folder: ResultsFolder, table: str, pieces: Sequence[str]) -> None:
    own = [pq.read_schema(folder.pieces.open(name)) for name in pieces]
    schema = schemas.common_schema(own)
    if any(each != schema for each in own) or schemas.distinct_names(schema.names) != schema.names:
        return write_table(folder, table, _with_one_schema(folder.pieces, pieces, schema))
    with folder.root.replacing(_file_name(table)) as draft:  # A query may be reading the pieces.
        splicer = Splicer(draft)
        for name in pieces:
            with folder.pieces.open(name) as piece:
                splicer.append(piece)
        splicer.close()


def join_pieces(folder: ResultsFolder, tables: Sequence[str]) -> None:
    """Write each of these tables from its pieces."""
    pieces = _pieces(folder)
    for name in tables:
        _join(folder, name, pieces[name])


def finished_cells(folder: ResultsFolder) -> int:
    """Return how many cells are done in the Parquet files, which is 0 if those cannot be read."""
    try:
        cells = pq.ParquetFile(folder.root.open(_file_name("cells"))).read(["status"])
    except (OSError, pa.ArrowException):
        return 0
    return len(cells.filter(pc.field("status") == "done"))


def read_table(folder: ResultsFolder, name: str, where: Any = None) -> pa.Table:
    """Return a table that has been written, or its rows that meet a pyarrow expression."""
    file = pq.ParquetFile(folder.root.open(_file_name(name)))
    if where is None:
        return file.read()
    groups = map(file.read_row_group, range(file.num_row_groups))
    return pa.concat_tables(group.filter(where) for group in groups)


def _in_memory(files: Sequence[bytes]) -> Any:
    import pyarrow.dataset as ds  # Slow to import, and a run does not need it.

    parquet = ds.ParquetFileFormat()
    fragments = [parquet.make_fragment(pa.py_buffer(data)) for data in files]
    schema = schemas.common_schema([fragment.physical_schema for fragment in fragments])
    return ds.FileSystemDataset(fragments, schema, parquet)


@contextmanager
def explaining_damage(folder: ResultsFolder, name: str) -> Iterator[None]:
    """Turn an error in reading this table into a message that says what to do."""
    try:
        yield
    except (pa.ArrowInvalid, OSError) as error:
        raise UserError(
            f"{folder.root / _file_name(name)} is damaged or cut short ({error}). Copy it again, "
            "or run its config, which writes the tables anew."
        ) from None


class Snapshot(NamedTuple):
    """The tables that can be read now, and the record of the run that made them."""

    datasets: dict[str, Any]
    provenance: dict[str, Any] | None


def snapshot(folder: ResultsFolder, fixed: bool = False) -> Snapshot:
    """Return the tables as they are now. If `fixed`, a later run does not change what they show."""
    import pyarrow.dataset as ds

    names = folder.manifest()["tables"]
    pieces = {} if folder.manifest()["tables_current"] else _pieces(folder)
    so_far = {name: [*map(folder.pieces.read, each)] for name, each in pieces.items()}
    provenance = read_json(folder.pieces, PROVENANCE_OF_PIECES)
    # Asked again, because the run may have ended, and removed its pieces, in the meantime.
    current = folder.manifest()["tables_current"]
    if "cells" in so_far and not current:
        print("The last run has not ended: these are its cells so far.", file=sys.stderr)
        tables = {
            name: _in_memory([*filter(None, so_far[name])]) for name in names if name in so_far
        }
        return Snapshot(tables, provenance)

    root, present, tables = folder.root, folder.root.sizes(), {}
    for name in names:
        if (file := _file_name(name)) in present:
            with explaining_damage(folder, name):
                if fixed:
                    tables[name] = _in_memory([root.read(file) or b""])
                else:
                    tables[name] = ds.dataset((root / file).path, filesystem=root.system)
    if not tables:
        raise UserError(f"{folder} has no tables yet. Its run writes some within seconds.")
    if not current:
        print("The last run has not ended: these tables are an earlier run's.", file=sys.stderr)
    return Snapshot(tables, read_json(root, PROVENANCE))
