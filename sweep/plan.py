"""From a config to the graph of steps that answers it. Planning computes and writes nothing."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweep import codec
from sweep.config import Config, ConfigSource, config_from
from sweep.errors import SettingError, UserError, blaming
from sweep.grid import axes, grid_points, naming_the_table, varying
from sweep.inputs.load import ParsedFiles, load_network
from sweep.network import Network
from sweep.registry import find_task
from sweep.settings import validate
from sweep.steps import Step
from sweep.store import Store
from sweep.task import Cell, FunctionLoader, Task
from sweep.user_code import LoadedFunction, load_function, names_a_function
from sweep.user_task import user_task


@dataclass(frozen=True, slots=True)
class Goal:
    """A cell, or a graph's own tables, with the steps that return its rows."""

    network: Network
    cell_id: str | None
    parameters: dict[str, Any]
    steps: Sequence[Step]


@dataclass(frozen=True)
class Plan:
    name: str
    config: Config
    task: Task[Any]
    graphs: Sequence[Goal]
    cells: Sequence[Goal]
    parsed: ParsedFiles
    code_hashes: dict[str, str]  # Of the users' functions that it calls.

    @property
    def goals(self) -> list[Goal]:
        return [*self.graphs, *self.cells]

    def steps(self, skip: Callable[[Step], bool] = lambda _: False) -> list[Step]:
        return upstream((step for goal in self.goals for step in goal.steps), skip)

    def label(self, goal: Goal) -> str:
        """What sets a goal apart from the others."""
        given = {**goal.network.variant, **goal.parameters}
        values = {name: given.get(name) for name in varying(self.config)}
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


def _cells(
    config: Config, task: Task[Any], network: Network, points: Sequence[Any], load: FunctionLoader
) -> list[Goal]:
    cells: dict[str, Goal] = {}
    for point in points:
        parameters = task.resolve(point, network)
        # Nulls are left out, so that a task can gain a parameter without renaming its cells.
        identity: list[Any] = [config.task, network.name, parameters.model_dump(exclude_none=True)]
        identity += [network.variant] if network.variant else []
        cell_id = codec.digest(json.dumps(identity, sort_keys=True, default=str).encode())[:8].hex()
        if cell_id not in cells:
            steps = task.plan(
                Cell(network, parameters, config.random_seed, config.replicates, load)
            )
            cells[cell_id] = Goal(network, cell_id, dict(parameters), steps)
    return list(cells.values())


def _task(config: Config, load: FunctionLoader) -> Task[Any]:
    if not names_a_function(config.task):
        return find_task(config.task)
    given = {name: [value] for name, value in config.params.items()}
    for axis in axes(config):
        given |= axis
    with blaming("task"):
        return user_task(config.task, load(config.task), given)


def make_plan(source: ConfigSource | Path, parsed_files: Store | None = None) -> Plan:
    """Raises UserError, naming the file and the key, for any mistake in the config or its data."""
    source = config_from(source) if isinstance(source, Path) else source
    parsed = ParsedFiles(parsed_files)
    functions: dict[str, LoadedFunction] = {}

    def load(reference: str) -> LoadedFunction:
        if reference not in functions:
            functions[reference] = load_function(reference, source.folder)
        return functions[reference]

    try:
        config = validate(Config, source.content)
        task = _task(config, load)
        points = [*grid_points(config, task.parameters)]
        graphs, cells = [], []
        for name, spec in config.graphs.items():
            by_variant = defaultdict(list)
            for variant, point in points:
                by_variant[tuple(variant.items()) if spec.sbm else ()].append(point)
            for items, own_points in by_variant.items():
                with naming_the_table(config):
                    network = load_network(
                        name, spec, source.folder, config.random_seed, parsed, dict(items)
                    )
                    if network.summary and not task.takes_summaries:
                        raise SettingError(
                            f"graphs.{name}.summary", f"{config.task} needs a network's edges."
                        )
                    cells += _cells(config, task, network, own_points, load)
                graphs.append(Goal(network, None, {}, task.plan_graph(network)))
    except SettingError as error:
        raise UserError(f"{source.name}: {error}") from None
    hashes = {reference: loaded.input.key.hex() for reference, loaded in functions.items()}
    return Plan(Path(source.name).name, config, task, graphs, cells, parsed, hashes)
