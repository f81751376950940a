"""Figures that any task can use, in colours that stay distinct for colour-blind readers."""

import math
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sweep.config.graph_axes import DRAW
from sweep.core.cell_labels import describe
from sweep.report.axes import Axes, spaced
from sweep.report.content import Chart
from sweep.report.families import merged_for_curves
from sweep.report.reader import Frame

# Okabe and Ito's palette, less its yellow, which is faint on white.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
_MARKERS = "os^Dv<P>Xp"
_LINES = ("-", "--", ":")
MAX_PANELS, MAX_SERIES = 12, 14
_MOST_MARKERS = 40
_LARGEST_DRAWN = 1e100  # Squares and axis limits overflow not far beyond.
_PANEL_INCHES = (3.7, 2.9)
_CHARACTER_INCHES = 0.075
_MOST_LABELLED_CELLS = 20


def shorten(text: str, length: int = 44) -> str:
    """Return the text cut to this length in the middle, since long names differ at their ends."""
    text, half = " ".join(text.split()), length // 2
    return text if len(text) <= length else f"{text[: half - 1]}…{text[-half:]}"


class Legend:
    """A style for each label, the same in every panel."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self._order = {label: index for index, label in enumerate(dict.fromkeys(labels))}
        self._handles: dict[str, Any] = {}

    def style(self, label: str, **changes: Any) -> dict[str, Any]:
        """Return matplotlib's keywords for the series of this label, and list it in the legend."""
        from matplotlib.lines import Line2D  # Only when drawing: a run prints its answer without.

        index = self._order.setdefault(label, len(self._order))
        style = {
            "color": _COLOURS[index % len(_COLOURS)],
            "marker": _MARKERS[index % len(_MARKERS)],
            "linestyle": _LINES[index // len(_COLOURS) % len(_LINES)],
            **changes,
        }
        self._handles.setdefault(label, Line2D([], [], **style))
        return style

    def draw(self, figure: Any) -> None:
        labels = sorted(filter(None, self._handles), key=self._order.__getitem__)
        if not labels:
            return
        texts = [shorten(label, 60) for label in labels]
        width, height = figure.get_size_inches()
        room = int(width / (0.8 + _CHARACTER_INCHES * max(map(len, texts))))
        columns = max(1, min(len(labels), room))
        figure.set_size_inches(width, height + 0.15 + 0.21 * math.ceil(len(labels) / columns))
        legend = figure.legend(
            [self._handles[label] for label in labels],
            ["x"] * len(labels),  # matplotlib would hide a label that starts with "_".
            loc="outside lower center",
            ncols=columns,
        )
        for entry, text in zip(legend.get_texts(), texts, strict=True):
            entry.set_text(text)


def set_scale(plot: Any, axis: str, values: Any, log: bool | None = None) -> None:
    """Set the scale of an axis. It is logarithmic by default if that spaces the values evenly."""
    from matplotlib import ticker

    values = np.unique(values[~np.isnan(values)])
    if log is None and len(values) > 2 and values[0] > 0 and values[-1] >= 8 * values[0]:
        gaps, ratios = np.diff(values), np.diff(np.log(values))
        log = ratios.std() / ratios.mean() < gaps.std() / gaps.mean()
    if log and len(values) and values[-1] > 0:
        plot.set(**{f"{axis}scale": "log"})
        ticks, decades = getattr(plot, f"{axis}axis"), np.log10(values[-1] / values[values > 0][0])
        ticks.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5) if decades < 1.7 else (1,), numticks=8)
        )
        if axis == "x" and len(values) <= 5 and not np.any(values % 1):
            ticks.set_major_locator(ticker.FixedLocator(values.tolist()))
        ticks.set_major_formatter("{x:,.9g}")
        ticks.set_minor_locator(ticker.NullLocator())


def _groups(frame: Frame, names: Sequence[str]) -> list[Frame]:
    if not names:
        return [frame]
    return [group for _, group in frame.groupby([*names], dropna=False, sort=False)]


