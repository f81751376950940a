"""From a cell of `cascade.block` to the steps that answer it."""

from collections.abc import Sequence

from sweep.task import (
    Cell,
    Input,
    Network,
    RandomStream,
    Selection,
    Step,
    once_per_plan,
    selected_nodes,
    shown_columns,
)
from sweep_tasks.cascade.block import roster, scoring
from sweep_tasks.cascade.block.methods.method import Posed
from sweep_tasks.cascade.block.methods.registry import METHODS
from sweep_tasks.cascade.block.parameters import plan_budget
from sweep_tasks.cascade.methods.common.ranking import ranking
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.models.problem import plan_problem


class Stream(RandomStream):
    """No plan is scored on outbreaks that its search has seen."""

    SCORING = 1
    CHOOSING = 2
    SUBSTITUTING = 3
    HEDGING = 4


def pose(cell: Cell[CellParameters], replicate: int, stream: Stream) -> Posed:
    """Return a replicate's problem, with the seed of one of its random streams."""
    network, given = cell.network, cell.parameters
    seed = stream.seed(cell.random_seed, replicate)
    return Posed(cell, plan_problem(network, given), plan_budget(network, given), seed)


def plan_choice(cell: Cell[CellParameters], replicate: int) -> Step:
    """Return the step in which the cell's method chooses."""
    return METHODS[cell.parameters.method].plan(pose(cell, replicate, Stream.CHOOSING))


@once_per_plan
def _current(network: Network, selection: Selection) -> Input:
    return Input(selected_nodes(network, selection, "current"))


def plan_score(posed: Posed, found: Step) -> Step:
    given = posed.cell.parameters
    return scoring.score(
        cascade=posed.problem.cascade,
        found=found,
        budget=posed.budget,
        by_degree=ranking(graph=posed.problem.graph, name="degree"),
        current=_current(posed.cell.network, given.current) if given.current else None,
        simulations=given.simulations,
        points=given.front_points,
        seed=posed.seed,
    )


def plan_roster(
    scenarios: Sequence[Posed], found: Step, scores: Sequence[Step], replicate: int
) -> Step:
    first = scenarios[0]
    stand_ins = roster.substitutes(
        cascades=[each.problem.cascade for each in scenarios],
        found=found,
        budget=first.budget,
        seed=first.seed,
    )
    show = first.cell.parameters.show
    shown = shown_columns(first.cell.network, show, "show") if show else None
    return roster.roster_rows(
        found=found, stand_ins=stand_ins, scores=scores, shown=shown, replicate=replicate
    )


def plan(cell: Cell[CellParameters]) -> list[Step]:
    """Return the steps that make a cell's rows. Each replicate chooses, and is then scored."""
    steps = []
    for replicate in range(cell.replicates):
        found = plan_choice(cell, replicate)
        scored = plan_score(pose(cell, replicate, Stream.SCORING), found)
        steps += [
            scoring.front_rows(found=found, scored=scored, replicate=replicate),
            plan_roster([pose(cell, replicate, Stream.SUBSTITUTING)], found, [scored], replicate),
        ]
    return steps
