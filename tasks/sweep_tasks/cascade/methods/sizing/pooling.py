"""One sample for several scenarios, weighted so that good seeds on it are good in all of them."""

import dataclasses
from operator import attrgetter
from typing import Any

import numpy as np

from sweep.task import Hedge, step
from sweep_tasks.cascade.methods.coverage.cover import Index, gains_along
from sweep_tasks.cascade.methods.walking.walker import best_greedy_order
from sweep_tasks.cascade.models.sampling.sample import joined
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.hedging import Weighing, best_of_rounds
from sweep_tasks.numerics.arrays import Floats

_LARGEST_FACTOR = 2**20  # Weights are whole numbers, and this leaves room for their sums.
_ROUNDS = 10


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

    def solve(weights: Floats) -> tuple[tuple[list[int], Any], Floats]:
        order = best_greedy_order(weighted(factors := factors_for(weights)), limits)
        return (factors, order), units * [gains_along(each, order).sum() for each in samples]

    weighing = Weighing(hedge, best * units, np.sqrt(best) * units)
    factors, order = best_of_rounds(solve, weighing, _ROUNDS)
    notes = dict.fromkeys(index.note for index in indexes if index.note)
    return weighted(factors)._replace(order=order, note="; ".join(notes) or None)
