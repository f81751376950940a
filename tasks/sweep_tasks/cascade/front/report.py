"""The figures of a report on `cascade.front`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sweep.report import (
    Axes,
    Chart,
    Frame,
    Legend,
    Section,
    Tables,
    curves,
    describe,
    heat_map,
    panel_chart,
    plans_against_scenarios,
    set_scale,
)
from sweep.task import graph_columns
from sweep_tasks.cascade.front.answer import BASELINE_NAMES
from sweep_tasks.cascade.front.summary import METHODS_SHOWN, Summary, gains_in
from sweep_tasks.cascade.objectives.cost import COST
from sweep_tasks.cascade.objectives.spread import SPREAD
from sweep_tasks.cascade.plan_tables import CURRENT, NOTHING

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Plot


def _curves(
    summary: Summary, title: str, caption: str, rows: Frame, x: str, y: str, **options: Any
) -> list[Chart]:
    """Return a chart with a panel for each problem, and a curve for each search."""
    unknowns = [name for name in summary.tables.unknowns if name in rows]
    axes = Axes(x, summary.search, [*summary.problem, *unknowns], [])
    return curves(title, caption, rows, axes, y, labels=summary.labels, **options)


def _reached(summary: Summary) -> str:
    return "people reached" if summary.cells.value.isna().all() else "value reached"


def _against_rules(summary: Summary) -> list[Chart]:
    """Return a chart of what each problem's best plan reaches, beside the simple rules."""
    winners = [ranked.cell_id.iloc[0] for ranked in summary.problems]
    rows = summary.baselines[summary.baselines.cell_id.isin(winners)]
    plans = rows[rows.baseline == NOTHING]
    rules = rows[
        (rows.spread > 0)
        & (
            (rows.baseline != CURRENT)
            | (rows.k == rows.groupby("cell_id").plan_k.transform("first"))
        )
    ]
    rows = pd.concat(
        [
            plans.assign(who="the plan", spread=plans.plan_spread, spread_se=np.nan),
            rules.assign(who=rules.baseline.map(BASELINE_NAMES)),
        ]
    )
    axes = Axes(None, ["who"], [*summary.problem, *summary.tables.unknowns], [])
    caption = "Each rule has the plan's budget."
    return curves(
        "The plan against simple rules",
        caption,
        rows,
        axes,
        "spread",
        "spread_se",
        y_label=_reached(summary),
        level=0,
    )


def _plans_in_scenarios(summary: Summary) -> list[Chart]:
    """Return a chart of every plan and simple rule in every scenario, for the first problem."""
    if not summary.tables.has_scenarios:
        return []
    cells = summary.problems[0]
    plans = summary.scenarios_of(cells)
    plans = plans.assign(
        plan=plans.cell_id.map(
            {cell.cell_id: summary.full_label(cell) for _, cell in cells.iterrows()}
        )
    )
    of_best = plans[plans.cell_id == cells.cell_id.iloc[0]]
    baselines = summary.baselines[summary.baselines.cell_id == cells.cell_id.iloc[0]]
    spreads = baselines.pivot_table("spread", "scenario", "baseline")
    rules = [
        of_best.assign(
            plan=BASELINE_NAMES[name],
            kept=of_best.scenario.map(spreads[name] - spreads[NOTHING]) / of_best.attainable,
        )
        for name in spreads.columns.difference([NOTHING, CURRENT])
    ]
    caption = (
        f"On {describe(cells.iloc[0], summary.problem)}: what each adds to doing nothing, as a "
        "share of what the best plan that knew the scenario adds."
    )
    return plans_against_scenarios(pd.concat([plans, *rules]), summary.tables.unknowns, caption)


def _fronts(summary: Summary) -> list[Chart]:
    caption = "The best set of each size that the first replicate found, on fresh cascades."
    if summary.search != summary.method:
        caption += " Each scale has its best centrality."
    charts = []
    for objectives, cells in summary.best.groupby("objectives"):
        x, x_label = (COST.name, COST.axis_label) if COST.name in objectives else ("k", "seeds")
        gains = gains_in(objectives)
        by_front = ["cell_id", *["scenario"] * summary.tables.has_scenarios]
        wanted = [*by_front, *summary.problem, *summary.tables.unknowns, *summary.search, x]
        wanted += [column for gain in gains for column in gain.columns]
        fronts = summary.tables.read("fronts", wanted, cell_id=cells.cell_id, replicate=[0])
        for gain in gains if fronts[x].nunique() > 1 else []:
            best_so_far = fronts[fronts[gain.name] == fronts.groupby(by_front)[gain.name].cummax()]
            charts += _curves(
                summary,
                gain.chart_title,
                caption,
                best_so_far,
                x,
                gain.name,
                error=gain.error_column,
                x_label=x_label,
                y_label=_reached(summary) if gain is SPREAD else gain.axis_label,
                log_x=False,
            )
    return charts


