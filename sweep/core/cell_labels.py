"""The label of a cell, as the console, the tables' notes and the report all write it."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any


def shown(value: object, digits: int = 4) -> str:
    """Return a value as text. A whole number is written out, and any other float is rounded."""
    if isinstance(value, float):
        return f"{value:.{digits}g}" if value % 1 else str(value).removesuffix(".0")
    return str(value)


def describe(
    row: Mapping[str, Any], names: Iterable[str], bare: Collection[str] = (), digits: int = 4
) -> str:
    """Return a label such as "town, full, g=2" for these columns of a row.

    Parameters that do not apply, and so are null, are left out. The graph, and any column in
    `bare`, is given by its value alone if that is a word.
    """
    parts = []
    for name in names:
        value = row.get(name)
        if value is None or value != value:  # pandas writes a null as NaN.
            continue
        text = shown(value, digits)
        stands_alone = (name in bare or name == "graph") and any(map(str.isalpha, text))
        parts.append(text if stands_alone else f"{name}={text}")
    return ", ".join(parts)
