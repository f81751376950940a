"""Each cell against NSGA-II on the original graph, and the lines that end a run."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from sweep.task import Reader, Rows, graph_columns
from sweep_tasks.cascade.methods.registry import EVOLUTION
from sweep_tasks.numerics.estimates import mean_and_error, ratio_and_error

Row = dict[str, Any]
_PROBLEM = (
    "model",
    "p",
    "max_seed_fraction",
    "simulations",
    "front_points",
    "costs",
    "max_cost",
    "fair",
)


def problem_columns(names: Sequence[str]) -> list[str]:
    """Cells that agree in these look for the same front."""
    return [*graph_columns(names), *(name for name in _PROBLEM if name in names)]


def _grouped(rows: Sequence[Row], names: Sequence[str]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return list(groups.values())


def _reference(runs: list[Row], rivals: Sequence[list[Row]]) -> list[Row] | None:
    """The only NSGA-II cell at scale 1 or, of several, the one that evolves as this cell does."""
    candidates = [each for each in rivals if each[0]["method"] == "nsga2" and each[0]["scale"] == 1]
    for names in (EVOLUTION, ["samples"]):
        if len(candidates) > 1:
            candidates = [
                each for each in candidates if all(each[0][n] == runs[0][n] for n in names)
            ]
    return candidates[0] if len(candidates) == 1 else None


def _against(runs: list[Row], reference: list[Row], prefix: str) -> Row:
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


def compare(read: Reader) -> dict[str, Rows]:
    rows, table = {}, read("runs")
    for same_problem in _grouped(table.to_pylist(), problem_columns(table.column_names)):
        cells = _grouped(same_problem, ["cell_id"])
        for runs in cells:
            row = mean_and_error("hypervolume", np.array([run["hypervolume"] for run in runs]))
            if reference := _reference(runs, cells):
                row["reference_cell_id"] = reference[0]["cell_id"]
                row |= _against(runs, reference, "") | _against(runs, reference, "downscaled_")
            rows[runs[0]["cell_id"]] = {"comparisons": row}
    return rows
