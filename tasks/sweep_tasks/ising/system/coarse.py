"""From a graph to the summary of its blocks, and from a summary to graphs like it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sweep.task import (
    MAX_BLOCKS,
    BlockSummary,
    Graph,
    Network,
    Partition,
    UserError,
    blaming,
    once_per_plan,
    parse_numbers,
    reordered,
    stand_in_sizes,
    value_now,
)
from sweep_tasks.graphs.block_model import Stubs, connect
from sweep_tasks.graphs.partitions import plan_partition
from sweep_tasks.ising.solvers.mean_field import Coupling, largest_eigenvalue
from sweep_tasks.ising.solvers.population import Blocks, Field
from sweep_tasks.numerics.arrays import Floats, Integers


def _members(blocks: Blocks) -> list[Integers]:
    """Return the nodes of each block."""
    return np.split(np.argsort(blocks.of_node, kind="stable"), np.cumsum(blocks.sizes)[:-1])


def degree_histograms(graph: Graph, blocks: Blocks) -> list[Integers]:
    """Return an array for each block, whose rows are a degree and its count of nodes."""
    degrees = graph.degrees
    return [
        np.column_stack(np.unique(degrees[members], return_counts=True))
        for members in _members(blocks)
    ]


def stand_in_blocks(people: Floats | Integers) -> Blocks:
    """Return blocks of nodes that stand in for these counts of people, scaled down if many."""
    counts = people.astype(np.int64)
    sizes = stand_in_sizes(counts)
    return Blocks.numbered(np.repeat(np.arange(len(sizes)), sizes), counts)


def _summarise(graph: Graph, partition: Partition) -> BlockSummary:
    blocks = Blocks.numbered(partition["of_node"])
    coupling = Coupling.of_blocks(graph, blocks)
    dense = np.zeros((len(blocks.sizes),) * 2)
    dense[coupling.rows, coupling.indices] = coupling.weights
    return BlockSummary(
        labels=partition["labels"],
        sizes=blocks.sizes.astype(np.int64),
        contacts=dense,
        degrees=[each.astype(np.int64) for each in degree_histograms(graph, blocks)],
    )


def _check_can_summarise(network: Network) -> None:
    if not network.block_rule:
        raise UserError("a summary needs blocks: set `blocks` to node columns, or to leiden.")
    if network.edges.directed:
        raise UserError("a summary is of an undirected graph: set `directed = false`.")
    if network.weights is not None:
        raise UserError("a summary counts edges: leave out `weight`.")
    if network.summary:
        raise UserError("a summary is of a graph with edges.")


def summarise_network(
    network: Network, means: Iterable[str]
) -> tuple[BlockSummary, dict[str, list[Any]]]:
    """Return the summary of a network's blocks, and further columns with a value for each block.

    Those are the node columns that define the blocks, the means of the columns named in `means`,
    and `lambda_max`. Blocks are in order of their names.
    """
    _check_can_summarise(network)
    graph, partition = network.edges.graph(), value_now(plan_partition(network))
    if len(partition["labels"]) > MAX_BLOCKS:
        raise UserError(
            f"a summary has at most {MAX_BLOCKS:,} blocks, not {len(partition['labels']):,}."
        )
    blocks = Blocks.numbered(partition["of_node"])
    _, first_members = np.unique(blocks.of_node, return_index=True)
    names = () if network.block_rule == "leiden" else network.block_rule or ()
    columns = {name: network.column(name).take(first_members).to_pylist() for name in names}
    for name in means:
        columns[name] = blocks.means(Field(network.numbers(name), by_node=True)).tolist()
    columns["lambda_max"] = [largest_eigenvalue(graph)] * len(blocks.sizes)
    by_name = partition["by_name"].tolist()
    listed = {name: [values[block] for block in by_name] for name, values in columns.items()}
    return reordered(_summarise(graph, partition), by_name), listed


@once_per_plan
def lambda_max_of_summary(network: Network) -> float | None:
    """Return the summary's column `lambda_max`. The contacts between blocks cannot tell it."""
    if "lambda_max" not in map(str.lower, network.attributes.column_names):
        return None
    owner = f"column 'lambda_max' of summary {network.name!r}"
    with blaming(f"graphs.{network.name}.summary"):
        texts = network.column("lambda_max", complete=False).drop_null().unique()
        values = set(parse_numbers(texts, owner).tolist())
        if len(values) > 1 or min(values, default=1) <= 0:
            raise UserError(f"{owner} is about the whole network, so it needs one value above 0.")
    return next(iter(values), None)


def _owners(
    members: Integers, histogram: Integers, count: int, rng: np.random.Generator
) -> Integers:
    """Return the member that owns each of a block's `count` stubs, in random order.

    The members' degrees are evenly spaced quantiles of the histogram.
    """
    degrees, nodes = histogram.T
    quantiles = (np.arange(len(members)) + rng.random()) / len(members) * nodes.sum()
    drawn = degrees[np.searchsorted(np.cumsum(nodes), quantiles, side="right")]
    owners = np.repeat(rng.permutation(members), drawn.clip(max=count))
    return np.resize(rng.permutation(owners if len(owners) else members), count)


def draw_graph(
    coupling: Coupling,
    histograms: Sequence[Integers] | None,
    blocks: Blocks,
    rng: np.random.Generator,
) -> Graph:
    """Return a random graph on the nodes of `blocks`, with about this coupling between them.

    It is a stochastic block model, which is degree-corrected if there are histograms. The blocks
    may stand in for the larger ones of the coupling.
    """
    rows, columns, sizes = coupling.rows, coupling.indices, blocks.sizes
    # The arcs between two blocks are scaled down as the smaller block is. Rounding changes its size
    # most, so its coupling is the one to keep.
    smaller = np.where(coupling.sizes[rows] <= coupling.sizes[columns], rows, columns)
    shrinkage = (sizes / coupling.sizes)[smaller]
    arcs = np.rint(coupling.weights * coupling.sizes[rows] * shrinkage).astype(np.int64)
    counts = np.bincount(rows, arcs, len(sizes)).astype(np.int64)
    owners = [
        rng.choice(members, count)
        if histograms is None
        else _owners(members, histograms[block], count, rng)
        for block, (members, count) in enumerate(
            zip(_members(blocks), counts.tolist(), strict=True)
        )
    ]
    stubs = Stubs(np.concatenate(owners), np.repeat(columns.astype(np.int64), arcs))
    return connect(blocks.of_node, stubs, None, rng).graph()
