"""What a sweep of `ising.control` found: whom to target, and how far to trust it."""

import numpy as np
import pandas as pd

from sweep.report import (
    Frame,
    Item,
    Listing,
    Section,
    Tables,
    describe,
    family_of,
    featured_graphs,
    interval,
    pooled,
    safest_first,
)
from sweep_tasks.ising.control.best_cell import (
    Varied,
    best_cell,
    featured_campaign,
    split,
    targeted,
    varied_in,
    with_shares,
)
from sweep_tasks.ising.control.doubts import warnings
from sweep_tasks.ising.control.recommendation import over_the_grid, recommendation, rounded, won
from sweep_tasks.ising.system.graph_tables import Row

_GRAPHS_ANSWERED = 4
_ROWS_SHOWN, _NODES_SHOWN, _SETTINGS_SHOWN = 20, 10, 60


def read_markup(tables: Tables) -> Frame:
    """Return the table `markup`, with its graph's `nodes`, and its shares if it has scenarios."""
    markup = tables.read("markup")
    nodes = tables.read("graphs", ["graph", "nodes"]).groupby("graph").nodes.first()
    markup["nodes"] = markup.graph.map(nodes)
    for column in ("people", "total_value"):  # The results of earlier releases lack these.
        markup[column] = markup[column].fillna(markup.nodes)
    if markup.replicates.isna().all():
        chains = tables.read("chains", ["cell_id"]).cell_id.value_counts()
        markup["replicates"] = markup.cell_id.map(chains)
    return with_shares(tables, markup, varied_in(tables, markup).setting)


def _ranked_blocks(tables: Tables, best: Row) -> list[Item]:
    blocks = tables.read("controls", cell_id=[best.cell_id])
    if blocks.field.round(9).nunique() < 2:  # No block stands out.
        return []
    blocks = blocks.sort_values("field", ascending=False, kind="stable")
    header = ["Rank", "Block", "Share of budget", "Share of people", "Field per person", "Opinion"]
    rows = [
        [
            rank,
            block["block"],
            f"{block['budget_share']:.1%}",
            f"{block['size'] / best.nodes:.1%}",
            f"{block['field']:.3g}",
            f"{block['magnetisation']:+.3f}",
        ]
        for rank, block in enumerate(blocks.head(_ROWS_SHOWN).to_dict("records"), 1)
    ]
    if tables.has_scenarios:  # A block's opinion differs between them.
        header, rows = header[:-1], [row[:-1] for row in rows]
    title = "Blocks by budget per person"
    if len(rows) < len(blocks):
        title += f" (the first {len(rows)} of {len(blocks):,})"
    return [Listing(title, header, rows)]


def _ranked_people(tables: Tables, best: Row) -> list[Item]:
    columns = tables.columns("node_controls")
    shown = columns[columns.index("degree_rank") + 1 :]
    nodes = tables.read("node_controls", ["node", "field", *shown], cell_id=[best.cell_id])
    if nodes.field.nunique() < 2 and not shown:  # Nobody stands out.
        return []
    nodes = nodes[nodes.field > 0].head(_NODES_SHOWN).dropna(axis=1, how="all").convert_dtypes()
    if nodes.empty:
        return []
    rows = [
        [node, f"{field / best.budget:.2%}", *("" if pd.isna(each) else each for each in more)]
        for node, field, *more in nodes.itertuples(index=False)
    ]
    header = ["Node", "Share of budget", *nodes.columns[2:]]
    return [Listing("The most targeted people (the table node_controls has all)", header, rows)]


def _gain_header(tables: Tables) -> list[str]:
    if tables.has_scenarios:
        return ["People won: mean", "Worst case", "Least share of the best", "Settled"]
    return ["People won", "Gain in mean opinion", "Settled"]


def _gain_columns(tables: Tables, rows: Frame) -> list[str]:
    """Return what one cell gains over uniform, from its rows."""
    settled = "too few chains to tell" if rows.settled.isna().any() else "yes"
    if rows.settled.eq(False).any():
        settled = "no"
    people, first = rounded(won(rows).mean(), "+"), rows.iloc[0]
    if not tables.has_scenarios:
        return [people, interval(first.markup, first.markup_se, first.replicates), settled]
    least_share = f"{rows.kept.min():.0%}" if rows.kept.notna().any() else ""
    return [people, rounded(won(rows).min(), "+"), least_share, settled]


def _ranked_strategies(tables: Tables, rivals: Frame, varied: Varied) -> list[Item]:
    if rivals.cell_id.nunique() < 2:
        return []
    by_markup = rivals.sort_values("markup", ascending=False, kind="stable").cell_id
    order = safest_first(rivals) if tables.has_scenarios else [*by_markup]
    cells = [rivals[rivals.cell_id == cell_id] for cell_id in order[:_ROWS_SHOWN]]
    rows = [
        [describe(own.iloc[0], varied.planning, ["strategy"]), *_gain_columns(tables, own)]
        for own in cells
    ]
    return [Listing("Every strategy, against uniform", ["Strategy", *_gain_header(tables)], rows)]


