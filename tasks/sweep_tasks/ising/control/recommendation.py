"""The paragraph that opens an answer of `ising.control`: what to do, and what that rests on."""

import numpy as np
import pandas as pd

from sweep.report import (
    Frame,
    Tables,
    assumed_values,
    describe,
    does_harm,
    interval,
    weightiest_unknown,
)
from sweep_tasks.ising.control.best_cell import Varied, best_cell, count_contenders, split
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS
from sweep_tasks.ising.system.graph_tables import Row

_AGREEMENT = 0.8  # Plans agree if they spend at least this share of the budget alike.
_MOST_PLANS_COMPARED = 50


def rounded(number: float, sign: str = "") -> str:
    """Return a number of people with two or three digits that count."""
    decimals = 0 if abs(number) >= 10 else 1 if abs(number) >= 1 else 2
    if abs(number) >= 1000:
        number = float(f"{number:.3g}")
    return f"{round(number, decimals) + 0.0:{sign},.{decimals}f}"


def won(rows: Frame | Row) -> Frame:
    """Return how many more people hold +1 than under uniform targeting, or what they are worth."""
    return rows.markup * rows.total_value / 2


def _more_people(number: float, row: Row) -> str:
    amount = f"{rounded(abs(number))} {'more' if number >= 0 else 'fewer'}"
    if pd.isna(row.value):
        return f"{amount} of the {row.people:,.0f} people"
    if row.total_value == row.people:
        return f"{amount} of the {row.people:,.0f} people who count ({row.value})"
    return f"people worth {amount.replace('fewer', 'less')} (by {row.value})"


def _evenly(row: Row) -> str:
    among = "" if pd.isna(row.eligible) else " among the eligible"
    return f"spreading the budget of {row.budget:,.12g} evenly{among}"


def _whom(tables: Tables, row: Row) -> list[str]:
    blocks = tables.read("controls", cell_id=[row.cell_id])
    if len(blocks) < 2:
        return []
    top = blocks.loc[blocks.field.idxmax()]
    return [
        f"It spends most per person on block {top.block}: {top.budget_share:.0%} of the budget, "
        f"for {top['size'] / row.nodes:.0%} of the people."
    ]


def _care(rows: Frame) -> list[str]:
    if rows.settled.eq(False).any():
        return ["Some of its chains have not settled, so see the warnings below."]
    if rows.settled.isna().any():
        return [f"It ran under {ENOUGH_CHAINS} chains, too few to tell whether they have settled."]
    return []


def _assumptions(tables: Tables, rows: Frame) -> str:
    names = ["beta_factor" if rows.beta_factor.notna().all() else "beta", "ambient", "g", "start"]
    if "beta" in tables.varied and "beta_factor" not in tables.varied:
        names[0] = "beta"
    names += [name for name in (*tables.unknowns, "missing_ties") if name in rows]
    if pd.isna(observed := rows.observed.iloc[0]):
        return f"It assumes that {assumed_values(rows, [*dict.fromkeys(names)])}."
    low, high = rows.beta_factor.min(), rows.beta_factor.max()
    factor = f"of {low:.3g}" if low == high else f"from {low:.3g} to {high:.3g}"
    return (
        f"It assumes the fit to the column {observed.partition('#')[0]}, with a beta_factor "
        f"{factor}. That is too high if friends are alike for other reasons than influence, so "
        "check it with ising.fit."
    )


def _for_one_world(tables: Tables, rivals: Frame, best: Row, name: str) -> list[str]:
    contenders = count_contenders(rivals, best)
    gain = interval(best.markup, best.markup_se, best.replicates, chosen_among=contenders)
    if best.markup > 2 * np.nan_to_num(best.markup_se):
        opening = f"On {best.graph}, follow {name}. It wins"
    else:
        opening = f"On {best.graph}, no strategy clearly beats uniform. The best, {name}, wins"
    sentences = [
        f"{opening} {_more_people(won(best), best)} than {_evenly(best)}: a gain in mean opinion "
        f"of {gain}."
    ]
    if contenders > 1 and best.replicates > 1:
        sentences.append(
            f"That interval allows for picking the best of {contenders:,} close cells."
        )
    return sentences


def _over_scenarios(tables: Tables, rows: Frame, name: str) -> list[str]:
    worst, unknowns = rows.loc[rows.markup.idxmin()], tables.unknowns
    errors = rows.markup_se.astype(float).fillna(0)
    harms, helps = does_harm(rows).any(), rows.markup.sum() > 2 * np.linalg.norm(errors)
    if harms:
        opening = f"On {worst.graph}, the best plan tried is that of {name}, and it can backfire."
    elif helps:
        opening = f"On {worst.graph}, follow the plan of {name}."
    else:
        opening = f"On {worst.graph}, no plan clearly beats uniform. The best is that of {name}."
    half = worst.total_value / 2
    least = interval(
        won(worst),
        half * errors[worst.name],
        worst.replicates,
        "+,.2f" if abs(won(worst)) < 10 else "+,.0f",
    )
    sentences = [
        f"{opening} On average over the {len(rows):,} scenarios, it wins "
        f"{_more_people(won(rows).mean(), worst)} than {_evenly(worst)}. Its worst case is {least}"
        + (f", at {describe(worst, unknowns)}." if unknowns else ".")
    ]
    if harms and worst.strategy not in ("optimal", "block-optimal"):
        sentences.append("Add optimal or block-optimal, which guard against that, or spend evenly.")
    elif helps and not harms and rows.kept.min() > 0:
        sentences.append(
            f"Wherever there is a clear gain to be had, it keeps at least "
            f"{rows.kept.min():.0%} of what a plan that knew the scenario would win."
        )
    return sentences


