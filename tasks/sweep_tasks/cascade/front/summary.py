"""What the answer and the figures of `cascade.front` both start from."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sweep.report import Frame, Tables, choose_axes, describe
from sweep.task import graph_columns
from sweep_tasks.cascade.front.comparisons import problem_columns
from sweep_tasks.cascade.objectives.objective import Objective
from sweep_tasks.cascade.objectives.registry import GAINS, OBJECTIVES
from sweep_tasks.cascade.objectives.spread import SPREAD

METHODS_SHOWN = 12


def gains_in(objectives: Collection[str]) -> list[Objective]:
    """Return those of the named objectives that are maximised. Spread is always among them."""
    return [gain for gain in GAINS if gain is SPREAD or gain.name in objectives]


class Summary:
    """The finished cells, and the columns that tell them apart.

    Attributes:
        cells: A row per cell, with its parameters, mean hypervolume and time, and the names of its
            `objectives`.
        problem: The columns that tell the problems apart.
        method: The columns that tell apart the cells of one problem.
        search: Those of them that change the search, and not only the upscaling of its result.
        best: For each problem and search, the cell with the best upscaling.
        labels: The labels of those cells' searches.
    """

    def __init__(self, tables: Tables) -> None:
        self.tables, self.runs = tables, tables.read("runs")
        self.cells = _finished_cells(tables, self.runs)
        of_problem = problem_columns(tables.parameters)
        self.problem = _problem_labels(self.cells, of_problem)
        self.method = _method_labels(self.cells, tables.parameters, of_problem)
        self.search = [name for name in self.method if name not in ("centrality", "upscaling")]
        ranked = self.cells.sort_values("hypervolume", ascending=False, kind="stable")
        self.best = ranked.drop_duplicates([*self.problem, *self.search]).sort_index()
        self.labels = [self.label(cell) for _, cell in self.best.iterrows()]

    def label(self, cell: Mapping[str, Any]) -> str:
        """Return the label of a cell's search."""
        return describe(cell, self.search, ["method"])


def _finished_cells(tables: Tables, runs: Frame) -> Frame:
    means = runs.groupby("cell_id").agg(
        hypervolume=("hypervolume", "mean"),
        hypervolume_se=("hypervolume", "sem"),
        seconds=("seconds", "mean"),
        replicates=("seconds", "size"),
    )
    cells = tables.cells[["cell_id", *tables.parameters]].merge(means, on="cell_id")
    areas = tables.read("comparisons", ["cell_id", "hyperarea", "downscaled_hyperarea"])
    cells = cells.merge(areas, "left", "cell_id")  # A run that has not ended has none.
    # A cell has the objectives whose columns are filled. A shared copy has no costs, so its fronts
    # go by their number of seeds.
    names = [objective.name for objective in OBJECTIVES]
    counts = tables.read("fronts", ["cell_id", *names], replicate=[0]).groupby("cell_id").count()
    is_filled = counts.reindex(cells.cell_id, fill_value=0).to_numpy() > 0
    cells["objectives"] = [tuple(itertools.compress(names, row)) for row in is_filled]
    return cells


def _method_labels(cells: Frame, parameters: Sequence[str], of_problem: list[str]) -> list[str]:
    """Return the method, and as many more columns as the cells of one problem differ in."""
    # The default of `samples` follows from the graph, the model and the scale. It would be a poor
    # name for those, so it is used only where nothing else tells two cells apart.
    without_samples = [name for name in parameters if name != "samples"]
    if not cells.duplicated(without_samples).any():
        parameters = without_samples
    varied = set(choose_axes(cells, parameters, series="method").names) - {"method", *of_problem}
    return ["method", *(name for name in parameters if name in varied)]


def _problem_labels(cells: Frame, of_problem: list[str]) -> list[str]:
    """Return the graph, the model, and as many more columns as the problems differ in."""
    varied = choose_axes(cells.drop_duplicates(of_problem), of_problem).names
    varied += [name for name in graph_columns(of_problem) if cells[name].nunique() > 1]
    names = [name for name in of_problem if name in {*varied, "graph", "model"}]
    if cells.costs.notna().nunique() > 1 and "costs" not in names:  # Only some cells have costs.
        names.append("costs")
    return names
