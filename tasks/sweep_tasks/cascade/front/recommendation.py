"""The paragraph that opens an answer of `cascade.front`: what to do, and what that rests on."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from sweep.report import Frame, assumed_values, describe, weightiest_unknown
from sweep_tasks.cascade.front.parameters import UNKNOWNS
from sweep_tasks.cascade.front.summary import Summary
from sweep_tasks.cascade.plan_tables import BEST_CONNECTED, CURRENT, NOTHING, RANDOM
from sweep_tasks.cascade.wording import amount, counted

Row = Any  # Of a DataFrame.

_AGREEMENT = 0.8  # Plans agree if all of them hold this share of the largest one's seeds.


def _of_all(spread: str, cell: Row) -> str:
    """Return such text as "9.6 of the 182 people"."""
    if pd.isna(cell.total):
        return f"{spread} people"
    if pd.isna(cell.value):
        return f"{spread} of the {cell.total:,.0f} people"
    if "= " in cell.value:  # A filter, under which each person counts 1.
        return f"{spread} of the {cell.total:,.0f} people who count ({cell.value})"
    return f"a value of {spread} out of {cell.total:,.6g} ({cell.value})"


def _lead(advantage: float, error: float, whom: str) -> str:
    if abs(advantage) <= (0 if pd.isna(error) else 2 * error):
        return f"about as many as {whom}"
    return f"{amount(abs(advantage))} {'more' if advantage > 0 else 'fewer'} than {whom}"


def _against_baselines(rows: Frame) -> list[str]:
    """Return sentences from one plan's rows of `baselines`, averaged over any scenarios."""
    means = rows.groupby("baseline")[["k", "spread", "plan_k", "advantage", "advantage_se"]].mean()

    def lead(name: str, whom: str) -> list[str]:
        return (
            [_lead(means.advantage[name], means.advantage_se[name], whom)]
            if name in means.index
            else []
        )

    leads = lead(NOTHING, "doing nothing") if means.spread.get(NOTHING) else []
    leads += lead(BEST_CONNECTED, "the best connected") + lead(RANDOM, "random picks")
    sentences = (
        [f"That is {', '.join(leads[:-1])}{', and ' * (len(leads) > 1)}{leads[-1]}."]
        if leads
        else []
    )
    if len(random := rows[rows.baseline == RANDOM]) == 1 and random.advantage.item() > 0:
        needed, seeds = random.seeds_to_match.item(), random.k.item()
        if pd.isna(needed):
            sentences.append("No number of random picks would do as well.")
        else:
            sentences.append(
                f"It would take {needed:,.0f} random picks to do as well, which is "
                f"{needed - seeds:,.0f} more."
            )
    if CURRENT in means.index:
        current = means.loc[CURRENT]
        sentences.append(
            f"With {counted(current.plan_k, 'seed')}, a plan reaches "
            f"{lead(CURRENT, f'the {current.k:,.0f} in use today')[0]}."
        )
    return sentences


def _proof(summary: Summary, cell: Row, run: Row) -> list[str]:
    sentences = []
    if pd.notna(run.certified) and not cell.fair:
        sentences.append(
            f"It is proved to reach at least {math.floor(100 * run.certified)}% of what the best "
            f"possible plan would, with {run.confidence * 100:g}% confidence."
        )
    if "limit of size" in str(run.note) or "samples fit" in str(run.note):
        sentences.append(
            "The sample ran into its limit of size, so a better plan may exist. Fewer seeds or "
            "fewer `eligible` nodes need a smaller sample."
        )
    return sentences


def _fairness(summary: Summary, cell: Row, spread: float) -> list[str]:
    """Return the fairness of the set of the front that has the plan's spread."""
    if not cell.fair:
        return []
    front = summary.tables.read(
        "fronts", ["spread", "fairness"], cell_id=[cell.cell_id], replicate=[0]
    )
    fairness = front.fairness[(front.spread - spread).abs().idxmin()]
    return [f"In the least-reached block, they reach {fairness:.1%}."]


def _assumptions(rows: Frame) -> str:
    names = [name for name in (*UNKNOWNS, "missing_ties") if name in rows]
    return f"It assumes that {assumed_values(rows, names)}."


def _opening(summary: Summary, cell: Row, seeds: float) -> str:
    where = describe(cell, [name for name in summary.problem if name not in summary.world])
    if summary.cells[summary.world].drop_duplicates().shape[0] > 1 and summary.world:
        where += f", if {describe(cell, summary.world)}"
    fairest = " as the fairest" if cell.fair else ""
    return f"On {where}, seed the {seeds:,.0f} that {summary.full_label(cell)} chose{fairest}."


