"""What a sweep of `cascade.front` has found: whom to seed, and which method did best."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sweep.report import (
    Frame,
    Item,
    Listing,
    Section,
    Tables,
    describe,
    family_of,
    featured_graphs,
    interval,
    pooled,
)
from sweep_tasks.cascade.front import recommendation
from sweep_tasks.cascade.front.summary import METHODS_SHOWN, Summary, gains_in
from sweep_tasks.cascade.objectives.cost import COST
from sweep_tasks.cascade.objectives.objective import Objective
from sweep_tasks.cascade.objectives.spread import SPREAD
from sweep_tasks.cascade.plan_tables import BEST_CONNECTED, CURRENT, NOTHING, RANDOM
from sweep_tasks.cascade.wording import ROWS_SHOWN, amount, roster_listing

BASELINE_NAMES = {
    CURRENT: "the seeds in use today",
    BEST_CONNECTED: "the best connected",
    RANDOM: "random picks",
    NOTHING: "doing nothing",
}
_PROBLEMS_ANSWERED = 4  # In detail. If there are more, all get one line too.
_SEEDS_SHOWN = 30
# The best seed set is shown within each of these sizes or, with costs, shares of the largest cost.
_SIZES = (1, 3, 10, 30, 100, 1000, np.inf)
_COST_SHARES = (0.03, 0.1, 0.3, 1)


def _ids(seed_nodes: Sequence[str] | None) -> str:
    if seed_nodes is None:
        return "not shared"
    shown, more = ", ".join(seed_nodes[:_SEEDS_SHOWN]), len(seed_nodes) - _SEEDS_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown


def _value(seed_set: Mapping[str, Any], objective: Objective) -> str:
    text = format(seed_set[objective.name], objective.style)
    if objective is SPREAD and pd.notna(seed_set["spread_se"]):
        text += f"\xa0±\xa0{seed_set['spread_se']:.2g}"
    return text


def _seed_sets(front: Frame, objectives: Collection[str]) -> Listing:
    """List the best set by each objective, within each of a few sizes or costs."""
    gains = gains_in(objectives)
    if COST.name in objectives:
        within = [front[front.cost <= front.cost.max() * share] for share in _COST_SHARES]
        shown = [COST, *gains]
    else:
        within = [front[front.k <= size] for size in _SIZES]
        shown = gains
    best = dict.fromkeys(sets[gain.name].idxmax() for sets in within if len(sets) for gain in gains)
    rows = [
        [f"{row['k']:,}", *(_value(row, each) for each in shown), _ids(row["seed_nodes"])]
        for row in front.loc[[*best]].to_dict("records")
    ]
    header = ["Seeds", *(objective.heading for objective in shown), "Ids"]
    return Listing("The best sets of other sizes. The table fronts has them all", header, rows)


def _baselines(summary: Summary, cell: Any) -> list[Item]:
    rows = summary.baselines.query("cell_id == @cell.cell_id and replicate == 0").set_index(
        "baseline"
    )
    if rows.empty:
        return []
    lines = [["The plan", f"{rows.plan_k.iloc[0]:,}", amount(rows.plan_spread.iloc[0]), ""]]
    for name in filter(rows.index.__contains__, BASELINE_NAMES):
        row = rows.loc[name]
        advantage = amount(row.advantage, row.advantage_se)
        if row.plan_k != rows.plan_k.iloc[0]:
            advantage += f", with {row.plan_k:,} seeds"
        reached = amount(row.spread, row.spread_se)
        lines.append([BASELINE_NAMES[name].capitalize(), f"{row.k:,}", reached, advantage])
    return [
        Listing("The plan against simple rules", ["", "Seeds", "Reached", "The plan adds"], lines)
    ]


def _percent(share: float) -> str:
    return "" if pd.isna(share) else f"{share:.0%}"


def _scenarios(summary: Summary, cells: Frame) -> list[Item]:
    rows, title = recommendation.scenario_rows(summary, cells), "The plan in each scenario"
    if len(rows) > ROWS_SHOWN:
        title, rows = "The plan where it falls shortest", rows.sort_values("kept").head(ROWS_SHOWN)
    own = summary.baselines[summary.baselines.cell_id == cells.cell_id.iloc[0]]
    spreads = own.pivot_table("spread", "scenario", "baseline")
    names = [name for name in (BEST_CONNECTED, RANDOM) if name in spreads]
    lines = [
        [
            describe(row, summary.tables.unknowns),
            amount(row["spread"]),
            _percent(row["kept"]),
            *(amount(spreads[name][row["scenario"]]) for name in names),
        ]
        for row in rows[rows.spread.notna()].to_dict("records")
    ]
    header = ["", "Reached", "Of the best gain", *(BASELINE_NAMES[n].capitalize() for n in names)]
    return [Listing(title, header, lines)] if lines else []


def _methods(summary: Summary, ranked: Frame) -> list[Item]:
    """List the searches of one problem, whose cells are `ranked` from the best."""
    if len(ranked) < 2:
        return []
    has_scenarios = summary.tables.has_scenarios
    least_kept = summary.scenarios_of(ranked).groupby("cell_id").kept.min() if has_scenarios else {}
    rows = [
        [
            summary.full_label(cell),
            "" if pd.isna(cell.spread) else amount(cell.spread),
            _percent(least_kept.get(cell.cell_id, np.nan))
            if has_scenarios
            else interval(cell.hypervolume, cell.hypervolume_se, cell.replicates, ".4f"),
            f"{cell.seconds:.3g}",
        ]
        for _, cell in ranked.drop_duplicates(summary.search).head(METHODS_SHOWN).iterrows()
    ]
    merit = "Of the best gain, at worst" if has_scenarios else "Hypervolume"
    return [Listing("The methods", ["Method", "Its plan reaches", merit, "Seconds a run"], rows)]


def _answer_to_problem(summary: Summary, ranked: Frame) -> list[Item]:
    tables, best = summary.tables, ranked.iloc[0]
    first_replicate = {"cell_id": [best.cell_id], "replicate": [0]}
    roster = roster_listing(tables, tables.read("roster", **first_replicate), "seed", "Adds")
    items: list[Item]
    if tables.has_scenarios:
        items = [
            recommendation.over_scenarios(summary, ranked),
            *roster,
            *_scenarios(summary, ranked),
        ]
    else:
        items = [recommendation.for_one_world(summary, best), *roster, *_baselines(summary, best)]
        # A short roster says all that its smaller sets would.
        front = tables.read("fronts", **first_replicate)
        if len(front) > (ROWS_SHOWN if roster else 0):
            items.append(_seed_sets(front, best.objectives))
    return [*items, *_methods(summary, ranked)]


def _overview(summary: Summary, winners: Frame) -> Listing:
    """List every problem's plan in one line."""
    chosen = {"cell_id": winners.cell_id, "replicate": [0]}
    rosters = summary.tables.read("roster", ["cell_id", "rank", "node"], **chosen)
    ids = rosters.sort_values("rank").groupby("cell_id").node.agg(list)
    rows = summary.baselines[summary.baselines.baseline == BEST_CONNECTED]
    connected = rows.groupby("cell_id").spread.mean()
    lines = [
        [
            describe(cell, summary.problem),
            summary.full_label(cell),
            *(["", ""] if pd.isna(cell.k) else [f"{cell.k:,.0f}", amount(cell.spread)]),
            amount(connected[cell.cell_id]) if cell.cell_id in connected else "",
            _ids(ids[cell.cell_id]) if cell.cell_id in ids else "",
        ]
        for _, cell in winners.iterrows()
    ]
    header = ["", "Best method", "Seeds", "Reached", "By the best connected", "Ids"]
    return Listing("The plan for each", header, lines)


