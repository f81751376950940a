"""`pagerank`: a baseline that ranks the nodes by one centrality."""

from functools import partial

from sweep_tasks.cascade.methods.common.ranking import plan_most_central
from sweep_tasks.cascade.methods.method import Method

METHOD = Method(
    name="pagerank",
    description="The nodes of highest PageRank.",
    plan=partial(plan_most_central, centrality="pagerank"),
)
