"""What a method declares, what it is given to plan with, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, NotRequired, TypedDict, TypeVar

from sweep.task import Cell, Settings, Source, Step
from sweep_tasks.cascade.methods.common.fronts import SeedSets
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
    """The result of a method's last step: seed sets from small to large, not yet scored."""

    sets: SeedSets
    attempts: NotRequired[int]  # The activation attempts of the whole search.
    bounds: NotRequired[Floats]  # Upper bounds on the best spread of 1, 2, ... seeds.
    islands: NotRequired[list[History]]


@dataclass(frozen=True)
class Search(Generic[OwnParameters]):
    """One replicate of a cell, on one graph.

    Attributes:
        given: The cell's resolved parameters, among them the method's own.
        blocks: The graph's `Partition`, if fairness is an objective.
        max_seed_fraction, front_points: The parameters of those names.
    """

    cell: Cell[Any]
    given: OwnParameters
    replicate: int
    problem: Problem
    budget: PlannedBudget
    blocks: Source | None
    max_seed_fraction: float
    front_points: int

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
    """

    found: Step
    before_upscaling: SmallFront | None = None
    rows: Sequence[Step] = ()
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Method(Choice):
    """A way to choose seed sets.

    Attributes:
        plan: Returns the steps of one replicate.
        heeds_costs: Whether it keeps within the budget when seeds have costs. If not, the seeds
            that are too expensive are passed over afterwards.
        needs_reverse_sets: Whether it works only under models that have reverse-reachable sets.
        is_reference: Takes the parameters of one of its cells, and says whether the hyperarea of
            other cells may be measured against that one.
        reference_matched_by: Groups of parameters. Of several references, a cell takes the one
            that agrees with it in the first group and then, if several do, in the next.
    """

    plan: Callable[[Search[Any]], Planned]
    heeds_costs: bool = False
    needs_reverse_sets: bool = False
    is_reference: Callable[[Mapping[str, Any]], bool] = lambda parameters: False
    reference_matched_by: Sequence[Sequence[str]] = ()
