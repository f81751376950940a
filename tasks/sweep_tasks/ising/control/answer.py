"""What a sweep of `ising.control` found: whom to target, and how far to trust it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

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
from sweep_tasks.ising.control.best_cell import (
    about_strategy,
    at_same_setting,
    best_cell,
    count_contenders,
    targeted,
    varied_parameters,
)
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS
from sweep_tasks.ising.system.graph_tables import Row

_GRAPHS_ANSWERED = 4
_ROWS_SHOWN, _NODES_SHOWN, _EXAMPLES = 20, 10, 5
DISAGREEMENT = 0.1  # Between the magnetisations of mean field and simulation.
_SETTLED_IN_WORDS = {True: "yes", False: "no", None: "too few chains to tell"}


def _headline(cells: Frame, best: Row, varied: list[str], chains: int) -> list[str]:
    """Return sentences that name the best of one graph's targeted cells, and its gain."""
    which = "with settled chains" if best.settled and cells.settled.eq(False).any() else "found"
    name = best.strategy
    if setting := describe(best, [each for each in varied if each not in ("strategy", "graph")]):
        name += f" at {setting}"
    contenders = count_contenders(cells, best)
    gain = interval(best.markup, best.markup_se, chains, chosen_among=contenders)
    sentences = [
        f"On {best.graph}, the best control {which} is {name}.",
        f"Its gain in mean opinion over uniform targeting is {gain}.",
    ]
    if contenders > 1 and chains > 1:
        sentences.append(
            f"That interval allows for picking the best of {contenders:,} close cells."
        )
    if best.settled is None:
        sentences.append(
            f"It ran under {ENOUGH_CHAINS} chains, too few to tell whether they have settled."
        )
    elif not best.settled:
        sentences.append("Its chains have not settled, so treat this with care.")
    return sentences


def _ranked_blocks(blocks: Frame, people: int) -> Listing:
    rows = [
        [
            rank,
            block["block"],
            f"{block['budget_share']:.1%}",
            f"{block['size'] / people:.1%}",
            f"{block['field']:.3g}",
            f"{block['magnetisation']:+.3f}",
        ]
        for rank, block in enumerate(blocks.head(_ROWS_SHOWN).to_dict("records"), 1)
    ]
    header = ["Rank", "Block", "Share of budget", "Share of people", "Field per person", "Opinion"]
    title = "Blocks by budget per person"
    if len(rows) < len(blocks):
        title += f" (the first {len(rows)} of {len(blocks):,})"
    return Listing(title, header, rows)


def _ranked_strategies(cells: Frame, names: list[str], chains: Mapping[str, int]) -> Listing:
    rows = [
        [
            describe(cell, names, ["strategy"]),
            interval(cell["markup"], cell["markup_se"], chains[cell["cell_id"]]),
            _SETTLED_IN_WORDS[cell["settled"]],
        ]
        for cell in cells.head(_ROWS_SHOWN).to_dict("records")
    ]
    header = ["Strategy", "Gain over uniform", "Settled"]
    return Listing("Every strategy at that setting", header, rows)


def _first_places(tables: Tables, cells: Frame) -> Listing:
    """List how often each block gets the highest field, in all cells and by strategy."""
    columns = ["cell_id", "strategy", "block", "field"]
    fields = tables.read("controls", columns, cell_id=cells.cell_id)
    highest = fields.groupby("cell_id").field.transform("max")
    first = fields[np.isclose(fields.field, highest, rtol=1e-9, atol=0)]
    first = first.assign(credit=1 / first.groupby("cell_id").field.transform("size"))
    credit = first.pivot_table("credit", "block", "strategy", "sum", fill_value=0, sort=False)
    overall = (credit.sum(axis=1) / credit.sum().sum()).sort_values(ascending=False, kind="stable")
    by_strategy = credit / credit.sum()
    rows = [
        [block, *(f"{share:.0%}" for share in [overall[block], *by_strategy.loc[block]])]
        for block in overall.index[:_ROWS_SHOWN]
    ]
    title = f"How often each block ranks first, over {len(cells):,} cells (ties are shared)"
    return Listing(title, ["Block", "All strategies", *by_strategy], rows)


