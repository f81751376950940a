"""The tables of `cascade.block`."""

from sweep.task import NodeId, Seconds, Table
from sweep_tasks.cascade.plan_tables import BASELINE_COLUMNS, ROSTER_COLUMNS
from sweep_tasks.hedging import scenarios_table

_SPREAD = {"spread": float, "spread_se": float}

TABLES = {
    "fronts": Table(
        "A row per set of blocked nodes, from k = 0. `spread` is the mean outbreak that it leaves.",
        {"replicate": int, "k": int, "blocked_nodes": list[NodeId], **_SPREAD, "cost": float},
    ),
    "roster": Table(
        "A row per node of the plan, which is the last set of the front. `added` is what blocking "
        "it prevents beyond those ranked before it, and `substitute` is the node that best "
        "replaces it alone. The columns that `show` names follow.",
        ROSTER_COLUMNS,
        takes_more_columns=True,
    ),
    "baselines": Table(
        "The plan against blocking nobody, the best connected, random picks and `current`. "
        "`advantage` is `spread` less `plan_spread`.",
        BASELINE_COLUMNS,
    ),
    "runs": Table(
        "A row per cell and replicate, about the plan. `outbreaks` is how many scored it, and "
        "`total` is the spread if everyone were reached. `fewest_named` is the size of the "
        "smallest group that `active`, `value`, `eligible` or `current` names.",
        {
            "replicate": int,
            "k": int,
            **_SPREAD,
            "prevented": float,
            "prevented_se": float,
            "cost": float,
            "total": float,
            "outbreaks": int,
            "fewest_named": int,
            "seconds": Seconds,
        },
    ),
    "scenarios": scenarios_table("the spread that is prevented"),
}
