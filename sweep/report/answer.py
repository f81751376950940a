"""What a sweep has found. A run prints it when it ends, and the report opens with it."""

import itertools
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from sweep.report import default
from sweep.report.content import Listing, Section
from sweep.report.reader import Tables
from sweep.task import Task

_ROWS_PRINTED, _WIDEST_CELL, _LINE_WIDTH = 8, 60, 100


def answer_of(task: Task[Any] | None, tables: Tables) -> list[Section]:
    """Return the task's answer, or the default one. `task` is None for a user's function."""
    if not tables.has_results:
        return [Section("No results", ["No cell has finished."])]
    own, seen = task.answer if task else None, tables.as_task_sees_them()
    sections = [] if seen is tables else default.over_scenarios(tables)
    if own or not sections:
        sections += (own or default.answer)(seen)
    return [section for section in sections if section.items]


def _listing_lines(listing: Listing) -> Iterator[str]:
    header = [listing.header] if any(listing.header) else []
    rows = [
        [textwrap.shorten(str(cell), _WIDEST_CELL, placeholder=" ...") for cell in row]
        for row in [*header, *listing.rows[:_ROWS_PRINTED]]
    ]
    widths = [max(map(len, column)) for column in itertools.zip_longest(*rows, fillvalue="")]
    yield f"{listing.title}:"
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(listing.rows) > _ROWS_PRINTED:
        yield f"  and {len(listing.rows) - _ROWS_PRINTED:,} more in the report"


def as_lines(sections: Sequence[Section]) -> Iterator[str]:
    """Yield the text and the listings of these sections, for a terminal."""
    for section in sections:
        for item in section.items:
            if isinstance(item, str):
                yield ""
                yield from textwrap.wrap(item, _LINE_WIDTH, break_on_hyphens=False)
            elif isinstance(item, Listing):
                yield ""
                yield from _listing_lines(item)
