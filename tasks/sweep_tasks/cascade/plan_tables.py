"""What the tables `roster` and `baselines` have in common, for seeding and for blocking."""

from sweep.task import NodeId

# The values of the column `baseline`.
NOTHING, BEST_CONNECTED, RANDOM, CURRENT = "nothing", "best connected", "random", "current"

ROSTER_COLUMNS = {
    "replicate": int,
    "rank": int,
    "node": NodeId,
    "added": float,
    "added_se": float,
    "substitute": NodeId,
}
BASELINE_COLUMNS = {
    "replicate": int,
    "baseline": str,
    "k": int,
    "spread": float,
    "spread_se": float,
    "plan_k": int,
    "plan_spread": float,
    "advantage": float,
    "advantage_se": float,
}
