"""One sample for several scenarios, weighted so that good seeds on it are good in all of them."""

import dataclasses
from operator import attrgetter
from typing import Any

import numpy as np

from sweep.task import Hedge, step
from sweep_tasks.cascade.arrays import Words
from sweep_tasks.cascade.methods.coverage.cover import Index, gains_along, greedy_order
from sweep_tasks.cascade.methods.walking.walker import best_greedy_order
from sweep_tasks.cascade.models.sampling.sample import joined
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.hedging import Weighing, best_of_rounds
from sweep_tasks.numerics.arrays import Floats, Nodes

_LARGEST_FACTOR = 2**20  # Weights are whole numbers, and this leaves room for their sums.
_ROUNDS = 10
_POOL = 64  # The nodes among which seeds are swapped: one for each bit of a word.


def _patterns(index: Index, pool: Nodes) -> tuple[Words, Floats]:
    """Return each combination of the pool's nodes that some elements hold, and their spread."""
    sample, bits = index.sample, np.uint64(1) << np.arange(len(pool), dtype=np.uint64)
    held = np.zeros(len(sample.weights), np.uint64)
    for bit, node in zip(bits, pool, strict=True):
        held[index.elements[index.node_starts[node] : index.node_starts[node + 1]]] |= bit
    patterns, which = np.unique(np.append(held[held > 0], bits), return_inverse=True)
    weights = np.append(sample.weights[held > 0], sample.solo_weights[pool])
    return patterns, np.bincount(which, weights).astype(np.float64) * sample.unit


def _swapped(indexes: list[Index], pool: Nodes, count: int, weighing: Weighing) -> Nodes:
    """Start from the pool's first `count` nodes, and make the best swap while one raises the merit.

    Among few seeds, the most even plan may lie between those that any weighting favours.
    """
    by_scenario = [_patterns(index, pool) for index in indexes]
    bits = np.uint64(1) << np.arange(len(pool), dtype=np.uint64)
    chosen = bits[:count].sum()
    while True:
        is_chosen = bits & chosen > 0
        plans = np.append(chosen, chosen ^ bits[is_chosen, None] ^ bits[~is_chosen])
        gains = [
            [spreads[held & plan > 0].sum() for held, spreads in by_scenario] for plan in plans
        ]
        if not (best := weighing.merit(np.array(gains)).argmax()):
            return pool[is_chosen]
        chosen = plans[best]


@step("cascade.hedged_index", stored=False)
def hedged_index(*, indexes: list[Index], budget: list[Any], hedge: Hedge) -> Index:
    """Return the pooled sample on which the greedy seeds have the highest merit.

    What seeds cover there is a weighted sum of their gains in the scenarios.
    """
    limits, samples = Budget.of(budget), [index.sample for index in indexes]
    units = np.array([sample.unit for sample in samples])
    best = np.array([gains_along(index.sample, index.order).sum() for index in indexes])
    pooled = Index.of(joined(samples), indexes[0].value)  # Only its weights will change.

    def factors_for(weights: Floats) -> list[int]:
        scaled = weights * units
        return np.maximum(scaled * (_LARGEST_FACTOR / scaled.max()), 1).astype(int).tolist()

    def weighted(factors: list[int]) -> Index:
        pairs = [*zip(indexes, factors, strict=True)]

        def summed(name: str) -> Any:
            return sum(attrgetter(name)(index) * factor for index, factor in pairs)

        sample = dataclasses.replace(
            pooled.sample,
            weights=np.concatenate([index.sample.weights * factor for index, factor in pairs]),
            solo_weights=summed("sample.solo_weights"),
            active_weights=summed("sample.active_weights"),
            unit=1 / (factors / units).sum(),
        )
        return pooled._replace(sample=sample, gains=summed("gains"))

    tried = [index.order for index in indexes]

    def solve(weights: Floats) -> tuple[tuple[list[int], Any], Floats]:
        order = best_greedy_order(weighted(factors := factors_for(weights)), limits)
        tried.append(order)
        return (factors, order), units * [gains_along(each, order).sum() for each in samples]

    weighing = Weighing(hedge, best * units, np.sqrt(best) * units)
    factors, order = best_of_rounds(solve, weighing, _ROUNDS)
    if limits.costs is None and len(order) <= _POOL // 4:
        others, times = np.unique(np.concatenate(tried), return_counts=True)
        others = others[np.argsort(-times, kind="stable")]
        pool = np.append(order, others[~np.isin(others, order)])[:_POOL]
        seeds = _swapped(indexes, pool, len(order), weighing)
        is_seed = np.bincount(seeds, minlength=pooled.sample.nodes) > 0
        order = greedy_order(weighted(factors), len(seeds), is_seed)
    notes = dict.fromkeys(index.note for index in indexes if index.note)
    return weighted(factors)._replace(order=order, note="; ".join(notes) or None)
