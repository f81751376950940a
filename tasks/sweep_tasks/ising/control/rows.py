"""The tables of `ising.control`, and the steps that make a cell's rows."""

import numpy as np

from sweep.task import NodeId, Rows, Table, step
from sweep_tasks.ising.control.comparison import Comparison, Simulated
from sweep_tasks.ising.control.responses import Prediction
from sweep_tasks.ising.solvers.population import Population
from sweep_tasks.ising.solvers.runs import Chain, history_times
from sweep_tasks.ising.strategies.common.controls import Control, share_of
from sweep_tasks.numerics.arrays import Integers

TABLES = {
    "markup": Table(
        "A row per cell: its magnetisation, and its gain over the uniform control.",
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
        "`degree_rank` is 1 for the best connected node of its block.",
        {"node": NodeId, "block": str, "field": float, "degree_rank": int},
    ),
    "chains": Table("A row per cell and replicate.", {"replicate": int, "magnetisation": float}),
    "traces": Table(
        "With trace_points: each chain's magnetisation from its start. A sweep is a step per node.",
        {"replicate": int, "step": int, "sweeps": float, "magnetisation": float},
    ),
}


@step("ising.cell_rows", version=5)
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
) -> Rows:
    """Return a cell's rows of `markup`, `controls` and `chains`."""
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
    block_share = blocks.means(share)
    return {
        "chains": {"replicate": np.arange(replicates), "magnetisation": found.magnetisations},
        "markup": {
            **found.magnetisation(),
            **gain,
            **found.markup_ratio(),
            **found.settling(),
            "replicates": replicates,
            "mean_field_magnetisation": predicted["magnetisation"],
            "converged": control["converged"] and predicted["converged"],
            "note": "; ".join(notes) or None,
        },
        "controls": population.listed(
            {
                "size": blocks.people,
                "ambient_field": g * blocks.means(population.ambient) + 0.0,  # Never -0.0.
                "field": budget * block_share,
                "budget_share": block_share * blocks.people
                if budget
                else np.zeros_like(block_share),
                **found.block_magnetisations(),
            }
        ),
    }


@step("ising.node_rows", version=2)
def node_rows(
    *,
    population: Population,
    degree_ranks: Integers,
    control: Control,
    budget: float,
    always: bool,
    limit: int,
) -> Rows:
    """Return the rows of `node_controls` for the `limit` most targeted nodes.

    A control that is the same within every block has none, unless `always` is set.
    """
    share, blocks = share_of(control), population.blocks
    if share is None or not (always or share.by_node):
        return {}
    field = budget * blocks.by_node(share)
    nodes = np.argsort(-field, kind="stable")[:limit].astype(np.uint32)
    labels = {"labels": population.labels, "positions": blocks.of_node[nodes]}
    columns = {"node": nodes, "block": labels, "field": field[nodes]}
    return {"node_controls": columns | {"degree_rank": degree_ranks[nodes]}}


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
