"""Figures of a graph's blocks, and of a control drawn on its nodes."""

import numpy as np
from matplotlib.axes import Axes as Plot
from matplotlib.collections import PatchCollection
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
    featured_graphs,
    heat_map,
    panel_chart,
    set_scale,
    shorten,
)
from sweep.task import graph_columns
from sweep_tasks.ising.system.graph_tables import Row

_MOST_BLOCKS, _MOST_NAMED, _MOST_LINKS = 40, 14, 200
_GRAPHS_SHOWN = 2
_ENOUGH_FOR_MAP = 5  # Blocks. For fewer, their couplings say it all.
_ENOUGH_FOR_DISTRIBUTION = 300  # Nodes.
_BINS, _MOST_HISTOGRAMS = 30, 6


def _read(tables: Tables, name: str, like: Row) -> Frame:
    """Return a table's rows about the same graph as the row `like`."""
    return tables.read(name, **{c: [like[c]] for c in graph_columns(tables.parameters)})


def _block_label(block: str | None) -> str:
    return describe({"block": block}, ["block"], bare=["block"])


def _name_block(plot: Plot, block: Row, on_ring: bool) -> None:
    """Write a block's name outside the ring of discs, or above its disc if there is no ring."""
    centre = complex(block.x, block.y)
    outwards = centre / abs(centre) if on_ring else 1j
    place = centre + outwards * (1.15 * block.radius + 0.02)
    across = "center" if abs(outwards.real) < 0.08 else "left" if outwards.real > 0 else "right"
    upright = "center" if abs(outwards.imag) < 0.5 else "bottom" if outwards.imag > 0 else "top"
    name = shorten(_block_label(block.block), 32)
    plot.text(place.real, place.imag, name, ha=across, va=upright, size=8)


def _draw_blocks(plot: Plot, blocks: Frame, couplings: Frame) -> None:
    """Draw a disc for each block, and lines whose widths follow the edges between them."""
    by_name, on_ring = blocks.set_index("block"), len(blocks) > 2
    links = couplings[couplings.block < couplings.other_block]
    links = links.assign(edges=links.coupling * by_name["size"][links.block].to_numpy())
    for link in links.nlargest(_MOST_LINKS, "edges").itertuples():
        ends, width = by_name.loc[[link.block, link.other_block]], link.edges / links.edges.max()
        plot.plot(ends.x, ends.y, color="0.7", linewidth=6 * width, zorder=1)
    for block in blocks.itertuples():
        disc = Circle((block.x, block.y), 1.05 * block.radius, fc="white", ec="0.6", zorder=2)
        plot.add_patch(disc)
    for block in blocks.nlargest(_MOST_NAMED, "size").itertuples():
        _name_block(plot, block, on_ring)
    plot.set_aspect("equal")
    plot.margins(0.08 if on_ring else 0.14)
    plot.set_axis_off()


def _colour_discs(plot: Plot, blocks: Frame, fields: Frame) -> None:
    """Fill each block's disc with the colour of its field."""
    discs = [Circle((block.x, block.y), block.radius) for block in blocks.itertuples()]
    coloured = PatchCollection(discs, array=fields, clim=(0, fields.max()), zorder=3)
    plot.add_collection(coloured)
    plot.figure.colorbar(coloured, ax=plot, label="control field", shrink=0.6)


def _colour_points(plot: Plot, layout: Frame, fields: Frame) -> None:
    """Draw each point of the layout in the colour of its field, or in grey if that is null."""
    area = 30_000 / max(len(layout), 500) / layout.block.nunique() ** 0.5
    # A few nodes may get far more than the rest, and would leave those all one colour.
    top = fields.quantile(0.99) or fields.max()
    plot.scatter(layout.x, layout.y, area, "0.85", linewidths=0, zorder=3)
    dots = plot.scatter(layout.x, layout.y, area, fields, vmin=0, vmax=top, linewidths=0, zorder=4)
    extend = "max" if fields.max() > top else "neither"
    plot.figure.colorbar(dots, ax=plot, label="control field", shrink=0.6, extend=extend)


def _control_on_graph(tables: Tables, cell: Row, name: str, by_node: Frame) -> list[Chart]:
    blocks, layout = _read(tables, "blocks", cell), _read(tables, "layout", cell)
    by_block = tables.read("controls", cell_id=[cell.cell_id]).set_index("block").field

    def draw(plot: Plot, _: Frame, legend: Legend) -> None:
        _draw_blocks(plot, blocks, _read(tables, "couplings", cell))
        if layout.empty:  # A summary has none, and nor has a shared copy.
            _colour_discs(plot, blocks, blocks.block.map(by_block))
        elif by_node.degree_rank.notna().any():
            fields = layout.merge(by_node, "left", ["block", "degree_rank"]).field
            _colour_points(plot, layout, fields)
        else:
            _colour_points(plot, layout, layout.block.map(by_block))

    caption = f"For {name}. Each block is a disc"
    caption += ", with its best-linked nodes in the middle." if len(layout) else "."
    if 0 < len(by_node) < blocks["size"].sum():
        caption += " Grey nodes are not among the most targeted."
    inches = (9, 5.5 if len(blocks) > 2 else 3.8)
    return panel_chart("The control on the graph", caption, blocks, [], draw, inches=inches)


