"""How a task declares its tables, and how its steps return their rows."""

import types
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NewType

import pyarrow as pa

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

# With [uncertain], the column after the parameters. It numbers a cell's scenarios from 0, and is
# null in a row that is about all of them, as a plan is.
SCENARIO = "scenario"


@dataclass(frozen=True)
class Table:
    """A table that a task fills: a sentence about its rows, and the type of each column."""

    description: str
    columns: Mapping[str, Any]  # bool, int, float, str, NodeId, list[NodeId] or Seconds.
    per_graph: bool = False  # Filled by `Task.plan_graph`, so it has no cell or parameter columns.
    compares_cells: bool = False  # Filled by `Task.compare`.
    takes_more_columns: bool = False  # Any that its rows bring, typed by their values.


_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), Seconds: pa.float64()}


def _alternatives(annotation: Any) -> list[Any]:
    """Return the types that an annotation allows, other than None."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _alternatives(parts[0])
    if origin in (typing.Union, types.UnionType):
        return [each for part in parts if part is not type(None) for each in _alternatives(part)]
    return [annotation]


def _common_type(alternatives: Iterable[Any]) -> pa.DataType:
    kinds = {*map(_plain_type, alternatives)}
    if pa.float64() in kinds:
        kinds.discard(pa.int64())
    return kinds.pop() if len(kinds) == 1 else pa.string()


def _plain_type(annotation: Any) -> pa.DataType:
    if isinstance(annotation, pa.DataType):
        return annotation
    if annotation == list[NodeId]:
        return pa.list_(pa.string())
    if typing.get_origin(annotation) is typing.Literal:
        return _plain_type(type(typing.get_args(annotation)[0]))
    return _ARROW_TYPES.get(annotation, pa.string())


def arrow_type(annotation: Any) -> pa.DataType:
    """Return the column type for a Python type. Anything but a number or a boolean is text."""
    return _common_type(_alternatives(annotation))


def parameter_type(annotation: Any, values: Iterable[object]) -> pa.DataType:
    """Return the column type of a parameter that takes these values in a config.

    One that may be a number or a name is a column of numbers, unless the config gives it a name.
    """
    alternatives = _alternatives(annotation)
    numbers = [each for each in alternatives if each in (int, float)]
    is_number_or_name = numbers and all(each in (int, float, str) for each in alternatives)
    if is_number_or_name and not any(isinstance(value, str) for value in values):
        return _common_type(numbers)
    return arrow_type(annotation)
