"""`random`: a baseline that knows nothing of the graph."""

from sweep.task import Settings, step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.ranking import nodes_to_rank
from sweep_tasks.cascade.methods.method import Found, Method, Planned, Search
from sweep_tasks.cascade.streams import Stream, generator


@step("cascade.random")
def random(*, nodes: int, count: int, seed: list[int]) -> Found:
    """Return the sets of the first 1, 2, ... `count` nodes of a random order."""
    return Found(sets=fronts.prefixes(generator(seed).choice(nodes, count, replace=False)))


def plan(search: Search[Settings]) -> Planned:
    seed = search.seed(Stream.SAMPLING)
    return Planned(random(nodes=search.problem.nodes, count=nodes_to_rank(search), seed=seed))


METHOD = Method(name="random", description="Nodes drawn uniformly at random.", plan=plan)
