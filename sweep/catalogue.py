"""`sweep tasks`: the tasks, their parameters and their tables."""

import textwrap

from sweep.registry import find_task, task_names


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
        lines += _entry(key, field.description or "")
    lines += [
        "",
        "Tables. Rows start with cell_id, graph and the parameters, or * with graph alone.",
    ]
    for key, table in task.all_tables.items():
        title = f"{key} *" if table.per_graph else key
        lines += _entry(title, table.description, f"Columns: {', '.join(table.columns)}")
    return lines
