"""What a report is made of. Every text is plain, and is escaped when the page is written."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd
from scipy.special import stdtrit


class Chart(NamedTuple):
    """A figure, which is drawn only when the report is written."""

    title: str
    caption: str
    draw: Callable[[Any], None]  # On an empty matplotlib figure.


class Listing(NamedTuple):
    """A small table, in the report and on the console."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


Item = str | Chart | Listing


class Section(NamedTuple):
    title: str
    items: Sequence[Item]


def interval(
    mean: float, error: float | None, draws: int, style: str = "+.4f", chosen_among: int = 1
) -> str:
    """Return a mean with Student's 95% interval, as text.

    The best of several means is likely to be a lucky one. Its interval is widened by Bonferroni's
    rule, for the number that it was `chosen_among`.
    """
    if error is None or pd.isna(error) or draws < 2:
        return f"{mean:{style}} (one replicate, so no interval)"
    half = stdtrit(draws - 1, 1 - 0.025 / chosen_among) * error
    return f"{mean:{style}} (95% interval {mean - half:{style}} to {mean + half:{style}})"
