"""The strategies by name. Each plans the step that makes its control."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from sweep.task import PlugIn, Source, Step
from sweep_tasks.ising.strategies import controls, responses
from sweep_tasks.ising.strategies.racing import plan_race
from sweep_tasks.ising.system.system import Purpose, System


class Options(NamedTuple):
    budget: float
    threshold: float | None
    survey_fraction: float | None
    plug_in: tuple[PlugIn, Step] | None  # A user's strategy, and the graph for it.


class Strategy(NamedTuple):
    # One control, or one for each replicate.
    plan: Callable[[System, Options], Step | list[Step]]
    needs_blocks: bool = False
    by_node: bool = False
    spends: bool = True
    own_parameters: tuple[str, ...] = ()


def plan_uniform(system: System) -> Step:
    return controls.uniform(population=system.structure.population)


def _gradient(system: System, links: Source) -> Step:
    population = system.structure.population
    return controls.gradient(links=links, population=population, condition=system.condition())


def _ascent(system: System, links: Source, budget: float) -> Step:
    population = system.structure.population
    return controls.ascent(
        links=links, population=population, condition=system.condition(), budget=budget
    )


def _race(system: System, options: Options, by_block: bool) -> Step:
    """The paper's controls run too, so the winner is at least as good as they are."""
    links = system.structure.block_coupling if by_block else system.structure.graph
    rivals = [
        _gradient(system, links),
        _ascent(system, links, options.budget),
        plan_uniform(system),
    ]
    return plan_race(system, options.budget, rivals, by_block)


def _hesitant(system: System, options: Options) -> Step:
    population = system.structure.population
    if options.threshold is None:
        return controls.least_biased_blocks(population=population)
    return controls.below_threshold(population=population, g=system.g, threshold=options.threshold)


def _canceller(system: System, options: Options) -> Step:
    return controls.canceller(population=system.structure.population, g=system.g)


def plan_surveys(system: System, options: Options) -> list[dict[str, Any]]:
    """For each replicate, the arguments of its survey."""
    return [
        {
            "block_sums": responses.uncontrolled_block_sums(
                condition=system.condition(), **system.chain_arguments(replicate, Purpose.SURVEYED)
            ),
            "fraction": options.survey_fraction,
            "seed": system.seed(replicate, Purpose.SURVEY_SAMPLE),
        }
        for replicate in system.replicates
    ]


def _snapshot(system: System, options: Options) -> list[Step]:
    population = system.structure.population
    return [
        controls.snapshot(population=population, **each) for each in plan_surveys(system, options)
    ]


def _own(system: System, options: Options) -> list[Step]:
    assert options.plug_in is not None
    plug_in, graph = options.plug_in
    return [
        controls.own(
            **plug_in._asdict(),
            graph=graph,
            population=system.structure.population,
            condition=system.condition(),
            budget=options.budget,
            seed=system.seed(replicate, Purpose.OWN),
        )
        for replicate in system.replicates
    ]


OWN_STRATEGY = Strategy(_own, by_node=True, own_parameters=("options",))
STRATEGIES = {
    "none": Strategy(lambda system, _: plan_uniform(system), spends=False),
    "uniform": Strategy(lambda system, _: plan_uniform(system)),
    "full": Strategy(lambda system, _: _gradient(system, system.structure.graph), by_node=True),
    "block": Strategy(
        lambda system, _: _gradient(system, system.structure.block_coupling), needs_blocks=True
    ),
    "full-ascent": Strategy(
        lambda system, options: _ascent(system, system.structure.graph, options.budget),
        by_node=True,
    ),
    "block-ascent": Strategy(
        lambda system, options: _ascent(system, system.structure.block_coupling, options.budget),
        needs_blocks=True,
    ),
    "optimal": Strategy(partial(_race, by_block=False), by_node=True),
    "block-optimal": Strategy(partial(_race, by_block=True), needs_blocks=True),
    "hesitant": Strategy(_hesitant, own_parameters=("threshold",)),
    "canceller": Strategy(_canceller),
    "snapshot": Strategy(_snapshot, needs_blocks=True, own_parameters=("survey_fraction",)),
}