def panel_chart(
    title: str,
    caption: str,
    frame: Frame,
    panels: Sequence[str],
    draw_panel: Callable[[Any, Frame, Legend], None],
    *,
    labels: Iterable[str] = (),
    inches: tuple[float, float] = _PANEL_INCHES,
) -> list[Chart]:
    """Return a chart with a panel for each combination of the columns `panels`.

    `draw_panel` takes a matplotlib axes, that panel's rows and the legend. Without rows there is no
    chart, and the list is empty.
    """
    if frame.empty:
        return []
    groups = _groups(frame, panels)
    if len(groups) > MAX_PANELS:
        caption += f" {MAX_PANELS} of {len(groups):,} panels are shown."
    groups = spaced(groups, MAX_PANELS)

    def draw(figure: Any) -> None:
        most = max(1, int(11.5 / inches[0]))
        columns = min(len(groups), 2 if len(groups) == 4 else most, most)
        rows = math.ceil(len(groups) / columns)
        growth = max(1, (6.5 if columns == 1 else 9.5) / columns / inches[0])
        figure.get_layout_engine().set(hspace=0.06)
        figure.set_size_inches(columns * inches[0] * growth, rows * inches[1] * growth**0.6)
        legend = Legend(labels)
        for number, group in enumerate(groups, 1):
            plot = figure.add_subplot(rows, columns, number)
            heading = shorten(describe(group.iloc[0], panels), 120)
            plot.set_title(textwrap.fill(heading, int(inches[0] * growth * 10)))
            draw_panel(plot, group, legend)
        legend.draw(figure)

    return [Chart(title, caption.strip(), draw)]


def _averaged(frame: Frame, keys: list[str], y: str, error: str | None) -> Frame:
    """Return the mean `_y` of the rows for each point, and its standard error `_error`.

    Rows of one replicate are not independent, nor are the replicates on one draw of a graph. So
    the error is taken between the members of a family, or else between draws if there are
    several, or else between replicates.
    """
    errors = frame[error].astype(float) if error else np.nan
    frame = frame.assign(_y=frame[y].astype(float), _error=errors, _all=0, _row=range(len(frame)))
    frame["_error"] = frame._error.where(frame._error.between(0, _LARGEST_DRAWN))
    units_at_hand = [name for name in ("_member", DRAW, "replicate") if name in frame]
    frame["_unit"] = None
    for name in [*units_at_hand, "_row"]:
        if name not in keys and (name != DRAW or frame[DRAW].nunique() > 1):
            frame["_unit"] = frame._unit.where(frame._unit.notna(), frame[name])
    units = frame.groupby([*keys, "_all", "_unit"], dropna=False, sort=False).agg(
        _y=("_y", "mean"), _error=("_error", "first"), _rows=("_y", "size")
    )
    units["_error"] = units._error.where(units._rows == 1)
    points = units.groupby([*keys, "_all"], dropna=False, sort=False).agg(
        _y=("_y", "mean"),
        _count=("_y", "count"),
        _between=("_y", "sem"),
        _error=("_error", "first"),
    )
    points["_error"] = points._between.where(points._count > 1, points._error).astype(float)
    return points.reset_index()


