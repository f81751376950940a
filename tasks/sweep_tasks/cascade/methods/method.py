"""What a method declares, what it is given to plan with, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, NotRequired, TypedDict, TypeVar

from sweep.task import Cell, Hedge, Settings, Source, Step
from sweep_tasks.cascade.methods.common.fronts import SeedSets
from sweep_tasks.cascade.methods.coverage.cover import Proof
from sweep_tasks.cascade.models.problem import Problem
from sweep_tasks.cascade.objectives.cost import PlannedBudget
from sweep_tasks.cascade.streams import Stream
from sweep_tasks.choices import Choice
from sweep_tasks.numerics.arrays import Floats, Integers

OwnParameters = TypeVar("OwnParameters", bound=Settings, covariant=True)


class History(TypedDict):
    """How one island's search went, with an entry per generation from 0."""

    hypervolumes: Floats  # By the search's own fitness.
    attempts: Integers  # The activation attempts up to that generation.


class Found(TypedDict):
    """The result of a method's last step: seed sets from small to large, not yet scored.

    The last set is the *plan*: what the method recommends for the whole budget.
    """

    sets: SeedSets
    attempts: NotRequired[int]  # The activation attempts of the whole search.
    proof: NotRequired[Proof | None]
    note: NotRequired[str | None]  # For the column `note` of the table `runs`.
    islands: NotRequired[list[History]]


@dataclass(frozen=True)
class Search(Generic[OwnParameters]):
    """One replicate of a cell, on one graph.

    Attributes:
        given: The cell's resolved parameters, among them the method's own.
        blocks: The graph's `Partition`, if fairness is an objective.
        front_points, hedge: The parameters of those names.
        scenarios: If one plan must serve several, the search in each of them alone. The rest is
            then that of the first.
    """

    cell: Cell[Any]
    given: OwnParameters
    replicate: int
    problem: Problem
    budget: PlannedBudget
    blocks: Source | None
    front_points: int
    scenarios: Sequence["Search[Any]"] = ()
    hedge: Hedge | None = None

    @property
    def max_seed_fraction(self) -> float:
        return self.budget.fraction

    def seed(self, stream: Stream, island: int = 0) -> list[int]:
        """Return the seed of one of this replicate's random streams, as an argument for a step."""
        return stream.seed(self.cell.random_seed, self.replicate, island)


class SmallFront(NamedTuple):
    """A front that was found on a downscaled graph."""

    problem: Problem
    found: Step


class Planned(NamedTuple):
    """The steps that a method plans for one replicate.

    Attributes:
        found: The step that returns a `Found` on the original graph.
        before_upscaling: The front that those seed sets were upscaled from, if they were.
        rows: Further steps that return rows for the tables.
        note: A remark for the column `note` of the table `runs`.
        sample: The step that returns the `Index` that it searched on, if it has one.
    """

    found: Step
    before_upscaling: SmallFront | None = None
    rows: Sequence[Step] = ()
    note: str | None = None
    sample: Step | None = None


@dataclass(frozen=True, kw_only=True)
class Method(Choice):
    """A way to choose seed sets.

    Attributes:
        plan: Returns the steps of one replicate.
        heeds_budget: Whether it keeps to the candidates, and within the budget when seeds have
            costs. If not, the seeds that cannot be had are passed over afterwards.
        hedges: Whether it plans for all of a search's `scenarios`. If not, it plans for each of a
            few, and the plan that holds up best is taken.
        needs_reverse_sets: Whether it works only under models that have reverse-reachable sets.
        is_reference: Takes the parameters of one of its cells, and says whether the hyperarea of
            other cells may be measured against that one.
        reference_matched_by: Groups of parameters. Of several references, a cell takes the one
            that agrees with it in the first group and then, if several do, in the next.
    """

    plan: Callable[[Search[Any]], Planned]
    heeds_budget: bool = False
    hedges: bool = False
    needs_reverse_sets: bool = False
    is_reference: Callable[[Mapping[str, Any]], bool] = lambda parameters: False
    reference_matched_by: Sequence[Sequence[str]] = ()
