"""The reasons to doubt a sweep of `ising.control`, each with what to do about it."""

from typing import NamedTuple

from sweep.report import Frame, Item, Listing, describe
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS

_EXAMPLES = 5
DISAGREEMENT = 0.1  # Between the magnetisations of mean field and simulation.


class _Doubt(NamedTuple):
    rows: Frame
    problem: str  # Completes "3 of 6 cells ...".
    remedy: str
    detail: str | None  # A template, filled from a row.


def _doubts(markup: Frame) -> list[_Doubt]:
    gaps = (markup.mean_field_magnetisation - markup.magnetisation).abs()
    widest_first = gaps[gaps > DISAGREEMENT].sort_values(ascending=False).index
    return [
        _Doubt(
            markup[markup.settled.eq(False)],
            "have not settled",
            "Where chains drift, raise burn_in. Where they split or are near a tipping point, the "
            "outcome is a matter of luck, and more replicates will pin down its average.",
            "{note}",
        ),
        _Doubt(
            markup.loc[widest_first],
            f"have mean field and simulation over {DISAGREEMENT} apart",
            "The gains are from simulation, and hold. But full, block and the ascents plan by mean "
            "field, so compare them with optimal or block-optimal there.",
            "mean field {mean_field_magnetisation:+.3f}, simulation {magnetisation:+.3f}",
        ),
        _Doubt(
            markup[markup.settled.isna() & markup.markup.notna()],
            "ran too few chains to tell whether they have settled",
            f"Set replicates to {ENOUGH_CHAINS} or more.",
            None,
        ),
        _Doubt(
            markup[markup.converged.eq(False)],
            "have an unconverged solver",
            "That happens at a critical point. Move the temperature a little, or use optimal.",
            "{note}",
        ),
        _Doubt(
            markup[markup.markup.isna()],
            "have no control",
            "Their strategy finds nobody to target there, so use another.",
            "{note}",
        ),
    ]


def warnings(markup: Frame, names: list[str], unit: str) -> list[Item]:
    """Return the warnings about these rows. `names` label a row, and `unit` says what they are."""
    items: list[Item] = []
    for rows, problem, remedy, detail in _doubts(markup):
        if len(rows):
            items.append(f"{len(rows):,} of {len(markup):,} {unit} {problem}. {remedy}")
        if len(rows) and detail:
            examples = [
                [describe(row, names, ["strategy"]), detail.format(**row)]
                for row in rows.head(_EXAMPLES).to_dict("records")
            ]
            items.append(Listing("For example", ["", ""], examples))
    return items or [f"All chains settled, and mean field is within {DISAGREEMENT} of simulation."]
