"""`cascade.front`: the seed sets of every size that spread a cascade furthest."""

from sweep.task import Cell, Step, Task, lazily, plan_labelled_graph
from sweep_tasks.cascade import sharing
from sweep_tasks.cascade.front import scoring
from sweep_tasks.cascade.front.comparisons import compare
from sweep_tasks.cascade.front.parameters import FrontParameters, resolve
from sweep_tasks.cascade.front.tables import TABLES
from sweep_tasks.cascade.methods import multilevel_steps, scaling_steps
from sweep_tasks.cascade.methods.objectives import plan_budget
from sweep_tasks.cascade.methods.own_method import OFFERED
from sweep_tasks.cascade.methods.registry import METHODS, OWN_METHOD
from sweep_tasks.cascade.methods.search import Scaling, Search
from sweep_tasks.cascade.models.problem import plan_problem
from sweep_tasks.cascade.models.sampling import Purpose
from sweep_tasks.graphs import centrality
from sweep_tasks.graphs.partitions import COMMUNITIES, plan_partition


def _score(search: Search, found: Step) -> Step:
    budget = search.budget
    return scoring.score(
        cascade=search.problem.cascade,
        found=found,
        simulations=search.given.simulations,
        fraction=search.given.max_seed_fraction,
        points=search.given.front_points,
        seed=search.seed(Purpose.SCORING),
        costs=budget.costs,
        limit=budget.costs and budget.limit,
        blocks=search.blocks,
    )


def _rows(search: Search, searched: Step, found: Step, downscaled: Step | None = None) -> Step:
    nodes, name = search.problem.nodes, search.given.centrality
    sources, note = centrality.sources_used(nodes), None
    if name in centrality.SAMPLED and sources < nodes:
        note = f"{name} estimated from {sources:,} of {nodes:,} nodes"
    return scoring.front_rows(
        search=searched,
        found=found,
        scored=_score(search, found),
        downscaled=downscaled,
        replicate=search.replicate,
        fraction=search.given.max_seed_fraction,
        note=note,
    )


def _replicate(search: Search) -> list[Step]:
    given, (costs, limit, _) = search.given, search.budget
    method = METHODS.get(given.method, OWN_METHOD)
    if search.communities and given.method == "nsga2":
        scaling = Scaling(search)
        searched = method.plan(scaling.search)
        downscaled = _score(scaling.search, searched)
        return [_rows(search, searched, scaling.upscale(searched), downscaled), scaling.rows()]
    found = method.plan(search)
    if costs and not method.heeds_costs:
        found = multilevel_steps.within_budget(found=found, costs=costs, limit=limit)
    of_small_graph = [Scaling(search, quick=True).rows()] if search.communities else []
    return [_rows(search, found, found), *of_small_graph]


def plan(cell: Cell[FrontParameters]) -> list[Step]:
    given, network, plug_in = cell.parameters, cell.network, None
    if given.method not in METHODS:
        plug_in = cell.plug_in("method", OFFERED), plan_labelled_graph(network)
    search = Search(
        plan_problem(network, given.model, given.p),
        given,
        0,
        cell.random_seed,
        plan_budget(network, given.costs, given.max_seed_fraction, given.max_cost),
        plan_partition(network) if given.fair else None,
        COMMUNITIES[given.partition](graph=network.graph) if given.partition else None,
        plug_in,
    )
    return [
        step
        for number in range(cell.replicates)
        for step in _replicate(search._replace(replicate=number))
    ]


TASK = Task(
    description="Which seed nodes spread a cascade furthest, for every size of seed set.",
    parameters=FrontParameters,
    tables=TABLES,
    plan=plan,
    resolve=resolve,
    plan_graph=lambda network: [scaling_steps.graph_rows(graph=network.graph)],
    compare=compare,
    answer=lazily("sweep_tasks.cascade.front.report:answer"),
    sharing=sharing.FRONT,
    report=lazily("sweep_tasks.cascade.front.report:report"),
)
