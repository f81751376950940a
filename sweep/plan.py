"""From a config to the graph of steps that answers it. Planning computes and writes nothing."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweep import codec
from sweep.config import Config, read_config
from sweep.errors import SettingError, UserError
from sweep.grid import grid_points, naming_the_table
from sweep.inputs.load import load_network
from sweep.network import Network
from sweep.registry import find_task
from sweep.steps import Step
from sweep.task import Cell, Task


@dataclass(frozen=True, slots=True)
class Goal:
    """A cell, or a graph's own tables, with the steps that return its rows."""

    network: Network
    cell_id: str | None
    parameters: dict[str, Any]
    steps: Sequence[Step]


@dataclass(frozen=True)
class Plan:
    path: Path
    config: Config
    task: Task[Any]
    graphs: Sequence[Goal]
    cells: Sequence[Goal]

    @property
    def goals(self) -> list[Goal]:
        return [*self.graphs, *self.cells]

    def steps(self, skip: Callable[[Step], bool] = lambda _: False) -> list[Step]:
        return upstream((step for goal in self.goals for step in goal.steps), skip)

    def label(self, goal: Goal) -> str:
        """What sets a goal apart from the others."""
        values = {name: goal.parameters.get(name) for name in self.config.grid}
        shown = [f"{name}={value}" for name, value in values.items() if value is not None]
        return " ".join([goal.network.name, *shown])


def upstream(ends: Iterable[Step], skip: Callable[[Step], bool] = lambda _: False) -> list[Step]:
    """These steps and all that they need, once each and needs first, stopping at skipped ones."""
    seen: set[bytes] = set()
    ordered = []
    # A stack, not recursion: a pipeline of epochs can be thousands of steps deep.
    stack: list[tuple[Step | None, Any]] = [(None, iter(ends))]
    while stack:
        for need in stack[-1][1]:
            if need.key not in seen:
                seen.add(need.key)
                if isinstance(need, Step) and not skip(need):
                    stack.append((need, iter(need.needs)))
                    break
        else:
            if done := stack.pop()[0]:
                ordered.append(done)
    return ordered


def _plain(value: object) -> object:
    return value if value is None or isinstance(value, bool | int | float | str) else str(value)


def _cells(config: Config, task: Task[Any], network: Network, points: Sequence[Any]) -> list[Goal]:
    cells: dict[str, Goal] = {}
    for point in points:
        parameters = task.resolve(point, network)
        # Nulls are left out, so that a task can gain a parameter without renaming its cells.
        identity = [config.task, network.name, parameters.model_dump(exclude_none=True)]
        cell_id = codec.digest(json.dumps(identity, sort_keys=True).encode())[:8].hex()
        if cell_id not in cells:
            steps = task.plan(Cell(network, parameters, config.random_seed, config.replicates))
            columns = {name: _plain(value) for name, value in parameters}
            cells[cell_id] = Goal(network, cell_id, columns, steps)
    return list(cells.values())


def make_plan(path: Path) -> Plan:
    """Raises UserError, naming the file and the key, for any mistake in the config or its data."""
    try:
        config = read_config(path)
        task = find_task(config.task)
        points = grid_points(config, task.parameters)
        graphs, cells = [], []
        for name, spec in config.graphs.items():
            network = load_network(name, spec, path.parent, config.random_seed)
            with naming_the_table(config):
                cells += _cells(config, task, network, points)
            graphs.append(Goal(network, None, {}, task.plan_graph(network)))
    except SettingError as error:
        raise UserError(f"{path}: {error}") from None
    return Plan(path, config, task, graphs, cells)
