"""`cascade.spread`: how far given seed nodes spread."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, create_model

from sweep.task import (
    Cell,
    Input,
    Integer,
    Network,
    NodeId,
    Rows,
    Selection,
    Settings,
    Step,
    Table,
    Task,
    lazily,
    once_per_plan,
    selected_nodes,
    some_selected_nodes,
    step,
)
from sweep_tasks.cascade import sharing
from sweep_tasks.cascade.arrays import Sizes
from sweep_tasks.cascade.models.campaign import plan_campaign
from sweep_tasks.cascade.models.model import Cascade, CellParameters
from sweep_tasks.cascade.models.problem import (
    CAMPAIGN_FIELDS,
    MODEL_FIELDS,
    fields_of,
    plan_problem,
)
from sweep_tasks.cascade.models.registry import MODELS
from sweep_tasks.cascade.models.simulation.bit_parallel import simulator_memory
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Nodes
from sweep_tasks.numerics.estimates import mean_and_error

_SIZE_BINS = 50


class _Parameters(Settings):
    seed_nodes: Selection = Field(description="The nodes that start active, as ids or a filter.")
    simulations: Annotated[Integer, Field(ge=1, le=10**7)] = Field(
        10_240, description="The cascades that each replicate simulates."
    )
    observed: Selection | None = Field(
        None,
        description="The nodes that really adopted, as ids or a filter. The table predictions then "
        "says how well the cell foretells that. Default: none.",
    )
    max_node_rows: Annotated[Integer, Field(ge=0, le=2**32)] = Field(
        50_000,
        description="The most rows that a replicate has in the table node_reach. The likeliest "
        "nodes are kept.",
        exclude_if=lambda value: value == 50_000,  # From the cell's id.
    )


SpreadParameters = create_model(
    "SpreadParameters",
    __base__=Settings,
    **MODEL_FIELDS,
    **fields_of(_Parameters),
    **CAMPAIGN_FIELDS,
)

TABLES = {
    "spread": Table(
        "A row per cell and replicate: the mean number of active nodes, or their value, seeds "
        "included. `seeds` is their number, and `valued_nodes` that of the nodes that count.",
        {"replicate": int, "spread": float, "spread_se": float, "seeds": int, "valued_nodes": int},
    ),
    "node_reach": Table(
        "A row per node: the share of the cascades that reach it.",
        {"replicate": int, "node": NodeId, "probability": float},
    ),
    "curve": Table(
        "A row per round, from 0 for the seeds themselves: the spread once that round is over.",
        {"replicate": int, "round": int, "spread": float, "spread_se": float},
    ),
    "sizes": Table(
        "The distribution of sizes: the share of the cascades that end between `smallest` and "
        f"`largest`, both included. There are at most {_SIZE_BINS} ranges, and none is empty.",
        {"replicate": int, "smallest": float, "largest": float, "share": float},
    ),
    "predictions": Table(
        "With `observed`: how well the nodes' chances foretell who adopted, among the `nodes` that "
        "are neither seeds nor active. `error` is the mean squared error (Brier's score), and "
        "`constant_error` is that of giving everyone the share that adopted. `improvement` is the "
        "latter less the former.",
        {
            "replicate": int,
            "nodes": int,
            "adopted": float,
            "predicted": float,
            "error": float,
            "constant_error": float,
            "improvement": float,
            "improvement_se": float,
            "correlation": float,
        },
    ),
}


def _size_ranges(sizes: Sizes) -> dict[str, Any]:
    """Return a row for each size or, if there are many, for each of some equally wide ranges."""
    values, counts = np.unique(sizes, return_counts=True)
    starts = np.arange(len(values))
    if len(values) > _SIZE_BINS:
        width = (values[-1] - values[0]) / _SIZE_BINS
        if values.dtype.kind == "i":  # Ranges that held unequally many sizes would look jagged.
            width = np.floor(width) + 1
        ranges = np.minimum((values - values[0]) // width, _SIZE_BINS - 1)
        starts = np.flatnonzero(np.diff(ranges, prepend=-1))
    return {
        "smallest": values[starts].astype(float),
        "largest": np.maximum.reduceat(values, starts).astype(float),
        "share": np.add.reduceat(counts, starts) / len(sizes),
    }


def _prediction(chances: Floats, observed: Nodes, given: Nodes) -> dict[str, Any]:
    """Return the row of `predictions`. The nodes that are `given` as active prove nothing."""
    adopted = np.delete(np.bincount(observed, minlength=len(chances)), given)
    chances = np.delete(chances, given)
    if not len(chances):
        return {"nodes": 0}
    errors, of_constant = (adopted - chances) ** 2, (adopted - adopted.mean()) ** 2
    both_vary = np.ptp(adopted) and np.ptp(chances)
    return {
        "nodes": len(chances),
        "adopted": adopted.mean(),
        "predicted": chances.mean(),
        "error": errors.mean(),
        "constant_error": of_constant.mean(),
        **mean_and_error("improvement", of_constant - errors),
        "correlation": np.corrcoef(adopted, chances)[0, 1] if both_vary else None,
    }


@step("cascade.spread_rows", version=2, memory=simulator_memory)
def spread_rows(
    *,
    cascade: Cascade,
    seeds: Nodes,
    simulations: int,
    replicate: int,
    random_seed: int,
    observed: Nodes | None,
    max_node_rows: int,
) -> Rows:
    """Return the rows about one replicate's cascades."""
    course = cascade.simulator().course(seeds, simulations, generator([replicate, random_seed]))
    chances, (means, errors) = course.times_reached / simulations, course.by_round()
    likeliest = np.argsort(-chances, kind="stable")[:max_node_rows]
    listed: Rows = {
        "node_reach": {"node": likeliest, "probability": chances[likeliest]},
        "curve": {"round": np.arange(len(means)), "spread": means},
        "sizes": _size_ranges(course.sizes),
    }
    if simulations > 1:
        listed["curve"]["spread_se"] = errors
    rows: Rows = {
        name: {"replicate": np.full(len(next(iter(columns.values()))), replicate), **columns}
        for name, columns in listed.items()
    }
    spread = mean_and_error("spread", course.sizes)
    rows["spread"] = {"replicate": replicate, **spread, "seeds": len(seeds)}
    rows["spread"]["valued_nodes"] = cascade.valued_nodes
    if observed is not None:
        given = cascade.campaign.with_active(seeds)
        rows["predictions"] = {"replicate": replicate, **_prediction(chances, observed, given)}
    return rows


