"""What can be said about a graph's file while a question about it is still open."""

from contextlib import suppress
from pathlib import Path

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError
from sweep.inputs import families
from sweep.inputs.files import locate
from sweep.inputs.load import load_networks
from sweep.inputs.readers import is_table
from sweep.inputs.table import read_table
from sweep.networks.describe import describe_networks, describe_nodes

_SHOWN_ROWS, _SHOWN_CELLS = 4, 10


def _first_rows(spec: GraphSpec, folder: Path) -> list[str]:
    """Return the shape and the first rows of the table, or of a family's first table."""
    if spec.path and families.placeholders(spec.path, folder):
        first = families.matching_members(spec.path, folder)[0]
        spec = spec.model_copy(update={"path": families.filled_in(spec.path, first)})
    path, _ = locate(spec, folder)
    if not is_table(path, spec):
        return []
    rows = read_table(path, spec).rows
    lines = [f"{path} has {len(rows):,} rows of up to {rows.width:,} cells, and begins:"]
    for index in range(min(len(rows), _SHOWN_ROWS)):
        cells = [cell[:40] for cell in rows.row(index)]
        ending = " | ..." if len(cells) > _SHOWN_CELLS else ""
        lines.append(f"  {' | '.join(cells[:_SHOWN_CELLS])}{ending}")
    return lines


def what_can_be_learned(name: str, spec: GraphSpec, folder: Path) -> list[str]:
    """Return lines on an entry that does not load, from the fullest reading of it that works."""
    unfiltered: dict[str, object] = {
        "blocks": None,
        "keep": {},
        "drop_missing": [],
        "largest_component": False,
    }
    bare = unfiltered | {"nodes": None, "weight": None}
    readings = {
        "Without its filters and blocks:": unfiltered,
        "If it is directed:": unfiltered | {"directed": True},
        "Its edges alone:": bare,
        "Its edges alone, if it is directed:": bare | {"directed": True},
    }
    tried = [spec]
    for title, changes in readings.items():
        simpler = spec.model_copy(update=changes)
        guesses_direction = "directed" in changes
        if any(dict(simpler) == dict(each) for each in tried):
            continue
        if guesses_direction and spec.directed is not None:
            continue
        tried.append(simpler)
        with suppress(UserError):
            networks = load_networks(name, simpler, folder, 0)
            facts = describe_networks(networks) if networks[0].family else networks[0].facts()
            return [title, *(f"  {line}" for line in [*facts, *describe_nodes(networks)])]
    with suppress(UserError):
        return _first_rows(spec, folder)
    return []
