"""The sections for a task that brings none: each numeric column against the parameters."""

import pandas as pd

from sweep.report.axes import Axes, choose_axes, describe
from sweep.report.charts import curves
from sweep.report.content import Item, Listing, Section
from sweep.report.reader import Frame, Tables

_MOST_COLUMNS = 8
_ROWS_LISTED = 20


def _inner_axis(frame: Frame, columns: list[str]) -> str | None:
    """Of a table with many rows for each run, the column that tells them apart, such as a time."""
    run = [name for name in ("cell_id", "replicate") if name in frame]
    if not frame.duplicated(run).any():
        return None
    for name in columns:
        repeats_across_runs = frame[name].nunique() <= frame.groupby(run).size().max()
        if repeats_across_runs and not frame.duplicated([*run, name]).any():
            return name
    return None


def _with_inner_axis(frame: Frame, axes: Axes, inner: str) -> Axes:
    if not pd.api.types.is_any_real_numeric_dtype(frame[inner]):
        return axes._replace(series=[inner], panels=[*axes.series, *axes.panels])
    return Axes(
        inner,
        [*filter(None, [axes.x]), *axes.sampled] or axes.series,
        [*axes.series * bool(axes.x), *axes.panels],
        [],
    )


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


def _section(tables: Tables, name: str) -> Section:
    frame = tables.read(name)
    own = [c for c in frame if c not in ("cell_id", "replicate", *tables.parameters)]
    own = [c for c in own if frame[c].dtype != object or frame[c].map(pd.api.types.is_scalar).all()]
    if frame.empty:
        return Section(name, ["This table has no rows."])
    axes = choose_axes(frame.drop_duplicates("cell_id"), tables.parameters)
    names, inner = axes.names, _inner_axis(frame, own)
    if inner:
        axes = _with_inner_axis(frame, axes, inner)
    numeric = [c for c in own if c != inner and pd.api.types.is_numeric_dtype(frame[c])]
    frame[numeric] = frame[numeric].astype(float)
    plotted = [c for c in numeric if not (c.endswith("_se") and c[:-3] in numeric)]
    items: list[Item] = [_extremes(frame, names, plotted)] if plotted else []
    for column in plotted[:_MOST_COLUMNS]:
        error = f"{column}_se" if f"{column}_se" in numeric else None
        items += curves(column, "Rows for one point are averaged.", frame, axes, column, error)
    if len(plotted) > _MOST_COLUMNS:
        items.append(f"Not drawn: {', '.join(plotted[_MOST_COLUMNS:])}.")
    if not plotted:
        first = frame[[*names, *own]].head(_ROWS_LISTED)
        items.append(Listing("The first rows", [*first], first.to_numpy().tolist()))
    return Section(name, items)


def report(tables: Tables) -> list[Section]:
    own = [name for name in tables.names if name not in ("cells", "failures")]
    return [_section(tables, name) for name in own if "cell_id" in tables.columns(name)]