def _quality_and_time(summary: Summary) -> list[Chart]:
    def draw(plot: "Plot", cells: Frame, legend: Legend) -> None:
        for _, cell in cells.head(METHODS_SHOWN).iterrows():
            style = legend.style(summary.label(cell), linestyle="", markersize=6)
            plot.errorbar(
                cell.seconds, cell.hypervolume, np.nan_to_num(cell.hypervolume_se or 0), **style
            )
        plot.set(xlabel="seconds a run", ylabel="hypervolume (mean share reached)")
        set_scale(
            plot, "x", cells.seconds.to_numpy(), log=cells.seconds.max() > 5 * cells.seconds.min()
        )

    if len(summary.best) == len(summary.problems):  # No problem has two methods to compare.
        return []
    caption = "Time includes scoring and shared work, such as finding communities."
    return panel_chart(
        "Quality against time",
        caption,
        summary.best,
        summary.problem,
        draw,
        labels=summary.labels,
    )


def _hyperareas(summary: Summary) -> list[Chart]:
    """Return a heat map of hyperarea by centrality and scale."""
    cells = summary.cells[
        (summary.cells.scale > 1)
        & summary.cells.hyperarea.notna()
        & summary.cells.centrality.notna()
    ]

    def draw(plot: "Plot", rows: Frame, legend: Legend) -> None:
        matrix = rows.pivot_table("hyperarea", "centrality", "scale", sort=False)
        matrix.loc["(not upscaled)"] = rows.groupby("scale").downscaled_hyperarea.mean()
        heat_map(plot, matrix.rename(columns="{:g}".format), "hyperarea", ".2f")

    panels = [
        *summary.problem,
        *(n for n in summary.method if n not in ("scale", "centrality") and cells[n].nunique() > 1),
    ]
    caption = "Hypervolume as a share of that of NSGA-II on the original graph."
    return panel_chart("Hyperarea after upscaling", caption, cells, panels, draw)


def _before_upscaling(summary: Summary) -> list[Chart]:
    """Return charts that compare the downscaled graphs, and their fronts, with the originals."""
    tables, graph_names = summary.tables, graph_columns(summary.tables.parameters)
    searched = summary.best[summary.best.scale.notna()]
    first_replicates = {"cell_id": searched.cell_id, "replicate": [0]}
    small = tables.read("downscaled_fronts", **first_replicates)
    if small.empty:
        return []
    small = small.merge(tables.read("downscaled_graphs", ["cell_id", "nodes"], **first_replicates))
    whole = tables.read(
        "fronts",
        [*small.columns.drop("nodes")],
        cell_id=searched.cell_id[searched.scale == 1],
        replicate=[0],
    )
    fronts = pd.concat([whole.merge(tables.read("graphs", [*graph_names, "nodes"])), small])
    fronts = fronts.assign(
        k=100 * fronts.k / fronts.nodes, spread=100 * fronts.spread / fronts.nodes
    )
    one_per_graph = searched.drop_duplicates([*graph_names, "scale"]).cell_id
    degrees = pd.concat(
        [
            tables.read("degrees").assign(scale=1.0),
            tables.read("downscaled_degrees", cell_id=one_per_graph, replicate=[0]),
        ]
    )

    def draw(plot: "Plot", rows: Frame, legend: Legend) -> None:
        for scale, own in rows.groupby("scale"):
            label = describe({"scale": scale}, ["scale"]) if scale > 1 else "original"
            style = legend.style(label, linestyle="")
            plot.plot(own.degree, own.nodes, **style, markersize=2.5, alpha=0.7)
        plot.set(xlabel="degree", ylabel="nodes")
        set_scale(plot, "x", rows.degree.to_numpy(float), log=True)
        set_scale(plot, "y", rows.nodes.to_numpy(float), log=True)

    labels = {"x_label": "seeds (% of nodes)", "y_label": "reached (% of nodes)", "log_x": False}
    return [
        *panel_chart(
            "Degrees before and after downscaling",
            "The first replicate.",
            degrees[degrees.degree > 0],
            graph_names,
            draw,
        ),
        *_curves(
            summary,
            "Fronts before upscaling",
            "Each is scored on its own graph.",
            fronts,
            "k",
            "spread",
            **labels,
        ),
    ]


def _search(summary: Summary) -> list[Chart]:
    """Return charts of how the searches converged, and of the work that they took."""
    wanted = [*summary.problem, *summary.search, "generation", "hypervolume"]
    history = summary.tables.read("generations", wanted, cell_id=summary.best.cell_id, island=[0])
    caption = "By the search's own fitness, which is optimistic."
    charts = _curves(
        summary, "Convergence", caption, history, "generation", "hypervolume", log_x=False
    )
    runs = summary.runs[summary.runs.cell_id.isin(summary.best.cell_id)]
    if runs.scale.nunique() > 1:
        axes = Axes(
            "scale", [name for name in summary.search if name != "scale"], summary.problem, []
        )
        if runs.attempts.notna().any():
            work, label, log_y = "attempts", "activation attempts", True
        else:
            work, label, log_y = "seconds", "seconds a run", False
            runs = runs[runs.scale.notna()]
        charts += curves("Cost against scale", "", runs, axes, work, y_label=label, log_y=log_y)
    return charts


def report(tables: Tables) -> list[Section]:
    """Return the sections that follow the answer."""
    if tables.read("runs", ["cell_id"]).empty:  # A shared copy may have none.
        return []
    summary = Summary(tables)
    return [
        Section("The plan", [*_plans_in_scenarios(summary), *_against_rules(summary)]),
        Section("Fronts", [*_fronts(summary), *_quality_and_time(summary)]),
        Section("Downscaling", [*_before_upscaling(summary), *_hyperareas(summary)]),
        Section("The search", _search(summary)),
    ]
