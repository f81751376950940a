"""The plan beside what else a programme could do, and the rows of `roster` and `baselines`."""

import math
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from sweep.task import Rows, step
from sweep_tasks.cascade.front.advice import NO_SUBSTITUTE, Advice
from sweep_tasks.cascade.front.scoring import Columns, Scored, added_columns, without_seeds
from sweep_tasks.cascade.front.tables import TABLES
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.within_budget import leading_within
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.simulation.bit_parallel import simulator_memory
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.plan_tables import BEST_CONNECTED, CURRENT, NOTHING, RANDOM
from sweep_tasks.cascade.streams import generator
from sweep_tasks.graphs.centrality import most_central_first
from sweep_tasks.numerics.arrays import Nodes
from sweep_tasks.numerics.estimates import mean_and_error

_MOST_SIZES = 2**25  # Of seeds times simulations. A larger roster is scored on fewer cascades.


class Assessment(TypedDict):
    """How one plan does in one scenario."""

    added: Columns  # By seed, in the order of the roster.
    baselines: list[dict[str, Any]]  # The rows of that table.


def _against_random(advice: Advice, spread: float) -> dict[str, Any]:
    sizes, spreads = advice["random_sizes"], advice["random_spreads"]
    row = {"k": sizes[0], "spread": spreads[0], "advantage": spread - spreads[0]}
    if spreads[-1] >= spread:
        enough = slice(int(np.argmax(spreads >= spread)) + 1)  # Past it, the spreads may be flat.
        row["seeds_to_match"] = math.ceil(np.interp(spread, spreads[enough], sizes[enough]))
    return row


@step("cascade.assess", memory=simulator_memory)
def assess(
    *,
    cascade: Cascade,
    advice: Advice,
    chance: Advice,
    scored: Scored,
    budget: list[Any],
    current: Nodes | None,
    rival: Found | None,
    seed: list[int],
) -> Assessment:
    """Score the plan and its baselines on the cascades that scored its front.

    Args:
        chance: Advice on the same plan, whose random picks are those of this scenario.
        rival: What the method finds with as many seeds as `current` has.
    """
    limits, order, simulator = Budget.of(budget), advice["order"], cascade.simulator()
    simulations = scored["simulations"]

    def sizes_of(seeds: Nodes) -> Any:
        return simulator.sizes([seeds], simulations, generator(seed))[0]

    def row(seeds: int, sizes: Any, plan_seeds: int, plan_sizes: Any) -> dict[str, Any]:
        plan = {"plan_k": plan_seeds, "plan_spread": plan_sizes.mean()}
        advantage = mean_and_error("advantage", plan_sizes - sizes)
        return {"k": seeds, **mean_and_error("spread", sizes), **plan, **advantage}

    nothing = without_seeds(cascade, simulator, simulations, seed)
    plan = sizes_of(order) if scored["plan_sizes"] is None else scored["plan_sizes"]
    connected = leading_within(most_central_first(cascade.graph, "degree"), limits)
    if limits.costs is None:
        connected = connected[: len(order)]
    rows = {
        NOTHING: row(0, nothing[0], len(order), plan),
        BEST_CONNECTED: row(len(connected), sizes_of(connected), len(order), plan),
        RANDOM: {"plan_k": len(order), "plan_spread": plan.mean()},
    }
    rows[RANDOM] |= _against_random(chance, plan.mean())
    if current is not None and rival:
        seeds = fronts.last(rival["sets"])
        rows[CURRENT] = row(len(current), sizes_of(current), len(seeds), sizes_of(seeds))

    added = scored["added"] or {"added": np.empty(0)}
    if not scored["added"] and len(order):
        count = min(simulations, max(64, _MOST_SIZES // len(order)))
        sizes = simulator.sizes(fronts.unpack(fronts.prefixes(order)), count, generator(seed))
        added = added_columns(sizes, nothing[:, :count])
    return Assessment(added=added, baselines=[{"baseline": n, **each} for n, each in rows.items()])


def _roster(advice: Advice, assessments: Sequence[Assessment], shown: dict[str, Any]) -> Columns:
    order, added = advice["order"], [each["added"] for each in assessments]
    columns: dict[str, Any] = {
        "rank": np.arange(len(order)) + 1,
        "node": order,
        "added": np.mean([each["added"] for each in added], axis=0),
        "substitute": [None if n == NO_SUBSTITUTE else n for n in advice["substitutes"].tolist()],
    }
    if all("added_se" in each for each in added):
        # Scenarios share their random numbers, so the errors are added as if they went together.
        columns["added_se"] = np.mean([each["added_se"] for each in added], axis=0)
    for name, values in shown.items():
        own_name = f"{name}_of_node" if name.lower() in TABLES["roster"].columns else name
        columns[own_name] = [values[node] for node in order.tolist()]
    return columns


@step("cascade.campaign_rows")
def campaign_rows(
    *,
    replicate: int,
    baselines_of: Assessment | None = None,
    roster_of: Advice | None = None,
    assessments: Sequence[Assessment] = (),
    shown: dict[str, Any] | None = None,
) -> Rows:
    """Return the rows of `baselines`, or of `roster`, or both.

    What a seed adds is its mean over the `assessments`, which are one for each scenario.
    """
    rows: Rows = {}
    if baselines_of:
        listed = [{"replicate": replicate, **row} for row in baselines_of["baselines"]]
        rows["baselines"] = {n: [row.get(n) for row in listed] for n in TABLES["baselines"].columns}
    if roster_of:
        roster = _roster(roster_of, assessments, shown or {})
        rows["roster"] = {"replicate": np.full(len(roster["node"]), replicate), **roster}
    return rows
