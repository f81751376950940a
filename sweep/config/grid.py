"""From the tables of a config to the parameters of each cell, and of each of its scenarios."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from sweep.config.config import Config, Sample, Uncertain
from sweep.config.graph_axes import graph_parameters, is_graph_parameter, of_generator
from sweep.config.round_off import cleaned, cleaned_axis
from sweep.core.errors import SettingError, blaming
from sweep.core.limits import MAX_RUNS, MAX_SCENARIOS, check_memory
from sweep.core.settings import Integer, Number, Settings, SettingsType, validate
from sweep.core.streams import EngineStream, seed_sequence

_BYTES_PER_RUN = 200  # In the driver, at the least.

Axis = dict[str, list[Any]]  # Parameters that vary together, and their values.


class Split(NamedTuple):
    """Values of parameters, by what they apply to."""

    of_graph: dict[str, Any]
    of_task: dict[str, Any]


class Interval(Settings):
    """The values from one number to another, on a linear or a logarithmic scale."""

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
        """Return the value that lies `part / whole` of the way along.

        It is rounded to 12 digits, so that a wider range with the same spacing keeps its values.
        """
        if self.log:
            value = self.start * (self.stop / self.start) ** (part / whole)
        else:  # In decimal, because a float that should be 0 may be 1e-17 to all 12 digits.
            start, stop, share = Decimal(str(self.start)), Decimal(str(self.stop)), Decimal(part)
            value = float((start * (whole - share) + stop * share) / whole)
        return round(value) if self.integer else float(f"{value:.12g}")


class Range(Interval):
    """Evenly spaced values, with both ends included."""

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
    return cleaned_axis(given)


def _sampled(sample: Sample, random_seed: int, prefix: str) -> dict[str, list[Any]]:
    """Return the sampled values of each parameter. A larger count keeps those of a smaller."""
    shape = (sample.count, len(sample.ranges))
    if sample.design == "sobol":
        from scipy.stats import qmc

        sobol = qmc.Sobol(shape[1], rng=np.random.default_rng(random_seed))  # It spawns a stream.
        points = sobol.random_base2((sample.count - 1).bit_length())
    else:
        stream = seed_sequence(random_seed, EngineStream.SAMPLED_DESIGN)
        points = np.random.default_rng(stream).random(shape)
    columns = {}
    for name, shares in zip(sorted(sample.ranges), points[: sample.count].T.tolist(), strict=True):
        interval = _checked(Interval, f"{prefix}sample.ranges.{name}", sample.ranges[name])
        columns[name] = [interval.at(share) for share in shares]
    return columns


def _uncertain(config: Config) -> Uncertain:
    try:
        return Uncertain.of(config.uncertain)
    except SettingError as error:
        raise SettingError(f"uncertain.{error.key}", error.problem) from None


def _tables(config: Config) -> dict[str, str]:
    """Return the name of the table that sets each parameter."""
    tables = [("params", config.params), ("grid", config.grid), *(("zip", z) for z in config.zip)]
    tables += [("sample.ranges", config.sample.ranges)] if config.sample else []
    uncertain = _uncertain(config)
    tables += [("uncertain", uncertain.grid), *(("uncertain.zip", z) for z in uncertain.zip)]
    tables += [("uncertain.sample.ranges", uncertain.sample.ranges)] if uncertain.sample else []
    found: dict[str, str] = {}
    for table, values in tables:
        for name in values:
            if name in found:
                raise SettingError(f"{table}.{name}", f"is under [{found[name]}] too. Keep one.")
            found[name] = table
    return found


def varying(config: Config) -> list[str]:
    """Return the names of the parameters that are on an axis."""
    return [name for name, table in _tables(config).items() if table != "params"]


@contextmanager
def naming_the_table(config: Config) -> Iterator[None]:
    """Add the table's name, such as "grid", to the key of a mistake in a task's parameter."""
    try:
        yield
    except SettingError as error:
        name = error.key.partition(".")[0]
        if name in ("graphs", "grid", "uncertain"):
            raise
        problem = error.problem
        if isinstance(config.params.get(name), list) and problem.startswith("should be a valid"):
            problem += " To try several values, move it under [grid]."
        raise SettingError(f"{_tables(config).get(name, 'params')}.{error.key}", problem) from None


def _check_size(runs: int) -> None:
    fix = "Use fewer values or replicates."
    if runs > MAX_RUNS:
        product = "graphs x grid points x scenarios x replicates"
        problem = f"{product} is {runs:,}, past the limit of {MAX_RUNS:,}."
        raise SettingError("grid", f"{problem} {fix}")
    with blaming("grid"):
        check_memory(runs * _BYTES_PER_RUN, f"planning {runs:,} runs", fix)


def _axes(
    tables: Config | Uncertain, random_seed: int, check_points: Callable[[int], None]
) -> list[Axis]:
    """Return the axes of a grid, then of its `zip`, then of its `sample`, with ranges written out.

    `check_points` is given the number of their combinations, before anything large is made.
    """
    own, prefix = ("grid", "") if isinstance(tables, Config) else ("uncertain", "uncertain.")
    given = [{name: _axis(f"{own}.{name}", axis)} for name, axis in tables.grid.items()]
    for table in filter(None, tables.zip):
        given.append({name: _axis(f"{prefix}zip.{name}", axis) for name, axis in table.items()})
        if len({*map(len, given[-1].values())}) > 1:
            lengths = ", ".join(f"{name} has {len(axis)}" for name, axis in given[-1].items())
            problem = f"needs as many values for each parameter, but {lengths}."
            raise SettingError(f"{prefix}zip", problem)
    points = math.prod(max(map(len, axis.values())) for axis in given)
    check_points(points * (tables.sample.count if tables.sample else 1))
    written_out = [
        {name: [*each.values()] if isinstance(each, Range) else each for name, each in axis.items()}
        for axis in given
    ]
    return written_out + ([_sampled(tables.sample, random_seed, prefix)] if tables.sample else [])


def _check_scenarios(count: int) -> None:
    if count > MAX_SCENARIOS:
        raise SettingError(
            "uncertain",
            f"makes {count:,} scenarios, past the limit of {MAX_SCENARIOS:,}. Use fewer values, or "
            "cover the ranges with [uncertain.sample].",
        )


def axes(config: Config) -> list[Axis]:
    """Return the axes of [grid], then of [zip], then of [sample], with ranges written out."""
    _tables(config)
    runs_per_point = len(config.graphs) * config.replicates
    return _axes(config, config.random_seed, lambda points: _check_size(points * runs_per_point))


def _combinations(axes: list[Axis], fixed: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield each point of the grid, with the `fixed` values. The last axis varies fastest."""
    if not axes:
        yield dict(fixed)
        return
    rows = [*zip(*axes[-1].values(), strict=True)]
    for others in _combinations(axes[:-1], fixed):
        for row in rows:
            point = others.copy()
            point.update(zip(axes[-1], row))  # noqa: B905 (A keyword doubles the time.)
            yield point


