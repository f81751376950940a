"""A *fragment* is a run of one table's rows, ready for its file. A worker may have encoded it."""

from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from sweep.results import schemas
from sweep.results.splicing import Splicer

# A smaller fragment would make a wasteful row group, so those are gathered to the second size.
_SMALL_BYTES, _GATHERED_BYTES = 500_000, 32_000_000


class Fragment(NamedTuple):
    table: str
    schema: pa.Schema
    length: int
    content: pa.Buffer  # A Parquet file, or an Arrow stream if it is small.
    is_parquet: bool

    def rows(self) -> pa.Table:
        if self.is_parquet:
            return pq.ParquetFile(pa.BufferReader(self.content)).read()
        return pa.ipc.open_stream(self.content).read_all()


def _as_parquet(rows: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, compression="zstd", store_schema=False, write_page_index=False)
    return sink.getvalue()


def fragment_of(table: str, rows: pa.Table) -> Fragment:
    schema = pa.schema(
        field.with_type(pa.string()) if pa.types.is_dictionary(field.type) else field
        for field in rows.schema
    )
    if rows.nbytes > _SMALL_BYTES:
        return Fragment(table, schema, len(rows), _as_parquet(rows), is_parquet=True)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as stream:
        stream.write_table(rows.cast(schema))
    return Fragment(table, schema, len(rows), sink.getvalue(), is_parquet=False)


class TableFile:
    """Writes fragments as one Parquet file.

    Attributes:
        schema: One that holds all the fragments so far. Those of a user's function can differ.
        is_outgrown: Whether that has changed since rows were written. The file is then useless,
            and must be begun again with the final schema.
    """

    def __init__(self, file: Any, schema: pa.Schema) -> None:
        self.schema, self.is_outgrown = schema, False
        self._splicer, self._has_rows = Splicer(file), False
        self._gathered, self._gathered_bytes = list[pa.Table](), 0

    def append(self, fragment: Fragment) -> None:
        if fragment.schema != self.schema:
            wider = schemas.common_schema([self.schema, fragment.schema])
            self.is_outgrown |= self._has_rows and wider != self.schema
            self.schema = wider
        if self.is_outgrown:
            return
        if fragment.is_parquet and fragment.schema == self.schema:
            self._write_gathered()
            self._write(fragment.content)
        elif fragment.length:
            self._gathered.append(rows := fragment.rows())
            self._gathered_bytes += rows.nbytes if fragment.is_parquet else len(fragment.content)
            if self._gathered_bytes > _GATHERED_BYTES:
                self._write_gathered()

    def _write(self, parquet: pa.Buffer) -> None:
        self._splicer.append(pa.BufferReader(parquet))
        self._has_rows = True

    def _write_gathered(self) -> None:
        if self._gathered:
            alike = [schemas.conformed(rows, self.schema) for rows in self._gathered]
            self._write(_as_parquet(pa.concat_tables(alike)))
            self._gathered, self._gathered_bytes = [], 0

    def close(self) -> None:
        self._write_gathered()
        if not self._has_rows:
            self._write(_as_parquet(self.schema.empty_table()))
        self._splicer.close()
