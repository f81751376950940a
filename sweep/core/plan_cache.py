"""Values that are worked out once for a plan, and are freed with it.

A cache that lived in a module would keep every graph of every run in memory.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_active: ContextVar[dict[Any, Any] | None] = ContextVar("plan cache", default=None)
_MOST_VALUES = 4096  # For each function.


class PlanCache:
    def __init__(self) -> None:
        self._cached_functions: dict[Any, Any] = {}

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Call one of a task's planning functions, with this cache in use."""
        token = _active.set(self._cached_functions)
        try:
            return function(*arguments)
        finally:
            _active.reset(token)


def once_per_plan(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Cache a function of hashable arguments for as long as the plan that calls it lives."""

    @wraps(function)
    def cached(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        if (functions := _active.get()) is None:
            return function(*arguments, **keywords)
        if function not in functions:
            functions[function] = lru_cache(_MOST_VALUES)(function)
        return functions[function](*arguments, **keywords)

    return cached
