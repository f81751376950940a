"""The steps that score a front on fresh cascades, and make its rows."""

from functools import partial
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from sweep.task import Partition, Rows, step
from sweep_tasks.cascade.arrays import Sizes
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.cover import Proof
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.simulation.bit_parallel import simulator_memory
from sweep_tasks.cascade.models.simulation.precision import (
    USUAL_SIMULATIONS,
    first_simulations,
    simulations_for,
)
from sweep_tasks.cascade.models.simulation.simulator import Simulator
from sweep_tasks.cascade.objectives.cost import COST, Budget, PlannedBudget
from sweep_tasks.cascade.objectives.fairness import valued_blocks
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
    hypervolume_bound: float | None
    simulations: int
    total: float  # What it is worth to reach every node.
    valued_nodes: int
    plan_sizes: Sizes | None  # The last set's, if they are few. They are then slow to get again.
    # If the sets are all the prefixes of an order: what each seed adds, as `added_columns` says.
    added: Columns | None


def without_seeds(
    cascade: Cascade, simulator: Simulator, simulations: int, seed: list[int]
) -> Sizes:
    """Return the sizes of the cascades from the active nodes alone, with shape (1, simulations)."""
    if not len(cascade.campaign.active):
        return np.zeros((1, simulations), np.int32)
    return simulator.sizes([NOBODY], simulations, generator(seed))


def added_columns(sizes: Sizes, without_seeds: Sizes) -> Columns:
    """Return each seed's `added` and `added_se`, from the sizes of every prefix of their order."""
    return mean_and_error("added", np.diff(sizes, axis=0, prepend=without_seeds).T)


def _simulate(
    cascade: Cascade,
    simulator: Simulator,
    sets: list[Nodes],
    simulations: int,
    seed: list[int],
    costs: Floats | None,
    blocks: Partition | None,
) -> Simulated:
    if not blocks:
        return Simulated(sets, simulator.sizes(sets, simulations, generator(seed)), costs)
    block_of, totals = valued_blocks(blocks["of_node"], cascade.campaign.value)
    reach = simulator.sizes_by_block(sets, simulations, generator(seed), block_of)
    return Simulated(sets, reach.sizes, costs, reach.means / totals, reach.errors / totals)


def _further_gains(columns: Columns) -> list[Floats]:
    """Return the values of the objectives besides size and spread that this front has."""
    return [columns[gain.name] for gain in FURTHER_GAINS if gain.name in columns]


def _bounds_at(proof: Proof, spent: Floats) -> Floats:
    """Return the bound of the least budget that covers each of these sizes or costs."""
    return proof["bounds"][
        np.searchsorted(proof["levels"], spent).clip(max=len(proof["levels"]) - 1)
    ]


def _area_under_bounds(proof: Proof, budget: Budget) -> float:
    """Return the mean of the bound over all budgets up to the limit."""
    levels = proof["levels"]
    # Without costs, a budget from k up to k + 1 buys k seeds. Under the least level, none buys any.
    starts = np.arange(1.0, levels[-1] + 1) if budget.costs is None else levels[:-1]
    bounds = _bounds_at(proof, starts) if budget.costs is None else proof["bounds"][1:]
    return float(bounds @ np.diff(starts, append=budget.limit) / budget.limit)


@step("cascade.score", version=3, memory=simulator_memory)
def score(
    *,
    cascade: Cascade,
    found: Found,
    budget: list[Any],
    simulations: int | None,
    points: int,
    seed: list[int],
    blocks: Partition | None = None,
) -> Scored:
    """Measure every objective for at most `points` of the sets found, and their hypervolume.

    Without a number of `simulations`, the spread of the last set decides it.
    """
    limits, fraction = Budget.of(budget), PlannedBudget(*budget).fraction
    nodes, all_sets = cascade.graph.nodes, fronts.unpack(found["sets"])
    positions = fronts.thin(len(all_sets), points)
    sets, simulator = [all_sets[position] for position in positions], cascade.simulator()
    simulate = partial(
        _simulate, cascade, simulator, sets, seed=seed, costs=limits.costs, blocks=blocks
    )
    count = simulations or first_simulations(len(cascade.graph.indices))
    simulated = simulate(count)
    if not simulations:
        needed = simulations_for(simulator, sets[-1], simulated.sizes[-1], len(sets), seed)
        if needed > count:
            count, simulated = needed, simulate(needed)
    columns: Columns = {"k": found["sets"]["sizes"][positions]}
    for objective in OBJECTIVES:
        columns |= objective.measure(simulated)

    # The hypervolume has spreads on the scale of nodes, and costs on that of k.
    to_nodes, further = nodes / cascade.total_value, _further_gains(columns)
    spent, spreads = columns["k"], columns[SPREAD.name] * to_nodes
    if COST.name in columns:
        spent = np.minimum(columns[COST.name] / limits.limit, 1) * fraction * nodes
    best = fronts.non_dominated(spent, spreads, *further)
    columns["dominated"] = ~np.isin(np.arange(len(sets)), best)
    error = bound = added = None
    if not further:
        # The staircase is linear in the spreads, so each simulation has an area of its own.
        widths = np.diff(spent[best], append=fraction * nodes) / (fraction * nodes * nodes)
        error = mean_and_error("area", to_nodes * widths @ simulated.sizes[best]).get("area_se")
    if proof := found.get("proof"):
        columns["upper_bound"] = _bounds_at(proof, columns.get(COST.name, columns["k"]))
        if not further:  # The bound is on spread alone.
            bound = _area_under_bounds(proof, limits) / cascade.total_value
    if fronts.are_prefixes(found["sets"]) and len(sets) == len(all_sets):
        added = added_columns(simulated.sizes, without_seeds(cascade, simulator, count, seed))
    order = np.argsort(spent, kind="stable")
    return Scored(
        positions=positions[order].astype(np.uint32),
        points={name: values[order] for name, values in columns.items()},
        hypervolume=fronts.hypervolume(spent, spreads, nodes, fraction, *further),
        hypervolume_se=error,
        hypervolume_bound=bound,
        simulations=count,
        total=cascade.total_value,
        valued_nodes=cascade.valued_nodes,
        plan_sizes=simulated.sizes[-1] if count < USUAL_SIMULATIONS else None,
        added=added,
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


@step("cascade.front_rows", version=3)
def front_rows(
    *,
    search: Found,
    found: Found,
    scored: Scored,
    downscaled: Scored | None,
    replicate: int,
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
        "hypervolume_bound": scored["hypervolume_bound"],
        "certified": proof["certified"] if (proof := found.get("proof")) else None,
        "cascades": scored["simulations"],
        "total": scored["total"],
        "valued_nodes": scored["valued_nodes"],
        "note": "; ".join(filter(None, [search.get("note"), note])) or None,
    }
    rows: Rows = {
        "runs": run,
        "fronts": {
            **_points(scored, replicate),
            "seed_nodes": {**seed_nodes, "members": sets["members"]},
        },
    }
    if "islands" in search:
        rows["generations"] = _generations(search, replicate)
    if downscaled:
        rows["downscaled_fronts"] = _points(downscaled, replicate)
        run["downscaled_hypervolume"] = downscaled["hypervolume"]
    return rows
