"""What a sweep of `cascade.spread` has found: how far the seeds spread, and whether that is so."""

import math

import pandas as pd

from sweep.report import (
    Frame,
    Item,
    Listing,
    Section,
    Tables,
    describe,
    interval,
    pooled,
)

_CELLS_LISTED = 200
_CLEAR_ERRORS = 2


def over_replicates(rows: Frame) -> Frame:
    """Return each cell's `spread` and `spread_se` over the `cascades` of all its replicates.

    They are what one long replicate of the same cascades would give: the sum of squared deviations
    is that within the replicates plus that between them.
    """
    count = rows.simulations
    cell_means = rows.groupby("cell_id").spread.transform("mean")
    within = rows.spread_se.fillna(0) ** 2 * count * (count - 1)  # One cascade has no error.
    between = (rows.spread - cell_means) ** 2 * count
    cells = (
        rows.assign(squares=within + between)
        .groupby("cell_id", sort=False)
        .agg(spread=("spread", "mean"), squares=("squares", "sum"), cascades=("simulations", "sum"))
    )
    variances = cells.squares / (cells.cascades - 1).clip(lower=1)
    return cells.assign(spread_se=(variances / cells.cascades) ** 0.5).drop(columns="squares")


def _reached(cell: Frame) -> str:
    """Return the spread with its 95% interval, to as many decimals as the error calls for."""
    if cell.cascades < 2:
        return f"{cell.spread:,.0f} (one cascade, so no interval)"
    decimals = max(1, -math.floor(math.log10(cell.spread_se))) if cell.spread_se else 1
    return interval(cell.spread, cell.spread_se, cell.cascades, f",.{decimals}f")


def varied_in(tables: Tables, cells: Frame) -> list[str]:
    return [name for name in tables.varied if cells[name].nunique(dropna=False) > 1]


def _predictions(tables: Tables) -> list[Section]:
    """Return the section that says whether any cell foretells `observed` better than a constant."""
    rows = tables.read("predictions").dropna(subset="improvement")
    if rows.empty:
        return []
    names = [name for name in varied_in(tables, rows) if name != "graph"]
    lines, better = [], []
    for _, own in rows.groupby(names, dropna=False, sort=False) if names else [((), rows)]:
        graphs = own.groupby("graph").mean(numeric_only=True)
        # Neighbours adopt together, so where there are several graphs, those are the units.
        error = graphs.improvement.sem() if len(graphs) > 1 else graphs.improvement_se.iloc[0]
        means, label = graphs.mean(), describe(own.iloc[0], names)
        is_better = means.improvement > _CLEAR_ERRORS * error
        better += [label] * bool(is_better)
        lines.append(
            [
                label,
                *(f"{means[name]:.1%}" for name in ("predicted", "adopted")),
                *(f"{means[name]:.4f}" for name in ("error", "constant_error")),
                "" if pd.isna(means.correlation) else f"{means.correlation:+.2f}",
                "yes" if is_better else "no",
            ]
        )
    verdict = (
        "The model foretells who adopted no better than giving everyone the same chance. So these "
        "data give no reason to trust a plan made with it. Try other models and values, or look "
        "for what else drove adoption."
    )
    if better:
        where = f" at {len(better):,} of the {len(lines):,} settings" * (len(lines) > 1)
        verdict = (
            f"The model foretells who adopted better than giving everyone the same chance{where}. "
            "Friends who are merely alike can give that result too."
        )
    header = ["", "Predicted", "Adopted", "Error", "Of a constant", "Correlation", "Better"]
    listing = Listing("The prediction against a constant", header, lines[:_CELLS_LISTED])
    return [Section("Does it foretell what happened?", [verdict, listing])]


def answer(tables: Tables) -> list[Section]:
    """Return the sections that end a run and open its report."""
    rows = tables.read("spread", ["cell_id", "simulations", "spread", "spread_se"])
    if rows.empty:  # A shared copy has no spreads of one seed.
        return []
    cells = tables.cells.merge(over_replicates(rows), on="cell_id")
    varied, first = varied_in(tables, cells), cells.iloc[0]
    unit = "nodes" if cells.value.isna().all() else "by value"
    items: list[Item]
    if len(cells) == 1:
        setting = describe(first, ["graph", "model", "p", "value", "rounds"])
        items = [
            f"On {setting}, seeding {first.seed_nodes} reaches {_reached(first)} {unit} on "
            "average, seeds included."
        ]
    else:
        # No cell is called the best, because most of what varies here is not a user's to choose.
        least, most = (cells.loc[place] for place in (cells.spread.idxmin(), cells.spread.idxmax()))
        listed = [[describe(c, varied), _reached(c)] for _, c in cells[:_CELLS_LISTED].iterrows()]
        title = "The spread in each cell"
        if len(cells) > len(listed):
            title = f"The first {len(listed)} cells. The table spread has all {len(cells):,}"
        items = [
            *pooled(cells, [*dict.fromkeys(["graph", *varied])], "spread", "Reached"),
            f"The seeds reach from {least.spread:,.1f} {unit} on average, at "
            f"{describe(least, varied)}, to {most.spread:,.1f}, at {describe(most, varied)}. That "
            "includes the seeds.",
            Listing(title, ["Cell", "Reached"], listed),
        ]
    return [*_predictions(tables), Section("How far the seeds spread", items)]
