"""All that a task needs from the engine. Importing it does not import Ray."""

import pkgutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Literal, NamedTuple, Protocol

import pyarrow as pa

from sweep.config.graph_axes import graph_columns
from sweep.core.cell_labels import describe
from sweep.core.compiling import compiling
from sweep.core.errors import SettingError, UserError, blaming, examples, suggestion
from sweep.core.graph import Edges, Graph
from sweep.core.limits import check_memory
from sweep.core.pausing import Paused, should_pause
from sweep.core.plan_cache import once_per_plan
from sweep.core.settings import Integer, Number, Settings, SettingsType, validate
from sweep.core.steps import Demand, Input, Source, Step, step
from sweep.core.streams import RandomStream
from sweep.execution.now import value_now
from sweep.inputs.node_parameters import (
    NodeWorth,
    Selection,
    ShownColumns,
    node_worth,
    selected_nodes,
    shown_columns,
    some_selected_nodes,
)
from sweep.networks.block_summary import MAX_BLOCKS, BlockSummary, reordered, stand_in_sizes
from sweep.networks.network import Network, Partition
from sweep.networks.numbers import parse_numbers
from sweep.results.schemas import distinct_names
from sweep.results.table_spec import PARAMETERS, NodeId, Rows, Seconds, Table
from sweep.user.labelled_graph import LabelledGraph, plan_labelled_graph
from sweep.user.plug_ins import FunctionOptions, PlugIn, choice_or_function, plug_in
from sweep.user.user_code import LoadedFunction, UserFunction, names_a_function

__all__ = [
    "MAX_BLOCKS",
    "PARAMETERS",
    "BlockSummary",
    "Cell",
    "Demand",
    "Edges",
    "FunctionOptions",
    "Graph",
    "Hedge",
    "HedgedSteps",
    "Hedging",
    "Input",
    "Integer",
    "LabelledGraph",
    "Network",
    "NodeId",
    "NodeWorth",
    "Number",
    "Partition",
    "Paused",
    "PlugIn",
    "RandomStream",
    "Reader",
    "Rows",
    "Scenario",
    "Seconds",
    "Selection",
    "SettingError",
    "Settings",
    "Sharing",
    "ShownColumns",
    "Source",
    "Step",
    "Table",
    "Task",
    "UserError",
    "UserFunction",
    "blaming",
    "check_memory",
    "choice_or_function",
    "compiling",
    "describe",
    "examples",
    "graph_columns",
    "lazily",
    "names_a_function",
    "node_worth",
    "once_per_plan",
    "parse_numbers",
    "plan_labelled_graph",
    "reordered",
    "selected_nodes",
    "should_pause",
    "shown_columns",
    "some_selected_nodes",
    "stand_in_sizes",
    "step",
    "suggestion",
    "validate",
    "value_now",
    "with_nulls",
]


class Reader(Protocol):
    def __call__(self, name: str, where: Any = None, /) -> pa.Table:
        """Return a table, or the rows of it that meet a pyarrow expression."""


@dataclass(frozen=True)
class Sharing:
    """What a task's tables hold that is about no single person.

    Attributes:
        tables: Takes a reader and the size of the smallest group that may be shown, and returns
            the rows that may be shared, by table. Any other table is shared without rows.
        is_public: Takes the name of a parameter and a text value of it, and says whether that may
            be shown. Any other text is replaced by a label.
    """

    tables: Callable[[Reader, int], Mapping[str, pa.Table]]
    is_public: Callable[[str, str], bool]


def with_nulls(table: pa.Table, *names: str) -> pa.Table:
    """Return the table with every value of these columns removed."""
    for name in names:
        nulls = pa.nulls(len(table), table[name].type)
        table = table.set_column(table.column_names.index(name), name, nulls)
    return table


def lazily(name: str) -> Callable[..., Any]:
    """Return the function "module:name", which is imported only when it is called.

    Workers import a task, and should not wait for pandas or matplotlib.
    """
    return lambda *arguments: pkgutil.resolve_name(name)(*arguments)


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