@step("cascade.mean_size", memory=simulator_memory)
def mean_size(
    *, cascade: Cascade, seeds: Nodes, simulations: int, random_seed: int
) -> dict[str, Any]:
    """Return the `spread` and `spread_se` of the first replicate, sooner and without the rest."""
    (sizes,) = cascade.simulator().sizes([seeds], simulations, generator([0, random_seed]))
    return mean_and_error("spread", sizes)


@once_per_plan
def _seeds(network: Network, selection: Selection) -> Input:
    return Input(some_selected_nodes(network, selection, "seed_nodes"))


@once_per_plan
def _observed(network: Network, selection: Selection) -> Input:
    return Input(selected_nodes(network, selection, "observed"))


def resolve(given: CellParameters, network: Network) -> CellParameters:
    # These are called so that a wrong id or column stops the run at once.
    _seeds(network, given.seed_nodes)
    plan_campaign(network, given)
    if given.observed:
        _observed(network, given.observed)
    return given.model_copy(update=MODELS.resolve(given.model, given, network))


def _arguments(network: Network, given: CellParameters, random_seed: int) -> dict[str, Any]:
    return {
        "cascade": plan_problem(network, given).cascade,
        "seeds": _seeds(network, given.seed_nodes),
        "simulations": given.simulations,
        "random_seed": random_seed,
    }


def plan_mean_size(network: Network, given: CellParameters, random_seed: int) -> Step:
    return mean_size(**_arguments(network, given, random_seed))


def plan(cell: Cell[CellParameters]) -> list[Step]:
    network, given = cell.network, cell.parameters
    arguments = _arguments(network, given, cell.random_seed)
    arguments["observed"] = _observed(network, given.observed) if given.observed else None
    return [
        spread_rows(**arguments, replicate=replicate, max_node_rows=given.max_node_rows)
        for replicate in range(cell.replicates)
    ]


TASK = Task(
    description="How far given seed nodes spread a cascade.",
    parameters=SpreadParameters,
    tables=TABLES,
    plan=plan,
    resolve=resolve,
    answer=lazily("sweep_tasks.cascade.spread_answer:answer"),
    report=lazily("sweep_tasks.cascade.spread_report:report"),
    sharing=sharing.SPREAD,
)
