"""`degree`: a baseline that ranks the nodes by one centrality."""

from functools import partial

from sweep_tasks.cascade.block.methods.method import Method
from sweep_tasks.cascade.block.methods.ranking import plan_most_central

METHOD = Method(
    name="degree",
    description="The nodes with the most neighbours. A directed graph counts outgoing arcs.",
    plan=partial(plan_most_central, centrality="degree"),
)
