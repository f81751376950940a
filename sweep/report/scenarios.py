"""Comparing plans over the scenarios of [uncertain]. The functions take rows of `scenarios`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sweep.core.cell_labels import describe, shown
from sweep.report.axes import spaced
from sweep.report.charts import Legend, heat_map, panel_chart
from sweep.report.content import Chart
from sweep.report.reader import Frame, Tables

_LEVELS = 4  # A number with many values, as from [uncertain.sample], is cut into this many ranges.
_MOST_LEVELS = 8
_HARM_ERRORS = 3.0  # More than two, because one of many scenarios is likely to be unlucky.
_MOST_PLANS, _MOST_SCENARIOS = 16, 19


def choices(tables: Tables, rows: Frame) -> list[str]:
    """Return the parameters that the config varied between these rows, less the uncertain ones."""
    names = [name for name in tables.varied if name not in tables.unknowns]
    return [name for name in names if rows[name].nunique(dropna=False) > 1]


def assumed_values(rows: Frame, names: Sequence[str]) -> str:
    """Return a clause such as "g is 1, and p is 0.1 or 0.2". It leaves out what does not apply."""
    clauses = []
    for name in names:
        values = rows[name].dropna().drop_duplicates()
        if len(values) > _MOST_LEVELS and pd.api.types.is_any_real_numeric_dtype(values):
            clauses.append(f"{name} is from {shown(values.min())} to {shown(values.max())}")
        elif len(values):
            clauses.append(f"{name} is {_listed([*map(shown, values)], ' or ')}")
    return _listed(clauses, ", and ", "; " if any("," in each for each in clauses) else ", ")


def _listed(items: Sequence[str], before_last: str, between: str = ", ") -> str:
    if len(items) < 2:
        return "".join(items)
    return between.join(items[:-1]) + before_last.replace(", ", between) + items[-1]


class Influence(NamedTuple):
    """How the mean of a column changes with one unknown."""

    name: str
    least: float
    least_at: str  # Such as "g=2" or "g=0.1 to 0.4".
    greatest: float
    greatest_at: str


def _influence(rows: Frame, name: str, column: str) -> Influence | None:
    rows = rows[rows[name].notna() & rows[column].notna()]
    levels = rows[name]
    if levels.nunique() > _MOST_LEVELS and pd.api.types.is_any_real_numeric_dtype(levels):
        levels = pd.qcut(levels, _LEVELS, labels=False, duplicates="drop")
    if len(means := rows[column].groupby(levels).mean().dropna()) < 2:
        return None

    def label(level: Any) -> str:
        values = rows[name][levels == level]
        return f"{name}={' to '.join(dict.fromkeys(map(shown, [values.min(), values.max()])))}"

    return Influence(name, means.min(), label(means.idxmin()), means.max(), label(means.idxmax()))


def weightiest_unknown(rows: Frame, unknowns: Sequence[str], column: str) -> Influence | None:
    """Return the unknown between whose values the mean of a column differs most, if any does."""
    found = [each for name in unknowns if (each := _influence(rows, name, column))]
    found = [each for each in found if each.greatest > each.least]
    return max(found, key=lambda each: each.greatest - each.least, default=None)


def against_best(rows: Frame, unknowns: Sequence[str]) -> Frame:
    """Return the rows of rival plans for one problem, with the columns `attainable` and `kept`.

    A cell's own `share` compares it with its own method, so a feeble method can have a high one.
    `attainable` is the highest `best_gain` of any of the cells in that scenario, and `kept` is the
    gain as a share of that. Both are null where every `best_gain` is lost in noise.
    """
    clear = rows.best_gain.where(rows.share.notna())
    same = [rows[name] for name in unknowns] or np.zeros(len(rows))
    attainable = clear.groupby(same, dropna=False).transform("max")
    return rows.assign(attainable=attainable, kept=rows.gain / attainable)


def does_harm(rows: Frame) -> Frame:
    """Return whether each row's gain is clearly below 0."""
    return rows.gain < -_HARM_ERRORS * rows.gain_se.astype(float).fillna(0)


def safest_first(rows: Frame) -> list[str]:
    """Return the ids of the cells in order of merit, from rows that `against_best` returned.

    That is by least `kept` and then by mean gain, or by mean gain alone if no hedge is "worst".
    Under that hedge, a cell that clearly does harm somewhere comes after all that do not.
    """
    is_safe = ~does_harm(rows) if "gain_se" in rows else True
    merits = rows.assign(is_safe=is_safe).groupby("cell_id", sort=False)
    merits = merits.agg(is_safe=("is_safe", "all"), least=("kept", "min"), mean=("gain", "mean"))
    order = ["is_safe", "least", "mean"] if rows.hedge.eq("worst").any() else ["mean"]
    return [*merits.sort_values(order, ascending=False, kind="stable").index]


def plans_against_scenarios(rows: Frame, unknowns: Sequence[str], caption: str) -> list[Chart]:
    """Return a figure of the column `kept`, with a column for each label in the column `plan`."""
    rows = rows.assign(label=[describe(row, unknowns) for row in rows.to_dict("records")])
    plans, scenarios = [*rows.plan.unique()], [*rows.label.unique()]
    if len(scenarios) < 2 or rows.kept.isna().all():
        return []
    matrix = rows.groupby(["plan", "label"]).kept.mean().unstack().loc[plans, scenarios] * 100
    caption += " A blank row is a scenario in which no plan gains more than noise." * bool(
        matrix.isna().all().any()
    )
    least = matrix.min(axis=1)
    if len(plans) > _MOST_PLANS or len(scenarios) > _MOST_SCENARIOS:
        matrix = matrix.loc[plans[:_MOST_PLANS], spaced(scenarios, _MOST_SCENARIOS)]
        caption += (
            f" It shows {len(matrix)} of {len(plans):,} plans, and {matrix.shape[1]} of "
            f"{len(scenarios):,} scenarios."
        )
    matrix["the worst of them"] = least
    matrix = matrix.rename_axis(index="plan", columns="what turns out to be true").T

    def draw(plot: Any, _: Frame, legend: Legend) -> None:
        heat_map(plot, matrix, "% of the best gain", ".0f", around_zero=100)
        plot.axhline(len(matrix) - 1.5, color="white", linewidth=5)

    longest_name = max(map(len, plans))
    inches = (min(11, 5.5 + 0.6 * len(plans)), 1.2 + 0.28 * len(matrix) + 0.04 * longest_name)
    return panel_chart("Every plan in every scenario", caption, rows, [], draw, inches=inches)
