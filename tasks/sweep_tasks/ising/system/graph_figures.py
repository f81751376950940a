"""Figures of a graph's blocks, and of a control drawn on its nodes."""

from typing import Any

import numpy as np
from matplotlib.patches import Circle

from sweep.report import (
    Axes,
    Chart,
    Frame,
    Item,
    Legend,
    Section,
    Tables,
    curves,
    describe,
    heat_map,
    panel_chart,
    set_scale,
    shorten,
)
from sweep.task import graph_columns

_MOST_BLOCKS, _MOST_NAMED = 40, 14
_GRAPHS_SHOWN = 2
_BINS = 30


def _read(tables: Tables, name: str, like: Any) -> Frame:
    """The rows about the graph of the row `like`."""
    return tables.read(name, **{c: [like[c]] for c in graph_columns(tables.parameters)})


def _draw_blocks(plot: Any, blocks: Frame, couplings: Frame) -> None:
    """Discs joined by lines as wide as their shared edges are many."""
    at = blocks.set_index("block")
    links = couplings[couplings.block < couplings.other_block]
    links = links.assign(edges=links.coupling * at["size"][links.block].to_numpy())
    for link in links.nlargest(200, "edges").itertuples():
        ends = at.loc[[link.block, link.other_block]]
        plot.plot(
            ends.x, ends.y, color="0.7", linewidth=6 * link.edges / links.edges.max(), zorder=1
        )
    for block in blocks.itertuples():
        plot.add_patch(
            Circle((block.x, block.y), 1.05 * block.radius, fc="white", ec="0.6", zorder=2)
        )
    for block in blocks.nlargest(_MOST_NAMED, "size").itertuples():
        centre = complex(block.x, block.y)
        # Blocks side by side are named from above, and those of a ring from outside.
        outwards = centre / abs(centre) if len(blocks) > 2 else 1j
        place = centre + outwards * (1.15 * block.radius + 0.02)
        across = "center" if abs(outwards.real) < 0.08 else "left" if outwards.real > 0 else "right"
        upright = "center" if abs(outwards.imag) < 0.5 else "bottom" if outwards.imag > 0 else "top"
        plot.text(
            place.real,
            place.imag,
            shorten(describe({"block": block.block}, ["block"], ["block"]), 32),
            ha=across,
            va=upright,
            size=8,
        )
    plot.set_aspect("equal")
    plot.margins(0.08 if len(blocks) > 2 else 0.14)
    plot.set_axis_off()


def control_figures(tables: Tables, cell: Any, name: str) -> list[Chart]:
    """Of one cell's control: where it goes, and its histogram."""
    blocks, layout = _read(tables, "blocks", cell), _read(tables, "layout", cell)
    by_block = tables.read("controls", cell_id=[cell.cell_id]).set_index("block").field
    by_node = tables.read(
        "node_controls", ["block", "degree_rank", "field"], cell_id=[cell.cell_id]
    )

    def on_graph(plot: Any, _: Frame, legend: Legend) -> None:
        _draw_blocks(plot, blocks, _read(tables, "couplings", cell))
        points, area = (
            (layout, 30_000 / max(len(layout), 500) / len(blocks) ** 0.5)
            if len(layout)
            else (blocks, 600)
        )
        fields = points.block.map(by_block)
        if len(layout) and by_node.degree_rank.notna().any():
            fields = points.merge(by_node, "left", ["block", "degree_rank"]).field
        # A few nodes may get far more than the rest, and would leave those all one colour.
        top = fields.quantile(0.99) or fields.max()
        plot.scatter(points.x, points.y, area, "0.85", linewidths=0, zorder=3)
        dots = plot.scatter(
            points.x, points.y, area, fields, vmin=0, vmax=top, linewidths=0, zorder=4
        )
        extend = "max" if fields.max() > top else "neither"
        plot.figure.colorbar(dots, ax=plot, label="control field", shrink=0.6, extend=extend)

    def histogram(plot: Any, nodes: Frame, legend: Legend) -> None:
        edges, many = np.histogram_bin_edges(nodes.field, _BINS), nodes.block.nunique() > 6
        for block, rows in [("", nodes)] if many else nodes.groupby("block"):
            style = legend.style(block and f"block {block}", marker="")
            plot.stairs(
                np.histogram(rows.field, edges)[0], edges, color=style["color"], linewidth=1.5
            )
        plot.set(xlabel="control field", ylabel="nodes")
        counts = np.histogram(nodes.field, edges)[0]
        set_scale(plot, "y", np.array([1.0, counts.max()]), log=counts.max() > 1000)

    caption = f"{name}. Each block is a disc"
    caption += ", with its best-linked nodes in the middle." if len(layout) else "."
    if 0 < len(by_node) < blocks["size"].sum():
        caption += " Grey nodes are not among the most targeted."
    return [
        *panel_chart(
            "The control on the graph",
            caption,
            blocks,
            [],
            on_graph,
            inches=(9, 5.5 if len(blocks) > 2 else 3.8),
        ),
        *panel_chart("The control's distribution", f"{name}.", by_node, [], histogram),
    ]


