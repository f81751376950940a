"""Tables as Parquet files. Until a run ends they are *pieces*, one for each window of its plan."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sweep.core.errors import UserError
from sweep.results import schemas
from sweep.results.folder import PROVENANCE, PROVENANCE_OF_PIECES, ResultsFolder, read_json
from sweep.storage.directory import Directory


def _file_name(table: str) -> str:
    return f"{table}.parquet"


def _write(directory: Directory, groups: Iterable[tuple[str, pa.Table]]) -> None:
    """Write each row group to the file that it names. None is replaced unless all are written."""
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
    """Write one window's rows. The first window's pieces are written even if they are empty."""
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
    """Return the file names of each table's pieces, in the order of their windows."""
    by_table = defaultdict(list)
    for name in folder.pieces.sizes():
        if not name.startswith("."):
            by_table[name.rpartition(".")[0]].append(name)
    return by_table


def _joined(directory: Directory, names: Sequence[str]) -> Iterator[pa.Table]:
    """Yield the row groups of these pieces, all with one schema."""
    own = [pq.read_schema(directory.open(name)) for name in names]
    schema, alike = schemas.common_schema(own), all(each == own[0] for each in own)
    texts = [field.name for field in schema if alike and field.type == pa.string()]
    distinct = schemas.distinct_names(schema.names)
    for name in names:
        file = pq.ParquetFile(directory.open(name), read_dictionary=texts)
        for rows in map(file.read_row_group, range(file.num_row_groups)):
            yield rows if alike else schemas.conformed(rows, schema).rename_columns(distinct)


def join_pieces(folder: ResultsFolder, tables: Sequence[str]) -> None:
    """Write each of these tables from its pieces."""
    pieces = _pieces(folder)
    for name in tables:
        if len(pieces[name]) > 1:
            write_table(folder, name, _joined(folder.pieces, pieces[name]))
        else:  # Copied, because a query may be reading the piece.
            folder.pieces.copy(pieces[name][0], folder.root, _file_name(name))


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
