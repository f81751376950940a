"""What a sweep of `ising.fit` found, and how far to trust it."""

from typing import Any

import numpy as np

from sweep.report import (
    Frame,
    Item,
    Legend,
    Listing,
    Section,
    Tables,
    choices,
    describe,
    panel_chart,
    pooled,
    shorten,
)
from sweep_tasks.ising.fit.scenarios import ERRORS_TO_END
from sweep_tasks.ising.system.graph_tables import Row

_CELLS_IN_DETAIL, _ROWS_LISTED = 2, 40
_CAUTION = (
    "Friends are often alike for reasons other than influence, and a single survey cannot tell the "
    "two apart. That inflates beta, so read it as an upper limit. Add to `fields` whatever makes "
    "people both befriend each other and agree, and see how far beta falls."
)
_NEXT = (
    'To plan a campaign on this fit, set task = "ising.control", keep `observed` and `fields`, and '
    "add a `budget`. The ends of the intervals become its scenarios."
)


def _with_interval(row: Row, scale: float = 1.0) -> str:
    text = f"{scale * row.estimate:.3g}"
    if not np.isfinite(row.low):
        return f"{text} (no interval)"
    return f"{text} (95% interval {scale * row.low:.3g} to {scale * row.high:.3g})"


def _friends_help(fit: Row) -> bool:
    return bool(fit.improvement > ERRORS_TO_END * fit.improvement_se)


def _finding(fit: Row, beta: Row, name: str) -> str:
    opening = f"On {name}, {fit.answers:,} of {fit.people:,} people answered."
    if np.isnan(beta.low):
        return (
            f"{opening} Their answers do not determine beta. Survey more people, above all friends "
            "of those who answered, or use fewer fields."
        )
    numbers = (
        f"Beta is {_with_interval(beta)}, which is a beta_factor of "
        f"{_with_interval(beta, fit.lambda_max)}."
    )
    if beta.low <= 0:
        return (
            f"{opening} They give no clear sign that people follow their friends, so the size of "
            f"the fields is unknown too. {numbers} Survey more people before you plan on this."
        )
    return (
        f"{opening} One friend who changes to +1 multiplies a person's odds of +1 by "
        f"{np.exp(2 * beta.log_odds):.3g}, over a tie of weight 1. {numbers}"
    )


def _check(fit: Row) -> str:
    scores = (
        f"With their answers held out, it predicts {fit.accuracy:.0%} of people rightly, against "
        f"{fit.fields_accuracy:.0%} from the fields alone (log loss {fit.log_loss:.3f} against "
        f"{fit.fields_log_loss:.3f})."
    )
    if _friends_help(fit):
        return f"{scores} So the network does help to predict opinion."
    return (
        f"{scores} So it is not clearly better than ignoring the network. Do not rely on a plan "
        "that needs people to pass an opinion on."
    )


def _in_detail(fit: Row, estimates: Frame, name: str) -> list[Item]:
    rows = [
        [row.parameter, _with_interval(row), f"{row.log_odds:+.3g}"]
        for row in estimates.itertuples()
    ]
    header = ["Parameter", "Estimate", "Log-odds per unit"]
    return [
        _finding(fit, estimates.iloc[0], name),
        _check(fit),
        Listing("The estimates", header, rows),
    ]


def _names(tables: Tables, fits: Frame) -> list[str]:
    return [*dict.fromkeys(["graph", *choices(tables, fits)])]


def answer(tables: Tables) -> list[Section]:
    """Return beta with its interval and its check, for each cell."""
    fits, estimates = tables.read("fits"), tables.read("estimates")
    names, betas = _names(tables, fits), estimates[estimates.parameter == "beta"]
    items = pooled(betas, tables.varied, "estimate", "Beta", ".3g")
    if len(fits) > _CELLS_IN_DETAIL:
        beta_of = betas.set_index("cell_id")
        rows = [
            [
                describe(fit, names),
                _with_interval(beta_of.loc[fit.cell_id]),
                "yes" if _friends_help(fit) else "not clearly",
            ]
            for _, fit in fits.head(_ROWS_LISTED).iterrows()
        ]
        helped = sum(map(_friends_help, fits.itertuples()))
        sentence = f"In {helped:,} of {len(fits):,} cells, the network helps to predict opinion."
        header = ["", "Beta", "Better than the fields alone"]
        items = [sentence, *items, Listing("Each cell", header, rows)]
    else:
        for _, fit in fits.iterrows():
            own = estimates[estimates.cell_id == fit.cell_id]
            items += _in_detail(fit, own, describe(fit, names))
    advice = [_CAUTION, _NEXT] if (betas.low > 0).any() else [_CAUTION]
    return [Section("What the survey shows", items), Section("How to use it", advice)]


def report(tables: Tables) -> list[Section]:
    """Return a figure that compares the cells, if there are several."""
    fits = tables.read("fits").head(_ROWS_LISTED)
    if len(fits) < 2:
        return []
    names = _names(tables, fits)

    def draw(plot: Any, rows: Frame, legend: Legend) -> None:
        half = ERRORS_TO_END * rows.log_odds_se
        plot.errorbar(rows.log_odds, range(len(rows)), xerr=half, **legend.style("", linestyle=""))
        labels = [shorten(describe(row, names), 30) for row in rows.to_dict("records")]
        plot.set_yticks(range(len(rows)), labels)
        plot.axvline(0, color="0.6", linewidth=0.8)
        plot.set(xlabel="log-odds of +1, per unit", ylim=(len(rows) - 0.5, -0.5))

    estimates, inches = tables.read("estimates", cell_id=fits.cell_id), (3.8, 1 + 0.17 * len(fits))
    caption = "Bars are 95% intervals."
    chart = panel_chart("The estimates", caption, estimates, ["parameter"], draw, inches=inches)
    return [Section("The cells compared", chart)]
