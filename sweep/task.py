"""All that a task needs from the engine. Importing it does not import Ray."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NewType

import pyarrow as pa

from sweep.errors import SettingError, UserError, blaming, examples
from sweep.graph import Edges, Graph
from sweep.labelled_graph import LabelledGraph, plan_labelled_graph
from sweep.limits import check_memory
from sweep.network import Network, Partition
from sweep.plug_ins import FunctionOptions, PlugIn, choice_or_function, plug_in
from sweep.settings import Integer, Number, Settings, SettingsType
from sweep.steps import Input, Source, Step, step
from sweep.user_code import LoadedFunction, UserFunction

__all__ = [
    "PARAMETERS",
    "Cell",
    "Edges",
    "FunctionOptions",
    "Graph",
    "Input",
    "Integer",
    "LabelledGraph",
    "Network",
    "NodeId",
    "Number",
    "Partition",
    "PlugIn",
    "Rows",
    "Seconds",
    "SettingError",
    "Settings",
    "Source",
    "Step",
    "Table",
    "Task",
    "UserError",
    "UserFunction",
    "blaming",
    "check_memory",
    "choice_or_function",
    "examples",
    "plan_labelled_graph",
    "step",
]

# A column type: steps give node numbers, and the table shows the user's ids.
# For `list[NodeId]`, row i is `members[starts[i]:starts[i] + sizes[i]]` of a dict of those three.
NodeId = NewType("NodeId", int)
# A column type that the engine fills: the cost of the step that gave the row, with all it needs.
Seconds = NewType("Seconds", float)

# Table name -> column name -> a list or an array, or a plain value in each column for one row.
# A column that is left out is null. A long one of few texts may be
# {"labels": texts, "positions": array}.
Rows = dict[str, dict[str, Any]]

# A name in `Rows` for parameter values that only a step can work out. They fill the cell's columns.
PARAMETERS = "parameters"


@dataclass(frozen=True)
class Table:
    description: str
    columns: Mapping[str, Any]  # bool, int, float, str, NodeId, list[NodeId] or Seconds.
    per_graph: bool = False  # Filled by `Task.plan_graph`, so it has no cell or parameter columns.
    compares_cells: bool = False  # Filled by `Task.compare`.
    takes_more_columns: bool = False  # Any that its rows bring, typed by their values.


FunctionLoader = Callable[[str], LoadedFunction]


_ENGINE_TABLES = {
    "cells": Table(
        "A row per cell of the config. `status` is done, failed or pending. `seconds` is the cost "
        "of all the steps that the cell needs, shared or reused ones included.",
        {"status": str, "seconds": float},
    ),
    "failures": Table(
        "A row per cell that failed in the last run, with the step that raised.",
        {"step": str, "error": str, "traceback": str},
    ),
}


@dataclass(frozen=True, slots=True)
class Cell(Generic[SettingsType]):
    network: Network
    parameters: SettingsType
    random_seed: int
    replicates: int
    _load: FunctionLoader

    def plug_in(self, key: str, offered: Collection[str]) -> PlugIn:
        """The user's function that parameter `key` names, with the parameter `options`."""
        given = dict(self.parameters)
        return plug_in(key, partial(self._load, given[key]), offered, given["options"])


@dataclass(frozen=True)
class Task(Generic[SettingsType]):
    """A kind of study. Register it under the entry point group `influence_sweep.tasks`.

    Attributes:
        parameters: Its fields are the keys of [params] and [grid]. A value that is not a plain
            number or text appears in tables as its `str`.
        plan: The stored steps that return a cell's `Rows`.
        resolve: Checks parameters against a network, fills in defaults, and sets those that do not
            apply to None. Cells that come out equal are one cell. Raises SettingError.
        plan_graph: The stored steps that return a network's `Rows`.
        compare: More `Rows` by cell_id, from a function that reads the other tables by name. They
            depend on the whole grid, so each run makes them anew.
        summarise: Lines of text for the end of a run, from a function that reads any table.
    """

    description: str
    parameters: type[SettingsType]
    tables: Mapping[str, Table]
    plan: Callable[[Cell[SettingsType]], Sequence[Step]]
    resolve: Callable[[SettingsType, Network], SettingsType] = lambda parameters, _: parameters
    plan_graph: Callable[[Network], Sequence[Step]] = lambda _: ()
    compare: Callable[[Callable[[str], pa.Table]], Mapping[str, Rows]] = lambda _: {}
    summarise: Callable[[Callable[[str], pa.Table]], Sequence[str]] = lambda _: ()

    @property
    def all_tables(self) -> dict[str, Table]:
        return {**self.tables, **_ENGINE_TABLES}

    def __post_init__(self) -> None:
        columns = {column for table in self.all_tables.values() for column in table.columns}
        if clashes := (columns | {"cell_id", "graph"}) & self.parameters.model_fields.keys():
            raise UserError(f"parameters share a name with columns: {examples(sorted(clashes))}.")
