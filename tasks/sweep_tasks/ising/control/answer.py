"""The opening of a report on `ising.control`: whom to target, and how far to trust it."""

from typing import Any

import numpy as np

from sweep.report import Frame, Item, Listing, Section, Tables, choose_axes, describe, interval
from sweep.task import graph_columns
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS
from sweep_tasks.ising.strategies.registry import BASELINES

_GRAPHS_ANSWERED = 4
_BLOCKS_SHOWN, _NODES_SHOWN, _EXAMPLES = 20, 10, 5
DISAGREEMENT = 0.1  # Between the magnetisations of mean field and simulation.


def best_position(markups: Any, errors: Any, settled: Any) -> int:
    """Return the position of the highest markup less two errors, or the luckiest would win.

    A cell that is known not to have settled is chosen only if there is no other.
    """
    lower_bounds = np.asarray(markups, float) - 2 * np.nan_to_num(np.asarray(errors, float))
    return int(np.lexsort((-lower_bounds, np.asarray(settled, float) == 0))[0])


def targeted(markup: Frame) -> Frame:
    return markup[markup.markup.notna() & ~markup.strategy.isin(BASELINES) & (markup.budget > 0)]


def best_cell(cells: Frame) -> Any:
    return cells.iloc[best_position(cells.markup, cells.markup_se, cells.settled)]


def _contenders(cells: Frame, best: Any) -> int:
    """Return how many cells could have come out best, had the chains fallen otherwise."""
    errors = cells.markup_se.astype(float).fillna(0)
    rivals = cells.markup + 2 * errors >= best.markup - 2 * errors[best.name]
    return int((rivals & (cells.settled.ne(False) | (cells.index == best.name))).sum())


def rivals(markup: Frame, best: Any, names: list[str]) -> Frame:
    """The cells that differ from the best only in their strategy and its own parameters."""
    for name in names:
        if name != "strategy" and not markup[name].hasnans:
            markup = markup[markup[name] == best[name]]
    return markup[markup.markup.notna()].sort_values("markup", ascending=False, kind="stable")


def _ranking(blocks: Frame, people: int) -> Listing:
    rows = [
        [
            rank,
            block["block"],
            f"{block['budget_share']:.1%}",
            f"{block['size'] / people:.1%}",
            f"{block['field']:.3g}",
            f"{block['magnetisation']:+.3f}",
        ]
        for rank, block in enumerate(blocks.head(_BLOCKS_SHOWN).to_dict("records"), 1)
    ]
    header = ["", "Block", "Share of budget", "Share of people", "Field per person", "Opinion"]
    more = f" (the first of {len(blocks):,})" * (len(rows) < len(blocks))
    return Listing(f"Blocks by budget per person{more}", header, rows)


def _first_places(tables: Tables, cells: Frame) -> list[Item]:
    fields = tables.read(
        "controls", ["cell_id", "strategy", "block", "field"], cell_id=cells.cell_id
    )
    by_cell = fields.groupby("cell_id").field
    first = fields[np.isclose(fields.field, by_cell.transform("max"), rtol=1e-9, atol=0)]
    first = first.assign(credit=1 / first.groupby("cell_id").field.transform("size"))
    credit = first.pivot_table("credit", "block", "strategy", "sum", fill_value=0, sort=False)
    overall = (credit.sum(axis=1) / credit.sum().sum()).sort_values(ascending=False, kind="stable")
    shares = credit / credit.sum()
    rows = [
        [block, *(f"{share:.0%}" for share in [overall[block], *shares.loc[block]])]
        for block in overall.index[:_BLOCKS_SHOWN]
    ]
    title = f"How often each block ranks first, over {len(cells):,} cells (ties are shared)"
    return [Listing(title, ["Block", "All", *shares], rows)]


