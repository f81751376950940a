"""`betweenness`: a baseline that ranks the nodes by one centrality."""

from functools import partial

from sweep_tasks.cascade.block.methods.method import Method
from sweep_tasks.cascade.block.methods.ranking import plan_most_central

METHOD = Method(
    name="betweenness",
    description="The nodes that lie on the most shortest paths.",
    plan=partial(plan_most_central, centrality="betweenness"),
)
