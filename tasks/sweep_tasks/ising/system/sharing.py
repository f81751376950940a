"""What the Ising tables hold that is about no single person."""

from collections import defaultdict
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sweep.task import Reader, Sharing, graph_columns


def _blocks_to_hide(sizes: dict[str, int], smallest_group: int) -> set[str]:
    """Return the blocks that are too small, and more if those are too few people together.

    What is left out can be had as a total, by taking the other blocks from the whole.
    """
    hidden, people = set(), 0
    for block, size in sorted(sizes.items(), key=lambda item: item[1]):
        too_few_hidden = 0 < people < smallest_group
        if size >= smallest_group and not too_few_hidden:
            break
        hidden.add(block)
        people += size
    return hidden


def _tables(
    whole: tuple[str, ...], by_block: tuple[str, ...], read: Reader, smallest_group: int
) -> dict[str, pa.Table]:
    """Return the `whole` tables as they are, and those `by_block` without the small blocks."""
    blocks = read("blocks")
    keys = graph_columns(blocks.column_names)
    sizes: dict[tuple[Any, ...], dict[str, int]] = defaultdict(dict)
    for row in blocks.to_pylist():
        sizes[tuple(row[key] for key in keys)][row["block"]] = row["size"]
    shown = {
        (*graph, block)
        for graph, own in sizes.items()
        for block in own.keys() - _blocks_to_hide(own, smallest_group)
    }

    def about_large_blocks(rows: pa.Table) -> pa.Table:
        for column in {"block", "other_block"}.intersection(rows.column_names):
            values = zip(*(rows[name].to_pylist() for name in [*keys, column]), strict=True)
            rows = rows.filter(pa.array([each in shown for each in values], pa.bool_()))
        if "asked" in rows.column_names:  # A survey of one person gives that person's opinion.
            rows = rows.filter(rows["asked"].to_numpy() >= smallest_group)
        return rows

    shared = {name: read(name) for name in (*whole, "graphs")}
    return shared | {
        name: about_large_blocks(read(name)) for name in (*by_block, "blocks", "couplings")
    }


def _control_tables(read: Reader, smallest_group: int) -> dict[str, pa.Table]:
    """Return the tables of `ising.control`, less what `eligible` and `value` can give away.

    The mean opinion of a few valued people is about them. A block's share of the budget can count
    its few eligible people, and its opinion can be set against that of the valued ones.
    """
    whole = ("markup", "scenarios", "chains", "traces")
    shared = _tables(whole, ("controls", "surveys"), read, smallest_group)
    few_valued = shared["markup"].filter(pc.field("people") < smallest_group)["cell_id"]
    for name in whole:
        shared[name] = shared[name].filter(pc.invert(pc.is_in(shared[name]["cell_id"], few_valued)))
    about_everyone = pc.field("eligible").is_null() & pc.field("value").is_null()
    # A field that is fitted to a column which sets one person apart follows their answer.
    shows_no_fit = pc.field("fields").is_null() | pc.field("ambient_field").is_null()
    return shared | {"controls": shared["controls"].filter(about_everyone & shows_no_fit)}


def _is_public(parameter: str, text: str) -> bool:
    """Return whether a parameter's value may be shown.

    A start by block lists the blocks and their opinions, a selection may list ids, and options may
    hold anything.
    """
    is_private = parameter in ("options", "eligible", "value")
    return not is_private and "=" not in text and not text.startswith("blocks#")


CONTROL = Sharing(_control_tables, _is_public)
PHASE = Sharing(partial(_tables, ("states", "branches", "outcomes"), ("state_blocks",)), _is_public)