def _over_families(summary: Summary) -> list[Item]:
    """Return each family's mean reach, by the plans and by the simple rules."""
    cells, names = summary.cells, [*summary.problem, *summary.method]
    if family_of(cells.graph).isna().all():
        return []
    if summary.baselines.empty:
        return pooled(cells, names, "hypervolume", "Hypervolume", ".4f", ["method"])
    winners = [ranked.cell_id.iloc[0] for ranked in summary.problems]
    rules = summary.baselines[
        summary.baselines.cell_id.isin(winners) & (summary.baselines.spread > 0)
    ]
    rules = rules.groupby(["cell_id", "baseline"], as_index=False).spread.mean()
    rules = rules.merge(cells[["cell_id", *summary.problem]], on="cell_id")
    rules = rules.assign(
        method=rules.baseline.map(BASELINE_NAMES), cell_id=rules.cell_id + rules.baseline
    )
    rows = pd.concat([cells[["cell_id", *names, "spread"]], rules], ignore_index=True)
    return pooled(rows, names, "spread", "Reached", ",.2f", ["method"])


def answer(tables: Tables) -> list[Section]:
    """Return the section that ends a run and opens its report."""
    if tables.read("runs", ["cell_id"]).empty:
        return [Section("Whom to seed", ["The figures are about too few people to be shared."])]
    summary = Summary(tables)
    winners = pd.concat([ranked.head(1) for ranked in summary.problems])
    featured = featured_graphs(summary.cells.graph)
    detailed = [own for own in summary.problems if own.graph.iloc[0] in featured]
    detailed = detailed[:_PROBLEMS_ANSWERED]
    campaign = [name for name in summary.problem if name not in summary.world]
    campaigns = winners[winners.graph.isin(featured)].groupby(campaign, dropna=False, sort=False)
    first_campaigns = [own for _, own in campaigns][:_PROBLEMS_ANSWERED]
    items: list[Item] = [*recommendation.over_the_grid(summary, first_campaigns)]
    items += _over_families(summary)
    if len(detailed) < len(summary.problems):
        items.append(_overview(summary, winners))
    for ranked in detailed:
        items += _answer_to_problem(summary, ranked)
    return [Section("Whom to seed", items)]
