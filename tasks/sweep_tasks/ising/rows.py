"""The tables of `ising.control`, and the steps that make a cell's rows."""

from typing import Any

import numpy as np

from sweep.task import NodeId, Rows, Table, step
from sweep_tasks.arrays import Floats
from sweep_tasks.estimates import mean_and_error
from sweep_tasks.ising.controls import Control, survey
from sweep_tasks.ising.population import Population
from sweep_tasks.ising.responses import MeanField
from sweep_tasks.ising.runs import Chain, history_times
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
        "A row per cell and node, for controls that treat the nodes of a block differently.",
        {"node": NodeId, "block": str, "field": float},
    ),
    "chains": Table("A row per cell and replicate.", {"replicate": int, "magnetisation": float}),
    "traces": Table(
        "With trace_points: each chain's magnetisation from its start. A sweep is a step per node.",
        {"replicate": int, "step": int, "sweeps": float, "magnetisation": float},
    ),
    "surveys": Table(
        "For snapshot: what each replicate's survey found in each block. `error` is its distance "
        "from the whole block's magnetisation, averaged over the replicates (Eq. 51).",
        {"replicate": int, "block": str, "asked": int, "magnetisation": float, "error": float},
    ),
}


def _ratio(own: Floats, uniform: Floats) -> dict[str, Any]:
    """The ratio of the means, with its error to first order."""
    if not uniform.mean():
        return {}
    ratio = own.mean() / uniform.mean()
    linearised = ratio + (own - ratio * uniform) / uniform.mean()
    return mean_and_error("markup_ratio", linearised) | {"markup_ratio": ratio}


@step("ising.cell_rows", version=2)
def cell_rows(
    *,
    population: Population,
    control: Control,
    budget: float,
    burn_in: int,
    g: float,
    chains: list[Chain],
    uniform_chains: list[Chain],
    predicted: MeanField,
    target_se: float | None = None,
) -> Rows:
    share, blocks = control["share"], population.blocks
    if share is None:
        return {"markup": {"note": control["note"]}}

    chains, uniform_chains = [*filter(None, chains)], [*filter(None, uniform_chains)]
    own = np.array([chain["magnetisation"] for chain in chains])
    uniform = np.array([chain["magnetisation"] for chain in uniform_chains])
    sweeps = burn_in / len(blocks.of_node)
    drift, problem = judge(chains, sweeps)
    # A markup is no better than its baseline.
    uniform_problem = judge(uniform_chains, sweeps).problem
    gain = mean_and_error("markup", own - uniform)
    notes = [
        f"chains {problem}" if problem else uniform_problem and f"uniform chains {uniform_problem}",
        not control["converged"] and "the solver behind the control did not converge",
        not predicted["converged"] and "mean_field_magnetisation did not converge",
        control["note"],
        target_se and gain["markup_se"] > target_se and "max_replicates came before target_se",
    ]
    block_share = blocks.means(share)
    return {
        "chains": {"replicate": np.arange(len(own)), "magnetisation": own},
        "markup": {
            **mean_and_error("magnetisation", own),
            **gain,
            "replicates": len(own),
            **_ratio(own, uniform),
            "mean_field_magnetisation": predicted["magnetisation"],
            "drift": drift,
            "settled": not (problem or uniform_problem),
            "converged": control["converged"] and predicted["converged"],
            "note": "; ".join(note for note in notes if note) or None,
        },
        "controls": {
            "block": population.labels,
            "size": blocks.people,
            "ambient_field": g * blocks.means(population.ambient) + 0.0,
            "field": budget * block_share,
            "budget_share": block_share * blocks.people * (budget > 0),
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


@step("ising.trace_rows")
def trace_rows(*, chains: list[Chain | None], length: int, points: int, nodes: int) -> Rows:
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


@step("ising.survey_rows")
def survey_rows(*, population: Population, surveys: list[dict[str, Any]]) -> Rows:
    blocks, surveys = (
        population.blocks,
        [each for each in surveys if each["block_sums"] is not None],
    )
    asked, found = np.stack([survey(blocks, **each) for each in surveys], axis=1)
    truth = np.mean([each["block_sums"] for each in surveys], axis=0) / blocks.sizes
    return {
        "surveys": {
            "replicate": np.repeat(np.arange(len(surveys)), len(truth)),
            "block": [*population.labels] * len(surveys),
            "asked": asked.ravel().astype(np.int64),
            "magnetisation": found.ravel(),
            "error": np.abs(found - truth).ravel(),
        }
    }
