"""Tables of pairs in which a column says whether each pair is a tie at all."""

import json
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.core.errors import UserError
from sweep.core.graph import Edges
from sweep.inputs.cells import MISSING_MARKS
from sweep.inputs.raw import RawGraph
from sweep.networks.numbers import parse_numbers

_YES_OR_NO = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_TIE_NAMES = {"tie", "tied", "link", "linked", "edge", "connected"}
# A table of all pairs may lack a few, such as those that a respondent skipped.
_NEARLY_ALL_PAIRS = 0.8


def tie_strengths(
    cells: pa.ChunkedArray, owner: str, missing: list[str] | None = None
) -> NDArray[np.float64]:
    """Return each cell as a number: 1 for yes or true, 0 for no or false, and NaN if missing."""
    marks = {*MISSING_MARKS, "-"} if missing is None else {*missing}
    encoded = cells.fill_null("").combine_chunks().dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    is_given = np.array([bool(text) and text not in marks for text in texts], bool)
    spelled = pa.array([_YES_OR_NO.get(text.lower(), text) for text in texts], pa.string())
    strengths = np.full(len(texts), np.nan)
    strengths[is_given] = parse_numbers(spelled.filter(is_given), owner)
    return strengths[encoded.indices.to_numpy()]


def _lists_nearly_all_pairs(raw: RawGraph) -> bool:
    nodes = len(raw.ids)
    enough = _NEARLY_ALL_PAIRS * nodes * (nodes - 1) / 2
    if nodes < 3 or len(raw.sources) < enough:
        return False
    return len(Edges.simple(nodes, raw.sources, raw.targets, directed=False).codes) >= enough


def refuse_unused_tie_column(
    owner: str, raw: RawGraph, other_columns: Mapping[str | int, pa.ChunkedArray]
) -> None:
    """Refuse a list in which one of the other columns, by name or position, may mark non-ties."""
    lists_all_pairs = bool(other_columns) and _lists_nearly_all_pairs(raw)
    for name, cells in other_columns.items():
        is_named_tie = str(name).lower() in _TIE_NAMES
        if not (lists_all_pairs or is_named_tie):
            continue
        try:
            strengths = tie_strengths(cells, owner)[raw.sources != raw.targets]
        except UserError:
            continue  # It holds words, so it is something else.
        non_ties = np.count_nonzero(np.nan_to_num(strengths) == 0)
        # One zero is also what row numbers and times have.
        is_numbering = non_ties == 1 and len(np.unique(strengths)) > 2
        if 0 < non_ties < len(strengths) and not is_numbering:
            listed = "nearly every pair" if lists_all_pairs else "pairs"
            raise UserError(
                f"{owner} lists {listed}, and column {name!r} has zeros or gaps. Set "
                f"`tie = {json.dumps(name, ensure_ascii=False)}` if those rows are not ties, or "
                "`tie = false` if every row is one."
            )


def only_ties(raw: RawGraph, cells: pa.ChunkedArray, owner: str) -> RawGraph:
    """Return the graph without the rows whose cell is zero, no or missing. Their nodes stay."""
    strengths = tie_strengths(cells, f"the `tie` column of {owner}")
    is_tie = np.nan_to_num(strengths) != 0
    notes = list(raw.notes)
    if dropped := np.count_nonzero(strengths == 0):
        notes.append(f"{dropped:,} pairs that are not ties dropped")
    if unknown := np.count_nonzero(np.isnan(strengths)):
        notes.append(f"{unknown:,} pairs with a missing tie dropped")
    if raw.directed is None:
        arcs = Edges.codes_of(raw.sources, raw.targets, directed=True)
        reversed_arcs = Edges.codes_of(raw.targets, raw.sources, directed=True)
        denied = np.setdiff1d(arcs[strengths == 0], arcs[is_tie])
        if np.isin(reversed_arcs[is_tie], denied).any():  # A tie goes one way and not the other.
            raw = raw._replace(directed=True)
    return only_rows(raw._replace(notes=notes), is_tie)


def only_rows(raw: RawGraph, kept: NDArray[np.bool_]) -> RawGraph:
    """Return the graph with only some of its listed edges, and all its nodes."""
    return raw._replace(
        sources=raw.sources[kept],
        targets=raw.targets[kept],
        weights=None if raw.weights is None else pc.filter(raw.weights, kept),
        two_way=None if raw.two_way is None else raw.two_way[kept],
    )
