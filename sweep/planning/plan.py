"""From a config to the graph of steps that answers it. Planning computes and writes nothing.

A large plan is made a *window* of cells at a time, so that the driver never holds all of it.
"""

import itertools
import json
import math
import time
import traceback
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from sweep.config.config import Config, ConfigSource, config_from
from sweep.config.graph_axes import DRAW, check_memory_of_draws
from sweep.config.grid import Grid, naming_the_table, varying
from sweep.core import codec
from sweep.core.cell_labels import describe
from sweep.core.errors import SettingError, UserError, blaming, describe_error
from sweep.core.plan_cache import PlanCache
from sweep.core.settings import Settings, validate
from sweep.core.steps import Step, upstream
from sweep.core.streams import seed_of_draw
from sweep.execution.batch import Failure
from sweep.inputs.load import ParsedFiles
from sweep.networks.network import Network
from sweep.planning.networks import Networks
from sweep.planning.registry import find_task
from sweep.planning.scenarios import plan_means, task_for_scenarios
from sweep.planning.user_task import user_task
from sweep.results.folder import ResultsFolder
from sweep.task import Cell, Hedge, HedgedSteps, Scenario, Task
from sweep.user.dependencies import Ledger
from sweep.user.function_objects import name_functions
from sweep.user.user_code import LoadedFunction, load_function, names_a_function

# A window ends at this many steps, once it has enough cells to fill the lanes of a call.
WINDOW_STEPS, WINDOW_CELLS = 40_000, 256
_MOST_WINDOW_STEPS = 400_000
# Past the first window, one cell in this many is planned early, for its errors. It is a prime, so
# that these cells meet every value of a short axis.
_TRIAL_STRIDE = 101
# This many checked settings are kept, so that planning their cells need not check them again.
_KEPT_SETTINGS = 50_000
_IDENTITY = json.JSONEncoder(sort_keys=True, default=str).encode


class _Planning(Enum):
    """What becomes of a cell's steps, and of an error while they are planned."""

    RAISE = auto()
    FAIL_ALONE = auto()
    SKIP = auto()


class Goal(NamedTuple):
    """A cell, or a graph's own tables, with the steps that return its rows."""

    network: Network
    cell_id: str | None
    parameters: dict[str, Any]
    steps: Sequence[Step]
    is_planned: bool = True  # If not, it has no steps: planning it failed, or the run has stopped.
    failure: Failure | None = None
    # A cell with scenarios divides its steps among parts: one for the plan, and then one for each.
    parts: Sequence["Goal"] = ()
    scenario: int | None = None  # The number of such a part's scenario.


class _Setting(NamedTuple):
    """A network with resolved parameters: a cell without scenarios, or one scenario of a cell."""

    network: Network
    parameters: Settings


class _HedgeAlone(Settings):
    hedge: Hedge


def _identity(setting: _Setting) -> list[Any]:
    # Nulls are left out, so that a task can gain a parameter without renaming its cells.
    parameters, variant = setting.parameters.model_dump(exclude_none=True), setting.network.variant
    return [parameters, variant] if variant else [parameters]


def _common_values(settings: Sequence[_Setting]) -> dict[str, Any]:
    """Return the values of a cell's parameters, with None where its scenarios differ."""
    values = vars(settings[0].parameters)
    for setting in settings[1:]:
        other = vars(setting.parameters)
        values = {name: value if other[name] == value else None for name, value in values.items()}
    return values


@dataclass(frozen=True, eq=False)
class Window:
    """Cells that are planned together, with all the steps that they need."""

    number: int
    goals: Sequence[Goal]
    steps: Sequence[Step]  # All that the goals need.
    end: int  # The position of the next window's first grid point.

    @property
    def cells(self) -> list[Goal]:
        return [goal for goal in self.goals if goal.cell_id]

    def ends(self) -> Iterator[Step]:
        return (step for goal in self.goals for step in goal.steps)