@dataclass(slots=True)
class Cell(Generic[SettingsType]):
    """One point of the grid on one network, as a task's `plan` receives it."""

    network: Network
    parameters: SettingsType
    random_seed: int
    replicates: int
    _load: FunctionLoader

    def plug_in(self, key: str, offered: Collection[str]) -> PlugIn:
        """Load the user's function that the parameter `key` names.

        `offered` are the keywords that the task can give it. The parameter `options` gives others.
        """
        given = dict(self.parameters)
        return plug_in(key, partial(self._load, given[key]), offered, given["options"])


# What one plan for several scenarios maximises: its least share of the best gain, or its mean gain.
Hedge = Literal["worst", "mean"]


class Scenario(NamedTuple, Generic[SettingsType]):
    """A cell as it would be, if one combination of the uncertain parameters were true.

    The two cells are equal unless `missing_ties` is above 0. Their networks then have independent
    draws of those ties, so that no plan is scored on invented ties that it has seen.
    """

    planning: Cell[SettingsType]
    scoring: Cell[SettingsType]


class HedgedSteps(NamedTuple):
    """The stored steps that return the rows of a cell with scenarios."""

    of_plan: Sequence[Step]  # In their rows, the parameters that scenarios differ in are null.
    by_scenario: Sequence[Sequence[Step]]  # Their rows have that scenario's parameters.


@dataclass(frozen=True)
class Hedging(Generic[SettingsType]):
    """How a task makes one plan for all the scenarios of [uncertain].

    The task has a table `scenarios`, and a parameter `hedge: Hedge | None`. The engine sets that
    to None in a config without scenarios, and otherwise to "worst" if it is not given.

    Attributes:
        unknowns: The task's parameters that may be uncertain. Those of the graph always may.
        plan: Takes the cell's network, as it is without any uncertain parameters, and the cell's
            scenarios. Their networks have the same nodes as that one.
        implied: Takes a config's [params], and returns the axes that they add to [uncertain].
    """

    unknowns: Sequence[str]
    plan: Callable[[Network, Sequence[Scenario[SettingsType]]], HedgedSteps]
    implied: Callable[[Mapping[str, Any]], dict[str, list[Any]]] = lambda _: {}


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
        answer: Takes a `sweep.report.Tables`, and returns the sections that say what the sweep
            found, as text and listings. The end of a run prints them, and the report opens with
            them. Without it, they are the highest and lowest value of each numeric column.
        report: Takes the same, and returns the report's further sections, with their figures.
            Without it, each numeric column is plotted against the parameters that vary.
        takes_summaries: Whether a network may be a block summary, without edges.
        replicates: How many a cell has, where the config does not say.
        sharing: What `sweep share` may copy. Without it, see `sweep.cli.share`.
        hedging: For a task whose cells make a plan. Without it, a cell with scenarios is run in
            each, and the engine sums them up.
    """

    description: str
    parameters: type[SettingsType]
    tables: Mapping[str, Table]
    plan: Callable[[Cell[SettingsType]], Sequence[Step]]
    resolve: Callable[[SettingsType, Network], SettingsType] = lambda parameters, _: parameters
    plan_graph: Callable[[Network], Sequence[Step]] = lambda _: ()
    compare: Callable[[Reader], Mapping[str, Rows]] = lambda _: {}
    answer: Callable[[Any], Sequence[Any]] | None = None
    report: Callable[[Any], Sequence[Any]] | None = None
    takes_summaries: bool = False
    replicates: int = 1
    sharing: Sharing | None = None
    hedging: Hedging[SettingsType] | None = None

    @property
    def all_tables(self) -> dict[str, Table]:
        return {**self.tables, **_ENGINE_TABLES}

    def __post_init__(self) -> None:
        columns = {column for table in self.all_tables.values() for column in table.columns}
        names = [*self.parameters.model_fields]
        distinct = distinct_names(names, [*columns, "cell_id", "graph"])
        if clashes := [name for name, new in zip(names, distinct, strict=True) if name != new]:
            raise UserError(
                f"rename the parameters {examples(clashes)}: another parameter or a column has "
                "that name, and SQL ignores letter case."
            )
