"""What a sweep of `cascade.block` has found: whom to block, and how many that spares."""

from typing import Any

import numpy as np
import pandas as pd

from sweep.report import (
    Frame,
    Item,
    Listing,
    Section,
    Tables,
    assumed_values,
    describe,
    featured_graphs,
    pooled,
)
from sweep_tasks.cascade.block.parameters import UNKNOWNS
from sweep_tasks.cascade.block.summary import Summary
from sweep_tasks.cascade.plan_tables import BEST_CONNECTED, CURRENT, NOTHING, RANDOM
from sweep_tasks.cascade.wording import ROWS_SHOWN, amount, counted, roster_listing

_PROBLEMS_ANSWERED = 3  # In detail. If there are more, all get one line too.
_BASELINE_NAMES = {
    NOTHING: "Nobody",
    BEST_CONNECTED: "The best connected",
    RANDOM: "Random picks",
    CURRENT: "The current choice",
}


def _share(part: float, whole: float) -> str:
    return f"{part / whole:.0%}" if whole > 0 else ""


def _of_all(spread: float, run: Any) -> str:
    """Return such text as "9.6 of the 182 people"."""
    if pd.isna(run.value):
        return f"{amount(spread)} of the {run.total:,.0f} people"
    if "= " in run.value:  # A filter, under which each person counts 1.
        return f"{amount(spread)} of the {run.total:,.0f} people who count ({run.value})"
    return f"a value of {amount(spread)} out of {run.total:,.6g} ({run.value})"


def _assumptions(rows: Frame) -> str:
    names = [name for name in (*UNKNOWNS, "missing_ties") if name in rows]
    return f"It assumes that {assumed_values(rows, names)}."


def _verdict(summary: Summary, runs: Frame) -> str:
    run = runs.iloc[0]
    unblocked, method = run.spread + run.prevented, summary.label(run)
    source = "one random person" if pd.isna(run.active) else "those who are active"
    sentences = [
        f"On {describe(run, summary.problem)}, an outbreak from {source} reaches "
        f"{_of_all(unblocked, run)} on average."
    ]
    if pd.isna(run.active) and pd.isna(run.value) and np.isclose(unblocked, 1):
        sentences.append(
            "It never gets past its source. To start it from several, name them in `active`."
        )
    if run.k:
        price = "" if pd.isna(run.cost) else f", at a cost of {run.cost:,.6g},"
        sentences.append(
            f"Blocking the {run.k:,} that {method} chose{price} lowers that to "
            f"{amount(run.spread)}."
        )
    else:
        sentences.append(f"The method {method} found nobody whose blocking would lower that.")
    return " ".join([*sentences, _assumptions(runs.head(1))])


def _baselines(summary: Summary, run: Any) -> Listing:
    rows = summary.tables.read("baselines", cell_id=[run.cell_id], replicate=[run.replicate])
    unblocked = run.spread + run.prevented

    def line(name: str, row: Any, advantage: str) -> list[str]:
        share = _share(unblocked - row.spread, unblocked)
        return [name, f"{row.k:,}", amount(row.spread, row.spread_se), share, advantage]

    lines = [line("The plan", run, "")]
    for row in rows.sort_values("spread").itertuples():
        advantage = amount(row.advantage, row.advantage_se)
        if row.plan_k != run.k:
            advantage += f", with {row.plan_k:,} blocked"
        lines.append(line(_BASELINE_NAMES[row.baseline], row, advantage))
    header = ["Who is blocked", "How many", "Mean outbreak", "Prevented", "The plan spares"]
    return Listing("The plan against simple rules", header, lines)


def _roster(summary: Summary, run: Any) -> list[Item]:
    rows = summary.tables.read("roster", cell_id=[run.cell_id], replicate=[run.replicate])
    return roster_listing(summary.tables, rows, "block", "Spares")


def _methods(summary: Summary, runs: Frame) -> list[Item]:
    if runs.cell_id.nunique() < 2:
        return []
    lines = []
    for _, own in [*runs.groupby("cell_id", sort=False)][:ROWS_SHOWN]:
        error = own.spread.sem() if len(own) > 1 else own.spread_se.iloc[0]
        lines.append(
            [
                summary.label(own.iloc[0]),
                f"{own.k.mean():,.10g}",
                amount(own.spread.mean(), error),
                _share(own.prevented.mean(), (own.spread + own.prevented).mean()),
                f"{own.seconds.mean():.3g}",
            ]
        )
    header = ["Method", "Blocked", "Mean outbreak", "Prevented", "Seconds a run"]
    return [Listing("The methods", header, lines)]