class Plan:
    """The cells of a config. Making it raises UserError for a mistake, naming the file and key."""

    def __init__(
        self,
        source: ConfigSource | Path,
        folder: ResultsFolder | None = None,
        with_cells: bool = True,
    ) -> None:
        """`folder` knows the graph files that were parsed before, and what functions have read.

        Unless it is made `with_cells`, a plan has only its task and networks until `list_cells`.
        """
        self.source = source = config_from(source) if isinstance(source, Path) else source
        self.name = Path(source.name).name
        self.parsed = ParsedFiles(folder.open_parsed_files() if folder else None)
        self.ledger = folder.open_ledger() if folder else Ledger()
        self._cache = PlanCache()
        self._checked_settings: dict[int, list[_Setting]] = {}  # By grid point.
        self.functions: dict[str, LoadedFunction] = {}
        with self._naming_the_file():
            content, self._function_objects = name_functions(source.content)
            self.config = validate(Config, content)
            self.task, self.grid = self._task_and_grid()
            self._variants = Networks(self.config, source.folder, self.parsed)
            with naming_the_table(self.config):
                if self.grid.scenarios:
                    self.task = task_for_scenarios(self.task, self.config.task, self.grid)
                self._scenarios = self.grid.split_scenarios(self.task.parameters)
                self._networks_with_fixed = [*self._networks_and_fixed_values()]
                of_cells = dict.fromkeys(network for network, _ in self._networks_with_fixed)
                self.networks = [each for own in of_cells for each in self._with_scenarios(own)]
                self.grid.check_size(len({network.name for network in self.networks}))
        if with_cells:
            self.list_cells()

    def list_cells(self) -> None:
        """Check every cell, and plan the first window."""
        with self._naming_the_file(), naming_the_table(self.config):
            self._ids = self._identify_cells()  # By grid point; 0 for a repeat.
        self.cell_count = len(self._ids) - self._ids.count(0)
        self._first: Window | None = next(self._windows_from(0, 0, math.inf))
        self.is_one_window = len(self._first.cells) == self.cell_count
        self.packages = {step.kind.__module__.partition(".")[0] for step in self._first.steps}

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except SettingError as error:
            raise UserError(f"{self.source.name}: {error}") from None

    def load(self, reference: str) -> LoadedFunction:
        """Return the user's function that the config names so."""
        if reference not in self.functions:
            given = self._function_objects.get(reference)
            self.functions[reference] = load_function(
                reference, self.source.folder, self.ledger, given
            )
        return self.functions[reference]

    def _task_and_grid(self) -> tuple[Task[Any], Grid]:
        name = self.config.task
        if not names_a_function(name):
            task = find_task(name)
            if "replicates" not in self.config.model_fields_set:
                self.config = self.config.model_copy(update={"replicates": task.replicates})
            if task.hedging and (implied := task.hedging.implied(self.config.params)):
                given = Grid(self.config).values()
                axes = {name: values for name, values in implied.items() if name not in given}
                self.config = self.config.model_copy(
                    update={"uncertain": self.config.uncertain | axes}
                )
            return task, Grid(self.config)
        grid = Grid(self.config)
        with blaming("task"):
            return user_task(name, self.load(name), grid.values()), grid

    def _networks_and_fixed_values(self) -> Iterator[tuple[Network, dict[str, Any]]]:
        """Yield each network, with the parameters that stay fixed while the inner axes vary."""
        variants = self.grid.variants(self.task.parameters)
        # So that most mistakes show before a large graph is read.
        first = next(self.grid.points(self.task.parameters, variants[0].of_task))
        self._checked(first | (self._scenarios[0].of_task if self._scenarios else {}))
        changes = [scenario.of_graph for scenario in self._scenarios] or [{}]
        check_memory_of_draws(
            self.config.graphs, [each.of_graph | change for each in variants for change in changes]
        )
        for name in self.config.graphs:
            for variant, fixed in variants:
                for network in self._variants.of_entry(name, variant):
                    if network.summary and not self.task.takes_summaries:
                        problem = f"{self.config.task} needs a network's edges."
                        raise SettingError(f"graphs.{name}.summary", problem)
                    yield network, fixed

    def _with_scenarios(self, network: Network) -> list[Network]:
        """Return the networks that the rows of a cell on this one are about."""
        others = [self._variants.changed(network, each.of_graph) for each in self._scenarios]
        if not self.task.hedging:
            return [*dict.fromkeys(others or [network])]
        if not all(other.ids.equals(network.ids) for other in others):
            raise SettingError(
                "uncertain",
                f"the scenarios keep different nodes of graph {network.name!r}, so no one plan "
                "fits them all. Remove `largest_component`.",
            )
        return [*dict.fromkeys([network, *others])]

    def _points(self) -> Iterator[tuple[Network, dict[str, Any]]]:
        for network, fixed in self._networks_with_fixed:
            yield from zip(itertools.repeat(network), self.grid.points(self.task.parameters, fixed))

    def _checked(self, point: dict[str, Any]) -> Settings:
        model = self.task.parameters
        if self._scenarios and self.task.hedging:
            point = {"hedge": "worst"} | point
        elif "hedge" in point and (self.task.hedging or "hedge" not in model.model_fields):
            validate(_HedgeAlone, {"hedge": point["hedge"]})
            point = {name: value for name, value in point.items() if name != "hedge"}  # No effect.
        return validate(model, point)

    def _setting(self, network: Network, point: dict[str, Any]) -> _Setting:
        return _Setting(network, self._cache.call(self.task.resolve, self._checked(point), network))

    def _settings(self, network: Network, point: dict[str, Any]) -> list[_Setting]:
        """Return a cell's one setting, or one for each of its scenarios that repeats no other."""
        if not self._scenarios:
            return [self._setting(network, point)]
        settings = [
            self._setting(self._variants.changed(network, of_graph), point | of_task)
            for of_graph, of_task in self._scenarios
        ]
        return [*{_IDENTITY(_identity(each)): each for each in settings}.values()]

    def _as_cell(self, network: Network, parameters: Settings) -> Cell[Any]:
        seed = seed_of_draw(self.config.random_seed, network.variant.get(DRAW, 0))
        return Cell(network, parameters, seed, self.config.replicates, self.load)

    def _steps(self, setting: _Setting) -> Sequence[Step]:
        return self._cache.call(self.task.plan, self._as_cell(*setting))

    def _steps_with_scenarios(self, network: Network, settings: list[_Setting]) -> HedgedSteps:
        if not self.task.hedging:
            each_alone = map(self._steps, settings)
            return HedgedSteps((), [[*own, plan_means(self.task, own)] for own in each_alone])
        scenarios = [
            Scenario(
                planning=self._as_cell(self._variants.changed(own, {}, guess=1), parameters),
                scoring=self._as_cell(own, parameters),
            )
            for own, parameters in settings
        ]
        return self._cache.call(self.task.hedging.plan, network, scenarios)

    def _planned(self, cell: Goal, settings: list[_Setting]) -> Goal:
        """Return the cell with its steps."""
        if not self._scenarios:
            return cell._replace(steps=self._steps(settings[0]), is_planned=True)
        of_plan, by_scenario = self._steps_with_scenarios(cell.network, settings)
        parts = [cell._replace(steps=of_plan)] + [
            Goal(network, cell.cell_id, vars(parameters), steps, scenario=number)
            for number, ((network, parameters), steps) in enumerate(
                zip(settings, by_scenario, strict=True)
            )
        ]
        steps = {step.key: step for part in parts for step in part.steps}
        return cell._replace(steps=[*steps.values()], is_planned=True, parts=parts)

    def _identify_cells(self) -> "array[int]":
        """Check every grid point, and return each one's cell id, or 0 if it repeats a cell."""
        ids, seen = array("Q"), set()
        most_kept = _KEPT_SETTINGS / max(len(self._scenarios), 1)
        for position, (network, point) in enumerate(self._points()):
            settings = self._settings(network, point)
            own = [*map(_identity, settings)] if self._scenarios else _identity(settings[0])
            identity = [self.config.task, network.name, *own]
            number = int.from_bytes(codec.digest(_IDENTITY(identity).encode())[:8])
            ids.append(0 if number in seen else number)
            seen.add(number)
            if ids[-1] and position < most_kept:
                self._checked_settings[position] = settings
            if position > WINDOW_CELLS and not position % _TRIAL_STRIDE:
                self._planned(Goal(network, None, {}, ()), settings)
        return ids

    def _cell(self, position: int, network: Network, point: dict[str, Any], how: _Planning) -> Goal:
        settings = self._checked_settings.pop(position, None) or self._settings(network, point)
        cell_id = f"{self._ids[position]:016x}"
        cell = Goal(network, cell_id, _common_values(settings), (), is_planned=False)
        if how is _Planning.SKIP:
            return cell
        try:
            return self._planned(cell, settings)
        except Exception as error:
            if how is _Planning.RAISE:
                raise
            failure = Failure("planning", describe_error(error), traceback.format_exc())
            return cell._replace(failure=failure)

    def _windows_from(self, number: int, start: int, deadline: float) -> Iterator[Window]:
        goals, steps, seen = list[Goal](), list[Step](), set[bytes]()
        points = itertools.islice(enumerate(self._points()), start, None)
        started = math.ceil(start * len(self._networks_with_fixed) / len(self._ids))
        begun = {network for network, _ in self._networks_with_fixed[:started]}

        def add(goal: Goal) -> None:
            goals.append(goal)
            steps.extend(upstream(goal.steps, seen=seen))

        with self._naming_the_file(), naming_the_table(self.config):
            for position, (network, point) in points:
                if not self._ids[position]:
                    continue
                enough = len(steps) >= WINDOW_STEPS and len(goals) >= WINDOW_CELLS
                if enough or max(len(steps), len(goals)) >= _MOST_WINDOW_STEPS:
                    yield Window(number, goals, steps, position)
                    number, goals, steps, seen = number + 1, [], [], set()
                if network not in begun:
                    begun.add(network)
                    for each in self._with_scenarios(network):
                        add(Goal(each, None, {}, self._cache.call(self.task.plan_graph, each)))
                # The first window is planned before any work, so a mistake in it can stop the run.
                how = _Planning.FAIL_ALONE if number else _Planning.RAISE
                if time.monotonic() > deadline:
                    how = _Planning.SKIP
                add(self._cell(position, network, point, how))
        if goals:
            yield Window(number, goals, steps, len(self._ids))

    def windows(
        self, number: int = 0, start: int = 0, seconds: float = math.inf
    ) -> Iterator[Window]:
        """Yield all of them, or those from the one of that `number`, which has that `start`.

        After that many `seconds`, cells are only listed and not planned.
        """
        if self._first and not number:
            number, start = 1, self._first.end
            held, self._first = [self._first], None
            yield held.pop()  # So that nothing here keeps it alive.
        if start < len(self._ids):
            yield from self._windows_from(number, start, time.monotonic() + seconds)

    def label(self, network: Network, parameters: dict[str, Any]) -> str:
        """Return what sets a goal apart from the others."""
        row = {**network.variant, **parameters, "graph": network.name}
        return describe(row, ["graph", *varying(self.config)], digits=12)