def for_one_world(summary: Summary, cell: Row) -> str:
    """Return what to do, from the first replicate of a problem's best cell."""
    runs = summary.runs[summary.runs.cell_id == cell.cell_id].sort_values("replicate").head(1)
    rows = summary.baselines[
        (summary.baselines.cell_id == cell.cell_id) & (summary.baselines.replicate == 0)
    ]
    plan = rows[rows.baseline == NOTHING]
    seeds, spread = (
        (plan.plan_k.item(), plan.plan_spread.item()) if len(plan) else (cell.k, cell.spread)
    )
    if pd.isna(seeds):  # A shared copy has no figures about one seed.
        return f"On {describe(cell, summary.problem)}, {summary.full_label(cell)} did best."
    if not seeds or (len(plan) and not plan.advantage.item() > 0):
        return (
            f"On {describe(cell, summary.problem)}, no seeds were found that would reach anyone "
            "more. Check `eligible`, `value`, `rounds` and the budget."
        )
    sentences = [
        _opening(summary, cell, seeds),
        f"They reach {_of_all(amount(spread), cell)} on average, seeds included.",
        *_against_baselines(rows),
        *_fairness(summary, cell, spread),
        *_proof(summary, cell, runs.iloc[0]),
        _assumptions(runs),
    ]
    if summary.cells[summary.world].drop_duplicates().shape[0] <= 1:
        sentences.append("If you are not sure of that, list other values under [uncertain].")
    return " ".join(sentences)


def scenario_rows(summary: Summary, cells: Frame) -> Frame:
    """Return the best cell's rows of `scenarios`, with the plan's `spread` in each."""
    cell_id, baselines = cells.cell_id.iloc[0], summary.baselines
    rows = summary.scenarios_of(cells).query("cell_id == @cell_id")
    plans = baselines[(baselines.cell_id == cell_id) & (baselines.baseline == NOTHING)]
    return rows.assign(spread=rows.scenario.map(plans.groupby("scenario").plan_spread.mean()))


def over_scenarios(summary: Summary, cells: Frame) -> str:
    """Return what to do about one problem with scenarios, whose best cell comes first."""
    cell, rows, unknowns = cells.iloc[0], scenario_rows(summary, cells), summary.tables.unknowns
    if rows.spread.isna().all():  # A shared copy has no figures about one seed.
        return f"On {describe(cell, summary.problem)}, {summary.full_label(cell)} did best."
    worst = rows.loc[rows.spread.idxmin()]
    sentences = [
        _opening(summary, cell, cell.k),
        f"On average over the {counted(len(rows), 'scenario')}, they reach "
        f"{_of_all(amount(rows.spread.mean()), cell)}, seeds included.",
        *_against_baselines(summary.baselines[summary.baselines.cell_id == cell.cell_id]),
        f"The worst case is {amount(worst.spread)}, at {describe(worst, unknowns)}."
        * bool(unknowns),
    ]
    if rows.kept.notna().any():
        least = min(math.floor(100 * rows.kept.min()), 100)
        sentences.append(
            f"In every scenario, the plan gains at least {least}% of what a plan that knew the "
            "scenario would."
        )
    sentences.append(_assumptions(rows))
    if len(unknowns) > 1 and (found := weightiest_unknown(rows, unknowns, "spread")):
        sentences.append(
            f"The unknown that matters most is {found.name}: the plan reaches "
            f"{amount(found.least)} at {found.least_at}, and {amount(found.greatest)} at "
            f"{found.greatest_at}."
        )
    return " ".join(filter(None, sentences))


def over_the_grid(summary: Summary, campaigns: Iterable[Frame]) -> list[str]:
    """Return what can be said of each campaign, when [grid] makes several assumptions about it.

    A campaign is given by the best cell under each assumption.
    """
    paragraphs, unknowns = [], dict[str, None]()
    for winners in campaigns:
        names = [name for name in summary.world if winners[name].nunique(dropna=False) > 1]
        if names and (paragraph := _agreement(summary, winners, names)):
            paragraphs.append(paragraph)
            unknowns |= dict.fromkeys(names)
    if paragraphs:
        listed = " and ".join(unknowns)
        paragraphs[-1] += (
            f" For one plan that is tested under all of them, move {listed} to [uncertain]."
        )
    return paragraphs


def _agreement(summary: Summary, winners: Frame, names: list[str]) -> str | None:
    """Return how far one campaign's plans agree, as these parameters vary."""
    rosters = summary.tables.read(
        "roster", ["cell_id", "node"], cell_id=winners.cell_id, replicate=[0]
    )
    if rosters.empty:
        return None
    common = int((rosters.node.value_counts() == len(winners)).sum())
    most, listed = rosters.cell_id.value_counts().max(), " and ".join(names)
    where = describe(
        winners.iloc[0], [name for name in summary.problem if name not in summary.world]
    )
    overlap = f"The {len(winners):,} plans have {common:,} of {counted(most, 'seed')} in common."
    opening = (
        f"On {where}, there is no one plan to recommend: it depends on {listed}, which you "
        "cannot choose."
    )
    if common >= _AGREEMENT * most:
        opening = f"On {where}, the plan hardly depends on {listed}."
    return f"{opening} {overlap}"
