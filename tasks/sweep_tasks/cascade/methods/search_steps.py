"""The steps that choose seed sets."""

from typing import NotRequired, TypedDict

import numpy as np

from sweep.task import Graph, Paused, UserError, step
from sweep_tasks.cascade.methods import baselines, coverage, fronts, nsga2
from sweep_tasks.cascade.methods.coverage import SampledFitness, ScoringIndex
from sweep_tasks.cascade.methods.fronts import SeedSets
from sweep_tasks.cascade.methods.objectives import Budget
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling import draw_sample, generator, sample_memory
from sweep_tasks.cascade.models.spread import FreshFitness
from sweep_tasks.graphs import centrality
from sweep_tasks.numerics.arrays import Floats, Integers


class History(TypedDict):
    hypervolumes: Floats
    attempts: Integers


class Found(TypedDict):
    """What a method returns: seed sets from small to large, not yet scored."""

    sets: SeedSets
    attempts: NotRequired[int]
    bounds: NotRequired[Floats]  # On the best spread of 1, 2, ... seeds.
    islands: NotRequired[list[History]]


@step("cascade.greedy", memory=sample_memory)
def greedy(
    *, cascade: Cascade, count: int, samples: int, confidence: float, seed: list[int]
) -> Found:
    order, bounds = coverage.greedy(cascade, count, samples, confidence, generator(seed))
    return Found(sets=fronts.prefixes(order), bounds=bounds)


@step("cascade.celf", version=2, memory=sample_memory)
def celf(
    *,
    cascade: Cascade,
    costs: Floats | None,
    limit: float,
    samples: int,
    fresh: bool,
    seed: list[int],
) -> Found:
    """Only with `fresh` simulations does it take `costs`."""
    rng, budget = generator(seed), Budget(costs, limit)
    if not fresh:
        sample = draw_sample(cascade, samples, rng)
        return Found(sets=fronts.prefixes(coverage.greedy_order(sample, budget.most_seeds())))
    fitness = FreshFitness(cascade, samples)
    order = baselines.celf(fitness, budget, rng)
    return Found(sets=fronts.prefixes(order), attempts=fitness.attempts)


@step("centrality")
def ranking(*, graph: Graph, name: str) -> Integers:
    return centrality.most_central_first(graph, name).astype(np.uint32)


@step("cascade.top")
def top(*, order: Integers, count: int) -> Found:
    return Found(sets=fronts.prefixes(order[:count]))


@step("cascade.degree_discount", version=2)
def degree_discount(*, cascade: Cascade, costs: Floats | None, limit: float) -> Found:
    return Found(sets=fronts.prefixes(baselines.degree_discount(cascade, Budget(costs, limit))))


@step("cascade.random")
def random(*, nodes: int, count: int, seed: list[int]) -> Found:
    return Found(sets=fronts.prefixes(generator(seed).choice(nodes, count, replace=False)))


@step("cascade.fitness_sample", stored=False, memory=sample_memory)
def fitness_sample(*, cascade: Cascade, samples: int, seed: list[int]) -> ScoringIndex:
    return ScoringIndex.of(draw_sample(cascade, samples, generator(seed)))


@step("cascade.epoch")
def epoch(
    *,
    cascade: Cascade,
    fitness: ScoringIndex | int,
    settings: nsga2.Evolution,
    seed: list[int],
    state: nsga2.IslandState | None,
    neighbour: nsga2.IslandState | None,
    migrants: int | None,
    until: int,
    resume: nsga2.IslandState | None = None,
) -> nsga2.IslandState | Paused:
    """One island, up to a generation. `fitness` is a sample, or a number of fresh simulations."""
    settings, nodes = nsga2.Evolution(*settings), cascade.graph.nodes
    if not fronts.max_seeds(nodes, settings.max_seed_fraction):
        raise UserError(
            f"the scale is too large: the downscaled graph has {nodes} nodes, which leaves no room "
            "for a seed. Lower `scale`, or raise `max_seed_fraction`."
        )
    rate = FreshFitness(cascade, fitness) if isinstance(fitness, int) else SampledFitness(fitness)
    island = nsga2.Island(rate, nodes, settings, seed)
    if begun := resume or state:
        island.resume(begun)
    else:
        island.start(cascade.reach())
    if neighbour and migrants and not resume:
        island.welcome(neighbour, migrants)
    return island.state() if island.evolve_to(until) else Paused(island.state())


@step("cascade.merge_islands")
def merge_islands(*, states: list[nsga2.IslandState]) -> Found:
    return Found(
        sets=nsga2.best_of([state["archive"] for state in states])["sets"],
        attempts=sum(int(state["attempts"][-1]) for state in states),
        islands=[History(hypervolumes=s["hypervolumes"], attempts=s["attempts"]) for s in states],
    )
