"""The table `comparisons`: each cell against the reference cell of its problem."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from sweep.task import Reader, Rows, graph_columns
from sweep_tasks.cascade.front.parameters import PROBLEM_PARAMETERS
from sweep_tasks.cascade.methods.registry import METHODS
from sweep_tasks.numerics.estimates import mean_and_error, ratio_and_error

Row = dict[str, Any]


def problem_columns(names: Sequence[str]) -> list[str]:
    """Return those of these columns that pose the problem, whatever method then solves it."""
    return [*graph_columns(names), *(name for name in PROBLEM_PARAMETERS if name in names)]


def _grouped(rows: Sequence[Row], names: Sequence[str]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return list(groups.values())


def _reference(runs: list[Row], cells: Sequence[list[Row]]) -> list[Row] | None:
    """Return the runs of the one cell that these runs are measured against, if there is one."""
    candidates = [each for each in cells if METHODS[each[0]["method"]].is_reference(each[0])]
    if not candidates:
        return None
    for names in METHODS[candidates[0][0]["method"]].reference_matched_by:
        if len(candidates) > 1:
            candidates = [
                each for each in candidates if all(each[0][n] == runs[0][n] for n in names)
            ]
    return candidates[0] if len(candidates) == 1 else None


def _against(runs: list[Row], reference: list[Row], prefix: str) -> Row:
    """Return the hyperarea and the rank-sum test of the column `prefix` + "hypervolume"."""
    from scipy.stats import mannwhitneyu  # Slow to import, and only the driver needs it.

    own = np.array([run[f"{prefix}hypervolume"] for run in runs])
    other = np.array([run["hypervolume"] for run in reference])
    if own[0] is None or not other.mean():
        return {}
    if runs is reference:
        return {f"{prefix}hyperarea": 1.0}
    # The two cells' replicates of one number were scored on the same cascades.
    row = ratio_and_error(f"{prefix}hyperarea", own, other)
    if len(own) > 1:
        row[f"{prefix}wilcoxon_p"] = mannwhitneyu(own, other).pvalue
    return row


def _over_scenarios(runs: list[Row]) -> list[Row]:
    """Return a row per cell and replicate: its first scenario's, with the mean of them all."""
    return [
        same[0] | {"hypervolume": fmean(run["hypervolume"] for run in same)}
        for same in _grouped(runs, ["cell_id", "replicate"])
    ]


def compare(read: Reader) -> dict[str, Rows]:
    """Return each cell's row, by its id."""
    rows, table = {}, read("runs")
    for same_problem in _grouped(
        _over_scenarios(table.to_pylist()), problem_columns(table.column_names)
    ):
        cells = _grouped(same_problem, ["cell_id"])
        for runs in cells:
            row = mean_and_error("hypervolume", np.array([run["hypervolume"] for run in runs]))
            if reference := _reference(runs, cells):
                row["reference_cell_id"] = reference[0]["cell_id"]
                row |= _against(runs, reference, "") | _against(runs, reference, "downscaled_")
            rows[runs[0]["cell_id"]] = {"comparisons": row}
    return rows
