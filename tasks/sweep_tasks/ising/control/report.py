"""The figures of a report on `ising.control`."""

from matplotlib.axes import Axes as Plot

from sweep.report import (
    Axes,
    Chart,
    Frame,
    Legend,
    Section,
    Tables,
    choose_axes,
    curves,
    describe,
    panel_chart,
    spaced,
)
from sweep_tasks.ising.control.best_cell import (
    at_same_setting,
    best_cell,
    targeted,
    varied_parameters,
)
from sweep_tasks.ising.strategies.registry import BASELINES, STRATEGIES
from sweep_tasks.ising.system.axis_labels import AXIS_LABELS
from sweep_tasks.ising.system.graph_figures import control_figures, graph_section

_MOST_CELLS = 5000  # The figures by block read no more cells than this.
_TRACED_CELLS, _TRACED_CHAINS = 24, 50
_LARGEST_RATIO_ERROR = 0.25


def _gains(markup: Frame, axes: Axes) -> list[Chart]:
    cells = targeted(markup)
    # A strategy keeps its colour from one figure to the next.
    order = [*dict.fromkeys([*cells.strategy, *markup.strategy])]
    ratios = cells[cells.markup_ratio.notna() & ~(cells.markup_ratio_se > _LARGEST_RATIO_ERROR)]
    caption = "A ratio of 1.1 is a gain of a tenth of the size of uniform's mean opinion."
    if len(ratios) < len(cells):
        caption += " Cells are left out where that is too near 0 for a ratio."

    def figure(title: str, caption: str, rows: Frame, y: str, level: float | None) -> list[Chart]:
        return curves(
            title,
            caption,
            rows,
            axes,
            y,
            f"{y}_se",
            y_label=AXIS_LABELS[y],
            level=level,
            labels=order,
        )

    relative = "Gain relative to the mean opinion under uniform targeting"
    return [
        *figure("Gain over uniform targeting", "", cells, "markup", level=0),
        *figure(relative, caption, ratios, "markup_ratio", level=1),
        *figure("Mean opinion", "", markup, "magnetisation", level=None),
    ]


def _by_block(
    tables: Tables, cells: Frame, title: str, y: str, error: str | None = None
) -> list[Chart]:
    """Return a figure of column `y` of `controls`, with a line per block, for one strategy."""
    if cells.empty:
        return []
    blocks = tables.read("controls", cell_id=cells.cell_id[:_MOST_CELLS])
    if blocks.block.nunique() < 2 or not blocks[y].any():
        return []
    axes = choose_axes(cells, tables.parameters, x="g")
    axes = axes._replace(series=["block"], panels=[*axes.series, *axes.panels])
    caption = f"Under the strategy {cells.strategy.iloc[0]}."
    return curves(title, caption, blocks, axes, y, error, y_label=AXIS_LABELS[y])


def _least_targeted(names: list[str]) -> str:
    """Return the strategy that shows best what blocks do by themselves: a baseline, if any ran."""
    baselines = [name for name in names if name in BASELINES]
    return min(baselines, key=lambda name: STRATEGIES[name].spends, default=names[0])


def _blocks(tables: Tables, markup: Frame, varied: list[str]) -> list[Chart]:
    """Return figures of how the blocks behave, and of where the best control goes."""
    defined = markup[markup.markup.notna()]
    if defined.empty:
        return []
    plain = defined[defined.strategy == _least_targeted([*defined.strategy.unique()])]
    charts = _by_block(tables, plain, "Mean opinion by block", "magnetisation", "magnetisation_se")
    one_per_field = plain.drop_duplicates(["graph", "ambient", "g"])
    if len(one_per_field) == 1:
        charts += _by_block(tables, one_per_field, "Ambient field by block", "ambient_field")
    if len(cells := targeted(markup)):
        best = best_cell(cells)
        same = cells[cells.strategy == best.strategy]
        charts += _by_block(tables, same, "Share of the budget by block", "budget_share")
        # Of the strategies at the best setting, one that targets single nodes has most to show.
        near = at_same_setting(markup, best, varied)
        by_node = tables.read("node_controls", ["cell_id"], cell_id=near.cell_id).cell_id
        shown = near[near.cell_id.isin(by_node)].iloc[0] if len(by_node) else best
        charts += control_figures(tables, shown, describe(shown, varied, ["strategy"]))
    return charts


def _traces(tables: Tables, markup: Frame) -> list[Chart]:
    if (cells := markup[markup.trace_points.notna()]).empty:
        return []
    axes = choose_axes(cells, tables.parameters, series="start")
    panels = [name for name in axes.names if name != "start"]
    traces = tables.read(
        "traces",
        ["cell_id", "start", *panels, "burn_in", "replicate", "step", "sweeps", "magnetisation"],
        cell_id=spaced([*cells.cell_id], _TRACED_CELLS),
        replicate=range(_TRACED_CHAINS),
    )

    def draw(plot: Plot, rows: Frame, legend: Legend) -> None:
        for _, cell in rows.groupby("cell_id", sort=False):
            colour = legend.style(f"start={cell.start.iloc[0]}", marker="")["color"]
            chains = cell.pivot(index="sweeps", columns="replicate", values="magnetisation")
            plot.plot(chains, color=colour, linewidth=0.6, alpha=0.5, rasterized=True)
        last = rows.iloc[-1]
        plot.axvline(last.burn_in * last.sweeps / last.step, color="0.4", linestyle=":")
        plot.set(xlabel="attempted flips per node", ylabel=AXIS_LABELS["magnetisation"])

    caption = "A line for each chain. Burn-in ends at the dotted line."
    return panel_chart("Traces", caption, traces, panels, draw, inches=(5, 3.4))


def report(tables: Tables) -> list[Section]:
    """Return the sections that follow the answer."""
    markup = tables.read("markup")
    axes = choose_axes(markup, tables.parameters, series="strategy")
    varied = varied_parameters(tables, markup)
    sections = [
        Section("Traces", _traces(tables, markup)),
        Section("Gains", _gains(markup, axes)),
        Section("Blocks and controls", _blocks(tables, markup, varied)),
    ]
    for name, strategy in STRATEGIES.items():
        if len(cells := markup[markup.strategy == name]):
            sections += strategy.report(tables, cells)
    return [*sections, graph_section(tables)]
