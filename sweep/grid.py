"""From [params], [grid], [zip] and [sample] to the parameters of each cell."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from sweep.config import Config, Sample
from sweep.errors import SettingError, blaming
from sweep.graph_axes import graph_parameters, is_graph_parameter
from sweep.limits import MAX_RUNS, check_memory
from sweep.settings import Integer, Number, Settings, SettingsType, validate

_BYTES_PER_RUN = 2000  # In the driver, at the least.


class Interval(Settings):
    start: Number = Field(alias="from")
    stop: Number = Field(alias="to")
    log: bool = False
    integer: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.log and min(self.start, self.stop) <= 0:
            raise ValueError("with `log = true`, `from` and `to` must be above 0.")
        return self

    def at(self, part: int | float, whole: int = 1) -> float:
        """Rounded to 12 digits, so that a wider range with the same spacing keeps its values."""
        if self.log:
            value = self.start * (self.stop / self.start) ** (part / whole)
        else:  # In decimal, because a float that should be 0 may be 1e-17 to all 12 digits.
            start, stop, share = Decimal(str(self.start)), Decimal(str(self.stop)), Decimal(part)
            value = float((start * (whole - share) + stop * share) / whole)
        return round(value) if self.integer else float(f"{value:.12g}")


class Range(Interval):
    count: Annotated[Integer, Field(ge=2, le=MAX_RUNS)]

    def __len__(self) -> int:
        return self.count

    def values(self) -> Iterator[float]:
        return (self.at(index, self.count - 1) for index in range(self.count))


def _checked(model: type[SettingsType], key: str, given: Any) -> SettingsType:
    try:
        return validate(model, given)
    except SettingError as error:
        raise SettingError(f"{key}.{error.key}".rstrip("."), error.problem) from None


def _axis(key: str, given: object) -> list[Any] | Range:
    if isinstance(given, dict):
        return _checked(Range, key, given)
    if not isinstance(given, list) or not given:
        raise SettingError(
            key,
            "should be a list of values or a range such as { from = 0, to = 1, count = 5 }. "
            "A single value goes under [params].",
        )
    return given


def _sampled(sample: Sample, random_seed: int) -> dict[str, list[Any]]:
    """A larger count keeps the points of a smaller."""
    rng, shape = np.random.default_rng(random_seed), (sample.count, len(sample.ranges))
    if sample.design == "sobol":
        from scipy.stats import qmc

        points = qmc.Sobol(shape[1], rng=rng).random_base2((sample.count - 1).bit_length())
    else:
        points = rng.random(shape)
    columns = {}
    for name, shares in zip(sorted(sample.ranges), points[: sample.count].T.tolist(), strict=True):
        interval = _checked(Interval, f"sample.ranges.{name}", sample.ranges[name])
        columns[name] = [interval.at(share) for share in shares]
    return columns


def _tables(config: Config) -> dict[str, str]:
    """Where each parameter is set."""
    tables = [("params", config.params), ("grid", config.grid), *(("zip", z) for z in config.zip)]
    tables += [("sample.ranges", config.sample.ranges)] if config.sample else []
    found: dict[str, str] = {}
    for table, values in tables:
        for name in values:
            if name in found:
                raise SettingError(f"{table}.{name}", f"is under [{found[name]}] too. Keep one.")
            found[name] = table
    return found


def varying(config: Config) -> list[str]:
    return [name for name, table in _tables(config).items() if table != "params"]


@contextmanager
def naming_the_table(config: Config) -> Iterator[None]:
    """Put the table in front of the key of a mistake in a task's parameter."""
    try:
        yield
    except SettingError as error:
        name = error.key.partition(".")[0]
        if name == "graphs":
            raise
        problem = error.problem
        if isinstance(config.params.get(name), list) and problem.startswith("should be a valid"):
            problem += " To try several values, move it under [grid]."
        raise SettingError(f"{_tables(config).get(name, 'params')}.{error.key}", problem) from None


def axes(config: Config) -> list[dict[str, list[Any]]]:
    """Those of [grid], then of [zip], then of [sample]. The names on one axis vary together."""
    _tables(config)
    given = [{name: _axis(f"grid.{name}", axis)} for name, axis in config.grid.items()]
    for table in filter(None, config.zip):
        given.append({name: _axis(f"zip.{name}", axis) for name, axis in table.items()})
        if len({*map(len, given[-1].values())}) > 1:
            lengths = ", ".join(f"{name} has {len(axis)}" for name, axis in given[-1].items())
            raise SettingError("zip", f"needs as many values for each parameter, but {lengths}.")
    runs = math.prod(max(map(len, axis.values())) for axis in given)
    runs *= len(config.graphs) * config.replicates * (config.sample.count if config.sample else 1)
    fix = "Use fewer values or replicates."
    if runs > MAX_RUNS:
        problem = f"graphs x grid points x replicates is {runs:,}, past the limit of {MAX_RUNS:,}."
        raise SettingError("grid", f"{problem} {fix}")
    with blaming("grid"):
        check_memory(runs * _BYTES_PER_RUN, f"planning {runs:,} runs", fix)
    written_out = [
        {name: [*each.values()] if isinstance(each, Range) else each for name, each in axis.items()}
        for axis in given
    ]
    return written_out + ([_sampled(config.sample, config.random_seed)] if config.sample else [])


def _points(
    config: Config,
    axes: list[dict[str, list[Any]]],
    fixed: dict[str, Any],
    model: type[SettingsType],
) -> Iterator[SettingsType]:
    steps = [
        [[*zip(axis, values, strict=True)] for values in zip(*axis.values(), strict=True)]
        for axis in axes
    ]
    with naming_the_table(config):
        for point in itertools.product(*steps):
            yield validate(model, fixed | dict(itertools.chain(*point)))


def graph_parameter_names(config: Config, model: type[Settings]) -> list[str]:
    """A task's own parameter of the same name goes first."""
    names = [n for n in _tables(config) if is_graph_parameter(n) and n not in model.model_fields]
    if names and not any(spec.sbm for spec in config.graphs.values()):
        with naming_the_table(config):
            raise SettingError(names[0], "changes a generated graph, and no graph has `sbm`.")
    return names


def grid_points(
    config: Config, model: type[SettingsType]
) -> Iterator[tuple[dict[str, Any], SettingsType]]:
    """Every combination, checked: the graph's parameters, and the task's.

    The axes that change the graph vary slowest, and the last of the others fastest.
    """
    names = graph_parameter_names(config, model)
    of_graph, every = graph_parameters(names), axes(config)
    outer = [axis for axis in every if axis.keys() & names]
    inner = [axis for axis in every if not axis.keys() & names]
    for rows in itertools.product(*(zip(*axis.values(), strict=True) for axis in outer)):
        fixed = config.params | dict(
            zip(itertools.chain(*outer), itertools.chain(*rows), strict=True)
        )
        with naming_the_table(config):
            variant = dict(validate(of_graph, {name: fixed.pop(name) for name in names}))
        for point in _points(config, inner, fixed, model):
            yield variant, point
