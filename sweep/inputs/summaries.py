"""Block summaries as files, and the network without edges that stands for one."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.config.summary_spec import SummarySpec
from sweep.core import spreadsheets
from sweep.core.errors import SettingError, UserError, examples
from sweep.core.graph import Edges
from sweep.core.limits import check_graph_size
from sweep.core.settings import validate
from sweep.inputs.cells import Table, as_text
from sweep.inputs.node_table import named_rows
from sweep.inputs.raw import numbered_ids
from sweep.inputs.structure import Structure
from sweep.networks.block_summary import BlockSummary, stand_in_sizes
from sweep.networks.labels import find_column
from sweep.networks.numbers import parse_numbers

_MATRIX_COLUMN = re.compile(r"(coupling|edges)\s*:\s*(.+)", re.IGNORECASE | re.DOTALL)
# A block's size, inner coupling, links to the others, other columns and name.
_Traits = tuple[int, float, list[tuple[int, float]], list[str], str]


def _counts(texts: pa.Array, owner: str) -> NDArray[np.float64]:
    """Return a column of counts. "1.234" is refused, as its point may separate thousands."""
    if any(re.fullmatch(r"[1-9]\d{0,2}([., ]\d{3})+", text or "") for text in texts.to_pylist()):
        raise UserError(f"{owner} should hold whole numbers without separators.")
    return parse_numbers(texts, owner)


def _matrix(path: str, columns: Mapping[str, pa.Array], labels: Sequence[str]) -> dict[str, object]:
    """Return the key `coupling` or `edges` of a summary, from its column for each block."""
    found = [match for name in columns if (match := _MATRIX_COLUMN.fullmatch(name))]
    kinds, named = {match[1].lower() for match in found}, [match[2] for match in found]
    if len(kinds) != 1:
        raise UserError(
            f"{path} needs a column for each block: either all like 'coupling:{labels[0]}', for "
            f"mean numbers of neighbours, or all like 'edges:{labels[0]}', for counts."
        )
    (kind,) = kinds
    if unmatched := {*map(str.lower, named)} ^ {*map(str.lower, labels)}:
        raise UserError(
            f"{path} needs a row and a column '{kind}:NAME' for each block, and has only one of "
            f"them for {examples(sorted(unmatched))}."
        )
    numbers = []
    for label in labels:
        name = found[find_column(label, named, path)].string
        owner, texts = f"column {name!r} of {path}", columns[name]
        numbers.append(
            _counts(texts.fill_null("0"), owner) if kind == "edges" else parse_numbers(texts, owner)
        )
    return {kind: np.transpose(numbers).tolist()}


def _histogram(text: str | None, path: str) -> dict[str, int]:
    """Return the count of nodes by degree, from a cell such as "1=40 2=25"."""
    if not re.fullmatch(r"(\d+=\d+(\s+|$))+", text or ""):
        raise UserError(f"degrees in {path} should be like '1=40 2=25', not {text!r}.")
    return {degree: int(count) for degree, count in re.findall(r"(\d+)=(\d+)", text or "")}


def read_summary(table: Table) -> tuple[SummarySpec, dict[str, pa.Array]]:
    """Return the summary in a table with a row per block, and the table's other columns."""
    path, names, rows = named_rows(table)
    if not len(rows):
        raise UserError(f"{path} needs a row per block.")
    columns = {
        name: rows.column(find_column(name, names, path)).combine_chunks() for name in names if name
    }

    def take(name: str) -> pa.Array:
        return columns.pop(names[find_column(name, names, path)])

    labels = [spreadsheets.unescaped(label or "") for label in take("block").to_pylist()]
    if not all(labels):
        raise UserError(f"{path} has a row without a name in column 'block'.")
    given = _matrix(path, columns, labels) | {"names": labels}
    given["sizes"] = _counts(take("size"), f"column 'size' of {path}").tolist()
    present = {name.lower() for name in columns}
    if "degrees" in present:
        given["degrees"] = [_histogram(text, path) for text in take("degrees").to_pylist()]
    try:
        summary = validate(SummarySpec, given)
    except SettingError as error:
        raise UserError(f"{path}: {str(error).removeprefix(': ')}") from None
    other_columns = {}
    for name, values in columns.items():
        if not _MATRIX_COLUMN.fullmatch(name):
            texts = as_text(spreadsheets.unescaped(text or "") for text in values.to_pylist())
            other_columns["field" if name.lower() == "field" else name] = texts
    return summary, other_columns


def write_summary(
    summary: BlockSummary, columns: Mapping[str, Sequence[object]], path: Path
) -> None:
    """Write a new CSV file that `read_summary` reads, with `columns` as further ones."""
    labels = summary["labels"]
    table = {"block": labels, "size": summary["sizes"].tolist()}
    table |= {name: values for name, values in columns.items() if name.lower() not in table}
    for label, contacts in zip(labels, summary["contacts"].T.tolist(), strict=True):
        table[f"coupling:{label}"] = contacts
    table["degrees"] = [
        " ".join(f"{degree}={count}" for degree, count in histogram)
        for histogram in summary["degrees"] or ()
    ]
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        rows = [table, *zip(*table.values(), strict=True)]
        csv.writer(file).writerows(map(spreadsheets.escaped, row) for row in rows)


def _order_without_names(spec: SummarySpec, columns: Mapping[str, pa.Array]) -> list[int]:
    """Order the blocks by their numbers, so that renaming them gives the same stand-in nodes."""
    contacts = spec.summary()["contacts"].tolist()
    others = [columns[name].to_pylist() for name in sorted(columns) if name != "block"]

    def traits(block: int) -> _Traits:
        links = sorted(zip(spec.sizes, contacts[block], strict=True))
        values = [column[block] or "" for column in others]
        return -spec.sizes[block], contacts[block][block], links, values, spec.labels[block]

    return sorted(range(len(spec.sizes)), key=traits)


def stand_in(spec: SummarySpec, columns: Mapping[str, pa.Array], nodes: int | None) -> Structure:
    """Return about `nodes` unlinked nodes, each with its block's values, for a task to link."""
    by_block = {**columns, "block": pa.array(spec.labels)}
    by_block |= {name: as_text(values) for name, values in spec.columns().items()}
    sizes = stand_in_sizes(np.array(spec.sizes), nodes)
    edges = np.sum(sizes @ spec.summary()["contacts"]) / 2
    try:
        check_graph_size(sizes.sum(), edges)
    except UserError as error:
        raise UserError(f"to simulate it, {error} Lower `stand_in_nodes`.") from None
    order = _order_without_names(spec, by_block)
    ids = numbered_ids(0, int(sizes.sum()))
    attributes = pa.table(by_block).take(np.repeat(order, sizes[order]))
    return Structure(Edges(len(ids), np.empty(0, np.int64), False), ids, attributes, [])
