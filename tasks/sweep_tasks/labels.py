"""Naming a table's row in a summary."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


def varying(table: pa.Table, names: Iterable[str]) -> list[str]:
    return [name for name in names if pc.count_distinct(table[name]).as_py() > 1]


def label(row: Mapping[str, Any], names: Iterable[str]) -> str:
    values = {name: row[name] for name in names if row[name] is not None}
    return " ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in values.items()
    )