def _answer_for_graph(tables: Tables, markup: Frame, varied: list[str]) -> list[Item]:
    """Say whom to target, from the cells of one graph."""
    cells, graph = targeted(markup), markup.graph.iloc[0]
    if cells.empty:
        return [f"No cell on {graph} targets anyone, so there is no ranking."]
    best = best_cell(cells)
    chains = tables.read("chains", ["cell_id"], cell_id=cells.cell_id).cell_id.value_counts()
    items: list[Item] = [" ".join(_headline(cells, best, varied, chains[best.cell_id]))]

    blocks = tables.read("controls", cell_id=[best.cell_id])
    if len(blocks) > 1:
        blocks = blocks.sort_values("field", ascending=False, kind="stable")
        # Not the sum of the blocks' sizes, because a shared copy lacks the small blocks.
        people = tables.read("graphs", ["nodes"], graph=[graph]).nodes.iloc[0]
        top = blocks.iloc[0]
        items[0] = (
            f"{items[0]} It spends most per person on block {top.block}: "
            f"{top.budget_share:.0%} of the budget, for {top['size'] / people:.0%} of the people."
        )
        items.append(_ranked_blocks(blocks, people))
    nodes = tables.read("node_controls", ["node"], cell_id=[best.cell_id]).node
    if len(nodes):
        items.append(f"Its most targeted nodes: {', '.join(nodes[:_NODES_SHOWN])}.")
    alternatives = at_same_setting(markup, best, varied)
    if len(alternatives) > 1:
        items.append(_ranked_strategies(alternatives, about_strategy(markup, varied), chains))
    if len(blocks) > 1 and len(cells) > 1:
        items.append(_first_places(tables, cells))
    return items


class _Doubt(NamedTuple):
    cells: Frame
    problem: str  # Completes "3 of 6 cells ...".
    detail: str  # A template, filled from a cell's row.


def _doubts(markup: Frame) -> list[_Doubt]:
    gaps = (markup.mean_field_magnetisation - markup.magnetisation).abs()
    widest_first = gaps[gaps > DISAGREEMENT].sort_values(ascending=False).index
    return [
        _Doubt(markup[markup.settled.eq(False)], "have not settled", "{note}"),
        _Doubt(
            markup.loc[widest_first],
            f"have mean field and simulation over {DISAGREEMENT} apart (gains are from simulation)",
            "mean field {mean_field_magnetisation:+.3f}, simulation {magnetisation:+.3f}",
        ),
        _Doubt(
            markup[markup.settled.isna() & markup.markup.notna()],
            "ran too few chains to tell whether they have settled",
            f"set replicates to {ENOUGH_CHAINS} or more",
        ),
        _Doubt(markup[markup.converged.eq(False)], "have an unconverged solver", "{note}"),
        _Doubt(markup[markup.markup.isna()], "have no control", "{note}"),
    ]


def _warnings(markup: Frame, varied: list[str]) -> list[Item]:
    items: list[Item] = []
    for cells, problem, detail in _doubts(markup):
        examples = [
            [describe(cell, varied, ["strategy"]), detail.format(**cell)]
            for cell in cells.head(_EXAMPLES).to_dict("records")
        ]
        if examples:
            title = f"{len(cells):,} of {len(markup):,} cells {problem}"
            items.append(Listing(title, ["For example", "Detail"], examples))
    return items or [f"All chains settled, and mean field is within {DISAGREEMENT} of simulation."]


def _best_on_each_graph(tables: Tables, cells: Frame, varied: list[str]) -> Listing:
    winners = [best_cell(own) for _, own in cells.groupby("graph", sort=False)]
    ids = [best.cell_id for best in winners]
    blocks = tables.read("controls", ["cell_id", "block", "field"], cell_id=ids)
    first_block = blocks.sort_values("field", kind="stable").groupby("cell_id").block.last()
    names = [name for name in varied if name != "graph"]
    rows = [
        [
            best.graph,
            describe(best, names, ["strategy"]),
            f"{best.markup:+.4f}",
            first_block.get(best.cell_id, ""),
            _SETTLED_IN_WORDS[best.settled],
        ]
        for best in winners
    ]
    header = ["Graph", "Control", "Gain over uniform", "Most targeted block", "Settled"]
    return Listing("The best control on each graph", header, rows)


def answer(tables: Tables) -> list[Section]:
    """Return the best control on each graph, a few of them in detail, and the reasons for doubt."""
    markup = tables.read("markup")
    varied, cells = varied_parameters(tables, markup), targeted(markup)
    answers = pooled(cells, tables.parameters, "markup", "Gain over uniform", "+.4f", ["strategy"])
    detailed = featured_graphs(markup.graph)[:_GRAPHS_ANSWERED]
    if len(detailed) < markup.graph.nunique() and len(cells):
        answers.append(_best_on_each_graph(tables, cells, varied))
    for graph in detailed:
        answers += _answer_for_graph(tables, markup[markup.graph == graph], varied)
    return [
        Section("Whom to target", answers),
        Section("How far to trust it", _warnings(markup, varied)),
    ]
