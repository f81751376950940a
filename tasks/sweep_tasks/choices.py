"""A parameter that chooses among interchangeable parts, such as a method or a strategy.

Each part is one module, which owns its parameters, their defaults and its checks.
"""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, Field

from sweep.task import Network, Settings, names_a_function, suggestion


@dataclass(frozen=True, kw_only=True)
class Choice:
    """What all methods, strategies and models have in common.

    Attributes:
        name: What a config calls it.
        description: A sentence for `sweep tasks`.
        parameters: Its own parameters. Parts that share some inherit them from one class. They are
            null in the cells of any other part.
        resolve: Takes all of a cell's parameters and its network. It raises SettingError for what
            this part cannot do. It returns the values that change: defaults that depend on the
            cell, and None for those of its parameters that have no effect there.
    """

    name: str
    description: str
    parameters: type[Settings] = Settings
    resolve: Callable[[Any, Network], Mapping[str, Any]] = lambda given, network: {}


Part = TypeVar("Part", bound=Choice)


class Registry(Mapping[str, Part], Generic[Part]):
    """The parts that one parameter chooses among, by name."""

    def __init__(
        self, parameter: str, package: str, modules: Iterable[str], own: Part | None = None
    ) -> None:
        """Each of the package's `modules` defines its part under the parameter's name in capitals.

        `own` stands for any user's function, if the parameter takes `file.py:function`.
        """
        imported = (importlib.import_module(f"{package}.{module}") for module in modules)
        parts: list[Part] = [getattr(module, parameter.upper()) for module in imported]
        self.parameter, self.own = parameter, own
        self._parts = {part.name: part for part in parts}
        self._all = [*parts, own] if own else parts
        self.parameter_names = {name for each in self._all for name in each.parameters.model_fields}

    def __getitem__(self, name: str) -> Part:
        return self.own if self.own and names_a_function(name) else self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def _check_name(self, name: str) -> str:
        if name not in self:
            hint = suggestion(name, [part.name for part in self._all])
            raise ValueError(f"{name!r} is not known. {hint}")
        return name

    def fields(self, default: str | None, description: str) -> dict[str, Any]:
        """Return the parameter itself and those of every part, for pydantic's `create_model`."""
        listed = "\n".join(f"{part.name}: {part.description}" for part in self._all)
        choice: Any = Annotated[str, AfterValidator(self._check_name)]
        field = Field(default, description=f"{description}\n{listed}")
        fields: dict[str, Any] = {self.parameter: (choice if default else choice | None, field)}
        for part in self._all:
            for name, own in part.parameters.model_fields.items():
                fields.setdefault(name, (own.annotation, own))
        return fields

    def resolve(self, name: str, given: Settings, network: Network) -> dict[str, Any]:
        """Check the chosen part, and return the values of parameters that change."""
        part = self[name]
        of_others = self.parameter_names - part.parameters.model_fields.keys()
        return dict.fromkeys(of_others) | dict(part.resolve(given, network))
