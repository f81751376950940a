"""`sweep tasks` and `sweep graph`: what there is to run, and what to run it on."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from sweep.config import overrides
from sweep.config.config import GraphSpec
from sweep.core.errors import SettingError, UserError
from sweep.core.settings import validate
from sweep.inputs.load import load_networks
from sweep.inputs.preview import what_can_be_learned
from sweep.networks.describe import describe_networks, describe_nodes
from sweep.networks.network import Network
from sweep.planning.registry import find_task, task_names

_ENTRY = "file"  # The name that `sweep graph` gives its graph.


def _entry(title: str, *paragraphs: str) -> list[str]:
    """Return a title, and below it the paragraphs, wrapped and indented."""
    indent = " " * 6
    wrapped = [
        textwrap.fill(p, 96, initial_indent=indent, subsequent_indent=indent) for p in paragraphs
    ]
    return [f"  {title}", *filter(None, wrapped)]


def list_tasks() -> list[str]:
    """Return a line for each installed task."""
    return [f"{name}  {find_task(name).description}" for name in task_names()]


def describe_task(name: str) -> list[str]:
    """Return the lines that describe a task's parameters and tables."""
    task = find_task(name)
    lines = [f"{name}: {task.description}", "", "Parameters"]
    for key, field in task.parameters.model_fields.items():
        if field.is_required():
            key += " (required)"
        elif field.default is not None:
            key += f" = {field.default!r}"
        lines += _entry(key, *(field.description or "").splitlines())
    lines += [
        "",
        "Tables. Rows start with cell_id, graph and the parameters, or * with graph alone.",
    ]
    for key, table in task.all_tables.items():
        title = f"{key} *" if table.per_graph else key
        lines += _entry(title, table.description, f"Columns: {', '.join(table.columns)}")
    return lines


def read_named_graph(
    file: str, nodes: str | None, assignments: Sequence[str]
) -> Network | list[Network]:
    """Return the graph, or the family of graphs, that the arguments of `sweep graph` name.

    If it cannot be read yet, print what could be learned before raising the error.
    """
    given: dict[str, object] = {"path": file}
    if nodes:
        given["nodes"] = {"path": nodes}
    for assignment in assignments:
        overrides.apply({"graphs": {_ENTRY: given}}, f"graphs.{_ENTRY}.{assignment}")
    spec = None
    try:
        spec = validate(GraphSpec, given)
        networks = load_networks(_ENTRY, spec, Path(), 0)
    except SettingError as error:
        if spec and (learned := what_can_be_learned(_ENTRY, spec, Path())):
            print("\n".join(learned), flush=True)
        key = error.key.removeprefix(f"graphs.{_ENTRY}").lstrip(".")
        hint = ""
        if "`" in error.problem:
            prefix = "nodes." if key == "nodes" else ""
            hint = f" This command takes such keys as --set {prefix}KEY=VALUE."
        raise UserError(f"{key}: {error.problem}{hint}".removeprefix(": ")) from None
    return networks if networks[0].family else networks[0]


def describe_graph(graph: Network | list[Network]) -> list[str]:
    """Return the lines of `sweep graph`: what was read, some ids, and each node column."""
    networks = graph if isinstance(graph, list) else [graph]
    lines = describe_networks(networks) if isinstance(graph, list) else graph.facts()
    return [*lines, *describe_nodes(networks)]
