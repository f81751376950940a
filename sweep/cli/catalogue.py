"""`sweep tasks` and `sweep graph`: what there is to run, and what to run it on."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sweep.config import overrides
from sweep.config.config import GraphSpec
from sweep.core.errors import SettingError, UserError, examples
from sweep.core.settings import validate
from sweep.inputs.load import load_network
from sweep.networks.network import Network
from sweep.planning.registry import find_task, task_names


def _entry(title: str, *paragraphs: str) -> list[str]:
    indent = " " * 6
    wrapped = [
        textwrap.fill(p, 96, initial_indent=indent, subsequent_indent=indent) for p in paragraphs
    ]
    return [f"  {title}", *filter(None, wrapped)]


def list_tasks() -> list[str]:
    return [f"{name}  {find_task(name).description}" for name in task_names()]


def describe_task(name: str) -> list[str]:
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


def read_named_graph(file: str, nodes: str | None, assignments: Sequence[str]) -> Network:
    given: dict[str, Any] = {"path": file} | ({"nodes": {"path": nodes}} if nodes else {})
    for assignment in assignments:
        overrides.apply({"graphs": {"file": given}}, f"graphs.file.{assignment}")
    try:
        return load_network("file", validate(GraphSpec, given), Path(), 0)
    except SettingError as error:
        key = error.key.removeprefix("graphs.file").lstrip(".")
        hint = " This command takes such keys as --set KEY=VALUE." if "`" in error.problem else ""
        raise UserError(f"{key}: {error.problem}{hint}".removeprefix(": ")) from None


def describe_graph(network: Network) -> list[str]:
    lines = [*network.facts(), f"ids such as {examples(network.ids[:5].to_pylist())}"]
    for name, values in zip(
        network.attributes.column_names, network.attributes.columns, strict=True
    ):
        distinct = values.drop_null().unique()
        some = f"such as {examples(distinct[:3].to_pylist())}"
        lines.append(
            f"column {name}: {len(distinct):,} values {some}; {values.null_count:,} missing"
        )
    return lines
