"""`sweep query`: SQL over the tables of a results folder."""

import csv
import json
import math
import sys
from decimal import Decimal
from typing import Any

import duckdb

from sweep.core import spreadsheets
from sweep.core.errors import UserError
from sweep.results.folder import ResultsFolder
from sweep.results.table_files import snapshot


def _print_csv(result: duckdb.DuckDBPyRelation) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(spreadsheets.escaped, result.columns))
    writer.writerows(map(spreadsheets.escaped, row) for row in result.iter_rows())


def _for_json(value: object) -> object:
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value


def _print_json(result: duckdb.DuckDBPyRelation) -> None:
    names, separator = result.columns, "\n"
    if len(set(names)) < len(names):
        raise UserError("JSON needs distinct column names. Rename the repeated ones with `as`.")
    print("[", end="")
    for row in result.iter_rows():
        record = dict(zip(names, map(_for_json, row), strict=True))
        print(separator + json.dumps(record, default=str), end="")
        separator = ",\n"
    print("\n]")


def _print_table(result: duckdb.DuckDBPyRelation) -> None:
    result.show(max_rows=1000, max_width=10_000, max_col_width=10_000)


_PRINTERS = {"table": _print_table, "csv": _print_csv, "json": _print_json}


def query(folder: ResultsFolder, sql: str, output_format: str) -> None:
    """Run SQL over the folder's tables, and print the result as a table, CSV or JSON."""
    tables = snapshot(folder).datasets
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,  # That would go to the network.
        "python_enable_replacements": False,
    }
    with duckdb.connect(config=settings) as connection:
        try:
            for name, dataset in tables.items():
                # Through Arrow, because DuckDB would read a path with [ or * as a pattern.
                connection.register(name, dataset)
            if (result := connection.sql(sql)) is not None:
                _PRINTERS[output_format](result)
        except (duckdb.Error, ValueError, OSError) as error:
            raise UserError(f"{error}\nTables: {', '.join(tables)}") from None
