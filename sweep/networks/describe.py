"""The lines that tell a user what was read."""

import re
from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from sweep.core.errors import examples
from sweep.networks.network import Network

# A note that starts with a count, such as "12 self-loops dropped".
_COUNTED_NOTE = re.compile(r"(\d[\d,]*) (.+)", re.DOTALL)
_EXAMPLES = re.compile(r", such as .*'", re.DOTALL)
_MOST_NAMED_MEMBERS = 3


def _range(counts: Sequence[int]) -> str:
    low, high = min(counts), max(counts)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _pooled_notes(members: Sequence[Network]) -> list[str]:
    """Return each kind of note once, with its counts added up and the graphs that it is about."""
    names: dict[str, list[str]] = defaultdict(list)
    totals: dict[str, int] = defaultdict(int)
    for member in members:
        for note in member.remarks():
            note = _EXAMPLES.sub("", note)
            if counted := _COUNTED_NOTE.fullmatch(note):
                note = counted[2]
                totals[note] += int(counted[1].replace(",", ""))
            names[note].append(member.name)
    pooled = []
    for note, graphs in names.items():
        if note in totals:
            note = f"{totals[note]:,} {note}"
        if len(graphs) == len(members):
            pooled.append(note)
        elif len(graphs) <= _MOST_NAMED_MEMBERS:
            pooled.append(f"{note} (in {', '.join(graphs)})")
        else:
            pooled.append(f"{note} (in {len(graphs):,} graphs)")
    return pooled


def _describe_family(family: str, members: Sequence[Network]) -> list[str]:
    nodes = [member.edges.nodes for member in members]
    edges = [len(member.edges.codes) for member in members]
    directed = sum(1 for member in members if member.edges.directed)
    if directed == len(members):
        links = "arcs, directed"
    elif directed:
        links = f"edges or arcs, {directed:,} directed and {len(members) - directed:,} undirected"
    else:
        links = "edges, undirected"
    which = f"{len(members):,} graphs, {members[0].name} to {members[-1].name}"
    if len(members) == 1:
        which = f"1 graph, {members[0].name}"
    lines = [f"{family}: {which}; {_range(nodes)} nodes, {_range(edges)} {links}"]
    if notes := _pooled_notes(members):
        lines.append(f"{family}, over all its graphs: {'; '.join(notes)}")
    return lines


def describe_networks(networks: Sequence[Network]) -> list[str]:
    """Return a line for each plain graph, and one or two for each family, in the order given."""
    families: dict[str, list[Network]] = defaultdict(list)
    for network in networks:
        if network.family is not None:
            families[network.family].append(network)
    lines = []
    for network in networks:
        if network.family is None:
            lines.append(repr(network))
        elif network.family in families:
            lines += _describe_family(network.family, families.pop(network.family))
    return lines


def describe_nodes(networks: Sequence[Network]) -> list[str]:
    """Return a line on the ids, and one on each node column over all the networks that have it."""
    columns: dict[str, list[pa.Array]] = defaultdict(list)
    for network in networks:
        table = network.attributes
        for name, column in zip(table.column_names, table.columns, strict=True):
            columns[name] += column.chunks
    lines = [f"ids such as {examples(networks[0].ids[:5].to_pylist())}"]
    for name, chunks in columns.items():
        values = pa.chunked_array(chunks, pa.string())
        distinct = values.drop_null().unique()
        some = f" such as {examples(distinct[:3].to_pylist())}" if len(distinct) else ""
        lines.append(
            f"column {name}: {len(distinct):,} values{some}; {values.null_count:,} missing"
        )
    return lines
