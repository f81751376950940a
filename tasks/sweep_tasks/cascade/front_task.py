"""`cascade.front`: the seed sets of every size that spread a cascade furthest."""

from sweep.task import Cell, Step, Task, lazily, plan_labelled_graph
from sweep_tasks import centrality
from sweep_tasks.cascade import scaling_steps, scoring, search_steps
from sweep_tasks.cascade.comparisons import compare, summarise
from sweep_tasks.cascade.front_parameters import FrontParameters, resolve
from sweep_tasks.cascade.front_tables import TABLES
from sweep_tasks.cascade.methods import DOWNSCALING, METHODS, OWN_METHOD, SCORING, Search
from sweep_tasks.cascade.own_method import OFFERED
from sweep_tasks.cascade.problem import Problem, plan_problem
from sweep_tasks.partitions import plan_communities


def _score(search: Search, found: Step) -> Step:
    return scoring.score(
        cascade=search.problem.cascade,
        found=found,
        simulations=search.given.simulations,
        fraction=search.given.max_seed_fraction,
        points=search.given.front_points,
        seed=search._replace(replicate=0).seed(SCORING),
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


def _through_a_downscaled_graph(search: Search, communities: Step, scale: float) -> list[Step]:
    given, original = search.given, search.problem
    scaled = {"graph": original.graph, "communities": communities, "scale": scale}
    small = scaling_steps.downscale(
        probabilities=original.arc_probabilities, seed=search.seed(DOWNSCALING), **scaled
    )
    small_graph = scaling_steps.downscaled_graph(small=small)
    small_cascade = scaling_steps.downscaled_cascade(small=small, model=given.model, p=given.p)
    small_search = search._replace(
        problem=Problem(small_graph, small_cascade, round(original.nodes / scale), None)
    )
    searched = METHODS[given.method].plan(small_search)
    small_order = search_steps.ranking(graph=small_graph, name=given.centrality)
    found = scaling_steps.upscale(
        found=searched,
        small=small,
        small_order=small_order if given.upscaling == "rank" else None,
        communities=communities,
        order=search_steps.ranking(graph=original.graph, name=given.centrality),
        scale=scale,
        count=search.max_seeds,
    )
    return [
        _rows(search, searched, found, downscaled=_score(small_search, searched)),
        scaling_steps.downscaling_rows(
            small=small, replicate=search.replicate, export=given.export_graph, **scaled
        ),
    ]


def plan(cell: Cell[FrontParameters]) -> list[Step]:
    given, steps = cell.parameters, []
    problem = plan_problem(cell.network, given.model, given.p)
    method, plug_in = METHODS.get(given.method, OWN_METHOD), None
    if method is OWN_METHOD:
        plug_in = cell.plug_in("method", OFFERED), plan_labelled_graph(cell.network)
    for replicate in range(cell.replicates):
        search = Search(problem, given, replicate, cell.random_seed, plug_in)
        if given.scale and given.scale > 1:
            steps += _through_a_downscaled_graph(
                search, plan_communities(cell.network), given.scale
            )
        else:
            found = method.plan(search)
            steps.append(_rows(search, found, found))
    return steps


TASK = Task(
    description="Which seed nodes spread a cascade furthest, for every size of seed set.",
    parameters=FrontParameters,
    tables=TABLES,
    plan=plan,
    resolve=resolve,
    plan_graph=lambda network: [scaling_steps.graph_rows(graph=network.graph)],
    compare=compare,
    summarise=summarise,
    report=lazily("sweep_tasks.cascade.front_report:report"),
)
