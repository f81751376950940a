"""`cascade.spread`: how far given seed nodes spread."""

import hashlib
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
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
    step,
)
from sweep_tasks.cascade.model import Cascade, Model
from sweep_tasks.cascade.problem import ModelParameters, plan_problem
from sweep_tasks.cascade.sampling import generator
from sweep_tasks.cascade.spread import Simulator, simulator_memory
from sweep_tasks.estimates import mean_and_error
from sweep_tasks.labels import label

_IDS_SHOWN = 5


class SeedNodes(Settings):
    ids: list[str]

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, given: Any) -> Any:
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


@lru_cache(maxsize=4)
def _cascade_of(network: Network, model: Model, p: float | None) -> Cascade:
    graph = network.edges.graph()
    return Cascade.of(graph, model, graph.weights if p is None else p)


def spread_now(network: Network, given: SpreadParameters, random_seed: int) -> dict[str, float]:
    """The first replicate, without a plan."""
    cascade = _cascade_of(network, given.model, resolve(given, network).p)
    seeds = network.numbers_of(given.seed_nodes.ids)
    return _spread(cascade, seeds, given.simulations, [0, random_seed])


def resolve(given: SpreadParameters, network: Network) -> SpreadParameters:
    return given.model_copy(update=given.resolved_p(network))


_numbers_of = lru_cache(maxsize=1024)(Network.numbers_of)


def plan(cell: Cell[SpreadParameters]) -> list[Step]:
    given = cell.parameters
    with blaming("seed_nodes"):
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
    rows = read("spread").sort_by([("spread", "descending")])[:5].to_pylist()
    return [
        f"Spread {row['spread']:,.1f} +- {row['spread_se'] or 0:.2g} at "
        + label(row, ["graph", "model", "p", "seed_nodes"])
        for row in rows
    ]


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
)
