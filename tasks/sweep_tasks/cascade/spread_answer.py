"""What a sweep of `cascade.spread` has found: which cells spread furthest."""

import math

from sweep.report import (
    Frame,
    Item,
    Listing,
    Section,
    Tables,
    describe,
    highest_by_graph,
    interval,
    pooled,
)

_CELLS_LISTED = 20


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


def answer(tables: Tables) -> list[Section]:
    """Return the section that ends a run and opens its report."""
    rows = tables.read("spread", ["cell_id", "simulations", "spread", "spread_se"])
    if rows.empty:  # A shared copy has no spreads of one seed.
        return []
    cells = tables.cells.merge(over_replicates(rows), on="cell_id")
    cells = cells.sort_values("spread", ascending=False, kind="stable")
    varied = [name for name in tables.parameters if cells[name].nunique(dropna=False) > 1]
    named = {*varied, "graph", "model", "p"} - {"seed_nodes"}
    widest = cells.iloc[0]
    setting = describe(widest, [name for name in tables.parameters if name in named])
    seeding = f"On {setting}, seeding {widest.seed_nodes} reaches"
    items: list[Item]
    if len(cells) == 1:
        items = [f"{seeding} this many nodes on average, seeds included: {_reached(widest)}."]
    else:
        listed = [[describe(c, varied), _reached(c)] for _, c in cells[:_CELLS_LISTED].iterrows()]
        items = [
            f"{seeding} {widest.spread:,.1f} nodes on average, seeds included. That is the widest "
            f"spread of the {len(cells):,} cells.",
            Listing("The widest spreads, over all replicates", ["Cell", "Nodes reached"], listed),
        ]
    in_order = cells.sort_index()
    by_family = pooled(in_order, tables.parameters, "spread", "Nodes reached")
    by_graph = highest_by_graph(in_order, tables.parameters, "spread", "Nodes reached")
    return [Section("How far the seeds spread", [*by_family, *items, *by_graph])]
