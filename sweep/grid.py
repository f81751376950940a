"""From [params] and [grid] to the parameters of each cell."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from sweep.config import Config
from sweep.errors import SettingError
from sweep.settings import Integer, Number, Settings, SettingsType, validate

# Of graphs x grid points x replicates.
MAX_RUNS = 10_000_000


class Range(Settings):
    start: Number = Field(alias="from")
    stop: Number = Field(alias="to")
    count: Annotated[Integer, Field(ge=2, le=MAX_RUNS)]
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.log and min(self.start, self.stop) <= 0:
            raise ValueError("with `log = true`, `from` and `to` must be above 0.")
        return self

    def __len__(self) -> int:
        return self.count

    def values(self) -> Iterator[float]:
        """Rounded to 12 digits, so that a wider range with the same spacing keeps these."""
        # Decimal arithmetic, because a float that should be 0 may be 1e-17 to all 12 digits.
        start, stop, last = Decimal(str(self.start)), Decimal(str(self.stop)), self.count - 1
        for index in range(self.count):
            if self.log:
                value = self.start * (self.stop / self.start) ** (index / last)
            else:
                value = float((start * (last - index) + stop * index) / last)
            yield float(f"{value:.12g}")


def _axis(name: str, given: object) -> list[Any] | Range:
    if isinstance(given, dict):
        try:
            return validate(Range, given)
        except SettingError as error:
            raise SettingError(f"grid.{name}.{error.key}".rstrip("."), error.problem) from None
    if not isinstance(given, list) or not given:
        raise SettingError(
            f"grid.{name}",
            "should be a list of values or a range such as { from = 0, to = 1, count = 5 }. "
            "A single value goes under [params].",
        )
    return given


@contextmanager
def naming_the_table(config: Config) -> Iterator[None]:
    """Put `params` or `grid` in front of the key of a mistake in a task's parameter."""
    try:
        yield
    except SettingError as error:
        name = error.key.partition(".")[0]
        if name == "graphs":
            raise
        problem = error.problem
        if isinstance(config.params.get(name), list) and problem.startswith("should be"):
            problem += " To try several values, move it under [grid]."
        table = "grid" if name in config.grid else "params"
        raise SettingError(f"{table}.{error.key}", problem) from None


def axis_values(config: Config) -> dict[str, list[Any]]:
    """The grid, with its ranges written out."""
    if twice := [name for name in config.grid if name in config.params]:
        raise SettingError(f"grid.{twice[0]}", "is under [params] too. Keep one of the two.")
    axes = {name: _axis(name, given) for name, given in config.grid.items()}
    runs = math.prod(map(len, axes.values())) * len(config.graphs) * config.replicates
    if runs > MAX_RUNS:
        raise SettingError(
            "grid",
            f"graphs x grid points x replicates is {runs:,}, past the limit of {MAX_RUNS:,}. "
            "Use fewer values or replicates.",
        )
    return {
        name: list(axis.values()) if isinstance(axis, Range) else axis
        for name, axis in axes.items()
    }


def grid_points(config: Config, model: type[SettingsType]) -> list[SettingsType]:
    """Every combination, checked. The last axis varies fastest."""
    axes = axis_values(config)
    with naming_the_table(config):
        return [
            validate(model, config.params | dict(zip(axes, point, strict=True)))
            for point in itertools.product(*axes.values())
        ]
