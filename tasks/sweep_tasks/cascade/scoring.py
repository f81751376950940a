"""The steps that score a front on fresh cascades, and make its rows."""

from typing import Any, TypedDict

import numpy as np

from sweep.task import Partition, Rows, step
from sweep_tasks.arrays import Floats, Nodes
from sweep_tasks.cascade import fronts
from sweep_tasks.cascade.model import Cascade
from sweep_tasks.cascade.objectives import Budget
from sweep_tasks.cascade.sampling import generator
from sweep_tasks.cascade.search_steps import Found
from sweep_tasks.cascade.spread import Simulator, simulator_memory
from sweep_tasks.estimates import mean_and_error


class Scored(TypedDict):
    positions: Nodes  # Of the non-dominated sets among those found, by size.
    points: dict[str, Any]  # Their columns in the table.
    hypervolume: float
    hypervolume_se: float | None
    nodes: int


@step("cascade.score", memory=simulator_memory)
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
    nodes, sets = cascade.graph.nodes, fronts.unpack(found["sets"])
    positions = fronts.thin(len(sets), points)
    chosen, simulator, rng = [sets[i] for i in positions], Simulator(cascade), generator(seed)
    columns: dict[str, Any] = {"k": found["sets"]["sizes"][positions]}
    if blocks:
        reached, by_block = simulator.sizes_by_block(chosen, simulations, rng, blocks["of_node"])
        shares = by_block / np.bincount(blocks["of_node"])
        columns["fairness"], errors = shares[:, np.arange(len(chosen)), shares[0].argmin(axis=1)]
        columns |= {"fairness_se": errors} if simulations > 1 else {}
    else:
        reached = simulator.sizes(chosen, simulations, rng)
    sizes = columns["k"]
    if costs is not None and limit:
        columns["cost"] = Budget(costs, limit).of_sets(chosen)
        sizes = np.minimum(columns["cost"] / limit, 1) * fraction * nodes  # On the scale of k.
    fairness = [columns["fairness"]] if blocks else []
    kept = fronts.non_dominated(sizes, reached.mean(axis=1), *fairness)
    sizes, reached, fairness = sizes[kept], reached[kept], [each[kept] for each in fairness]
    columns = {name: each[kept] for name, each in columns.items()} | mean_and_error(
        "spread", reached.T
    )
    # The staircase is linear in the spreads, so each simulation has an area of its own.
    widths = np.diff(sizes, append=fraction * nodes) / (fraction * nodes * nodes)
    return Scored(
        positions=positions[kept].astype(np.uint32),
        points=columns,
        hypervolume=fronts.hypervolume(sizes, columns["spread"], nodes, fraction, *fairness),
        hypervolume_se=None if blocks else mean_and_error("area", widths @ reached).get("area_se"),
        nodes=nodes,
    )


def _points(scored: Scored, replicate: int) -> dict[str, Any]:
    return {"replicate": np.full(len(scored["positions"]), replicate), **scored["points"]}


def _generations(search: Found, replicate: int) -> dict[str, Any]:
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


@step("cascade.front_rows")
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
    """`found` is what `search` gave, on the original graph."""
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
        every_size = np.arange(1, len(bounds) + 1)
        run["hypervolume_bound"] = fronts.hypervolume(every_size, bounds, scored["nodes"], fraction)
    if "islands" in search:
        rows["generations"] = _generations(search, replicate)
    if downscaled:
        rows["downscaled_fronts"] = _points(downscaled, replicate)
        run["downscaled_hypervolume"] = downscaled["hypervolume"]
    return rows