def _answer_for_graph(tables: Tables, markup: Frame, names: list[str]) -> list[Item]:
    """For the cells of one graph."""
    cells, graph = targeted(markup), markup.graph.iloc[0]
    if cells.empty:
        return [f"No cell on {graph} targets anyone, so there is no ranking."]
    best = best_cell(cells)
    replicates = tables.read("chains", ["cell_id"], cell_id=cells.cell_id).cell_id.value_counts()
    gain = interval(
        best.markup, best.markup_se, replicates[best.cell_id], chosen_among=_contenders(cells, best)
    )
    blocks = tables.read("controls", cell_id=[best.cell_id])
    blocks = blocks.sort_values("field", ascending=False, kind="stable")
    people = tables.read("graphs", ["nodes"], graph=[graph]).nodes.iloc[0]  # Blocks may be hidden.
    setting = describe(best, [name for name in names if name not in ("strategy", "graph")])
    which = "with settled chains" if best.settled and cells.settled.eq(False).any() else "found"
    text = (
        f"On {graph}, the best control {which} is {best.strategy}"
        f"{f' at {setting}' * bool(setting)}. "
        f"Its gain in mean opinion over uniform targeting is {gain}."
    )
    if len(blocks) > 1:
        top = blocks.iloc[0]
        text += (
            f" It spends most per person on block {top.block}: {top.budget_share:.0%} of the "
            f"budget, for {top['size'] / people:.0%} of the people."
        )
    if best.settled is None:
        text += f" It ran under {ENOUGH_CHAINS} chains, too few to tell whether they have settled."
    elif not best.settled:
        text += " Its chains have not settled, so treat this with care."
    items: list[Item] = [text, *([_ranking(blocks, people)] if len(blocks) > 1 else [])]
    nodes = tables.read("node_controls", ["node", "field"], cell_id=[best.cell_id])
    if len(nodes):
        items.append(f"Its most targeted nodes: {', '.join(nodes.node[:_NODES_SHOWN])}.")
    own = ["strategy", *(name for name in names if markup[name].hasnans)]
    rows = [
        [
            describe(row, own, own[:1]),
            interval(row["markup"], row["markup_se"], replicates[row["cell_id"]]),
            {True: "yes", False: "no", None: "too few chains to tell"}[row["settled"]],
        ]
        for row in targeted(rivals(markup, best, names)).head(_BLOCKS_SHOWN).to_dict("records")
    ]
    if len(rows) > 1:
        header = ["Strategy", "Gain over uniform", "Settled"]
        items.append(Listing("Every strategy at that setting", header, rows))
    return items + (_first_places(tables, cells) if len(blocks) > 1 and len(cells) > 1 else [])


def _doubts(markup: Frame, names: list[str]) -> list[Item]:
    gap = (markup.mean_field_magnetisation - markup.magnetisation).abs()
    compared = "mean field {mean_field_magnetisation:+.3f}, simulation {magnetisation:+.3f}"
    kinds = [
        (markup[markup.settled.eq(False)], "have not settled", "{note}"),
        (
            markup.loc[gap[gap > DISAGREEMENT].sort_values(ascending=False).index],
            f"have mean field and simulation over {DISAGREEMENT} apart",
            compared,
        ),
        (
            markup[markup.settled.isna() & markup.markup.notna()],
            "ran too few chains to tell whether they have settled",
            f"set replicates to {ENOUGH_CHAINS} or more",
        ),
        (markup[markup.converged.eq(False)], "have an unconverged solver", "{note}"),
        (markup[markup.markup.isna()], "have no control", "{note}"),
    ]
    items: list[Item] = [
        Listing(
            f"{len(cells):,} of {len(markup):,} cells {problem}",
            ["For example", ""],
            [
                [describe(row, names, ["strategy"]), detail.format(**row)]
                for row in cells.head(_EXAMPLES).to_dict("records")
            ],
        )
        for cells, problem, detail in kinds
        if len(cells)
    ]
    return items or [f"All chains settled, and mean field is within {DISAGREEMENT} of simulation."]


def telling_cells_apart(tables: Tables, markup: Frame) -> list[str]:
    axes = choose_axes(markup, tables.parameters, series="strategy")
    varied_graphs = [n for n in graph_columns(tables.parameters) if markup[n].nunique() > 1]
    return [*dict.fromkeys([*axes.names, *varied_graphs])]


def answer(tables: Tables) -> list[Section]:
    markup = tables.read("markup")
    names = telling_cells_apart(tables, markup)
    by_graph = [cells for _, cells in markup.groupby("graph", sort=False)]
    answers: list[Item] = [
        item
        for cells in by_graph[:_GRAPHS_ANSWERED]
        for item in _answer_for_graph(tables, cells, names)
    ]
    if len(by_graph) > _GRAPHS_ANSWERED:
        answers.append(f"{len(by_graph) - _GRAPHS_ANSWERED:,} more graphs are in the figures.")
    return [
        Section("Whom to target", answers),
        Section("How far to trust it", _doubts(markup, names)),
    ]