def _answer_to_problem(summary: Summary, runs: Frame) -> list[Item]:
    best = runs.iloc[0]
    items: list[Item] = [_verdict(summary, runs), _baselines(summary, best)]
    return [*items, *_roster(summary, best), *_methods(summary, runs)]


def _answer_to_scenarios(summary: Summary, runs: Frame) -> list[Item]:
    best, rivals = runs.iloc[0], summary.scenarios_of(runs)
    own = runs[runs.cell_id == best.cell_id].groupby("scenario").spread.mean()
    rows = rivals[rivals.cell_id == best.cell_id]
    rows = rows.assign(spread=rows.scenario.map(own))
    verdict = (
        f"On {describe(best, summary.problem)}, {summary.label(best)} has one plan of {best.k:,} "
        f"for {counted(len(rows), 'scenario')}."
    )
    if not best.k:
        verdict = f"On {describe(best, summary.problem)}, nobody was found whose blocking helps."
    elif rows.kept.notna().any():
        verdict += (
            f" In each, it prevents at least {np.floor(100 * rows.kept.min()):.0f}% of what a plan "
            "that knew the scenario would."
        )
    verdict += f" {_assumptions(rows)}"
    title = "The plan in each scenario"
    if len(rows) > ROWS_SHOWN:
        title, rows = "The plan in its worst scenarios", rows.sort_values("kept").head(ROWS_SHOWN)
    lines = [
        [
            describe(row, summary.tables.unknowns),
            amount(row["spread"] + row["gain"]),
            amount(row["spread"]),
            "" if pd.isna(row["kept"]) else f"{row['kept']:.0%}",
        ]
        for row in rows.to_dict("records")
    ]
    header = ["Scenario", "Mean outbreak", "With the plan", "Of the best gain"]
    items: list[Item] = [verdict, Listing(title, header, lines), *_roster(summary, best)]
    if runs.cell_id.nunique() > 1:
        by_cell = [rivals[rivals.cell_id == id_] for id_ in runs.cell_id.unique()[:ROWS_SHOWN]]
        lines = [
            [
                summary.label(each.iloc[0]),
                _share(each.kept.min(), each.kept.notna().any()),
                amount(each.gain.mean()),
            ]
            for each in by_cell
            if len(each)
        ]
        header = ["Method", "Of the best gain, at worst", "Spared, on average"]
        items.append(Listing("The methods", header, lines))
    return items


def _overview(summary: Summary) -> Listing:
    lines = []
    for runs in summary.problems:
        best = runs.iloc[0]
        own = runs[runs.cell_id == best.cell_id]
        spreads = ((own.spread + own.prevented).mean(), own.spread.mean())
        names = (describe(best, summary.problem), summary.label(best))
        lines.append([*names, f"{best.k:,}", *map(amount, spreads)])
    header = ["", "Best method", "Blocked", "Mean outbreak", "With the plan"]
    return Listing("The best plan for each problem", header, lines)


def answer(tables: Tables) -> list[Section]:
    """Return the section that ends a run and opens its report."""
    summary = Summary(tables)
    if summary.runs.empty:
        return [Section("Whom to block", ["The figures are about too few people to be shared."])]
    featured = featured_graphs(summary.runs.graph.drop_duplicates())
    detailed = [runs for runs in summary.problems if runs.graph.iloc[0] in featured]
    detailed = detailed[:_PROBLEMS_ANSWERED]
    names = [*summary.problem, *summary.method]
    items = pooled(summary.runs, names, "prevented", "Spared by the plan", bare=["method"])
    if guessed := " and ".join(name for name in summary.problem if name in UNKNOWNS):
        items.append(
            f"There is a plan for each value of {guessed}. If you cannot choose or know that, move "
            "it to [uncertain] to get one plan for all of them."
        )
    if len(detailed) < len(summary.problems):
        items.append(_overview(summary))
    for runs in detailed:
        items += (_answer_to_scenarios if tables.has_scenarios else _answer_to_problem)(
            summary, runs
        )
    return [Section("Whom to block", items)]
