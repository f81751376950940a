"""Each cell against NSGA-II on the original graph, and the lines that end a run."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from sweep.task import Reader, Rows, graph_columns
from sweep_tasks.cascade.front.parameters import FrontParameters
from sweep_tasks.cascade.methods.registry import EVOLUTION
from sweep_tasks.labels import label, varying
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
_CELLS_SHOWN = 6
_PROBLEMS_SHOWN = 4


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


def summarise(read: Reader) -> list[str]:
    table = read("comparisons")
    names = varying(table, [name for name in FrontParameters.model_fields if name not in _PROBLEM])
    names = [name for name in names if name not in ("method", "samples")]
    problem_names = problem_columns(table.column_names)
    problems, lines = _grouped(table.to_pylist(), problem_names), []
    shown = dict.fromkeys(["model", "p", *varying(table, problem_names[1:])])
    for cells in problems[:_PROBLEMS_SHOWN]:
        problem = label(cells[0], shown)
        lines.append(f"Hypervolume on {cells[0]['graph']}, {problem}")
        for cell in sorted(cells, key=lambda cell: -cell["hypervolume"])[:_CELLS_SHOWN]:
            area = "" if cell["hyperarea"] is None else f"  hyperarea {cell['hyperarea']:.3f}"
            lines.append(
                f"  {cell['hypervolume']:.4f}{area}  {cell['method']} {label(cell, names)}"
            )
        if len(cells) > _CELLS_SHOWN:
            lines.append(f"  and {len(cells) - _CELLS_SHOWN:,} lower")
    if len(problems) > _PROBLEMS_SHOWN:
        lines.append(
            f"{len(problems) - _PROBLEMS_SHOWN:,} more graphs or models are in comparisons."
        )
    return lines
