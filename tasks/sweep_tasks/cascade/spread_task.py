"""`cascade.spread`: how far given seed nodes spread."""

import hashlib
from typing import Annotated, Any

import numpy as np
from pydantic import Field, create_model, model_validator

from sweep.task import (
    Cell,
    Integer,
    Network,
    Rows,
    Settings,
    Step,
    Table,
    Task,
    blaming,
    lazily,
    once_per_plan,
    step,
)
from sweep_tasks.cascade import sharing
from sweep_tasks.cascade.models.model import Cascade, CellParameters
from sweep_tasks.cascade.models.problem import MODEL_FIELDS, plan_problem
from sweep_tasks.cascade.models.registry import MODELS
from sweep_tasks.cascade.models.simulation.bit_parallel import simulator_memory
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.estimates import mean_and_error

_IDS_SHOWN = 5


class SeedNodes(Settings):
    """A set of node ids. In a table, a long one appears as its size and a hash."""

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


SpreadParameters = create_model(
    "SpreadParameters",
    __base__=Settings,
    **MODEL_FIELDS,
    seed_nodes=(SeedNodes, Field(description="The ids of the nodes that start active.")),
    simulations=(
        Annotated[Integer, Field(ge=1, le=10**7)],
        Field(10_240, description="The cascades that each replicate simulates."),
    ),
)


@step("cascade.spread_rows", memory=simulator_memory)
def spread_rows(
    *, cascade: Cascade, seeds: list[int], simulations: int, replicate: int, random_seed: int
) -> Rows:
    """Return the row with the seeds' mean cascade size, and its standard error."""
    rng = generator([replicate, random_seed])
    (sizes,) = cascade.simulator().sizes([np.array(seeds, np.uint32)], simulations, rng)
    return {"spread": {"replicate": replicate, **mean_and_error("spread", sizes)}}


@once_per_plan
def _numbers_of(network: Network, ids: tuple[str, ...]) -> list[int]:
    with blaming("seed_nodes"):
        return network.numbers_of(ids)


def resolve(given: CellParameters, network: Network) -> CellParameters:
    _numbers_of(network, tuple(given.seed_nodes.ids))  # So that a wrong id stops the run at once.
    return given.model_copy(update=MODELS.resolve(given.model, given, network))


def plan_replicate(
    network: Network, given: CellParameters, replicate: int, random_seed: int
) -> Step:
    return spread_rows(
        cascade=plan_problem(network, given).cascade,
        seeds=_numbers_of(network, tuple(given.seed_nodes.ids)),
        simulations=given.simulations,
        replicate=replicate,
        random_seed=random_seed,
    )


def plan(cell: Cell[CellParameters]) -> list[Step]:
    return [
        plan_replicate(cell.network, cell.parameters, replicate, cell.random_seed)
        for replicate in range(cell.replicates)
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
    answer=lazily("sweep_tasks.cascade.spread_answer:answer"),
    sharing=sharing.SPREAD,
)
