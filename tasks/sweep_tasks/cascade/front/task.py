"""`cascade.front`: the seed sets of every size that spread a cascade furthest."""

from typing import Any

from sweep.task import Cell, Step, Task, lazily
from sweep_tasks.cascade import sharing
from sweep_tasks.cascade.front import scoring
from sweep_tasks.cascade.front.comparisons import compare
from sweep_tasks.cascade.front.parameters import FrontParameters, resolve
from sweep_tasks.cascade.front.tables import TABLES
from sweep_tasks.cascade.methods.common.within_budget import within_budget
from sweep_tasks.cascade.methods.downscaling.rows import graph_rows
from sweep_tasks.cascade.methods.method import Search
from sweep_tasks.cascade.methods.registry import METHODS
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.models.problem import Problem, plan_problem
from sweep_tasks.cascade.objectives.cost import plan_budget
from sweep_tasks.cascade.streams import Stream
from sweep_tasks.graphs.partitions import plan_partition


def _plan_score(search: Search[Any], problem: Problem, found: Step) -> Step:
    """Return the step that scores the sets `found` on the graph of this problem."""
    budget = search.budget
    return scoring.score(
        cascade=problem.cascade,
        found=found,
        simulations=search.given.simulations,
        fraction=search.max_seed_fraction,
        points=search.front_points,
        seed=search.seed(Stream.SCORING),
        costs=budget.costs,
        limit=budget.limit if budget.costs else None,
        blocks=search.blocks,
    )


def _plan_replicate(search: Search[Any]) -> list[Step]:
    method, budget = METHODS[search.given.method], search.budget
    planned = method.plan(search)
    found, small = planned.found, planned.before_upscaling
    if budget.costs and not method.heeds_costs:
        found = within_budget(found=found, costs=budget.costs, limit=budget.limit)
    rows = scoring.front_rows(
        search=small.found if small else found,
        found=found,
        scored=_plan_score(search, search.problem, found),
        downscaled=_plan_score(search, small.problem, small.found) if small else None,
        replicate=search.replicate,
        fraction=search.max_seed_fraction,
        note=planned.note,
    )
    return [rows, *planned.rows]


def plan(cell: Cell[CellParameters]) -> list[Step]:
    """Return the steps that make a cell's rows. Each replicate searches, and is then scored."""
    given, network = cell.parameters, cell.network
    problem, budget = plan_problem(network, given), plan_budget(network, given)
    steps = []
    for replicate in range(cell.replicates):
        search = Search(
            cell=cell,
            given=given,
            replicate=replicate,
            problem=problem,
            budget=budget,
            blocks=plan_partition(network) if given.fair else None,
            max_seed_fraction=given.max_seed_fraction,
            front_points=given.front_points,
        )
        steps += _plan_replicate(search)
    return steps


TASK = Task(
    description="Which seed nodes spread a cascade furthest, for every size of seed set.",
    parameters=FrontParameters,
    tables=TABLES,
    plan=plan,
    resolve=resolve,
    plan_graph=lambda network: [graph_rows(graph=network.graph)],
    compare=compare,
    answer=lazily("sweep_tasks.cascade.front.answer:answer"),
    sharing=sharing.FRONT,
    report=lazily("sweep_tasks.cascade.front.report:report"),
)