class Grid:
    """The points of a config's grid, not yet checked. Axes that change the graph vary slowest.

    Attributes:
        scenarios: The values of the uncertain parameters in each. Without any, there are none.
    """

    def __init__(self, config: Config) -> None:
        self._config = config.model_copy(update={"params": cleaned(config.params)})
        self.axes = axes(config)
        self._uncertain_axes = _axes(_uncertain(config), config.random_seed, _check_scenarios)
        self.scenarios = [*_combinations(self._uncertain_axes, {})] if self._uncertain_axes else []
        self.uncertain = [name for axis in self._uncertain_axes for name in axis]

    def check_size(self, graphs: int) -> None:
        """Refuse too many runs. Only once the graphs are read is the size of a family known."""
        points = math.prod(len(next(iter(axis.values()))) for axis in self.axes)
        _check_size(graphs * points * max(len(self.scenarios), 1) * self._config.replicates)

    def values(self) -> Axis:
        """Return all the values that each parameter takes."""
        fixed = {name: [value] for name, value in self._config.params.items()}
        every_axis = [*self.axes, *self._uncertain_axes]
        return fixed | {name: axis[name] for axis in every_axis for name in axis}

    def graph_parameters(self, model: type[Settings]) -> list[str]:
        """Return the parameters that change a graph, unless the task has one so named."""
        given = _tables(self._config)
        return [
            name for name in given if is_graph_parameter(name) and name not in model.model_fields
        ]

    def _split(self, points: Iterable[dict[str, Any]], names: list[str]) -> list[Split]:
        """Return each point's values for the graph's parameters `names`, checked, and the rest."""
        generated = [*of_generator(dict.fromkeys(names))]
        if generated and not any(spec.sbm for spec in self._config.graphs.values()):
            raise SettingError(generated[0], "changes a generated graph, and no graph has `sbm`.")
        checked = graph_parameters(names)
        return [
            Split(dict(validate(checked, {name: point.pop(name) for name in names})), point)
            for point in map(dict, points)
        ]

    def variants(self, model: type[Settings]) -> list[Split]:
        """Return, for each graph to make, its own parameters and the task's fixed ones."""
        names = [name for name in self.graph_parameters(model) if name not in self.uncertain]
        if not names:
            return [Split({}, self._config.params)]
        outer = [axis for axis in self.axes if axis.keys() & names]
        return self._split(_combinations(outer, self._config.params), names)

    def split_scenarios(self, model: type[Settings]) -> list[Split]:
        """Return, for each scenario, what it says of the graph and of the task."""
        names = [name for name in self.graph_parameters(model) if name in self.uncertain]
        return self._split(self.scenarios, names) if self.scenarios else []

    def points(self, model: type[Settings], fixed: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Yield the task's parameters at each point of the axes that leave the graph as it is."""
        names = self.graph_parameters(model)
        return _combinations([axis for axis in self.axes if not axis.keys() & names], fixed)