def _best_at_each(
    tables: Tables, cells: Frame, names: list[str], varied: Varied, title: str
) -> Listing:
    settings = split(cells, names)
    winners = [*map(best_cell, settings[:_SETTINGS_SHOWN])]
    ids = [own.cell_id.iloc[0] for own in winners]
    blocks = tables.read("controls", ["cell_id", "block", "field"], cell_id=ids)
    first_block = blocks.sort_values("field", kind="stable").groupby("cell_id").block.last()
    has_blocks = blocks.block.nunique() > 1
    rows = [
        [
            describe(own.iloc[0], names),
            describe(own.iloc[0], varied.planning, ["strategy"]),
            *[first_block.get(cell_id, "")] * has_blocks,
            *_gain_columns(tables, own),
        ]
        for cell_id, own in zip(ids, winners, strict=True)
    ]
    if len(settings) > len(winners):
        title += f" (the first {len(winners)} of {len(settings):,})"
    header = ["", "Strategy", *["First block"] * has_blocks, *_gain_header(tables)]
    return Listing(title, header, rows)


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
    count = cells.cell_id.nunique()
    title = f"How often each block ranks first, over {count:,} cells (ties are shared)"
    return Listing(title, ["Block", "All strategies", *by_strategy], rows)


def _answer_for_graph(tables: Tables, markup: Frame) -> list[Item]:
    """Say whom to target, from the cells of one graph."""
    cells, varied = targeted(markup), varied_in(tables, markup)
    if cells.empty:
        return [f"No cell on {markup.graph.iloc[0]} targets anyone, so there is no ranking."]
    campaign = featured_campaign(cells, varied)
    items: list[Item]
    if len(split(campaign, varied.world)) > 1:
        items = [over_the_grid(tables, campaign, varied)]
    else:
        best = best_cell(campaign).iloc[0]
        items = [recommendation(tables, campaign, varied)]
        items += [*_ranked_blocks(tables, best), *_ranked_people(tables, best)]
        items += _ranked_strategies(tables, campaign, varied)
    if len(split(cells, varied.setting)) > 1:
        title = "The best strategy at each setting, against uniform"
        items.append(_best_at_each(tables, cells, varied.setting, varied, title))
        if tables.read("controls", ["block"], cell_id=cells.cell_id[:1]).block.nunique() > 1:
            items.append(_first_places(tables, cells))
    return items


def _for_families(tables: Tables, cells: Frame) -> list[Item]:
    """Say which strategy serves each family of graphs, and list them all."""
    items: list[Item] = []
    for family, own in cells.groupby(family_of(cells.graph), sort=False):
        varied = varied_in(tables, own)
        campaign = featured_campaign(own, varied)
        if len(split(campaign, varied.world)) > 1:
            continue
        strategies = split(campaign, varied.planning)
        # What each strategy wins in all the graphs together, in each scenario.
        totals = [
            np.array([won(s).sum() for s in split(each, tables.unknowns)]) for each in strategies
        ]
        merit = np.min if campaign.hedge.eq("worst").any() else np.mean
        best, total = max(zip(strategies, totals, strict=True), key=lambda each: merit(each[1]))
        first, graphs = best.iloc[0], best.drop_duplicates("graph")
        name = describe(first, varied.planning, ["strategy"])
        gain = f"{rounded(total.mean(), '+')} of {graphs.total_value.sum():,.0f}"
        gain += " people" if (graphs.total_value == graphs.people).all() else f" (by {first.value})"
        if tables.has_scenarios:
            gain += f" on average, and {rounded(total.min(), '+')} in its worst scenario"
        items.append(
            f"Over the {len(graphs):,} graphs of {family}, the best strategy tried is {name}. "
            f"Against spreading a budget of {first.budget:,.12g} evenly in each, it wins {gain}. "
            "Each graph has a plan of its own, and the first is described below."
        )
    names = [name for name in tables.varied if name not in tables.unknowns]
    gain = "Mean gain over uniform" if tables.has_scenarios else "Gain over uniform"
    return items + pooled(cells, names, "markup", gain, "+.4f", ["strategy"])


def answer(tables: Tables) -> list[Section]:
    """Return the best control on each graph, a few of them in detail, and the reasons for doubt."""
    markup = read_markup(tables)
    varied, cells = varied_in(tables, markup), targeted(markup)
    answers = _for_families(tables, cells)
    detailed = featured_graphs(markup.graph)[:_GRAPHS_ANSWERED]
    for graph in detailed:
        answers += _answer_for_graph(tables, markup[markup.graph == graph])
    if len(detailed) < markup.graph.nunique() and len(cells):
        names = ["graph", *varied.setting]
        answers.append(
            _best_at_each(tables, cells, names, varied, "The best strategy on each graph")
        )
    labels = [*varied.planning, *varied.setting, *tables.unknowns]
    labels = ["graph"] * (markup.graph.nunique() > 1) + labels
    unit = "pairs of a cell and a scenario" if tables.has_scenarios else "cells"
    return [
        Section("Whom to target", answers),
        Section("How far to trust it", warnings(markup, labels, unit)),
    ]