def _figures(tables: Tables, graph: Any) -> list[Item]:
    blocks, couplings = _read(tables, "blocks", graph), _read(tables, "couplings", graph)
    order = [*dict.fromkeys(couplings.block)] if blocks.empty else [*blocks.block]
    shown = (
        order[:_MOST_BLOCKS]
        if blocks.empty
        else [*blocks.nlargest(_MOST_BLOCKS, "size").sort_index().block]
    )
    about = f"{graph.graph}." + f" {len(shown)} of {len(order):,} blocks." * (
        len(shown) < len(order)
    )

    def matrix(plot: Any, rows: Frame, legend: Legend) -> None:
        square = rows.pivot(index="block", columns="other_block", values="coupling")
        square = (
            square.reindex(index=shown, columns=shown)
            .fillna(0)
            .rename_axis(columns="neighbours' block")
        )
        heat_map(plot, square, "mean number of neighbours", ".2f")

    def network(plot: Any, rows: Frame, legend: Legend) -> None:
        _draw_blocks(plot, rows, couplings)

    items: list[Item] = []
    if len(order) > 1:
        inches = (9.0, 7.0) if len(shown) > 5 else (4.5, 3.3)
        items += panel_chart(
            "Couplings between blocks", about, couplings, [], matrix, inches=inches
        )
    if len(order) > 3:
        caption = (
            f"{graph.graph}. Areas follow the blocks' sizes, and widths the edges between them."
        )
        items += panel_chart("The network of blocks", caption, blocks, [], network, inches=(9, 5.5))
    degrees = _read(tables, "degrees", graph)
    if len(degrees):
        degrees = degrees[degrees.block.isin(shown)].sort_values(
            "degree", ascending=False, kind="stable"
        )
        by_block = degrees.groupby("block").nodes
        degrees = degrees.assign(share=by_block.cumsum() / by_block.transform("sum")).sort_index()
        items += curves(
            "Degree distributions by block",
            about,
            degrees[degrees.degree > 0],
            Axes("degree", ["block"], [], []),
            "share",
            y_label="share with this degree or more",
            log_x=True,
            log_y=True,
        )
    return items


def graph_section(tables: Tables) -> Section:
    graphs = tables.read("graphs")
    items: list[Item] = []
    for _, graph in graphs.drop_duplicates("graph").head(_GRAPHS_SHOWN).iterrows():
        drawn = (graphs.graph == graph.graph).sum()
        name = f"{graph.graph} (the first of {drawn:,} variants)" if drawn > 1 else graph.graph
        items.append(
            f"{name}: {graph.nodes:,} nodes, {graph.edges:,} edges, {graph.blocks:,} blocks."
        )
        items += _figures(tables, graph)
    return Section("The network", items)
