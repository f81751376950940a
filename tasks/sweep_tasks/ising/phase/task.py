"""`ising.phase`: the metastable states that opinion can rest in."""

from typing import Annotated, Any

from pydantic import Field, create_model

from sweep.task import Cell, Integer, Network, Number, Step, Task, lazily
from sweep_tasks.ising.phase.branches import branch_rows
from sweep_tasks.ising.phase.levels.registry import LEVELS
from sweep_tasks.ising.phase.rows import TABLES
from sweep_tasks.ising.phase.search import Search
from sweep_tasks.ising.system import sharing
from sweep_tasks.ising.system.graph_tables import GRAPH_TABLES, plan_graph_rows
from sweep_tasks.ising.system.system import plan_system, plan_temperature_columns
from sweep_tasks.ising.system.system_parameters import SystemParameters

_WithLevel: Any = create_model(
    "_WithLevel",
    __base__=SystemParameters,
    **LEVELS.fields("block", "How to find the state that a start leads to."),
)
_DEFAULT_STARTS = ", ".join(f"{level.starts} for {name}" for name, level in LEVELS.items())


class PhaseParameters(_WithLevel):
    starts: Annotated[Integer, Field(ge=1, le=10_000)] | None = Field(
        None,
        description="How many starts to try. The first is all +1, the second all -1, and the rest "
        f"have a random mean opinion in each block. Default: {_DEFAULT_STARTS}.",
    )
    resolution: Annotated[Number, Field(gt=0, le=2)] = Field(
        0.05,
        description="Two starts have ended in the same state if no block's mean opinion differs "
        "by more than this. Simulated chains may differ by more, if they fluctuate more.",
    )


def resolve(given: PhaseParameters, network: Network) -> PhaseParameters:
    """Return the parameters with their defaults filled in, and None for those without effect."""
    changes = given.resolved_system(network) | LEVELS.resolve(given.level, given, network)
    changes["starts"] = given.starts or LEVELS[given.level].starts
    return given.model_copy(update=changes)


def plan(cell: Cell[PhaseParameters]) -> list[Step]:
    """Return the steps that make a cell's rows."""
    given = cell.parameters
    system = plan_system(cell, "random")  # The level replaces this start with each of its own.
    assert given.starts is not None
    states = LEVELS[given.level].plan(Search(system, given.starts, given.resolution))
    return [plan_temperature_columns(system, given.beta_factor), states]


TASK = Task(
    description="The metastable states of the Ising model, against temperature and field.",
    parameters=PhaseParameters,
    tables=TABLES | GRAPH_TABLES,
    plan=plan,
    resolve=resolve,
    plan_graph=plan_graph_rows,
    compare=lambda read: branch_rows(read("state_blocks")),
    answer=lazily("sweep_tasks.ising.phase.answer:answer"),
    report=lazily("sweep_tasks.ising.phase.report:report"),
    takes_summaries=True,
    sharing=sharing.PHASE,
)
