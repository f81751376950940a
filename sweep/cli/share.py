"""`sweep share`: a copy of the results with nothing about a single person, and no secret.

Only what is known to be safe is copied. A task says that of its own tables, in `Task.sharing`.
"""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sweep.core.errors import UserError
from sweep.report.results_reader import ResultsReader
from sweep.results.folder import PROVENANCE, ResultsFolder, write_json
from sweep.results.table_files import write_table
from sweep.results.table_spec import SCENARIO
from sweep.task import Reader, Sharing, with_nulls

_PUBLIC_PROVENANCE = ("format_version", "written", "python", "machine", "packages")


def _is_number(field: pa.Field) -> bool:
    kind = field.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _numbers_only(results: ResultsReader) -> Sharing:
    """Return the rule for a task that has none, such as a user's function.

    Its text and lists may hold ids. Where one run gives several rows, they may be people.
    """

    def tables(read: Reader, smallest_group: int) -> dict[str, pa.Table]:
        shared = {}
        for name in results.datasets.keys() - {"cells", "failures"}:
            rows = read(name)
            keys = ("cell_id", "replicate", *([SCENARIO] if results.has_scenarios else []))
            run = [each for each in keys if each in rows.column_names]
            if "cell_id" in run and len(rows.group_by(run).aggregate([])) == len(rows):
                own = [f for f in rows.schema if f.name not in (*run, *results.parameters)]
                shared[name] = with_nulls(rows, *(f.name for f in own if not _is_number(f)))
        return shared

    return Sharing(tables, is_public=lambda name, value: False)


def _labels(results: ResultsReader, sharing: Sharing) -> dict[str, dict[str, str]]:
    """Return, by column, a label for each text that must not be shown."""
    cells = results.read("cells")
    # A cell's id is a hash of its parameters, so guesses at them could be checked against it.
    labels = {"cell_id": {old: f"{n:016x}" for n, old in enumerate(cells["cell_id"].to_pylist())}}
    settings = cells.select(results.parameters)
    if results.has_scenarios:  # Where a cell's scenarios differ, `cells` has nulls.
        others = [
            results.read(name, None, results.parameters) for name in ("scenarios", "failures")
        ]
        settings = pa.concat_tables([settings, *others])
    for name in results.parameters[1:]:
        if settings[name].type == pa.string():
            values = settings[name].drop_null().unique().to_pylist()
            private = [value for value in values if not sharing.is_public(name, value)]
            if private:
                labels[name] = {old: f"{name} {n}" for n, old in enumerate(private, 1)}
    return labels


def _relabelled(rows: pa.Table, labels: dict[str, dict[str, str]]) -> pa.Table:
    for position, name in enumerate(rows.column_names):
        if own := labels.get("cell_id" if name.endswith("_cell_id") else name):
            old, new = (pa.array(each, pa.string()) for each in zip(*own.items(), strict=True))
            found = new.take(pc.index_in(rows[name], old))
            rows = rows.set_column(position, name, pc.coalesce(found, rows[name]))
    return rows


def _provenance(results: ResultsReader) -> dict[str, Any] | None:
    """The config and the notes on the inputs hold paths, addresses, filters and ids."""
    if not (whole := results.provenance):
        return None
    config = {key: whole["config"][key] for key in ("task", "random_seed", "replicates")}
    public = {key: whole[key] for key in _PUBLIC_PROVENANCE} | {"varied": results.varied}
    return public | {"config_file": "not shared", "config": config, "inputs": {}, "functions": {}}


def _what_was_left_out(name: str, whole: Any, shared: pa.Table) -> str | None:
    if not (total := whole.count_rows()):
        return None
    if not len(shared):
        return f"  {name}: all {total:,} rows"
    emptied = [
        column
        for column in shared.column_names
        if shared[column].null_count == len(shared)
        and whole.count_rows(filter=pc.field(column).is_valid())
    ]
    parts = [f"{total - len(shared):,} of {total:,} rows"] if len(shared) < total else []
    parts += [f"the values of {', '.join(emptied)}"] if emptied else []
    return f"  {name}: {'; '.join(parts)}" if parts else None


def share(folder: ResultsFolder, copy: ResultsFolder, smallest_group: int) -> list[str]:
    """Write the copy, and return lines that say what it lacks."""
    results = ResultsReader(folder)
    if copy.root.is_file() or copy.root.sizes():
        raise UserError(f"{copy} is not empty, so nothing was written. Name a new folder.")
    sharing = (results.task and results.task.sharing) or _numbers_only(results)
    shared = {
        **sharing.tables(results.read, smallest_group),
        "cells": results.read("cells"),
        "failures": with_nulls(results.read("failures"), "error", "traceback"),
    }
    labels, left_out = _labels(results, sharing), []
    with copy.writing():
        for name, whole in results.datasets.items():
            rows = shared[name] if name in shared else whole.schema.empty_table()
            write_table(copy, name, [_relabelled(rows, labels)])
            left_out.append(_what_was_left_out(name, whole, rows))
        write_json(copy.root, PROVENANCE, _provenance(results))
        copy.update_manifest(
            task=results.task_name, tables=[*results.datasets], tables_current=True
        )

    lines = [f"Wrote {copy}. It lacks the store, the report, the config and, of the tables:"]
    lines += [*filter(None, left_out)] or ["  nothing"]
    if relabelled := [name for name in labels if name != "cell_id"]:
        lines.append(f"The text in {', '.join(relabelled)} is replaced by numbered labels.")
    if not (results.task and results.task.sharing):
        lines.append(
            f"The numbers that {results.task_name} took and gave are kept. Only you can tell "
            "whether one of them is about a single person."
        )
    return lines
