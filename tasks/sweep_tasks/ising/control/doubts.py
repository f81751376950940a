"""The reasons to doubt a sweep of `ising.control`, each with what to do about it."""

from typing import NamedTuple

from sweep.report import Frame, Item, Listing, describe
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS
from sweep_tasks.ising.strategies.registry import STRATEGIES

_EXAMPLES = 5
DISAGREEMENT = 0.1  # Between the magnetisations of mean field and simulation.


class _Doubt(NamedTuple):
    rows: Frame
    problem: str  # Completes "3 of 6 cells ...".
    remedy: str
    detail: str | None  # A template, filled from a row.


def _doubts(markup: Frame) -> list[_Doubt]:
    gaps = (markup.mean_field_magnetisation - markup.magnetisation).abs()
    gaps = gaps[[STRATEGIES[name].trusts_mean_field for name in markup.strategy]]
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
            f"plan by mean field, which is over {DISAGREEMENT} from simulation there",
            "Their gains are from simulation and hold, but optimal or block-optimal may gain more.",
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
    return items or ["All chains settled."]
