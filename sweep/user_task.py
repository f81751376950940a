"""A user's function as a whole task."""

import inspect
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from pydantic import create_model

from sweep.errors import UserError
from sweep.labelled_graph import LabelledGraph, plan_labelled_graph
from sweep.settings import Integer, Number, Settings
from sweep.steps import Input, Step, step
from sweep.task import Cell, Rows, Table, Task
from sweep.user_code import LoadedFunction, UserFunction


def _storable(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return json.dumps(value, default=str) if isinstance(value, dict) else value


@step("user.task")
def _call(
    *,
    function: UserFunction,
    graph: LabelledGraph,
    keywords: dict[str, Any],
    replicate: int,
    random_seed: int,
) -> Rows:
    returned = function(graph, np.random.default_rng([replicate, random_seed]), **keywords)
    if isinstance(returned, Mapping):
        count, columns = 1, {name: [value] for name, value in returned.items()}
    elif type(returned).__name__ == "DataFrame":
        frame = returned.reset_index(drop=returned.index.names == [None])
        frame = frame.astype(object).where(frame.notna(), None)
        count, columns = len(frame), frame.to_dict("list")
    else:
        raise TypeError(
            f"{function.name} returned a {type(returned).__name__}, not a dict or a DataFrame"
        )
    rows: dict[str, Any] = {"replicate": [replicate] * count}
    for name, values in columns.items():
        taken = name in ("replicate", "cell_id", "graph", *keywords)
        rows[f"{name}_result" if taken else str(name)] = [*map(_storable, values)]
    return {"results": rows}


def _plan(function: Input, cell: Cell[Settings]) -> list[Step]:
    graph, keywords = plan_labelled_graph(cell.network), vars(cell.parameters)
    return [
        _call(
            function=function,
            graph=graph,
            keywords=keywords,
            replicate=replicate,
            random_seed=cell.random_seed,
        )
        for replicate in range(cell.replicates)
    ]


def _field(parameter: inspect.Parameter, given: list[Any]) -> tuple[Any, Any]:
    """Without an annotation, the type is that of the default and the config's values."""
    has_default, annotation = parameter.default is not parameter.empty, parameter.annotation
    if annotation is parameter.empty:
        kinds = {type(value) for value in [*given, *[parameter.default] * has_default]}
        kinds -= {type(None)}
        annotation = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else Any
    annotation = {float: Number, int: Integer}.get(annotation, annotation)
    return annotation, parameter.default if has_default else ...


def _is_plain(default: object) -> bool:
    return type(default) in (bool, int, float, str)


def user_task(name: str, loaded: LoadedFunction, given: Mapping[str, list[Any]]) -> Task[Settings]:
    """`given` has the values that the config has for each parameter."""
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
