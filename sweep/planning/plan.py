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
from sweep.inputs.load import ParsedFiles, load_networks
from sweep.networks.network import Network
from sweep.planning.registry import find_task
from sweep.planning.user_task import user_task
from sweep.results.folder import ResultsFolder
from sweep.task import Cell, Task
from sweep.user.dependencies import Ledger
from sweep.user.function_objects import name_functions
from sweep.user.user_code import LoadedFunction, load_function, names_a_function

# A window ends at this many steps, once it has enough cells to fill the lanes of a call.
WINDOW_STEPS, WINDOW_CELLS = 40_000, 256
_MOST_WINDOW_STEPS = 400_000
# Past the first window, one cell in this many is planned early, for its errors. It is a prime, so
# that these cells meet every value of a short axis.
_TRIAL_STRIDE = 101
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

    def __init__(self, source: ConfigSource | Path, folder: ResultsFolder | None = None) -> None:
        """`folder` knows the graph files that were parsed before, and what functions have read."""
        self.source = source = config_from(source) if isinstance(source, Path) else source
        self.name = Path(source.name).name
        self.parsed = ParsedFiles(folder.open_parsed_files() if folder else None)
        self.ledger = folder.open_ledger() if folder else Ledger()
        self._cache = PlanCache()
        self.functions: dict[str, LoadedFunction] = {}
        with self._naming_the_file():
            content, self._function_objects = name_functions(source.content)
            self.config = validate(Config, content)
            self.task, self.grid = self._task_and_grid()
            with naming_the_table(self.config):
                self._networks_with_fixed = [*self._networks_and_fixed_values()]
                self.networks = [
                    *dict.fromkeys(network for network, _ in self._networks_with_fixed)
                ]
                self.grid.check_size(len({network.name for network in self.networks}))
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

    def _load(self, reference: str) -> LoadedFunction:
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
            return task, Grid(self.config)
        grid = Grid(self.config)
        with blaming("task"):
            return user_task(name, self._load(name), grid.values()), grid

    def _networks_and_fixed_values(self) -> Iterator[tuple[Network, dict[str, Any]]]:
        """Yield each network, with the parameters that stay fixed while the inner axes vary."""
        variants = self.grid.variants(self.task.parameters)
        folder, seed = self.source.folder, self.config.random_seed
        # So that most mistakes show before a large graph is read.
        validate(self.task.parameters, next(self.grid.points(self.task.parameters, variants[0][1])))
        check_memory_of_draws(self.config.graphs, [variant for variant, _ in variants])
        for name, spec in self.config.graphs.items():
            loaded: dict[tuple[Any, ...], list[Network]] = {}
            for variant, fixed in variants:
                own = variant if spec.sbm else {}
                if (key := tuple(own.values())) not in loaded:
                    loaded[key] = load_networks(name, spec, folder, seed, self.parsed, own)
                for network in loaded[key]:
                    if network.summary and not self.task.takes_summaries:
                        problem = f"{self.config.task} needs a network's edges."
                        raise SettingError(f"graphs.{name}.summary", problem)
                    yield network, fixed

    def _points(self) -> Iterator[tuple[Network, dict[str, Any]]]:
        for network, fixed in self._networks_with_fixed:
            yield from zip(itertools.repeat(network), self.grid.points(self.task.parameters, fixed))

    def _resolved(self, network: Network, point: dict[str, Any]) -> Settings:
        return self._cache.call(self.task.resolve, validate(self.task.parameters, point), network)

    def _steps(self, network: Network, parameters: Settings) -> Sequence[Step]:
        seed = seed_of_draw(self.config.random_seed, network.variant.get(DRAW, 0))
        cell = Cell(network, parameters, seed, self.config.replicates, self._load)
        return self._cache.call(self.task.plan, cell)

    def _identify_cells(self) -> "array[int]":
        """Check every grid point, and return each one's cell id, or 0 if it repeats a cell."""
        ids, seen = array("Q"), set()
        for position, (network, point) in enumerate(self._points()):
            parameters = self._resolved(network, point)
            # Nulls are left out, so that a task can gain a parameter without renaming its cells.
            identity: list[Any] = [
                self.config.task,
                network.name,
                parameters.model_dump(exclude_none=True),
            ]
            if network.variant:
                identity.append(network.variant)
            number = int.from_bytes(codec.digest(_IDENTITY(identity).encode())[:8])
            ids.append(0 if number in seen else number)
            seen.add(number)
            if position > WINDOW_CELLS and not position % _TRIAL_STRIDE:
                self._steps(network, parameters)
        return ids

    def _cell(self, position: int, network: Network, point: dict[str, Any], how: _Planning) -> Goal:
        parameters = self._resolved(network, point)
        cell_id, values = f"{self._ids[position]:016x}", vars(parameters)
        if how is _Planning.SKIP:
            return Goal(network, cell_id, values, (), is_planned=False)
        try:
            return Goal(network, cell_id, values, self._steps(network, parameters))
        except Exception as error:
            if how is _Planning.RAISE:
                raise
            failure = Failure("planning", describe_error(error), traceback.format_exc())
            return Goal(network, cell_id, values, (), is_planned=False, failure=failure)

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
                    add(Goal(network, None, {}, self._cache.call(self.task.plan_graph, network)))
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
