"""The steps that score a front on fresh cascades, and make its rows."""

from typing import Any, TypedDict

import numpy as np
from scipy.special import ndtri

from sweep.task import Partition, Rows, step
from sweep_tasks.cascade.methods import fronts
from sweep_tasks.cascade.methods.objectives import Budget
from sweep_tasks.cascade.methods.search_steps import Found
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling import generator
from sweep_tasks.cascade.models.spread import Simulator, simulator_memory
from sweep_tasks.numerics.arrays import Floats, Nodes
from sweep_tasks.numerics.estimates import mean_and_error


class Scored(TypedDict):
    positions: Nodes  # Of the scored sets among those found, by size or cost.
    points: dict[str, Any]  # Their columns in the table.
    hypervolume: float
    hypervolume_se: float | None
    nodes: int


def _least_share(shares: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Return each set's smallest share and its error, from arrays shaped (sets, blocks).

    Of several blocks that are about equal, the lowest is an unlucky one. So the error is that of
    all the blocks which could be the lowest, widened for their number by Bonferroni's rule.
    """
    sets, lowest = np.arange(len(shares)), shares.argmin(axis=1)
    ceilings = shares[sets, lowest] + 2 * errors[sets, lowest]
    contenders = shares - 2 * errors <= ceilings[:, None]
    widening = ndtri(0.025 / contenders.sum(axis=1)) / ndtri(0.025)
    return shares[sets, lowest], widening * np.max(errors * contenders, axis=1)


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
    nodes, sets = cascade.graph.nodes, fronts.unpack(found["sets"])
    positions = fronts.thin(len(sets), points)
    chosen, simulator, rng = [sets[i] for i in positions], Simulator(cascade), generator(seed)
    columns: dict[str, Any] = {"k": found["sets"]["sizes"][positions]}
    if blocks:
        reached, by_block = simulator.sizes_by_block(chosen, simulations, rng, blocks["of_node"])
        shares = by_block / np.bincount(blocks["of_node"])
        columns["fairness"], errors = _least_share(*shares)
        columns |= {"fairness_se": errors} if simulations > 1 else {}
    else:
        reached = simulator.sizes(chosen, simulations, rng)
    sizes = columns["k"]
    if costs is not None and limit:
        columns["cost"] = Budget(costs, limit).of_sets(chosen)
        sizes = np.minimum(columns["cost"] / limit, 1) * fraction * nodes  # On the scale of k.
    fairness = [columns["fairness"]] if blocks else []
    columns |= mean_and_error("spread", reached.T)
    best = fronts.non_dominated(sizes, columns["spread"], *fairness)
    columns["dominated"] = ~np.isin(np.arange(len(chosen)), best)
    order = np.argsort(sizes, kind="stable")
    # The staircase is linear in the spreads, so each simulation has an area of its own.
    widths = np.diff(sizes[best], append=fraction * nodes) / (fraction * nodes * nodes)
    return Scored(
        positions=positions[order].astype(np.uint32),
        points={name: values[order] for name, values in columns.items()},
        hypervolume=fronts.hypervolume(sizes, columns["spread"], nodes, fraction, *fairness),
        hypervolume_se=None
        if blocks
        else mean_and_error("area", widths @ reached[best]).get("area_se"),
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
        if "fairness" not in scored["points"]:  # That hypervolume has another dimension.
            every_size, nodes = np.arange(1, len(bounds) + 1), scored["nodes"]
            run["hypervolume_bound"] = fronts.hypervolume(every_size, bounds, nodes, fraction)
    if "islands" in search:
        rows["generations"] = _generations(search, replicate)
    if downscaled:
        rows["downscaled_fronts"] = _points(downscaled, replicate)
        run["downscaled_hypervolume"] = downscaled["hypervolume"]
    return rows
