"""What a programme needs besides its seeds: their order, stand-ins, and the worth of choosing."""

from typing import Any, TypedDict

import numpy as np
from scipy.special import gammaln

from sweep.task import Graph, step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.cover import Index, greedy_order
from sweep_tasks.cascade.methods.coverage.coverage_kernel import gains_kernel, substitutes_kernel
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling.sample import Sample
from sweep_tasks.cascade.models.simulation.bit_parallel import simulator_memory
from sweep_tasks.cascade.models.simulation.simulator import FixedFitness
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

NO_SUBSTITUTE = -1
# For a model that can only be simulated:
_TRIED_SETS = 4096  # About how many sets are tried, for all the substitutes together.
_CASCADES_AT_ONCE = 512
_MOST_SEEDS = 512  # A larger plan keeps its order, and gets no substitutes.
_RANDOM_SETS, _RANDOM_GROWTH = 256, 1.25
_PAST_THE_PLAN = 1.1  # Random sets grow until they reach this many times what the plan does.


class Advice(TypedDict):
    order: Nodes  # The plan's seeds, from the most useful.
    substitutes: Integers  # For each, the node that best replaces it alone.
    random_sizes: Integers  # Some numbers of random candidates. The budget buys the first.
    random_spreads: Floats  # Their mean spreads.


def _rooms(seeds: Nodes, budget: Budget, nodes: int) -> tuple[Floats, Floats]:
    """Return each node's cost as a substitute, and what there is to spend in place of each seed."""
    costs = np.ones(nodes) if budget.costs is None else budget.costs.copy()
    rooms = budget.spendable - costs[seeds].sum() + costs[seeds]
    costs[seeds] = np.inf
    if budget.candidates is not None:
        costs[~budget.candidates] = np.inf
    return costs, rooms


def _best_within(gains: Integers, costs: Floats, rooms: Floats) -> Integers:
    """Return the node of largest gain that each room pays for."""
    # Every room pays for the best node that the least does, so only better ones need sorting.
    least = gains[costs <= rooms.min()].max(initial=-1)
    nodes = np.flatnonzero((gains >= least) & (costs <= rooms.max()))
    nodes = nodes[np.argsort(-gains[nodes], kind="stable")]
    first_that_fits = np.searchsorted(-np.minimum.accumulate(costs[nodes]), -rooms)
    return np.append(nodes, NO_SUBSTITUTE)[first_that_fits]


def _sampled_substitutes(index: Index, seeds: Nodes, budget: Budget) -> Integers:
    sample, starts = index.sample, index.node_starts
    of_seeds = np.concatenate([index.elements[starts[seed] : starts[seed + 1]] for seed in seeds])
    seeds_in = np.bincount(of_seeds, minlength=len(sample.weights)).astype(np.uint32)
    gains = sample.solo_weights.copy()
    gains_kernel()(sample.starts, sample.members, sample.weights * (seeds_in == 0), gains)
    costs, rooms = _rooms(seeds, budget, sample.nodes)
    substitutes = _best_within(gains, costs, rooms)
    substitutes_kernel()(*index.lists, gains, costs, seeds, rooms, substitutes, seeds_in)
    return substitutes


def _sampled_random(sample: Sample, budget: Budget, sizes: Integers) -> Floats:
    """Return the mean spread of random candidates, for each of these numbers of them.

    k of C candidates miss an element that holds m with the chance (C - m choose k) / (C choose k).
    """
    held, solo_weights, count = np.diff(sample.starts), sample.solo_weights, sample.nodes
    if budget.candidates is not None:
        so_far = np.append(0, np.cumsum(budget.candidates[sample.members]))
        held, solo_weights = np.diff(so_far[sample.starts]), solo_weights[budget.candidates]
        count = len(solo_weights)
    weights = np.bincount(np.append(held, 1), np.append(sample.weights, solo_weights.sum()))
    others = count - np.flatnonzero(weights)[:, None]
    log_miss = gammaln(others + 1) - gammaln(np.maximum(others - sizes, -1) + 1)
    log_miss -= gammaln(count + 1) - gammaln(count - sizes + 1)
    covered = weights[weights > 0] @ -np.expm1(log_miss)
    return (covered + sample.weight_without_seeds) * sample.unit


def _for_random_picks(budget: Budget, nodes: int, plan_size: int) -> tuple[Budget, Nodes, int]:
    """Return the budget with only the candidates that can be picked, those, and how many it buys.

    With costs, that is as many of the affordable ones as it pays for at their mean cost.
    """
    candidates = budget.candidates_among(np.arange(nodes, dtype=np.uint32)).astype(np.uint32)
    if budget.costs is None:
        return budget, candidates, plan_size
    candidates = candidates[budget.costs[candidates] <= budget.spendable]
    count = min(int(budget.spendable / budget.costs[candidates].mean()), budget.most_seeds())
    flags = np.bincount(candidates, minlength=nodes) > 0
    return budget._replace(candidates=flags), candidates, count


