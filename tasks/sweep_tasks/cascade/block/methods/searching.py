"""What the methods that search on sampled outbreaks have in common."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sweep.task import Integer, Network, Number, SettingError, Settings
from sweep_tasks.cascade.block.methods.blocking import Blocking
from sweep_tasks.cascade.block.methods.method import Posed
from sweep_tasks.cascade.block.outbreaks.samplers import sample_to_search
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.models.model import Cascade, CellParameters
from sweep_tasks.cascade.models.registry import MODELS
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Floats, Nodes

_DIGITS = 9  # Spreads that agree to so many digits of the largest differ only by rounding.


class SearchParameters(Settings):
    samples: Annotated[Integer, Field(ge=1, le=100_000_000)] | None = Field(
        None,
        description="For swaps and greedy: the outbreaks that they search on. Default: as many as "
        "hold up to 8 million nodes and arcs.",
    )
    effort: Annotated[Number, Field(ge=0.01, le=100)] | None = Field(
        None,
        description="For swaps and greedy: scales the work that they may do. The default sample "
        "grows with its square root. Default: 1.",
    )


def resolve(given: CellParameters, network: Network) -> dict[str, float]:
    if MODELS[given.model].transmission is None:
        raise SettingError(
            "method",
            f"{given.method} works on sampled outbreaks, and the model {given.model!r} can only "
            "be simulated. Use a baseline such as adaptive-degree, or your own function.",
        )
    return {"effort": given.effort or 1.0}


def search_arguments(posed: Posed) -> dict[str, Any]:
    """Return the arguments that a searching step takes, other than its cascades."""
    given = posed.cell.parameters
    return {
        "budget": posed.budget,
        "samples": given.samples,
        "effort": given.effort or 1.0,
        "seed": posed.seed,
    }


def start_blocking(
    cascades: Sequence[Cascade],
    budget: list[Any],
    samples: int | None,
    effort: float,
    rng: np.random.Generator,
) -> Blocking:
    """Draw a sample for each scenario, and return the state in which nobody is blocked."""
    # More effort buys both a larger sample and more changes to try on it.
    share = np.sqrt(effort / len(cascades))
    drawn = [sample_to_search(cascade, samples, rng, share) for cascade in cascades]
    return Blocking(cascades, drawn, Budget.of(budget), effort)


def best_prefixes(
    orders: Sequence[Nodes], spreads: Sequence[Floats], budget: Budget
) -> fronts.SeedSets:
    """Return those prefixes of the orders that no smaller or cheaper one is as good as.

    `spreads` has each order's spread with its first 0, 1, ... nodes blocked.
    """
    costs = [
        np.ones(len(order)) if budget.costs is None else budget.costs[order] for order in orders
    ]
    spent = np.concatenate([np.append(0, np.cumsum(each)) for each in costs])
    sizes = np.concatenate([np.arange(len(order) + 1) for order in orders])
    lengths = np.array([len(order) for order in orders])
    starts = np.repeat(np.cumsum(lengths) - lengths, lengths + 1)
    left = np.concatenate(spreads).astype(np.float64) / float(spreads[0][0] or 1)
    best = fronts.non_dominated(spent, -left.round(_DIGITS))
    return fronts.SeedSets(members=np.concatenate(orders), starts=starts[best], sizes=sizes[best])
