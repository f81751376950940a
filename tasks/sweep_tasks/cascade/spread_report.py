"""The figures of a report on `cascade.spread`."""

from typing import Any

from sweep.report import (
    Axes,
    Chart,
    Frame,
    Legend,
    Section,
    Tables,
    choose_axes,
    curves,
    featured_graphs,
    panel_chart,
    spaced,
)
from sweep_tasks.cascade.spread_answer import varied_in

_CELLS_DRAWN = 8
_WORDS = {"p": "chance that a contact passes it on (p)"}


def _sizes(rows: Frame, varied: list[str], label: str) -> list[Chart]:
    def draw(plot: Any, own: Frame, legend: Legend) -> None:
        # A range of one size would be too thin to see.
        least_width = max(own.largest.max() - own.smallest.min(), 1) / 70
        widths = (own.largest - own.smallest).clip(lower=least_width)
        plot.bar((own.smallest + own.largest) / 2, 100 * own.share, widths)
        plot.set(xlabel=label, ylabel="% of cascades")

    caption = "The first replicate. Two humps mean that a cascade either dies early or takes off."
    return panel_chart("How large the cascades get", caption, rows, varied or ["graph"], draw)


def report(tables: Tables) -> list[Section]:
    """Return the section that follows the answer."""
    spreads = tables.read("spread")
    if spreads.empty:
        return []
    varied, charts = varied_in(tables, spreads), list[Chart]()
    label = "people reached" if spreads.value.isna().all() else "value reached"
    if varied:
        axes = choose_axes(spreads.drop_duplicates("cell_id"), varied)
        charts += curves(
            "The spread", "", spreads, axes, "spread", "spread_se", y_label=label, words=_WORDS
        )
    featured = spreads[spreads.graph.isin(featured_graphs(spreads.graph))]
    drawn = {"cell_id": spaced([*featured.cell_id.unique()], _CELLS_DRAWN), "replicate": [0]}
    curve, axes = (
        tables.read("curve", **drawn),
        Axes("round", [n for n in varied if n != "graph"], ["graph"], []),
    )
    caption = "A curve ends once nothing changes any more."
    charts += curves(
        "Round by round", caption, curve, axes, "spread", "spread_se", y_label=label, log_x=False
    )
    return [Section("Figures", [*charts, *_sizes(tables.read("sizes", **drawn), varied, label)])]
