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
    featured_graphs,
    interval,
    pooled,
)
from sweep_tasks.cascade.front.summary import METHODS_SHOWN, Summary, gains_in
from sweep_tasks.cascade.objectives.cost import COST
from sweep_tasks.cascade.objectives.objective import Objective
from sweep_tasks.cascade.objectives.spread import SPREAD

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
    return Listing("Its seed sets. The table fronts has them all", header, rows)


def _method_label(summary: Summary, cell: Mapping[str, Any]) -> str:
    return describe(cell, summary.method, ["method"])


def _methods(summary: Summary, ranked: Frame) -> Listing:
    """List the searches of one problem, whose cells are `ranked` from the best."""
    highest = ranked.hypervolume.iloc[0]
    rows = [
        [
            _method_label(summary, cell),
            interval(cell.hypervolume, cell.hypervolume_se, cell.replicates, ".4f"),
            f"{cell.hypervolume / highest:.1%}" if highest else "",
            f"{cell.seconds:.3g}",
        ]
        for _, cell in ranked.drop_duplicates(summary.search).head(METHODS_SHOWN).iterrows()
    ]
    header = ["Method", "Hypervolume", "Of the best", "Seconds a run"]
    return Listing("Quality against time", header, rows)


def _answer_to_problem(summary: Summary, cells: Frame) -> list[Item]:
    ranked = cells.sort_values("hypervolume", ascending=False, kind="stable")
    best = ranked.iloc[0]
    front = summary.tables.read("fronts", cell_id=[best.cell_id], replicate=[0])
    problem, method = describe(best, summary.problem), _method_label(summary, best)
    verdict = f"On {problem}, the best front is that of {method}"
    if front.empty:  # A shared copy has no sets of one seed.
        return [f"{verdict}.", _methods(summary, ranked)]
    widest = front.loc[front.spread.idxmax()]
    seeds_reach = "one seed reaches" if widest.k == 1 else f"{widest.k:,} seeds reach"
    return [
        f"{verdict}: its {seeds_reach} {widest.spread:,.0f} nodes.",
        _seed_sets(front, best.objectives),
        _methods(summary, ranked),
    ]


def _best_methods(summary: Summary, problems: Sequence[Frame]) -> Listing:
    winners = [cells.loc[cells.hypervolume.idxmax()] for cells in problems]
    ids, columns = [cell.cell_id for cell in winners], ["cell_id", "k", "spread", "seed_nodes"]
    fronts = summary.tables.read("fronts", columns, cell_id=ids, replicate=[0])
    widest = fronts.loc[fronts.groupby("cell_id").spread.idxmax()].set_index("cell_id")
    rows = []
    for cell in winners:
        row = [describe(cell, summary.problem), _method_label(summary, cell)]
        row.append(f"{cell.hypervolume:.4f}")
        if cell.cell_id in widest.index:  # A shared copy has no sets of one seed.
            best = widest.loc[cell.cell_id]
            row += [f"{best.k:,}", f"{best.spread:,.1f}", _ids(best.seed_nodes)]
        rows.append(row)
    header = ["", "Best method", "Hypervolume", "Seeds", "Reached", "Ids"]
    return Listing("The widest seed set on each graph", header, rows)


def answer(tables: Tables) -> list[Section]:
    """Return the section that ends a run and opens its report."""
    summary = Summary(tables)
    cells = summary.cells
    problems = [own for _, own in cells.groupby(summary.problem, dropna=False, sort=False)]
    featured = featured_graphs(cells.graph)
    detailed = [own for own in problems if own.graph.iloc[0] in featured][:_PROBLEMS_ANSWERED]
    names = [*summary.problem, *summary.method]
    items = pooled(cells, names, "hypervolume", "Hypervolume", ".4f", ["method"])
    if len(detailed) < len(problems):
        items.append(_best_methods(summary, problems))
    for own in detailed:
        items += _answer_to_problem(summary, own)
    return [Section("Whom to seed", items)]
