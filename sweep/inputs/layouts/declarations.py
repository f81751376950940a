"""What SNAP, KONECT and Network Repository say about an edge list in its comments."""

import re

from sweep.core.errors import UserError
from sweep.inputs.cells import Table

_KIND = r"[#%]+\s*(?:matrixmarket .* )?(undirected|directed|symmetric|sym|asym|bip)\b"
_SNAP_COUNTS = r"# Nodes: \d+ Edges: (\d{1,18})"
_THREE_COUNTS = r"% (\d{1,18}) (\d{1,18}) (\d{1,18})"


def _declared_kind(table: Table) -> str | None:
    found = (re.match(_KIND, comment.lower()) for comment in table.comments)
    return next((kind[1] for kind in found if kind), None)


def declared_direction(table: Table) -> bool | None:
    """Return whether a comment calls the graph directed, or None if none says."""
    kind = _declared_kind(table)
    return None if kind is None else kind in ("directed", "asym")


def is_two_mode(table: Table) -> bool:
    """Return whether the two columns number two different sets of nodes."""
    return _declared_kind(table) == "bip"


def _promised_edges(comment: str) -> int:
    if found := re.fullmatch(_SNAP_COUNTS, comment):
        return int(found[1])
    if found := re.fullmatch(_THREE_COUNTS, comment):
        first, second, third = map(int, found.groups())
        # Matrix Market gives rows, columns and edges. KONECT gives the edges first.
        return third if first == second else first
    return 0


def refuse_if_cut_short(table: Table, listed_edges: int) -> None:
    """Refuse a list that has fewer edges than a comment promises."""
    for comment in table.comments:
        promised = _promised_edges(comment.strip())
        if listed_edges < promised and 2 * listed_edges != promised:
            raise UserError(
                f"{table.owner} has {listed_edges:,} edges, but its comment {comment!r} promises "
                f"{promised:,}. It may be cut short. If you shortened it, remove that comment."
            )
