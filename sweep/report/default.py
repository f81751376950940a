"""The answer and the figures of a task that brings none: its numbers against the parameters."""

from collections.abc import Iterator
from typing import NamedTuple

from pandas.api.types import is_any_real_numeric_dtype, is_numeric_dtype, is_scalar

from sweep.core.cell_labels import describe
from sweep.report.axes import Axes, choose_axes
from sweep.report.charts import curves
from sweep.report.content import Item, Listing, Section
from sweep.report.families import highest_by_graph, pooled
from sweep.report.reader import Frame, Tables
from sweep.report.scenarios import choices, weightiest_unknown
from sweep.results.table_spec import SCENARIO

_MOST_COLUMNS = 8
_ROWS_LISTED, _CELLS_LISTED = 20, 100


def _inner_axis(frame: Frame, columns: list[str]) -> str | None:
    """Return the column that tells apart the rows of one run, such as a time, if there is one."""
    run = [name for name in ("cell_id", "replicate") if name in frame]
    if not frame.duplicated(run).any():
        return None
    for name in columns:
        repeats_across_runs = frame[name].nunique() <= frame.groupby(run).size().max()
        if repeats_across_runs and not frame.duplicated([*run, name]).any():
            return name
    return None


def _with_inner_axis(frame: Frame, axes: Axes, inner: str) -> Axes:
    if not is_any_real_numeric_dtype(frame[inner]):
        return axes._replace(series=[inner], panels=[*axes.series, *axes.panels])
    if not axes.x:
        return Axes(inner, axes.series, axes.panels, [])
    return Axes(inner, [axes.x, *axes.sampled], [*axes.series, *axes.panels], [])


def _extremes(frame: Frame, names: list[str], columns: list[str]) -> Listing:
    means = frame.groupby("cell_id", sort=False)[columns].mean()
    cells = frame.drop_duplicates("cell_id").set_index("cell_id")
    rows = []
    for column in columns:
        if len(values := means[column].dropna()):
            ends = [values.idxmax(), values.idxmin()]
            shown = [(f"{values[end]:.5g}", describe(cells.loc[end], names)) for end in ends]
            rows.append([column, *shown[0], *shown[1]])
    return Listing("The extremes of the cells' means", ["", "Highest", "at", "Lowest", "at"], rows)


class _Results(NamedTuple):
    """One table of a task that has no report of its own."""

    rows: Frame
    labelled_by: list[str]  # The parameters that tell its cells apart.
    axes: Axes
    own: list[str]  # Its columns that hold one value per row.
    plotted: list[str]  # Those of them that are numbers, other than errors.


def _results(tables: Tables) -> Iterator[tuple[str, _Results]]:
    for name in tables.names:
        if name in ("cells", "failures") or "cell_id" not in tables.columns(name):
            continue
        if (rows := tables.read(name)).empty:
            continue
        own = [c for c in rows if c not in ("cell_id", "replicate", *tables.parameters)]
        own = [c for c in own if rows[c].dtype != object or rows[c].map(is_scalar).all()]
        axes = choose_axes(rows.drop_duplicates("cell_id"), tables.varied)
        labelled_by, inner = axes.names, _inner_axis(rows, own)
        if inner:
            axes = _with_inner_axis(rows, axes, inner)
        numeric = [c for c in own if c != inner and is_numeric_dtype(rows[c])]
        rows[numeric] = rows[numeric].astype(float)
        plotted = [c for c in numeric if not (c.endswith("_se") and c[:-3] in numeric)]
        yield name, _Results(rows, labelled_by, axes, own, plotted)


def answer(tables: Tables) -> list[Section]:
    """Return a section for each table, with the cells where each number is highest and lowest."""
    sections = []
    for name, found in _results(tables):
        if found.plotted:
            listing = _extremes(found.rows, found.labelled_by, found.plotted)
        else:
            first = found.rows[[*found.labelled_by, *found.own]].head(_ROWS_LISTED)
            listing = Listing("The first rows", [*first], first.to_numpy().tolist())
        by_family = [
            item
            for column in found.plotted[:_MOST_COLUMNS]
            for item in pooled(found.rows, tables.varied, column, column)
        ]
        by_graph = [
            item
            for column in found.plotted[:1]
            for item in highest_by_graph(found.rows, tables.varied, column, column)
        ]
        sections.append(Section(name, [*by_family, listing, *by_graph]))
    return sections


def _range_over_scenarios(tables: Tables, rows: Frame, column: str) -> list[Item]:
    """List each cell's mean of a column over its scenarios, and where it is least and greatest."""
    rows, listed = rows[rows[column].notna()], []
    names = choices(tables, rows)
    for _, own in rows.groupby("cell_id", sort=False):
        ends = [own.loc[own[column].idxmin()], own.loc[own[column].idxmax()]]
        least, greatest = ([f"{end[column]:.5g}", describe(end, tables.unknowns)] for end in ends)
        listed.append([describe(ends[0], names), f"{own[column].mean():.5g}", *least, *greatest])
    header = ["", "Mean", "Least", "at", "Greatest", "at"]
    items: list[Item] = [Listing(f"{column}, over the scenarios", header, listed[:_CELLS_LISTED])]
    if len(listed) > _CELLS_LISTED:
        items.append(f"The table scenarios has the other {len(listed) - _CELLS_LISTED:,} cells.")
    if len(tables.unknowns) > 1 and (found := weightiest_unknown(rows, tables.unknowns, column)):
        items.append(
            f"The unknown that matters most to {column} is {found.name}: the mean is "
            f"{found.least:.5g} at {found.least_at}, and {found.greatest:.5g} at "
            f"{found.greatest_at}."
        )
    return items


def over_scenarios(tables: Tables) -> list[Section]:
    """Return the section that sums up the scenarios of a task that makes no plan, if it can."""
    rows = tables.read("scenarios")
    own = [*rows.columns[rows.columns.get_loc(SCENARIO) + 1 :]]
    measured = [c for c in own if not (c.endswith("_se") and c[:-3] in own) and rows[c].count()]
    items = [
        item
        for column in measured[:_MOST_COLUMNS]
        for item in _range_over_scenarios(tables, rows, column)
    ]
    return [Section("Over the scenarios", items)] if items else []


def report(tables: Tables) -> list[Section]:
    """Return a section for each table, with a figure of each number against the parameters."""
    sections = []
    for name, (rows, _, axes, _, plotted) in _results(tables):
        items: list[Item] = []
        for column in plotted[:_MOST_COLUMNS]:
            error = f"{column}_se" if is_numeric_dtype(rows.get(f"{column}_se")) else None
            items += curves(column, "Rows for one point are averaged.", rows, axes, column, error)
        if len(plotted) > _MOST_COLUMNS:
            items.append(f"Not drawn: {', '.join(plotted[_MOST_COLUMNS:])}.")
        sections.append(Section(f"Figures of {name}", items))
    return sections
