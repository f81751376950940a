"""The tables of `cascade.front`."""

from sweep.task import NodeId, Seconds, Table
from sweep_tasks.cascade.objectives.cost import COST
from sweep_tasks.cascade.objectives.registry import FURTHER_GAINS
from sweep_tasks.cascade.objectives.spread import SPREAD
from sweep_tasks.cascade.plan_tables import BASELINE_COLUMNS, ROSTER_COLUMNS
from sweep_tasks.hedging import scenarios_table

_SHAPE = {"nodes": int, "edges": int, "mean_degree": float, "max_degree": int, "exponent": float}
_POINT = {"replicate": int, "k": int, **SPREAD.columns, "dominated": bool}
_AGAINST = {"hyperarea": float, "hyperarea_se": float, "wilcoxon_p": float}

TABLES = {
    "comparisons": Table(
        "A row per cell: its mean hypervolume, and its hyperarea, which is that over the "
        "hypervolume of nsga2 at scale 1 on the same problem.",
        {
            "hypervolume": float,
            "hypervolume_se": float,
            **_AGAINST,
            **{f"downscaled_{name}": kind for name, kind in _AGAINST.items()},
            "reference_cell_id": str,
        },
        compares_cells=True,
    ),
    "fronts": Table(
        "A row per seed set, scored on the original graph. It is `dominated` if another is as good "
        "in every objective, and is no larger or costlier.",
        {
            **_POINT,
            "upper_bound": float,
            "seed_nodes": list[NodeId],
            **COST.columns,
            **{name: kind for gain in FURTHER_GAINS for name, kind in gain.columns.items()},
        },
    ),
    "roster": Table(
        "A row per seed of the plan, which is the method's set for the whole budget. `added` is "
        "the spread that it adds to those ranked before it, and `substitute` is the node that best "
        "replaces it alone. The columns that `show` names follow.",
        ROSTER_COLUMNS,
        takes_more_columns=True,
    ),
    "baselines": Table(
        "The plan against doing nothing, the best connected, random picks and `current`. "
        "`advantage` is `plan_spread` less `spread`. `seeds_to_match` is how many random picks "
        "reach as far as the plan, if any number does.",
        {**BASELINE_COLUMNS, "seeds_to_match": int},
    ),
    "scenarios": scenarios_table("the spread over that of doing nothing"),
    "runs": Table(
        "A row per cell and replicate. `certified` is the share of the best possible spread that "
        "greedy has proved for the whole budget. `cascades` is how many scored the front. `total` "
        "is the number of nodes, or the value of the `valued_nodes`.",
        {
            "replicate": int,
            "hypervolume": float,
            "hypervolume_se": float,
            "hypervolume_bound": float,
            "downscaled_hypervolume": float,
            "attempts": int,
            "seconds": Seconds,
            "note": str,
            "certified": float,
            "cascades": int,
            "total": float,
            "valued_nodes": int,
        },
    ),
    "generations": Table(
        "A row per island and generation: the archive's hypervolume by the search's own fitness.",
        {"replicate": int, "island": int, "generation": int, "hypervolume": float, "attempts": int},
    ),
    "downscaled_fronts": Table("The front before upscaling, scored on its own graph.", _POINT),
    "downscaled_graphs": Table(
        "Each downscaled graph beside the original.",
        {
            "replicate": int,
            **_SHAPE,
            "communities": int,
            **{f"original_{name}": kind for name, kind in _SHAPE.items()},
            "original_communities": int,
            "target_edges": float,
            "lost_degree": float,
            "degree_distance": float,
        },
    ),
    "downscaled_degrees": Table(
        "Each downscaled graph's degree distribution.",
        {"replicate": int, "degree": int, "nodes": int},
    ),
    "downscaled_edges": Table(
        "The downscaled graphs, with export_graph = true.",
        {
            "replicate": int,
            "source": int,
            "target": int,
            "source_community": int,
            "target_community": int,
            "probability": float,
        },
    ),
    "graphs": Table("A row per graph.", _SHAPE, per_graph=True),
    "degrees": Table(
        "Each graph's degree distribution.", {"degree": int, "nodes": int}, per_graph=True
    ),
}
