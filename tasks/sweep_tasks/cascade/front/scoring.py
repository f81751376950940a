"""The steps that score a front on fresh cascades, and make its rows."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from sweep.task import Partition, Rows, step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.simulation.bit_parallel import simulator_memory
from sweep_tasks.cascade.objectives.cost import COST
from sweep_tasks.cascade.objectives.objective import Simulated
from sweep_tasks.cascade.objectives.registry import FURTHER_GAINS, OBJECTIVES
from sweep_tasks.cascade.objectives.spread import SPREAD
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Nodes
from sweep_tasks.numerics.estimates import mean_and_error

Columns = dict[str, NDArray[Any]]


class Scored(TypedDict):
    """A front that has been scored, with its sets in order of size or cost."""

    positions: Nodes  # Of the scored sets among those found.
    points: Columns  # Their columns in the table.
    hypervolume: float
    hypervolume_se: float | None
    nodes: int


def _simulate(
    cascade: Cascade,
    sets: list[Nodes],
    simulations: int,
    rng: np.random.Generator,
    costs: Floats | None,
    blocks: Partition | None,
) -> Simulated:
    simulator = cascade.simulator()
    if not blocks:
        return Simulated(sets, simulator.sizes(sets, simulations, rng), costs)
    reach = simulator.sizes_by_block(sets, simulations, rng, blocks["of_node"])
    block_sizes = np.bincount(blocks["of_node"])
    return Simulated(
        sets, reach.sizes, costs, reach.means / block_sizes, reach.errors / block_sizes
    )


def _further_gains(columns: Columns) -> list[Floats]:
    """Return the values of the objectives besides size and spread that this front has."""
    return [columns[gain.name] for gain in FURTHER_GAINS if gain.name in columns]


@step("cascade.score", version=2, memory=simulator_memory)
def score(
    *,
    cascade: Cascade,
    found: Found,
    simulations: int,
    fraction: float,
    points: int,
    seed: list[int],
    costs: Floats | None = None,
    limit: float | None = None,
    blocks: Partition | None = None,
) -> Scored:
    """Measure every objective for at most `points` of the sets found, and their hypervolume.

    The hypervolume runs up to `fraction` of the nodes or, with `costs`, up to the budget `limit`.
    """
    nodes, all_sets = cascade.graph.nodes, fronts.unpack(found["sets"])
    positions = fronts.thin(len(all_sets), points)
    sets = [all_sets[position] for position in positions]
    simulated = _simulate(cascade, sets, simulations, generator(seed), costs, blocks)
    columns: Columns = {"k": found["sets"]["sizes"][positions]}
    for objective in OBJECTIVES:
        columns |= objective.measure(simulated)

    spent, spreads, further = columns["k"], columns[SPREAD.name], _further_gains(columns)
    if COST.name in columns and limit:  # Put costs on the scale of k.
        spent = np.minimum(columns[COST.name] / limit, 1) * fraction * nodes
    best = fronts.non_dominated(spent, spreads, *further)
    columns["dominated"] = ~np.isin(np.arange(len(sets)), best)
    error = None
    if not further:
        # The staircase is linear in the spreads, so each simulation has an area of its own.
        widths = np.diff(spent[best], append=fraction * nodes) / (fraction * nodes * nodes)
        error = mean_and_error("area", widths @ simulated.sizes[best]).get("area_se")
    order = np.argsort(spent, kind="stable")
    return Scored(
        positions=positions[order].astype(np.uint32),
        points={name: values[order] for name, values in columns.items()},
        hypervolume=fronts.hypervolume(spent, spreads, nodes, fraction, *further),
        hypervolume_se=error,
        nodes=nodes,
    )


def _points(scored: Scored, replicate: int) -> dict[str, Any]:
    return {"replicate": np.full(len(scored["positions"]), replicate), **scored["points"]}


def _generations(search: Found, replicate: int) -> Columns:
    islands = search["islands"]
    lengths = [len(island["hypervolumes"]) for island in islands]
    columns = {
        "replicate": np.full(sum(lengths), replicate),
        "island": np.repeat(np.arange(len(islands)), lengths),
        "generation": np.concatenate([np.arange(length) for length in lengths]),
        "hypervolume": np.concatenate([island["hypervolumes"] for island in islands]),
    }
    if search.get("attempts"):
        columns["attempts"] = np.concatenate([island["attempts"] for island in islands])
    return columns


@step("cascade.front_rows", version=2)
def front_rows(
    *,
    search: Found,
    found: Found,
    scored: Scored,
    downscaled: Scored | None,
    replicate: int,
    fraction: float,
    note: str | None,
) -> Rows:
    """Return one replicate's rows.

    Args:
        search: What the search itself returned, on whichever graph it ran.
        found: Its seed sets on the original graph.
        scored: Their scores.
        downscaled: The scores of `search` on its own graph, if that is a downscaled one.
    """
    sets = found["sets"]
    seed_nodes = {name: sets[name][scored["positions"]] for name in ("starts", "sizes")}
    run = {
        "replicate": replicate,
        "hypervolume": scored["hypervolume"],
        "hypervolume_se": scored["hypervolume_se"],
        "attempts": search.get("attempts") or None,
        "note": note,
    }
    rows: Rows = {
        "runs": run,
        "fronts": {
            **_points(scored, replicate),
            "seed_nodes": {**seed_nodes, "members": sets["members"]},
        },
    }
    if (bounds := search.get("bounds")) is not None:
        rows["fronts"]["upper_bound"] = bounds[scored["points"]["k"] - 1]
        if not _further_gains(scored["points"]):  # The bound is on spread alone.
            every_size, nodes = np.arange(1, len(bounds) + 1), scored["nodes"]
            run["hypervolume_bound"] = fronts.hypervolume(every_size, bounds, nodes, fraction)
    if "islands" in search:
        rows["generations"] = _generations(search, replicate)
    if downscaled:
        rows["downscaled_fronts"] = _points(downscaled, replicate)
        run["downscaled_hypervolume"] = downscaled["hypervolume"]
    return rows
