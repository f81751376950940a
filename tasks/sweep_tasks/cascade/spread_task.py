"""`cascade.spread`: how far given seed nodes spread."""

import hashlib
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow.compute as pc
from pydantic import Field, model_validator

from sweep.task import (
    Cell,
    Integer,
    Network,
    Reader,
    Rows,
    Settings,
    Step,
    Table,
    Task,
    blaming,
    once_per_plan,
    step,
)
from sweep_tasks.cascade import sharing
from sweep_tasks.cascade.models.model import Cascade, Model
from sweep_tasks.cascade.models.problem import ModelParameters, plan_problem
from sweep_tasks.cascade.models.sampling import generator
from sweep_tasks.cascade.models.spread import Simulator, simulator_memory
from sweep_tasks.labels import label
from sweep_tasks.numerics.estimates import mean_and_error

_IDS_SHOWN = _CELLS_SHOWN = 5


class SeedNodes(Settings):
    ids: list[str]

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, given: Any) -> Any:
        given = [given] if type(given) in (int, str) else given
        if not (isinstance(given, list) and given and {*map(type, given)} <= {int, str}):
            raise ValueError(f'should be a list of node ids, such as [4, "Ann"], not {given!r}.')
        return {"ids": sorted({str(each) for each in given}, key=lambda id_: (len(id_), id_))}

    def __str__(self) -> str:
        if len(self.ids) <= _IDS_SHOWN:
            return ", ".join(self.ids)
        return f"{len(self.ids)} nodes#{hashlib.sha256(repr(self.ids).encode()).hexdigest()[:8]}"


class SpreadParameters(ModelParameters):
    seed_nodes: SeedNodes = Field(description="The ids of the nodes that start active.")
    simulations: Annotated[Integer, Field(ge=1, le=10**7)] = Field(
        10_240, description="Cascades per replicate."
    )


def _spread(
    cascade: Cascade, seeds: list[int], simulations: int, seed: list[int]
) -> dict[str, float]:
    (sizes,) = Simulator(cascade).sizes([np.array(seeds, np.uint32)], simulations, generator(seed))
    return {name: float(value) for name, value in mean_and_error("spread", sizes).items()}


@step("cascade.spread_rows", memory=simulator_memory)
def spread_rows(
    *, cascade: Cascade, seeds: list[int], simulations: int, replicate: int, random_seed: int
) -> Rows:
    columns = _spread(cascade, seeds, simulations, [replicate, random_seed])
    return {"spread": {"replicate": replicate, **columns}}


# For each graph that a caller still holds, its last cascade, which the next call may use again.
_last_cascade = WeakKeyDictionary[Network, tuple[tuple[Model, float | None], Cascade]]()


def _cascade_of(network: Network, model: Model, p: float | None) -> Cascade:
    if network not in _last_cascade or _last_cascade[network][0] != (model, p):
        graph = network.edges.graph()
        cascade = Cascade.of(graph, model, graph.weights if p is None else p)
        _last_cascade[network] = ((model, p), cascade)
    return _last_cascade[network][1]


def spread_now(network: Network, given: SpreadParameters, random_seed: int) -> dict[str, float]:
    """The first replicate, without a plan."""
    cascade = _cascade_of(network, given.model, given.resolved_p(network)["p"])
    seeds = network.numbers_of(given.seed_nodes.ids)
    return _spread(cascade, seeds, given.simulations, [0, random_seed])


@once_per_plan
def _numbers_of(network: Network, ids: tuple[str, ...]) -> list[int]:
    with blaming("seed_nodes"):
        return network.numbers_of(ids)


def resolve(given: SpreadParameters, network: Network) -> SpreadParameters:
    _numbers_of(network, tuple(given.seed_nodes.ids))  # So that a wrong id stops the run at once.
    return given.model_copy(update=given.resolved_p(network))


def plan(cell: Cell[SpreadParameters]) -> list[Step]:
    given = cell.parameters
    seeds = _numbers_of(cell.network, tuple(given.seed_nodes.ids))
    return [
        spread_rows(
            cascade=plan_problem(cell.network, given.model, given.p).cascade,
            seeds=seeds,
            simulations=given.simulations,
            replicate=replicate,
            random_seed=cell.random_seed,
        )
        for replicate in range(cell.replicates)
    ]


def summarise(read: Reader) -> list[str]:
    """The replicates of a cell are pooled, or the luckiest of them would be shown."""
    names = ["graph", "model", "p", "seed_nodes"]
    rows = read("spread")
    rows = rows.append_column("variance", pc.power(rows["spread_se"], 2))
    figures = [("spread", "mean"), ("spread", "count"), ("variance", "sum")]
    cells = rows.group_by(["cell_id", *names], use_threads=False).aggregate(figures)
    lines = []
    for cell in cells.sort_by([("spread_mean", "descending")])[:_CELLS_SHOWN].to_pylist():
        variance, count = cell["variance_sum"], cell["spread_count"]
        error = "" if variance is None else f" +- {np.sqrt(variance) / count:.2g}"
        lines.append(f"Spread {cell['spread_mean']:,.1f}{error} at {label(cell, names)}")
    return lines


TASK = Task(
    description="How far given seed nodes spread a cascade.",
    parameters=SpreadParameters,
    tables={
        "spread": Table(
            "A row per cell and replicate: the mean number of active nodes, seeds included.",
            {"replicate": int, "spread": float, "spread_se": float},
        )
    },
    plan=plan,
    resolve=resolve,
    summarise=summarise,
    sharing=sharing.SPREAD,
)