def _weightiest(tables: Tables, rows: Frame) -> list[str]:
    rows, unknowns = rows.assign(won=won(rows)), tables.unknowns
    if unknowns == ["fitted"]:  # Its values are the ends of several intervals.
        ends = rows[rows.fitted.str.contains(" ")]
        ranges = (
            ends.won.groupby(ends.fitted.str.partition(" ")[2]).agg(np.ptp) if len(ends) else ends
        )
        return (
            [f"The estimate that matters most is that for {ranges.idxmax()}."] if len(ends) else []
        )
    if not (found := weightiest_unknown(rows, unknowns, "won")):
        return []
    return [
        f"The unknown that matters most is {found.name}: the gain is {rounded(found.least, '+')} "
        f"at {found.least_at}, and {rounded(found.greatest, '+')} at {found.greatest_at}."
    ]


def recommendation(tables: Tables, rivals: Frame, varied: Varied) -> str:
    """Return what to do at one setting, from the rows of its targeted cells."""
    rows = best_cell(rivals)
    first = rows.iloc[0]
    name = describe(first, varied.planning, ["strategy"])
    if tables.has_scenarios and not rows.markup.any():
        remedy = 'Narrow the scenarios, or set hedge = "mean" to accept a loss in some.'
        return (
            f"On {first.graph}, spread the budget evenly: no plan that was tried does better in "
            f"all the scenarios. {_assumptions(tables, rows)} {remedy}"
        )
    if tables.has_scenarios:
        gain, doubt = _over_scenarios(tables, rows, name), _weightiest(tables, rows)
    else:
        gain = _for_one_world(tables, rivals, first, name)
        doubt = ["If you are not sure of that, list other values under [uncertain]."]
        doubt *= pd.isna(first.observed)
    return " ".join(
        [*gain, *_whom(tables, first), _assumptions(tables, rows), *doubt, *_care(rows)]
    )


def _common_share(tables: Tables, cell_ids: list[str]) -> float | None:
    """Return the share of the budget that all these cells' controls spend alike, if it is known."""
    nodes = tables.read("node_controls", ["cell_id", "node", "field"], cell_id=cell_ids)
    if nodes.cell_id.nunique() == len(cell_ids):
        fields = nodes.pivot(index="node", columns="cell_id", values="field").fillna(0)
    else:
        blocks = tables.read("controls", ["cell_id", "block", "budget_share"], cell_id=cell_ids)
        fields = blocks.pivot(index="block", columns="cell_id", values="budget_share")
    return float((fields / fields.sum()).min(axis=1).sum()) if len(fields) else None


def over_the_grid(tables: Tables, cells: Frame, varied: Varied) -> str:
    """Return what can be said of one campaign, when [grid] makes several assumptions about it."""
    winners = [best_cell(rivals) for rivals in split(cells, varied.world)]
    rows, names = pd.concat(winners), " and ".join(varied.world)
    least, most = rows.loc[rows.markup.idxmin()], rows.loc[rows.markup.idxmax()]
    common = _common_share(tables, [*rows.cell_id.unique()[:_MOST_PLANS_COMPARED]])
    where = [*varied.world, *tables.unknowns]
    gains = (
        f"Against {_evenly(least)}, the best plan for each wins between "
        f"{_more_people(won(least), least)}, at {describe(least, where)}, and "
        f"{rounded(won(most))} more, at {describe(most, where)}."
    )
    advice = f"To get one plan that is tested under all of them, move {names} to [uncertain]."
    if common is None:
        opening = f"On {least.graph}, each plan here is made for one value of {names}."
    elif common < _AGREEMENT:
        opening = (
            f"On {least.graph}, there is no one plan to recommend: it depends on {names}, which "
            f"you cannot choose. The best plans for the {len(winners):,} settings spend "
            f"under {max(np.ceil(100 * common), 1):.0f}% of the budget alike."
        )
    else:
        name = describe(least, varied.planning, ["strategy"])
        opening = (
            f"On {least.graph}, the best plans for the {len(winners):,} settings of {names} agree, "
            f"as they spend {common:.0%} of the budget alike. Follow the one for the hardest: "
            f"{name} at {describe(least, varied.world)}."
        )
        opening = " ".join([opening, *_whom(tables, least)])
    return f"{opening} {gains} {advice}"