def _growing_sizes(first: int, last: int, growth: float) -> Integers:
    steps = int(np.log(last / max(first, 1)) / np.log(growth)) + 2
    return np.unique([first, *np.geomspace(max(first, 1), last, steps).round().astype(np.int64)])


@step("cascade.advice")
def sampled_advice(*, index: Index, found: Found, budget: list[Any]) -> Advice:
    """Return the advice on the last set found, from a sample."""
    limits, order, nodes = Budget.of(budget), fronts.last(found["sets"]), index.sample.nodes
    if not fronts.are_prefixes(found["sets"]):
        order = greedy_order(index, len(order), np.bincount(order, minlength=nodes) > 0)
    for_random, candidates, count = _for_random_picks(limits, nodes, len(order))
    sizes = _growing_sizes(count, len(candidates), growth=1.03)
    return Advice(
        order=order,
        substitutes=_sampled_substitutes(index, order, limits) if len(order) else sizes[:0],
        random_sizes=sizes,
        random_spreads=_sampled_random(index.sample, for_random, sizes),
    )


def _tried_as_substitutes(graph: Graph, seeds: Nodes, budget: Budget) -> list[Nodes]:
    """Return affordable nodes for each seed: its neighbours and then the rest, both by degree."""
    costs, rooms = _rooms(seeds, budget, graph.nodes)
    by_degree = np.argsort(-graph.degrees, kind="stable").astype(np.uint32)
    ranks, count, tried = np.argsort(by_degree), _TRIED_SETS // len(seeds), []
    costs_by_degree = costs[by_degree]
    for seed, room in zip(seeds, rooms, strict=True):
        near = graph.indices[graph.indptr[seed] : graph.indptr[seed + 1]]
        near = by_degree[np.sort(ranks[near[costs[near] <= room]])]
        others = by_degree[costs_by_degree <= room][: count + len(near)]
        tried.append(np.concatenate([near, others[~np.isin(others, near)]])[:count])
    return tried


def _best_of_tried(fitness: FixedFitness, seeds: Nodes, tried: list[Nodes]) -> Integers:
    """Return, for each seed, the one of its `tried` nodes that reaches most in its place."""
    best = np.full(len(seeds), NO_SUBSTITUTE)
    # A fitness is quickest with hundreds of cascades at once, and with sets that only add seeds.
    at_once = max(1, _CASCADES_AT_ONCE // (fitness.cascades * (_TRIED_SETS // len(seeds))))
    for first in range(0, len(seeds), at_once):
        places = np.arange(first, min(first + at_once, len(seeds)))
        changes = [
            np.append(seeds[places[places != place]], node)
            for place in places
            for node in tried[place]
        ]
        if not changes:
            continue
        starts = len(places) * np.arange(len(changes) + 1)
        spreads = fitness.reach(np.delete(seeds, places), np.concatenate(changes), starts)[:, 0]
        ends = np.cumsum([len(tried[place]) for place in places])
        for place, own in zip(places, np.split(spreads, ends[:-1]), strict=True):
            if len(own):
                best[place] = tried[place][own.argmax()]
    return best


@step("cascade.simulated_advice", memory=simulator_memory)
def simulated_advice(
    *, cascade: Cascade, found: Found, budget: list[Any], simulations: int, seed: list[int]
) -> Advice:
    """Return the same for a model that has no sample.

    Seeds are ranked by what is lost without each. A substitute is sought among as many nodes as
    time allows.
    """
    limits, graph, simulator = Budget.of(budget), cascade.graph, cascade.simulator()
    order, rng = fronts.last(found["sets"]), generator([1, *seed])

    def spreads(sets: list[Nodes]) -> Floats:
        return simulator.sizes(sets, simulations, generator(seed)).mean(axis=1)

    substitutes = np.full(len(order), NO_SUBSTITUTE)
    if 0 < len(order) <= _MOST_SEEDS:
        if not fronts.are_prefixes(found["sets"]):
            without_each = [np.delete(order, place) for place in range(len(order))]
            order = order[np.argsort(spreads(without_each), kind="stable")]
        tried = _tried_as_substitutes(graph, order, limits)
        substitutes = _best_of_tried(cascade.fixed_fitness(simulations, seed), order, tried)

    _, candidates, count = _for_random_picks(limits, graph.nodes, len(order))
    sizes, (of_plan,) = (
        _growing_sizes(count, len(candidates), _RANDOM_GROWTH),
        spreads([order]),
    )
    at_random: list[float] = []
    for size in sizes:
        draws = int(np.clip(16 * _RANDOM_SETS // max(size, 1), 8, _RANDOM_SETS))
        sets = [rng.choice(candidates, size, replace=False) for _ in range(draws)]
        at_random.append(spreads(sets).mean())
        if at_random[-1] > _PAST_THE_PLAN * of_plan:
            break
    return Advice(
        order=order,
        substitutes=substitutes,
        random_sizes=sizes[: len(at_random)],
        random_spreads=np.maximum.accumulate(at_random),
    )
