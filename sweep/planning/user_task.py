"""A user's function as a whole task."""

import datetime
import decimal
import enum
import fractions
import inspect
import json
import os
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, create_model

from sweep.core.errors import UserError
from sweep.core.settings import Integer, Number, Settings, whole_as_int
from sweep.core.steps import Input, Step, step
from sweep.core.streams import EngineStream, seed_sequence
from sweep.results.schemas import distinct_names
from sweep.task import Cell, Rows, Table, Task
from sweep.user.labelled_graph import LabelledGraph, plan_labelled_graph
from sweep.user.user_code import LoadedFunction, UserFunction

# The text of any other object may leave out most of it, as that of a long array does.
_WHOLE_AS_TEXT = (
    *(datetime.date, datetime.time, datetime.timedelta, os.PathLike, enum.Enum),
    *(decimal.Decimal, fractions.Fraction, complex),
)
_NESTED = (dict, list, tuple, np.ndarray, np.generic)


def _for_json(value: object) -> object:
    """Return a value that JSON lacks in a form that it has, or refuse if some would be lost."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, _WHOLE_AS_TEXT):
        return str(value)
    raise TypeError(
        f"cannot store a {type(value).__name__} inside a dict: use numbers, text, lists and arrays"
    )


def _storable(value: Any) -> Any:
    """Return a value as the table keeps it: a dict as JSON text, and an array as a list."""
    if isinstance(value, dict):
        return json.dumps(value, default=_for_json)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple) and any(isinstance(each, _NESTED) for each in value):
        return json.loads(json.dumps(value, default=_for_json))
    return value


def _columns_of_frame(frame: Any) -> list[tuple[Any, Any]]:
    """Return each column's name and values. The index is among them, unless it counts the rows."""
    index = frame.index
    only_counts = index.names == [None] and index.equals(frame.reset_index(drop=True).index)
    frame = frame.reset_index(drop=only_counts, allow_duplicates=True)
    columns = []
    for name, values in frame.items():
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "bif":
            # As an array, which takes a seventh of the memory of a list.
            wide = {"b": np.bool_, "i": np.int64, "f": np.float64}[values.dtype.kind]
            columns.append((name, values.to_numpy(wide)))
        else:
            listed = values.astype(object).where(values.notna(), None)
            columns.append((name, [*map(_storable, listed)]))
    return columns


@step("user.task", version=2)
def call_function(
    *,
    function: UserFunction,
    graph: LabelledGraph,
    keywords: dict[str, Any],
    replicate: int,
    random_seed: int,
) -> Rows:
    """Call the function once, and return its dict or DataFrame as rows of the table `results`."""
    rng = np.random.default_rng(seed_sequence(random_seed, EngineStream.USER_TASK, replicate))
    returned = function(graph, rng, **keywords)
    replicates: Any = [replicate]
    if isinstance(returned, Mapping):
        columns = [(name, [_storable(value)]) for name, value in returned.items()]
    elif type(returned).__name__ == "DataFrame":
        replicates, columns = np.full(len(returned), replicate), _columns_of_frame(returned)
    else:
        raise TypeError(
            f"{function.name} returned a {type(returned).__name__}, not a dict or a DataFrame"
        )
    taken = ("replicate", "cell_id", "graph", *keywords)
    names = distinct_names([str(name) for name, _ in columns], taken)
    named = {name: values for name, (_, values) in zip(names, columns, strict=True)}
    return {"results": {"replicate": replicates, **named}}


def _plan(function: Input, cell: Cell[Settings]) -> list[Step]:
    graph, keywords = plan_labelled_graph(cell.network), vars(cell.parameters)
    return [
        call_function(
            function=function,
            graph=graph,
            keywords=keywords,
            replicate=replicate,
            random_seed=cell.random_seed,
        )
        for replicate in range(cell.replicates)
    ]


def _unannotated(default: object, given: list[Any]) -> Any:
    """Return the type of a parameter that has no annotation.

    The function gets each value as it is written, whatever else is in the grid, except that a
    float as the default makes floats of whole numbers. Only the column's type follows the grid.
    """

    def as_written(value: object) -> object:
        return float(value) if type(default) is float and type(value) is int else value

    kinds = {type(as_written(value)) for value in [*given, default]}
    kinds -= {type(None), type(inspect.Parameter.empty)}
    column: Any = float if kinds == {int, float} else str
    if kinds in ({bool}, {int}, {float}):
        column = kinds.pop()
    # In a cell's id, 8 and 8.0 are one value.
    return Annotated[column, PlainValidator(as_written), PlainSerializer(whole_as_int)]


def _field(parameter: inspect.Parameter, given: list[Any]) -> tuple[Any, Any]:
    annotation = parameter.annotation
    if annotation is parameter.empty:
        annotation = _unannotated(parameter.default, given)
    elif annotation in (float, int):
        annotation = Number if annotation is float else Integer
    return annotation, ... if parameter.default is parameter.empty else parameter.default


def _is_plain(default: object) -> bool:
    return type(default) in (bool, int, float, str)


def user_task(name: str, loaded: LoadedFunction, given: Mapping[str, list[Any]]) -> Task[Settings]:
    """Return the task that calls a user's function. `given` has each parameter's values."""
    fields: dict[str, Any] = {
        key: _field(parameter, given.get(key, []))
        for key, parameter in loaded.keywords.items()
        # Other defaults, such as functions, are left to the function itself.
        if key in given or parameter.default is parameter.empty or _is_plain(parameter.default)
    }
    try:
        parameters = create_model("Parameters", __base__=Settings, **fields)
        parameters.model_rebuild(force=True)
    except (NameError, TypeError, RuntimeError) as error:
        raise UserError(f"a config cannot give the parameters of {name}: {error}") from None
    results = Table("What the function returned.", {"replicate": int}, takes_more_columns=True)
    return Task(name, parameters, {"results": results}, partial(_plan, loaded.input))
