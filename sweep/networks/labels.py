"""Texts that name things: node ids, block labels and columns."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.core.errors import UserError, suggestion

# By number of digits: the smallest number that needs them all.
_SMALLEST_OF_LENGTH = np.array([0, 0, *(10**power for power in range(1, 9))], np.int32)


def _plain_numbers(texts: pa.Array) -> NDArray[np.int32] | None:
    """Return the values if all texts are numbers of up to 9 digits without leading zeros."""
    if not len(texts):
        return np.empty(0, np.int32)
    lengths = pc.binary_length(texts).to_numpy()
    if lengths.max() > 9 or not pc.all(pc.ascii_is_decimal(texts)).as_py():
        return None
    numbers = texts.cast(pa.int32()).to_numpy()
    return numbers if np.all(numbers >= _SMALLEST_OF_LENGTH.take(lengths)) else None


def _rank_numbers(values: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.uint32]] | None:
    """Return what `rank_labels` does, or None unless the texts are plain, fairly small numbers.

    Most large graphs number their nodes, and a table by number is far faster than hashing.
    """
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        chunks = [each for each in threads.map(_plain_numbers, values.chunks) if each is not None]
        largest = max((int(chunk.max(initial=0)) for chunk in chunks), default=0)
        if len(chunks) < values.num_chunks or largest > 16 * len(values):
            return None
        present = np.zeros(largest + 1, bool)
        for chunk in chunks:
            present[chunk] = True
        rank_of = np.cumsum(present, dtype=np.uint32) - np.uint32(1)
        ranks = np.empty(len(values), np.uint32)
        outputs = np.split(ranks, np.cumsum([len(chunk) for chunk in chunks])[:-1])
        list(threads.map(lambda chunk, out: rank_of.take(chunk, out=out), chunks, outputs))
    return pa.array(np.flatnonzero(present)).cast(pa.string()), ranks


def rank_labels(*columns: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.uint32]]:
    """Return the columns' distinct texts in canonical order, and each value's position in it.

    Whole numbers go by size, before all other texts. The order of the values plays no part.
    """
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
    values = pa.chunked_array(chunks, pa.string())
    if ranked := _rank_numbers(values):
        return ranked
    encoded = values.dictionary_encode().combine_chunks()
    distinct = encoded.dictionary
    digits = pc.if_else(pc.ascii_is_decimal(distinct), pc.binary_length(distinct), None)
    order = pc.sort_indices(
        pa.table({"digits": digits, "text": distinct}),
        [("digits", "ascending"), ("text", "ascending")],
    )
    ranks = np.empty(len(distinct), np.uint32)
    ranks[order.to_numpy()] = np.arange(len(distinct))
    return distinct.take(order), ranks[encoded.indices.to_numpy()]


def as_many(given: object) -> list[Any]:
    """Return a list of ids or names. One alone, such as "33", is not split into its characters."""
    return [*given] if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def find_column(name: str, names: Sequence[str], owner: str) -> int:
    """Return the position of `name` in `names`. Letter case counts only if it must."""
    matches = [i for i, each in enumerate(names) if each == name]
    matches = matches or [i for i, each in enumerate(names) if each.lower() == name.lower()]
    if len(matches) > 1:
        raise UserError(f"{owner} has {len(matches)} columns named {name!r}. Rename all but one.")
    if not matches:
        hint = suggestion(name, names) if names else "It has no columns at all."
        raise UserError(f"{owner} has no column {name!r}. {hint}")
    return matches[0]


def column_position(column: str | int, header: Sequence[str], width: int, owner: str) -> int:
    """Return the position from 0 of a column that a config gives by name, or by position from 1.

    Args:
        column: The name or the position.
        header: The table's column names. It is empty if the table has no header.
        width: How many columns the table has.
        owner: What an error calls the table.
    """
    if isinstance(column, str):
        if header:
            return find_column(column, header, owner)
        raise UserError(f"{owner} has no header, so give {column!r} as a position, such as 3.")
    if column > width:
        raise UserError(f"{owner} has only {width} columns, so none is at position {column}.")
    return column - 1
