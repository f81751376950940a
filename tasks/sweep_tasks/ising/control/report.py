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
    featured_graphs,
    panel_chart,
    plans_against_scenarios,
    safest_first,
    spaced,
)
from sweep_tasks.ising.control.answer import read_markup
from sweep_tasks.ising.control.best_cell import (
    best_cell,
    featured_campaign,
    split,
    targeted,
    varied_in,
)
from sweep_tasks.ising.strategies.registry import BASELINES, STRATEGIES
from sweep_tasks.ising.system.axis_labels import AXIS_LABELS
from sweep_tasks.ising.system.graph_figures import control_figures, graph_section

_MOST_CELLS = 5000  # The figures by block read no more cells than this.
_TRACED_CELLS, _TRACED_CHAINS = 24, 50
_LARGEST_RATIO_ERROR = 0.25
_HEAT_MAPS = 4


def _gains(markup: Frame, axes: Axes) -> list[Chart]:
    cells = targeted(markup)
    if len(cells) < 2:  # The answer has that one number.
        return []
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
            words=AXIS_LABELS,
            level=level,
            labels=order,
        )

    charts = figure("Gain over uniform targeting", "", cells, "markup", level=0)
    if (
        markup.budget.nunique() > 1
    ):  # Mean opinion grows with the budget, so the ratio has another shape.
        relative = "Gain relative to the mean opinion under uniform targeting"
        charts += figure(relative, caption, ratios, "markup_ratio", level=1)
    if axes.x:
        charts += figure("Mean opinion", "", markup, "magnetisation", level=None)
    return charts


def _plans_in_scenarios(tables: Tables, markup: Frame) -> list[Chart]:
    """Return a figure of the featured campaign's rival plans, for each of the first settings."""
    if not tables.has_scenarios or (cells := targeted(markup)).empty:
        return []
    varied = varied_in(tables, cells)
    cells = featured_campaign(cells[cells.graph.isin(featured_graphs(cells.graph))], varied)
    charts = []
    for rivals in split(cells, ["graph", *varied.world])[:_HEAT_MAPS]:
        rank = {cell_id: number for number, cell_id in enumerate(safest_first(rivals))}
        rivals = rivals.iloc[rivals.cell_id.map(rank).argsort(kind="stable")]
        plans = [describe(row, varied.planning, ["strategy"]) for row in rivals.to_dict("records")]
        caption = (
            f"On {describe(rivals.iloc[0], ['graph', *varied.setting])}. At 100, a plan gains as "
            "much as the best one that knew the scenario. At 0 it does no better than uniform, and "
            "below that it does worse."
        )
        charts += plans_against_scenarios(rivals.assign(plan=plans), tables.unknowns, caption)
    return charts


def _by_block(
    tables: Tables, cells: Frame, title: str, y: str, error: str | None = None
) -> list[Chart]:
    """Return a figure of column `y` of `controls`, with a line per block, for one strategy."""
    if cells.empty:
        return []
    blocks = tables.read("controls", cell_id=cells.cell_id[:_MOST_CELLS])
    if blocks.block.nunique() < 2 or not blocks[y].any():
        return []
    axes = choose_axes(blocks.drop_duplicates("cell_id"), tables.varied, x="g")
    axes = axes._replace(series=["block"], panels=[*axes.series, *axes.panels])
    caption = f"Under the strategy {cells.strategy.iloc[0]}."
    return curves(title, caption, blocks, axes, y, error, words=AXIS_LABELS)


def _least_targeted(names: list[str]) -> str:
    """Return the strategy that shows best what blocks do by themselves: a baseline, if any ran."""
    baselines = [name for name in names if name in BASELINES]
    return min(baselines, key=lambda name: STRATEGIES[name].spends, default=names[0])


def _blocks(tables: Tables, markup: Frame) -> list[Chart]:
    """Return figures of how the blocks behave, and of where the best control goes."""
    defined = markup[markup.markup.notna() & markup.graph.isin(featured_graphs(markup.graph))]
    if defined.empty:
        return []
    plain = defined[defined.strategy == _least_targeted([*defined.strategy.unique()])]
    charts = _by_block(tables, plain, "Mean opinion by block", "magnetisation", "magnetisation_se")
    one_per_field = plain.drop_duplicates(["graph", "ambient", "g"])
    if len(one_per_field) == 1:
        charts += _by_block(tables, one_per_field, "Ambient field by block", "ambient_field")
    if (cells := targeted(defined)).empty:
        return charts
    varied = varied_in(tables, cells)
    campaign = featured_campaign(cells[cells.graph == cells.graph.iloc[0]], varied)
    settings = split(campaign, varied.world)
    rivals = settings[len(settings) // 2]
    by_node = rivals[[STRATEGIES[name].by_node for name in rivals.strategy]]
    # Where no one plan is recommended, one that targets single nodes has most to show.
    best = best_cell(by_node if len(settings) > 1 and len(by_node) else rivals).iloc[0]
    if (same := cells[cells.strategy == best.strategy]).cell_id.nunique() > 1:
        charts += _by_block(tables, same, "Share of the budget by block", "budget_share")
    name = describe(best, [*varied.planning, *varied.setting], ["strategy"])
    return charts + control_figures(tables, best, f"{name}, on {best.graph}")


def _traces(tables: Tables, markup: Frame) -> list[Chart]:
    if (cells := markup[markup.trace_points.notna()]).empty:
        return []
    axes = choose_axes(cells, tables.varied, series="start")
    panels = [name for name in axes.names if name != "start"]
    run = ["cell_id", "scenario"] if tables.has_scenarios else ["cell_id"]
    traces = tables.read(
        "traces",
        [*run, "start", *panels, "burn_in", "replicate", "step", "sweeps", "magnetisation"],
        cell_id=spaced([*cells.cell_id], _TRACED_CELLS),
        replicate=range(_TRACED_CHAINS),
    )

    def draw(plot: Plot, rows: Frame, legend: Legend) -> None:
        for _, cell in rows.groupby(run, sort=False):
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
    markup = read_markup(tables)
    axes = choose_axes(markup, tables.varied, series="strategy")
    sections = [
        Section("If the assumptions are wrong", _plans_in_scenarios(tables, markup)),
        Section("Traces", _traces(tables, markup)),
        # Without a number to plot against, this would only repeat the first figure.
        Section("Gains", _gains(markup, axes) if axes.x or not tables.has_scenarios else []),
        Section("Blocks and controls", _blocks(tables, markup)),
    ]
    for name, strategy in STRATEGIES.items():
        if len(cells := markup[markup.strategy == name]):
            sections += strategy.report(tables, cells)
    return [*sections, graph_section(tables)]
