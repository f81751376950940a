"""The tables of `ising.control`, and the steps that make a cell's rows."""

from typing import Any

import numpy as np

from sweep.task import NodeId, Rows, Table, step
from sweep_tasks.arrays import Floats
from sweep_tasks.estimates import mean_and_error
from sweep_tasks.ising.controls import Control
from sweep_tasks.ising.metropolis import Chain
from sweep_tasks.ising.population import Population
from sweep_tasks.ising.responses import MeanField
from sweep_tasks.ising.settling import judge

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
        },
    ),
    "controls": Table(
        "A row per cell and block: whom to target, and how the block responds.",
        {
            "block": str,
            "size": int,
            "field": float,
            "budget_share": float,
            "magnetisation": float,
            "magnetisation_se": float,
        },
    ),
    "node_controls": Table(
        "A row per cell and node, for controls that treat the nodes of a block differently.",
        {"node": NodeId, "block": str, "field": float},
    ),
    "chains": Table("A row per cell and replicate.", {"replicate": int, "magnetisation": float}),
    "graphs": Table(
        "A row per graph.",
        {"nodes": int, "edges": int, "blocks": int, "lambda_max": float, "beta_c": float},
        per_graph=True,
    ),
    "couplings": Table(
        "The mean number of neighbours that a node of block has in other_block, where not 0.",
        {"block": str, "other_block": str, "coupling": float},
        per_graph=True,
    ),
}


def _ratio(own: Floats, uniform: Floats) -> dict[str, Any]:
    """The ratio of the means, with its error to first order."""
    if not uniform.mean():
        return {}
    ratio = own.mean() / uniform.mean()
    linearised = ratio + (own - ratio * uniform) / uniform.mean()
    return mean_and_error("markup_ratio", linearised) | {"markup_ratio": ratio}


@step("ising.cell_rows")
def cell_rows(
    *,
    population: Population,
    control: Control,
    budget: float,
    burn_in: int,
    chains: list[Chain],
    uniform_chains: list[Chain],
    predicted: MeanField,
) -> Rows:
    share, blocks = control["share"], population.blocks
    if share is None:
        return {"markup": {"note": control["note"]}}

    own = np.array([chain["magnetisation"] for chain in chains])
    uniform = np.array([chain["magnetisation"] for chain in uniform_chains])
    sweeps = burn_in / len(blocks.of_node)
    drift, problem = judge(chains, sweeps)
    # A markup is no better than its baseline.
    uniform_problem = judge(uniform_chains, sweeps).problem
    notes = [
        f"chains {problem}" if problem else uniform_problem and f"uniform chains {uniform_problem}",
        not control["converged"] and "the solver behind the control did not converge",
        not predicted["converged"] and "mean_field_magnetisation did not converge",
        control["note"],
    ]
    block_share = blocks.means(share)
    return {
        "chains": {"replicate": np.arange(len(own)), "magnetisation": own},
        "markup": {
            **mean_and_error("magnetisation", own),
            **mean_and_error("markup", own - uniform),
            **_ratio(own, uniform),
            "mean_field_magnetisation": predicted["magnetisation"],
            "drift": drift,
            "settled": not (problem or uniform_problem),
            "converged": control["converged"] and predicted["converged"],
            "note": "; ".join(note for note in notes if note) or None,
        },
        "controls": {
            "block": population.labels,
            "size": blocks.sizes,
            "field": budget * block_share,
            "budget_share": block_share * blocks.sizes * (budget > 0),
            **mean_and_error("magnetisation", np.array([chain["blocks"] for chain in chains])),
        },
    }


@step("ising.node_rows")
def node_rows(
    *, population: Population, control: Control, budget: float, always: bool, limit: int
) -> Rows:
    share, blocks = control["share"], population.blocks
    if share is None or not (always or blocks.is_by_node(share)):
        return {}
    field = budget * blocks.by_node(share)
    nodes = np.argsort(-field, kind="stable")[:limit].astype(np.uint32)
    labels = {"labels": population.labels, "positions": blocks.of_node[nodes]}
    return {"node_controls": {"node": nodes, "block": labels, "field": field[nodes]}}
