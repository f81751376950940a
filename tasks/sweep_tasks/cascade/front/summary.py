"""What the answer and the figures of `cascade.front` both start from."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from sweep.report import Frame, Tables, against_best, choose_axes, describe, safest_first
from sweep.task import graph_columns
from sweep_tasks.cascade.front.comparisons import problem_columns
from sweep_tasks.cascade.front.parameters import UNKNOWNS
from sweep_tasks.cascade.objectives.objective import Objective
from sweep_tasks.cascade.objectives.registry import GAINS, OBJECTIVES
from sweep_tasks.cascade.objectives.spread import SPREAD
from sweep_tasks.cascade.plan_tables import NOTHING

METHODS_SHOWN = 12


def gains_in(objectives: Collection[str]) -> list[Objective]:
    """Return those of the named objectives that are maximised. Spread is always among them."""
    return [gain for gain in GAINS if gain is SPREAD or gain.name in objectives]


class Summary:
    """The finished cells, and the columns that tell them apart.

    Attributes:
        cells: A row per cell, with its parameters and the names of its `objectives`. It has means
            over replicates and scenarios: `hypervolume`, `seconds`, and the plan's `k` and
            `spread`.
        baselines: The table of that name.
        problem: The columns that tell the problems apart.
        world: Those of them that a user cannot choose, such as `p`.
        method: The columns that tell apart the cells of one problem.
        search: Those of them that change the search, and not only the upscaling of its result.
        problems: For each problem, its cells from the best.
        best: For each problem and search, the cell with the best upscaling.
        labels: The labels of those cells' searches.
    """

    def __init__(self, tables: Tables) -> None:
        self.tables, self.runs = tables, tables.read("runs")
        self.baselines = tables.read("baselines")
        self.cells = _with_plans(tables, _finished_cells(tables, self.runs), self.baselines)
        self._scenarios = tables.read("scenarios") if tables.has_scenarios else None
        named = {*tables.varied, "model", "method"} - {*tables.unknowns}
        parameters = [name for name in tables.parameters if name in named]
        of_problem = problem_columns(parameters)
        self.problem = _problem_labels(self.cells, of_problem)
        self.world = [name for name in self.problem if name in (*UNKNOWNS, "missing_ties")]
        self.method = _method_labels(self.cells, parameters, of_problem)
        self.search = [name for name in self.method if name not in ("centrality", "upscaling")]
        by_problem = self.cells.groupby(self.problem, dropna=False, sort=False)
        self.problems = [self._best_first(cells) for _, cells in by_problem]
        self.best = (
            pd.concat(self.problems).drop_duplicates([*self.problem, *self.search]).sort_index()
        )
        self.labels = [self.label(cell) for _, cell in self.best.iterrows()]

    def label(self, cell: Mapping[str, Any]) -> str:
        """Return the label of a cell's search."""
        return describe(cell, self.search, ["method"])

    def full_label(self, cell: Mapping[str, Any]) -> str:
        """Return the label of a cell among those of its problem."""
        return describe(cell, self.method, ["method"]) or "each model's own method"

    def scenarios_of(self, cells: Frame) -> Frame:
        """Return the rows of `scenarios` for one problem, with each plan against the best."""
        assert self._scenarios is not None
        rows = self._scenarios[self._scenarios.cell_id.isin(cells.cell_id)]
        return against_best(rows, self.tables.unknowns)

    def _best_first(self, cells: Frame) -> Frame:
        """A campaign of a set size is judged by its plan. Otherwise the whole front counts."""
        if self._scenarios is not None:
            places = {id_: n for n, id_ in enumerate(safest_first(self.scenarios_of(cells)))}
            return cells.sort_values("cell_id", key=lambda ids: ids.map(places))
        has_set_size = cells.max_seeds.notna().all() or cells.max_cost.notna().all()
        merit = "spread" if has_set_size and not cells.fair.any() else "hypervolume"
        return cells.sort_values([merit, "hypervolume"], ascending=False, kind="stable")


def _with_plans(tables: Tables, cells: Frame, baselines: Frame) -> Frame:
    """Add `k` and `spread`. In a folder without baselines, the widest sets stand for the plans."""
    plans = baselines[baselines.baseline == NOTHING].groupby("cell_id")
    plans = plans.agg(k=("plan_k", "mean"), spread=("plan_spread", "mean"))
    if len(lacking := cells.cell_id[~cells.cell_id.isin(plans.index)]):
        fronts = tables.read("fronts", ["cell_id", "k", "spread"], cell_id=lacking, replicate=[0])
        plans = pd.concat([plans, fronts.sort_values("spread").groupby("cell_id").last()])
    return cells.merge(plans, "left", "cell_id")


def _finished_cells(tables: Tables, runs: Frame) -> Frame:
    numbers = ["hypervolume", "seconds", "certified", "total"]
    by_replicate = runs.groupby(["cell_id", "replicate"])[numbers].mean()
    means = by_replicate.groupby("cell_id").agg(
        hypervolume=("hypervolume", "mean"),
        hypervolume_se=("hypervolume", "sem"),
        seconds=("seconds", "mean"),
        replicates=("seconds", "size"),
        certified=("certified", "min"),
        total=("total", "first"),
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
    # A folder may not say what its config varied, and `samples` may be a default that follows from
    # the rest. So it is used only where nothing else tells two cells apart.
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