def _draw_histogram(plot: Plot, nodes: Frame, legend: Legend) -> None:
    """Draw how many nodes get each field, by block if the blocks are few."""
    counts, edges = np.histogram(nodes.field, _BINS)
    few = nodes.block.nunique() <= _MOST_HISTOGRAMS
    groups = nodes.groupby("block") if few else [(None, nodes)]
    for block, rows in groups:
        colour = legend.style(_block_label(block), marker="")["color"]
        plot.stairs(np.histogram(rows.field, edges)[0], edges, color=colour, linewidth=1.5)
    plot.set(xlabel="control field", ylabel="nodes")
    set_scale(plot, "y", np.array([1.0, counts.max()]), log=counts.max() > 1000)


def control_figures(tables: Tables, cell: Row, name: str) -> list[Chart]:
    """Return figures of one cell's control: where it goes, and its histogram."""
    columns = ["block", "degree_rank", "field"]
    by_node = tables.read("node_controls", columns, cell_id=[cell.cell_id])
    charts = _control_on_graph(tables, cell, name, by_node)
    if len(by_node) >= _ENOUGH_FOR_DISTRIBUTION:
        charts += panel_chart(
            "The control's distribution", f"For {name}.", by_node, [], _draw_histogram
        )
    return charts


def _coupling_matrix(couplings: Frame, shown: list[str], caption: str) -> list[Chart]:
    def draw(plot: Plot, rows: Frame, legend: Legend) -> None:
        square = rows.pivot(index="block", columns="other_block", values="coupling")
        square = square.reindex(index=shown, columns=shown).fillna(0)
        square = square.rename_axis(columns="neighbours' block")
        heat_map(plot, square, "mean number of neighbours", ".2f")

    inches = (9.0, 7.0) if len(shown) > 5 else (4.5, 3.3)
    return panel_chart("Couplings between blocks", caption, couplings, [], draw, inches=inches)


def _block_network(blocks: Frame, couplings: Frame, graph: str) -> list[Chart]:
    def draw(plot: Plot, rows: Frame, legend: Legend) -> None:
        _draw_blocks(plot, rows, couplings)

    caption = f"For {graph}. Areas follow the blocks' sizes, and widths the edges between them."
    return panel_chart("The network of blocks", caption, blocks, [], draw, inches=(9, 5.5))


def _degree_distributions(degrees: Frame, caption: str) -> list[Chart]:
    degrees = degrees.sort_values("degree", ascending=False, kind="stable")
    by_block = degrees.groupby("block").nodes
    degrees = degrees.assign(share=by_block.cumsum() / by_block.transform("sum")).sort_index()
    return curves(
        "Degree distributions by block",
        caption,
        degrees[degrees.degree > 0],
        Axes("degree", ["block"], [], []),
        "share",
        x_label="number of ties (degree)",
        y_label="share with this many or more",
        log_x=True,
        log_y=True,
    )


def _figures(tables: Tables, graph: Row) -> list[Chart]:
    blocks, couplings = _read(tables, "blocks", graph), _read(tables, "couplings", graph)
    shown = [*blocks.nlargest(_MOST_BLOCKS, "size").sort_index().block]
    caption = f"For {graph.graph}."
    if len(shown) < len(blocks):
        caption += f" These are the {len(shown)} largest of {len(blocks):,} blocks."
    charts = []
    if len(blocks) > 2:
        charts += _coupling_matrix(couplings, shown, caption)
    if len(blocks) >= _ENOUGH_FOR_MAP:
        charts += _block_network(blocks, couplings, graph.graph)
    degrees = _read(tables, "degrees", graph)
    if (
        degrees.nodes.sum() >= _ENOUGH_FOR_DISTRIBUTION
    ):  # A shared copy has none, and a summary need not.
        charts += _degree_distributions(degrees[degrees.block.isin(shown)], caption)
    return charts


def graph_section(tables: Tables) -> Section:
    """Return a section about the first few graphs: their sizes, blocks and degrees."""
    graphs = tables.read("graphs")
    items: list[Item] = []
    featured = graphs[graphs.graph.isin(featured_graphs(graphs.graph))]
    for _, graph in featured.drop_duplicates("graph").head(_GRAPHS_SHOWN).iterrows():
        variants = (graphs.graph == graph.graph).sum()
        name = graph.graph
        if variants > 1 and not tables.has_scenarios:  # With those, the first is as recorded.
            name += f" (the first of {variants:,} variants)"
        blocks = "1 block" if graph.blocks == 1 else f"{graph.blocks:,} blocks"
        items.append(f"{name}: {graph.nodes:,} nodes, {graph.edges:,} edges, {blocks}.")
        items += _figures(tables, graph)
    return Section("The network", items)