def curves(
    title: str,
    caption: str,
    frame: Frame,
    axes: Axes,
    y: str,
    error: str | None = None,
    *,
    y_label: str | None = None,
    x_label: str | None = None,
    words: Mapping[str, str] | None = None,
    log_y: bool = False,
    log_x: bool | None = None,
    level: float | None = None,
    labels: Iterable[str] = (),
) -> list[Chart]:
    """Return charts of the column `y` against `axes.x`, with bars from the column `error`.

    A grey line marks `level`. Without an x, each series is one dot. `words` has the labels of
    axes by column, for those that are not given their own.
    """
    words = words or {}
    if frame.empty:
        return []
    frame, about_families = merged_for_curves(frame, axes)
    caption += about_families
    drawable = frame[y].astype(float).abs() <= _LARGEST_DRAWN
    if left_out := (frame[y].notna() & ~drawable).sum():
        caption += f" {left_out:,} values are too large to draw."
    points = _averaged(frame[drawable], axes.names, y, error)
    if points.empty:
        return []
    series = points.groupby([*axes.series, "_all"], dropna=False, sort=False).ngroup()
    if series.max() >= (limit := MAX_SERIES if axes.x else 3 * MAX_SERIES):
        caption += f" {limit} of {series.max() + 1:,} series are shown."
    points = points[series.isin(spaced(range(series.max() + 1), limit))]
    bare = [name for name in axes.series[:1] if points[name].dtype.kind not in "fib"]

    def name_of(rows: Frame) -> str:
        return describe(rows.iloc[0], axes.series, bare)

    names = [*map(name_of, _groups(points, axes.series))]
    value_label = shorten(y_label or words.get(y, y), 40)

    def dots(plot: Any, rows: Frame, legend: Legend) -> None:
        own = [shorten(name_of(each), 36) for each in _groups(rows, axes.series)]
        plot.errorbar(rows._y, range(len(rows)), xerr=rows._error, fmt="o", color=_COLOURS[0])
        plot.set_yticks(range(len(rows)), own)
        plot.set(xlabel=value_label, ylim=(len(rows) - 0.5, -0.5))
        plot.locator_params("x", nbins=4)
        set_scale(plot, "x", rows._y.to_numpy(float), log_y)
        if level is not None:
            plot.axvline(level, color="0.6", linewidth=0.8)

    def lines(x: str) -> Callable[[Any, Frame, Legend], None]:
        def draw(plot: Any, rows: Frame, legend: Legend) -> None:
            for line in _groups(rows.sort_values(x, kind="stable"), axes.series):
                if line[x].hasnans:  # The parameter does not apply to this series.
                    plot.axhline(
                        line._y.iloc[0], **legend.style(name_of(line), marker="", linestyle="--")
                    )
                elif len(line) > _MOST_MARKERS and not axes.sampled:
                    style = legend.style(name_of(line))
                    plot.plot(line[x], line._y, markevery=0.15, **style)
                    low, high = line._y - line._error, line._y + line._error
                    plot.fill_between(line[x], low, high, color=style["color"], alpha=0.2, lw=0)
                else:
                    style = legend.style(
                        name_of(line), **({"linestyle": ""} if axes.sampled else {})
                    )
                    plot.errorbar(
                        line[x], line._y, line._error, rasterized=len(line) > 1000, **style
                    )
            if level is not None:
                plot.axhline(level, color="0.6", linewidth=0.8, zorder=0)
            plot.set(xlabel=shorten(x_label or words.get(x, x)), ylabel=value_label)
            plot.locator_params("x", nbins=6, integer=points[x].dtype.kind in "iu")
            set_scale(plot, "x", points[x].to_numpy(float), log_x)
            set_scale(plot, "y", rows._y.to_numpy(float), log_y)

        return draw

    if points._error.notna().any():
        caption += " Bars and bands are one standard error."
    if not axes.x:
        size = (5.5, max(1.4, 0.9 + 0.24 * len(names)))
        return panel_chart(title, caption, points, axes.panels, dots, inches=size)
    return [
        chart
        for x in [axes.x, *axes.sampled]
        for chart in panel_chart(
            f"{title}, against {x}" if axes.sampled else title,
            caption,
            points,
            axes.panels,
            lines(x),
            labels=[*labels, *names],
        )
    ]


def heat_map(
    plot: Any, matrix: Frame, label: str, style: str = ".2g", around_zero: float | None = None
) -> None:
    """Draw a DataFrame as a heat map. Its index and columns label the two axes.

    With `around_zero`, losses are red and gains blue, and the colours are fullest at that size.
    """
    values, colours = matrix.to_numpy(float), dict[str, Any](cmap="cividis")
    if around_zero:
        colours = {"cmap": "RdBu", "vmin": -around_zero, "vmax": around_zero}
    image = plot.imshow(values, aspect="auto", interpolation="nearest", **colours)
    plot.figure.colorbar(image, ax=plot, label=label)
    plot.grid(False)
    for ticks, names in ((plot.xaxis, matrix.columns), (plot.yaxis, matrix.index)):
        shown = spaced(range(len(names)), 2 * _MOST_LABELLED_CELLS)
        texts = [shorten(str(names[index]), 48) for index in shown]
        slanted = ticks is plot.xaxis and sum(map(len, texts)) > 30
        tilt = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        ticks.set_ticks(shown, texts, **tilt)
        ticks.set_label_text(names.name)
    if max(values.shape) <= _MOST_LABELLED_CELLS:
        for row, column in np.argwhere(np.isfinite(values)):
            value = values[row, column]
            is_light = abs(value) < 0.6 * around_zero if around_zero else image.norm(value) > 0.55
            colour = "black" if is_light else "white"
            plot.text(
                column, row, f"{value:{style}}", ha="center", va="center", color=colour, size=7
            )
