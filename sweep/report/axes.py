"""Which of the parameters that vary goes where in a figure."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from sweep.config.graph_axes import DRAW
from sweep.report.reader import Frame

_Item = TypeVar("_Item")
_MOST_SERIES = 8
_FEWEST_SAMPLED = 8


class Axes(NamedTuple):
    """The parameters that go along the x axis, that tell lines apart, and that get panels."""

    x: str | None
    series: list[str]
    panels: list[str]
    sampled: list[str]  # These vary with x at random, so a line through the points means nothing.

    @property
    def names(self) -> list[str]:
        return [*self.series, *self.panels, *filter(None, [self.x]), *self.sampled]


def spaced(items: Sequence[_Item], limit: int) -> list[_Item]:
    """Return at most `limit` of the items, evenly from the first to the last."""
    positions = np.linspace(0, len(items) - 1, min(limit, len(items))).round().astype(int)
    return [items[position] for position in positions]


def _combinations(cells: Frame, names: Sequence[str]) -> int:
    return len(cells.drop_duplicates([*names])) if names else 1


def _independent(cells: Frame, names: Sequence[str], favoured: Collection[str]) -> list[str]:
    """Return the parameters that vary, less those that follow from others as beta does."""
    counts = {name: cells[name].nunique() for name in names}
    kept = [name for name in names if counts[name] > 1]
    partial = {name for name in kept if cells[name].hasnans}
    for name in sorted(
        kept, key=lambda n: (n in favoured, n not in partial, -counts[n], -names.index(n))
    ):
        # That a parameter is null says too little to a reader to stand for another's value.
        others = [o for o in kept if o != name and (name in partial or o not in partial)]
        if _combinations(cells, others) == _combinations(cells, [*others, name]):
            kept.remove(name)
    return kept


def choose_axes(
    cells: Frame, names: Sequence[str], series: str | None = None, x: str | None = None
) -> Axes:
    """Decide where each of the parameters `names` goes in a figure of these cells.

    Unless `x` varies, the number with the most values goes along the x axis. The draws of an
    ensemble get no place, and so are averaged, unless they are the `series`.
    """
    names = [name for name in names if name != DRAW or name == series]
    free = _independent(cells, names, {"graph", series or "", x or ""})
    numbers = [
        name
        for name in names
        if pd.api.types.is_any_real_numeric_dtype(cells[name]) and name != series
    ]
    if x not in free:
        x = max((n for n in free if n in numbers), key=lambda n: cells[n].nunique(), default=None)
    rest = [name for name in free if name not in (x, series)]
    in_series = [name for name in rest if cells[name].hasnans]
    if series:
        in_series.insert(0, series)
    elif few := [name for name in rest if cells[name].nunique() <= _MOST_SERIES or not x]:
        in_series = in_series or [
            max(few, key=lambda name: (name != "graph", cells[name].nunique()))
        ]
    sampled = [
        name
        for name in numbers
        if x
        and name not in free
        and cells[name].nunique() >= _FEWEST_SAMPLED
        and _combinations(cells, [x]) == _combinations(cells, [x, name])
        and abs(cells[[x, name]].corr("spearman").iloc[0, 1]) < 0.999
    ]
    return Axes(x, in_series, [name for name in rest if name not in in_series], sampled)
