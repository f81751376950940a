"""What a strategy declares, and what it is given to plan with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from sweep.task import Cell, Hedge, Step, Table
from sweep_tasks.choices import Choice
from sweep_tasks.ising.system.system import System

if TYPE_CHECKING:  # A run needs no plotting library.
    from sweep.report import Frame, Section, Tables

Parameters = TypeVar("Parameters")


class Problem(NamedTuple, Generic[Parameters]):
    """What a strategy is asked to solve, for the replicates in `system.replicates`."""

    system: System
    budget: float  # Above 0. A cell with nothing to spend does not ask its strategy.
    parameters: Parameters  # The cell's, unless the strategy has a `prepare`.


@dataclass(frozen=True, kw_only=True)
class Strategy(Choice):
    """A way to spread a budget over the nodes.

    Attributes:
        plan: Takes a `Problem`, and returns a step whose result is a `Control`. A strategy that is
            random returns a list instead, with a step for each of the system's replicates. It is
            then asked again for each round of replicates that `target_se` may add.
        hedge: Takes the `Problem` of each scenario and the hedge, and returns a step whose result
            is one `Control` for them all. Without it, that is the average of their own.
        prepare: Takes the cell, and returns `Problem.parameters`. It is called once for every
            cell, whatever the budget.
        needs_blocks: Whether the graph must have blocks.
        uses_couplings: Whether it plans on the couplings between blocks. The eligible people of a
            block are then a block of their own in its `Problem`.
        trusts_mean_field: Whether its control rests on mean field alone. An answer warns where that
            is far from simulation.
        by_node: Whether it tells the nodes of a block apart. It then cannot work on a summary, and
            always has rows in `node_controls`.
        spends: Whether it spends the budget at all.
        is_baseline: Whether it is there for comparison. An answer never recommends a baseline.
        tables: Tables of its own, by name.
        plan_rows: Takes the `Problem` of each round, and returns the steps that fill those tables.
        report: Takes the tables and the strategy's rows of `markup`, and returns further sections
            for the report.
    """

    plan: Callable[[Problem[Any]], Step | list[Step]]
    hedge: Callable[[Sequence[Problem[Any]], Hedge], Step] | None = None
    prepare: Callable[[Cell[Any]], Any] = lambda cell: cell.parameters
    needs_blocks: bool = False
    uses_couplings: bool = False
    trusts_mean_field: bool = False
    by_node: bool = False
    spends: bool = True
    is_baseline: bool = False
    tables: Mapping[str, Table] = field(default_factory=dict)
    plan_rows: Callable[[Sequence[Problem[Any]]], Sequence[Step]] = lambda rounds: ()
    report: Callable[["Tables", "Frame"], Sequence["Section"]] = lambda tables, cells: ()
