"""What the names in a header say about a table."""

import re
from collections import defaultdict
from collections.abc import Sequence

from sweep.inputs.cells import TextRows, any_recurs

_END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("ego", "alter"),
    ("sender", "receiver"),
    ("node1", "node2"),
    ("vertex1", "vertex2"),
    ("id1", "id2"),
    ("fromnodeid", "tonodeid"),
    ("sourceid", "targetid"),
]
# Columns with these names hold no node ids.
NAMES_OF_OTHER_DATA = {"", "weight", "value", "time", "timestamp", "type", "label"}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def is_named(header: Sequence[str]) -> bool:
    """Return whether a header has names, and not only counts or column numbers."""
    return not all(cell.isdecimal() for cell in header)


def named_ends(header: Sequence[str]) -> list[int]:
    """Return the positions of columns such as source and target, or [] if there are none."""
    names = [_plain(name) for name in header]
    for source, target in _END_NAMES:
        # In id1, id2, id3 and so on, the first two are nothing special.
        starts_a_series = target.endswith("2") and f"{target[:-1]}3" in names
        if source in names and target in names and not starts_a_series:
            return [names.index(source), names.index(target)]
    return []


def nomination_columns(rows: TextRows) -> list[int]:
    """Return the positions of a series such as friend1, friend2... in the first row, or []."""
    header = rows.row(0)
    series: dict[str, list[int]] = defaultdict(list)
    for position, name in enumerate(header):
        if numbered := re.fullmatch(r"(.*\D)0*(\d+)", _plain(name)):
            stem, number = numbered.groups()
            if number == str(len(series[stem]) + 1):
                series[stem].append(position)
    longest = max(series.values(), key=len, default=[])
    if len(longest) < 2 or longest[0] == 0 or named_ends(header):
        return []
    if all(name.lower() in NAMES_OF_OTHER_DATA for name in header[: longest[0]]):
        return []  # Nothing before the series could say who nominates.
    return [] if any_recurs([header[position] for position in longest], rows[1:]) else longest
