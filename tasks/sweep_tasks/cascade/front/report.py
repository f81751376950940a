"""The sections of a report on `cascade.front`."""

from typing import Any

import numpy as np
import pandas as pd

from sweep.report import (
    Axes,
    Chart,
    Frame,
    Item,
    Legend,
    Listing,
    Section,
    Tables,
    choose_axes,
    curves,
    describe,
    heat_map,
    interval,
    panel_chart,
    set_scale,
)
from sweep.task import graph_columns
from sweep_tasks.cascade.front.comparisons import problem_columns

_PROBLEMS_ANSWERED, _METHODS_SHOWN, _SEEDS_SHOWN = 4, 12, 30
_SIZES = (1, 3, 10, 30, 100, 1000)
_GOALS = {
    "spread": ("Pareto fronts", "nodes reached"),
    "fairness": ("The fairest sets", "least-reached block's share"),
}
_BUDGET_SHARES = (0.03, 0.1, 0.3, 1)


class _Sweep:
    """The finished cells, each with its mean hypervolume and time, and what tells them apart."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self.runs = tables, tables.read("runs")
        means = self.runs.groupby("cell_id").agg(
            hypervolume=("hypervolume", "mean"),
            hypervolume_se=("hypervolume", "sem"),
            seconds=("seconds", "mean"),
            replicates=("seconds", "size"),
        )
        areas = tables.read("comparisons", ["cell_id", "hyperarea", "downscaled_hyperarea"])
        cells = tables.cells[["cell_id", *tables.parameters]].merge(means, on="cell_id")
        self.cells = cells.merge(areas, "left", "cell_id")  # A run that has not ended has none.
        self.cells["fair"] = self.cells.fair.eq(True)
        # A shared copy has no costs, so its fronts are drawn by their number of seeds.
        costs = tables.read("fronts", ["cell_id", "cost"], replicate=[0]).dropna()
        self.cells["priced"] = self.cells.cell_id.isin(costs.cell_id)
        of_problem = problem_columns(tables.parameters)
        varied = choose_axes(self.cells.drop_duplicates(of_problem), of_problem).names
        varied += [n for n in graph_columns(of_problem) if self.cells[n].nunique() > 1]
        self.problem = [n for n in of_problem if n in {*varied, "graph", "model"}]
        if self.cells.costs.notna().nunique() > 1 and "costs" not in self.problem:
            self.problem.append("costs")
        varied = choose_axes(self.cells, tables.parameters, series="method").names
        self.method = [
            "method",
            *(n for n in tables.parameters if n in varied and n not in ("method", *of_problem)),
        ]
        # Figures have room for one centrality: the best.
        self.search = [name for name in self.method if name not in ("centrality", "upscaling")]
        ranked = self.cells.sort_values("hypervolume", ascending=False, kind="stable")
        self.best = ranked.drop_duplicates([*self.problem, *self.search]).sort_index()
        self.labels = [self.name(row) for _, row in self.best.iterrows()]

    def name(self, row: Any) -> str:
        return describe(row, self.search, ["method"])

    def curves(
        self, title: str, caption: str, rows: Frame, x: str, y: str, **options: Any
    ) -> list[Chart]:
        axes = Axes(x, self.search, self.problem, [])
        return curves(title, caption, rows, axes, y, labels=self.labels, **options)


def _ids(seed_nodes: Any) -> str:
    if seed_nodes is None:
        return "not shared"
    more = len(seed_nodes) - _SEEDS_SHOWN
    return ", ".join(seed_nodes[:_SEEDS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _seed_sets(front: Frame, priced: bool, fair: bool) -> Listing:
    """With fairness, the widest and the fairest set within each size."""
    sizes = front.cost if priced else front.k
    limits = sizes.max() * np.array(_BUDGET_SHARES) if priced else [*_SIZES, np.inf]
    within = [front[sizes <= limit] for limit in limits]
    goals = ["spread", "fairness"][: 1 + fair]
    chosen = dict.fromkeys(rows[goal].idxmax() for rows in within if len(rows) for goal in goals)
    rows = [
        [
            f"{point.k:,}",
            *([f"{point.cost:,.4g}"] if priced else []),
            f"{point.spread:,.1f}" + f"\xa0±\xa0{point.spread_se:.2g}" * pd.notna(point.spread_se),
            *([f"{point.fairness:.1%}"] if fair else []),
            _ids(point.seed_nodes),
        ]
        for point in front.loc[[*chosen]].itertuples()
    ]
    header = ["Seeds", *["Cost"] * priced, "Reached", *["Least-reached block"] * fair, "Ids"]
    return Listing("Its seed sets. The table fronts has them all", header, rows)


def _answer(sweep: _Sweep, cells: Frame) -> list[Item]:
    cells = cells.sort_values("hypervolume", ascending=False, kind="stable")
    best = cells.iloc[0]
    front = sweep.tables.read("fronts", cell_id=[best.cell_id], replicate=[0])
    rows = [
        [
            describe(cell, sweep.method, ["method"]),
            interval(cell.hypervolume, cell.hypervolume_se, cell.replicates, ".4f"),
            f"{cell.hypervolume / best.hypervolume:.1%}" if best.hypervolume else "",
            f"{cell.seconds:.3g}",
        ]
        for _, cell in cells.drop_duplicates(sweep.search).head(_METHODS_SHOWN).iterrows()
    ]
    methods = Listing(
        "Quality against time", ["Method", "Hypervolume", "Of the best", "Seconds a run"], rows
    )
    winner = f"On {describe(best, sweep.problem)}, the best front is that of {rows[0][0]}"
    if front.empty:  # A shared copy has no sets of one seed.
        return [f"{winner}.", methods]
    widest = front.loc[front.spread.idxmax()]
    return [
        f"{winner}: its {widest.k:,} seeds reach {widest.spread:,.0f} nodes.",
        _seed_sets(front, bool(best.priced), bool(best.fair)),
        methods,
    ]


def _fronts(sweep: _Sweep) -> list[Chart]:
    caption = "The first replicate, scored on the original graph."
    caption += " Each scale has its best centrality." * (sweep.search != sweep.method)
    charts = []
    for (priced, fair), cells in sweep.best.groupby(["priced", "fair"]):
        x, goals = "cost" if priced else "k", ["spread", "fairness"][: 1 + fair]
        wanted = [
            "cell_id",
            *sweep.problem,
            *sweep.search,
            x,
            *goals,
            *(f"{goal}_se" for goal in goals),
        ]
        fronts = sweep.tables.read("fronts", wanted, cell_id=cells.cell_id, replicate=[0])
        for goal in goals:
            best = fronts[fronts[goal] == fronts.groupby("cell_id")[goal].cummax()]
            title, label = _GOALS[goal]
            labels = {"x_label": "cost" if priced else "seeds", "y_label": label, "log_x": False}
            charts += sweep.curves(title, caption, best, x, goal, error=f"{goal}_se", **labels)
    return charts


def _quality_and_time(sweep: _Sweep) -> list[Chart]:
    def draw(plot: Any, cells: Frame, legend: Legend) -> None:
        for _, cell in cells.head(_METHODS_SHOWN).iterrows():
            style = legend.style(sweep.name(cell), linestyle="", markersize=6)
            plot.errorbar(
                cell.seconds, cell.hypervolume, np.nan_to_num(cell.hypervolume_se or 0), **style
            )
        plot.set(xlabel="seconds a run", ylabel="hypervolume")
        set_scale(
            plot, "x", cells.seconds.to_numpy(), log=cells.seconds.max() > 5 * cells.seconds.min()
        )

    caption = "Time includes scoring and shared work, such as finding communities."
    return panel_chart(
        "Quality against time",
        caption,
        sweep.best,
        sweep.problem,
        draw,
        labels=sweep.labels,
    )


def _hyperareas(sweep: _Sweep) -> list[Chart]:
    cells = sweep.cells[
        (sweep.cells.scale > 1) & sweep.cells.hyperarea.notna() & sweep.cells.centrality.notna()
    ]

    def draw(plot: Any, rows: Frame, legend: Legend) -> None:
        matrix = rows.pivot_table("hyperarea", "centrality", "scale", sort=False)
        matrix.loc["(not upscaled)"] = rows.groupby("scale").downscaled_hyperarea.mean()
        heat_map(plot, matrix.rename(columns="{:g}".format), "hyperarea", ".2f")

    panels = [
        *sweep.problem,
        *(n for n in sweep.method if n not in ("scale", "centrality") and cells[n].nunique() > 1),
    ]
    caption = "Hypervolume as a share of that of NSGA-II on the original graph."
    return panel_chart("Hyperarea after upscaling", caption, cells, panels, draw)


def _before_upscaling(sweep: _Sweep) -> list[Chart]:
    tables, keys = sweep.tables, graph_columns(sweep.tables.parameters)
    searched = sweep.best[sweep.best.scale.notna()]
    first = {"cell_id": searched.cell_id, "replicate": [0]}
    small = tables.read("downscaled_fronts", **first)
    if small.empty:
        return []
    small = small.merge(tables.read("downscaled_graphs", ["cell_id", "nodes"], **first))
    whole = tables.read(
        "fronts",
        [*small.columns[:-1]],
        cell_id=searched.cell_id[searched.scale == 1],
        replicate=[0],
    )
    fronts = pd.concat([whole.merge(tables.read("graphs", [*keys, "nodes"])), small])
    fronts = fronts.assign(
        k=100 * fronts.k / fronts.nodes, spread=100 * fronts.spread / fronts.nodes
    )
    one_per_graph = searched.drop_duplicates([*keys, "scale"]).cell_id
    degrees = pd.concat(
        [
            tables.read("degrees").assign(scale=1.0),
            tables.read("downscaled_degrees", cell_id=one_per_graph, replicate=[0]),
        ]
    )

    def draw(plot: Any, rows: Frame, legend: Legend) -> None:
        for scale, own in rows.groupby("scale"):
            style = legend.style(f"scale={scale:g}" if scale > 1 else "original", linestyle="")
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
            keys,
            draw,
        ),
        *sweep.curves(
            "Fronts before upscaling",
            "Each is scored on its own graph.",
            fronts,
            "k",
            "spread",
            **labels,
        ),
    ]


def _search(sweep: _Sweep) -> list[Chart]:
    wanted = [*sweep.problem, *sweep.search, "generation", "hypervolume"]
    history = sweep.tables.read("generations", wanted, cell_id=sweep.best.cell_id, island=[0])
    caption = "By the search's own fitness, which is optimistic."
    charts = sweep.curves("Convergence", caption, history, "generation", "hypervolume", log_x=False)
    runs = sweep.runs[sweep.runs.cell_id.isin(sweep.best.cell_id)]
    if runs.scale.nunique() > 1:
        axes = Axes("scale", [name for name in sweep.search if name != "scale"], sweep.problem, [])
        cost = "attempts" if runs.attempts.notna().any() else "seconds"
        runs = runs if cost == "attempts" else runs[runs.scale.notna()]
        label = "activation attempts" if cost == "attempts" else "seconds a run"
        charts += curves(
            "Cost against scale", "", runs, axes, cost, y_label=label, log_y=cost == "attempts"
        )
    return charts


def answer(tables: Tables) -> list[Section]:
    sweep = _Sweep(tables)
    problems = [cells for _, cells in sweep.cells.groupby(sweep.problem, dropna=False, sort=False)]
    answers = [item for cells in problems[:_PROBLEMS_ANSWERED] for item in _answer(sweep, cells)]
    if others := problems[_PROBLEMS_ANSWERED:]:
        winners = [cells.loc[cells.hypervolume.idxmax()] for cells in others[:50]]
        rows = [
            [
                describe(w, sweep.problem),
                describe(w, sweep.method, ["method"]),
                f"{w.hypervolume:.4f}",
            ]
            for w in winners
        ]
        answers.append(
            Listing("The other graphs and models", ["", "Best method", "Hypervolume"], rows)
        )
    return [Section("Whom to seed", answers)]


def report(tables: Tables) -> list[Section]:
    sweep = _Sweep(tables)
    return [
        Section("Fronts", [*_fronts(sweep), *_quality_and_time(sweep)]),
        Section("Downscaling", [*_before_upscaling(sweep), *_hyperareas(sweep)]),
        Section("The search", _search(sweep)),
    ]
