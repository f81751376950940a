"""The tables of `ising.control`, and the steps that make a cell's rows."""

from typing import Any

import numpy as np

from sweep.task import NodeId, Rows, Table, step
from sweep_tasks.hedging import scenarios_table, share_columns
from sweep_tasks.ising.control.comparison import Comparison, Simulated
from sweep_tasks.ising.control.responses import Prediction
from sweep_tasks.ising.solvers.population import Field, Population
from sweep_tasks.ising.solvers.runs import Chain, history_times
from sweep_tasks.ising.strategies.common.controls import Control, share_of
from sweep_tasks.numerics.arrays import Integers

TABLES = {
    "markup": Table(
        "A row per cell: its magnetisation, and its gain over the uniform control. `people` "
        "counts those whose opinion has a value, and `total_value` adds that up.",
        {
            "magnetisation": float,
            "magnetisation_se": float,
            "markup": float,
            "markup_se": float,
            "markup_ratio": float,
            "markup_ratio_se": float,
            "mean_field_magnetisation": float,
            "drift": float,
            "settled": bool,
            "converged": bool,
            "note": str,
            "replicates": int,
            "people": int,
            "total_value": float,
        },
    ),
    "controls": Table(
        "A row per cell and block: whom to target, and how the block responds.",
        {
            "block": str,
            "size": int,
            "ambient_field": float,
            "field": float,
            "budget_share": float,
            "magnetisation": float,
            "magnetisation_se": float,
        },
    ),
    "node_controls": Table(
        "A row per cell and node, for controls that treat the nodes of a block differently. "
        "`degree_rank` is 1 for the best connected node of its block. `show` adds columns.",
        {"node": NodeId, "block": str, "field": float, "degree_rank": int},
        takes_more_columns=True,
    ),
    "chains": Table(
        "A row per cell and replicate. The chains of a `chain_group` are not quite independent.",
        {"replicate": int, "magnetisation": float, "chain_group": int},
    ),
    "traces": Table(
        "With trace_points: each chain's magnetisation from its start. A sweep is a step per node.",
        {"replicate": int, "step": int, "sweeps": float, "magnetisation": float},
    ),
    "scenarios": scenarios_table("the markup"),
}


def _audience(population: Population) -> dict[str, Any]:
    blocks = population.blocks
    value = population.value or Field(np.ones(len(blocks.sizes)), by_node=False)
    counted = Field((value.values > 0).astype(np.float64), value.by_node)
    return {"people": round(blocks.total(counted)), "total_value": blocks.total(value)}


def _spending_by_block(population: Population, share: Field, budget: float) -> dict[str, Any]:
    people, per_person = population.blocks.people, population.blocks.means(share)
    budget_share = per_person * people if budget else np.zeros_like(per_person)
    return {"size": people, "field": budget * per_person, "budget_share": budget_share}


@step("ising.cell_rows", version=6)
def cell_rows(
    *,
    population: Population,
    control: Control,
    budget: float,
    burn_in: int,
    g: float,
    own: Simulated,
    uniform: Simulated,
    predicted: Prediction,
    target_se: float | None = None,
    by_block: bool = True,
) -> Rows:
    """Return a cell's rows of `markup` and `chains`, and of `controls` if `by_block` is set."""
    share, blocks = share_of(control), population.blocks
    if share is None:
        return {"markup": {"note": control["note"]}}
    found = Comparison(own, uniform, burn_in, len(blocks.of_node))
    replicates, gain = len(found.chains), found.markup()
    notes = []
    if problem := found.problem():
        notes.append(problem)
    if not control["converged"]:
        notes.append("the solver behind the control did not converge")
    if not predicted["converged"]:
        notes.append("mean_field_magnetisation did not converge")
    if control["note"]:
        notes.append(control["note"])
    if target_se and gain["markup_se"] > target_se:
        notes.append("max_replicates came before target_se")
    rows: Rows = {
        "chains": {
            "replicate": np.arange(replicates),
            "magnetisation": found.magnetisations,
            "chain_group": found.groups,
        },
        "markup": {
            **found.magnetisation(),
            **gain,
            **found.markup_ratio(),
            **found.settling(),
            **_audience(population),
            "replicates": replicates,
            "mean_field_magnetisation": predicted["magnetisation"],
            "converged": control["converged"] and predicted["converged"],
            "note": "; ".join(notes) or None,
        },
    }
    if by_block:
        columns = _spending_by_block(population, share, budget) | found.block_magnetisations()
        columns["ambient_field"] = g * blocks.means(population.ambient) + 0.0  # Never -0.0.
        rows["controls"] = population.listed(columns)
    return rows


@step("ising.plan_rows")
def plan_rows(*, population: Population, control: Control, budget: float) -> Rows:
    """Return the rows of `controls` for a plan that serves several scenarios."""
    if (share := share_of(control)) is None:
        return {}
    return {"controls": population.listed(_spending_by_block(population, share, budget))}


@step("ising.scenario_rows")
def scenario_rows(
    *, own: Simulated, best: Simulated, uniform: Simulated, burn_in: int, nodes: int
) -> Rows:
    """Return a row of `scenarios`. `best` ran under the control made for this scenario alone."""
    if not own["chains"][0]:  # The control is undefined.
        return {"scenarios": {"gain": None}}
    found = Comparison(own, uniform, burn_in, nodes)
    if not best["chains"][0]:
        markup = found.markup()
        return {"scenarios": {"gain": markup["markup"], "gain_se": markup.get("markup_se")}}
    alone = Comparison(best, uniform, burn_in, nodes)
    row = share_columns(found.gains, alone.gains, found.further_error, alone.further_error)
    return {"scenarios": row}


@step("ising.node_rows", version=2)
def node_rows(
    *,
    population: Population,
    degree_ranks: Integers,
    control: Control,
    budget: float,
    always: bool,
    limit: int,
    shown: dict[str, list[Any]] | None = None,
) -> Rows:
    """Return the rows of `node_controls` for the `limit` most targeted of the eligible nodes.

    A control that is the same within every block has none, unless `always` is set.
    """
    share, blocks = share_of(control), population.blocks
    if share is None or not (always or share.by_node):
        return {}
    field = budget * blocks.by_node(share)
    nodes = np.argsort(-field, kind="stable").astype(np.uint32)
    if population.eligible:
        nodes = nodes[blocks.by_node(population.eligible)[nodes] > 0]
    nodes = nodes[:limit]
    labels = {"labels": population.labels, "positions": blocks.of_node[nodes]}
    columns = {"node": nodes, "block": labels, "field": field[nodes]}
    columns["degree_rank"] = degree_ranks[nodes]
    for name, values in (shown or {}).items():
        # One that is named as a column of the table, such as `block`, must not replace that.
        columns[f"{name}_" if name in columns else name] = [values[n] for n in nodes.tolist()]
    return {"node_controls": columns}


@step("ising.trace_rows")
def trace_rows(*, chains: list[Chain | None], length: int, points: int, nodes: int) -> Rows:
    """Return the rows of `traces`, for chains of `length` attempted flips."""
    histories = [chain["history"] for chain in chains if chain]
    times = history_times(length, points)
    if not histories:
        return {}
    columns = {
        "replicate": np.repeat(np.arange(len(histories)), len(times)),
        "step": np.tile(times, len(histories)),
        "magnetisation": np.concatenate(histories),
    }
    return {"traces": columns | {"sweeps": columns["step"] / nodes}}
