"""Which nodes a config keeps, and blocks from binned numbers."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.config.config import Between, Binned, GraphSpec
from sweep.core.errors import UserError, blaming, suggestion
from sweep.inputs.cells import as_text
from sweep.networks.network import Network, refuse_look_alikes
from sweep.networks.numbers import parse_numbers


def _only(network: Network, kept: NDArray[np.bool_], reason: str) -> Network:
    """Return the network among the `kept` nodes, with a note that gives `reason` for the rest."""
    if kept.all():
        return network
    edges = network.edges.among(kept)
    if not len(edges.codes):
        raise UserError(f"leaves {kept.sum():,} nodes, and no edge between them.")
    attributes = network.attributes.filter(kept) if network.attributes else network.attributes
    notes = [*network.notes, f"{len(kept) - kept.sum():,} nodes dropped {reason}"]
    ids = network.ids.filter(kept)
    return replace(network, edges=edges, ids=ids, attributes=attributes, notes=notes)


def matching(
    network: Network, name: str, rule: Between | list[object], complete: bool = True
) -> NDArray[np.bool_]:
    """Return which nodes have a value in column `name` that is within, or among, `rule`.

    If `complete`, a column that some nodes lack is refused. Otherwise those nodes do not match.
    """
    values = network.column(name, complete)
    if isinstance(rule, Between):
        numbers = np.full(len(values), np.nan)
        owner = f"column {name!r} of graph {network.name!r}"
        numbers[np.flatnonzero(values.is_valid())] = parse_numbers(values.drop_null(), owner)
        return (rule.min <= numbers) & (numbers <= rule.max)
    # A filter would keep only one of "RED" and "red".
    refuse_look_alikes(values.drop_null().unique().to_pylist(), name)
    wanted, known = as_text(rule), network.values_in_family(name)
    for absent in wanted.filter(pc.invert(pc.is_in(wanted, known))).to_pylist():
        hint = suggestion(str(absent), known.to_pylist())
        raise UserError(f"no node has {absent!r} in column {name!r}. {hint}")
    return pc.is_in(values, wanted).to_numpy(zero_copy_only=False)


def _in_largest_component(network: Network) -> NDArray[np.bool_]:
    """Return which nodes are in the largest weak component. A tie goes to the earliest node."""
    from scipy import sparse

    edges = network.edges
    matrix = sparse.coo_array((np.ones(len(edges.codes), bool), edges.ends()), (edges.nodes,) * 2)
    _, component = sparse.csgraph.connected_components(matrix, directed=False)
    return component == np.bincount(component).argmax()


def select_nodes(network: Network, spec: GraphSpec, key: str) -> Network:
    """Apply `drop_missing`, `keep` and `largest_component`, in that order."""
    with blaming(f"{key}.drop_missing"):
        for name in spec.drop_missing:
            given = network.column(name, complete=False).is_valid()
            network = _only(network, given.to_numpy(zero_copy_only=False), f"for lack of {name}")
    for name, rule in spec.keep.items():
        with blaming(f"{key}.keep.{name}"):
            network = _only(network, matching(network, name, rule), f"by the filter on {name}")
    if spec.largest_component:
        network = _only(network, _in_largest_component(network), "outside the largest component")
    return network


def binned(network: Network, rule: Binned) -> pa.Array:
    """Return the label of each node's bin. A cut belongs to the bin above it."""
    numbers, name = network.numbers(rule.column), rule.column
    cuts = rule.bins
    if isinstance(cuts, int):
        cuts = np.unique(np.quantile(numbers, np.arange(1, cuts) / cuts, method="higher")).tolist()
    middle = (f"{name} {low:.12g} to <{high:.12g}" for low, high in pairwise(cuts))
    labels = [f"{name} <{cuts[0]:.12g}", *middle, f"{name} >={cuts[-1]:.12g}"]
    return pa.array(labels).take(np.searchsorted(cuts, numbers, side="right"))
