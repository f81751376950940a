"""The one reader of tables: delimited text, workbooks, Parquet, Stata and DataFrames."""

import io
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from sweep.config.config import FileSpec
from sweep.core.errors import UserError, examples
from sweep.inputs.cells import Table, TextRows, as_text, column_as_text
from sweep.inputs.contents import check_archive_size, read_bytes, refuse_unread_format, suffix_of
from sweep.inputs.delimited import read_delimited

if TYPE_CHECKING:
    import pandas

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
BINARY_TABLE_SUFFIXES = (*_WORKBOOK_SUFFIXES, ".parquet", ".dta")


def _from_typed_columns(owner: str, table: pa.Table) -> Table:
    """Return the table as text, with its column names as the first row."""
    if not table.num_columns:
        raise UserError(f"{owner} has no columns.")
    columns = [
        pa.chunked_array([as_text([name]), *column_as_text(column).chunks])
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    numbered = table.column_names == [str(number) for number in range(table.num_columns)]
    return Table(owner, TextRows(columns), has_header=True, has_default_names=numbered)


def _from_frame(owner: str, frame: "pandas.DataFrame") -> Table:
    """The index is the first column if it has a name, or repeats the columns as in a matrix."""
    import pandas

    labels_a_matrix = (
        not isinstance(frame.index, pandas.RangeIndex)
        and len(frame.index) == len(frame.columns)
        and set(map(str, frame.index)) == set(map(str, frame.columns))
    )
    if labels_a_matrix and frame.index.names == [None]:
        frame = frame.rename_axis(index="")
    frame = frame.reset_index(drop=frame.index.names == [None], allow_duplicates=True)
    columns = []
    for _, values in frame.items():
        if values.dtype == object or isinstance(values.dtype, pandas.CategoricalDtype):
            # Such a column may mix numbers and words, which Arrow refuses.
            columns.append(as_text(values.astype(object).where(values.notna(), None)))
        else:
            columns.append(pa.array(values))
    return _from_typed_columns(owner, pa.table(columns, [str(name) for name in frame.columns]))


def _read_parquet(path: Path) -> Table:
    try:
        table = pq.ParquetFile(pa.BufferReader(read_bytes(path))).read()
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path} is not a whole, valid Parquet file: {error}") from None
    if "__index_level_0__" in table.column_names:  # This is how pandas saves an unnamed index.
        return _from_frame(str(path), table.to_pandas(integer_object_nulls=True))
    return _from_typed_columns(str(path), table)


def _read_stata(path: Path) -> Table:
    """A value that has a label is read as its label."""
    import pandas

    data = read_bytes(path)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            pandas.read_stata(io.BytesIO(data), iterator=True) as reader,
        ):
            # pandas refuses to apply labels that repeat. The file's values then stay numbers.
            label_sets = reader.value_labels().values()
            distinct = all(len(set(labels.values())) == len(labels) for labels in label_sets)
            frame = reader.read(convert_categoricals=distinct)
    except Exception as error:  # A damaged file can raise almost anything in pandas.
        raise UserError(f"{path} is not a whole, valid Stata file: {error}") from None
    return _from_frame(str(path), frame)


def _read_sheet(path: Path, sheet: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    data = read_bytes(path)
    check_archive_size(path, data)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise UserError(f"{path} is not a whole, valid spreadsheet: {error}") from None
    filled = {
        name: filled_rows
        for name, rows in sheets.items()
        if (filled_rows := [row for row in rows if any(str(cell).strip() for cell in row)])
    }
    if not filled:
        raise UserError(f"{path} has no rows.")
    longest = max(filled, key=lambda name: len(filled[name]))
    if sheet is None and len(filled) == 1:
        sheet = longest
    if sheet not in filled:
        raise UserError(
            f"{path} has data on the sheets {examples(filled, limit=20)}. "
            f'Name one, as in `sheet = "{longest}"`.'
        )
    columns = [pa.chunked_array([as_text(column)]) for column in zip(*filled[sheet], strict=True)]
    return Table(str(path), TextRows(columns))


def read_table(source: "Path | pandas.DataFrame", spec: FileSpec) -> Table:
    """Return the cells of a file or a DataFrame, as text.

    Args:
        source: The file, or the DataFrame.
        spec: Gives the `encoding` of text, the `sheet` of a workbook, and the `header` of both.
    """
    if not isinstance(source, Path):
        if not hasattr(source, "reset_index") or not hasattr(source, "columns"):
            raise UserError(f"should be a path or a DataFrame, not a {type(source).__name__}.")
        return _from_frame("the DataFrame", source)
    refuse_unread_format(source)
    suffix = suffix_of(source)
    if suffix == ".parquet":
        return _read_parquet(source)
    if suffix == ".dta":
        return _read_stata(source)
    if suffix in _WORKBOOK_SUFFIXES:
        table = _read_sheet(source, spec.sheet)
    else:
        table = read_delimited(source, spec.encoding)
    return replace(table, has_header=spec.header)
