"""A user's function as one choice of a task's parameter, such as a strategy or a method."""

import json
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from pydantic import AfterValidator, ConfigDict, RootModel

from sweep.core.errors import SettingError, blaming, suggestion
from sweep.core.steps import Input
from sweep.user.user_code import LoadedFunction, names_a_function


def choice_or_function(choices: Iterable[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name in choices or names_a_function(name):
            return name
        raise ValueError(
            f"{name!r} is not known. {suggestion(name, [*choices, 'file.py:function'])}"
        )

    return AfterValidator(check)


class FunctionOptions(RootModel[dict[str, Any]]):
    """Further keyword arguments for a user's function."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    def __str__(self) -> str:
        return json.dumps(self.root, sort_keys=True, default=str)


class PlugIn(NamedTuple):
    """A user's function with its keywords, as arguments for the step that calls it."""

    function: Input
    wants: list[str]  # Those of the values on offer that its signature names.
    options: dict[str, Any]


def plug_in(
    key: str,
    load: Callable[[], LoadedFunction],
    offered: Collection[str],
    options: FunctionOptions | None,
) -> PlugIn:
    """Check a function's signature against what the task offers and the config's `options`."""
    with blaming(key):
        loaded = load()
    given = dict(sorted(options.root.items())) if options else {}
    own = [name for name in loaded.keywords if name not in offered]
    for name in given.keys() - own:
        hint = suggestion(name, own) if own else "It takes no options."
        raise SettingError(f"options.{name}", f"the function has no such parameter. {hint}")
    for name in own:
        if name not in given and loaded.keywords[name].default is loaded.keywords[name].empty:
            raise SettingError(
                key,
                f"the function needs {name!r}. Give it in `options = {{ {name} = ... }}`. "
                f"The task itself offers {', '.join(offered)}.",
            )
    return PlugIn(loaded.input, [name for name in loaded.keywords if name in offered], given)
