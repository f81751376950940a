"""The figures of a report on `cascade.block`."""

import pandas as pd

from sweep.report import (
    Axes,
    Chart,
    Section,
    Tables,
    curves,
    describe,
    plans_against_scenarios,
)
from sweep_tasks.cascade.block.summary import Summary

_PROBLEMS_DRAWN = 4


def _fronts(summary: Summary) -> list[Chart]:
    tables = summary.tables
    panels = [*summary.problem, *tables.unknowns]
    wanted = [*panels, *summary.method, "cell_id", "k", "cost", "spread", "spread_se"]
    fronts = tables.read("fronts", wanted, replicate=[0])
    # The graphs of a family are averaged point by point, and their costs never coincide.
    by_cost = fronts.cost.notna() & ~fronts.graph.str.contains("/")
    return [
        chart
        for x, label, rows in (
            ("k", "people blocked", fronts[~by_cost]),
            ("cost", "cost", fronts[by_cost]),
        )
        for chart in curves(
            "The outbreak that is left",
            "The first replicate, scored on outbreaks that no search has seen.",
            rows,
            Axes(x, summary.method, panels, []),
            "spread",
            "spread_se",
            x_label=label,
            y_label="mean outbreak",
            log_x=False,
        )
    ]


def _baselines(summary: Summary) -> list[Chart]:
    """Return a chart of each problem's best plan beside the simple rules."""
    best = [runs.cell_id.iloc[0] for runs in summary.problems]
    rules = summary.tables.read("baselines", cell_id=best, replicate=[0])
    plans = summary.runs[summary.runs.cell_id.isin(best) & (summary.runs.replicate == 0)]
    rows = pd.concat([plans.assign(baseline="the plan"), rules])
    axes = Axes(None, ["baseline"], [*summary.problem, *summary.tables.unknowns], [])
    title = "The best plan against simple rules"
    return curves(title, "", rows, axes, "spread", "spread_se", y_label="mean outbreak", level=0)


def _scenarios(summary: Summary) -> list[Chart]:
    charts = []
    for runs in summary.problems[:_PROBLEMS_DRAWN] if summary.tables.has_scenarios else []:
        rows = summary.scenarios_of(runs)
        rows = rows.assign(plan=[*map(summary.label, rows.to_dict("records"))])
        caption = f"On {describe(runs.iloc[0], summary.problem)}."
        charts += plans_against_scenarios(rows, summary.tables.unknowns, caption)
    return charts


def report(tables: Tables) -> list[Section]:
    """Return the sections that follow the answer."""
    summary = Summary(tables)
    if summary.runs.empty:
        return []
    return [Section("Outbreaks", [*_fronts(summary), *_baselines(summary), *_scenarios(summary)])]
