"""The steps that score a front on fresh outbreaks, and make its rows."""

import math
from typing import Any, NamedTuple, TypedDict

import numpy as np

from sweep.task import Rows, step
from sweep_tasks.cascade.block.outbreaks.sample import count_for_size
from sweep_tasks.cascade.block.outbreaks.samplers import default_size, sample_memory, sampler_of
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.within_budget import leading_within
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import Budget, costs_of_sets
from sweep_tasks.cascade.plan_tables import BEST_CONNECTED, CURRENT, NOTHING, RANDOM
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.estimates import mean_and_error

_LARGER_THAN_SEARCHED = 6  # The default sample, against that of a search.
# Outbreaks are drawn in this many groups, so that few are in memory. The groups' means are the
# independent draws that standard errors come from.
_GROUPS = 128
_EXACT_PICKS = 64  # The random picks that are tried on an exact sample.


class Scored(TypedDict):
    """The columns of one replicate's rows, less the ids and the replicate's number."""

    positions: Integers  # Of the front's sets after the empty one, among those found.
    fronts: dict[str, Any]
    baselines: list[dict[str, Any]]
    run: dict[str, Any]
    roster: dict[str, Any]
    prevented: Floats  # By the plan, in each group of outbreaks.


class _Orders:
    """Sets as prefixes of a few orders, since a sample scores all prefixes of one order at once."""

    def __init__(self, sets: fronts.SeedSets) -> None:
        starts, self._order_of_set = np.unique(sets["starts"], return_inverse=True)
        self._sizes, lengths = sets["sizes"], np.zeros(len(starts), np.int64)
        np.maximum.at(lengths, self._order_of_set, sets["sizes"])
        self.orders = [sets["members"][at:][:k] for at, k in zip(starts, lengths, strict=True)]
        self._firsts = np.cumsum(lengths + 1) - (lengths + 1)

    def of_sets(self, by_prefix: list[Floats]) -> Floats:
        """Return the spread of each set."""
        return np.concatenate(by_prefix)[self._firsts[self._order_of_set] + self._sizes]

    def along_last(self, by_prefix: list[Floats]) -> Floats:
        """Return the spread of each prefix of the last set, from the empty one."""
        return by_prefix[self._order_of_set[-1]][: self._sizes[-1] + 1]


def _costs(budget: Budget, sets: list[Nodes]) -> Floats | None:
    return None if budget.costs is None else costs_of_sets(budget.costs, sets)


def _rival_to(current: Nodes, sets: list[Nodes], budget: Budget) -> int | None:
    """Return the position of the last set that is no larger or costlier than `current`."""
    fits = np.array([len(each) for each in sets]) <= len(current)
    if (costs := _costs(budget, [current, *sets])) is not None:
        fits &= costs[1:] <= Budget(None, costs[0]).spendable
    return int(np.flatnonzero(fits)[-1]) if fits.any() else None


def _fewest_named(cascade: Cascade, budget: Budget, current: Nodes | None) -> int:
    active, value = cascade.campaign.active, cascade.campaign.value
    nodes = cascade.graph.nodes
    groups = [
        len(active),
        0 if value is None else np.count_nonzero(value),
        len(budget.candidates_among(np.arange(nodes))),
        0 if current is None else len(current),
    ]
    return int(min(size for size in groups if size))


class _Draws(NamedTuple):
    """Mean outbreaks, with a row for each group."""

    of_sets: Floats  # A column for each set found.
    along_plan: Floats  # A column for each prefix of the last set, from the empty one.
    of_rules: Floats  # A column for each of some other sets.
    at_random: Floats  # Of random picks within the budget. It has no columns.
    random_size: int  # The mean number of those picks.
    outbreaks: int  # In all groups together.


def _draw(
    cascade: Cascade,
    sets: fronts.SeedSets,
    rules: list[Nodes],
    budget: Budget,
    count: int | None,
    rng: np.random.Generator,
) -> _Draws:
    """Return the spreads of all these sets. The outbreaks do not depend on the sets."""
    sampler, own = sampler_of(cascade), _Orders(sets)
    for_trial, for_outbreaks, for_picks = rng.spawn(3)
    size = default_size(cascade, _LARGER_THAN_SEARCHED)
    count = count or count_for_size(sampler, size, for_trial)
    groups, picks_per_group = min(count, _GROUPS), 1
    if is_exact := sampler.exact_at is not None and count >= sampler.exact_at:
        count, groups, picks_per_group = sampler.exact_at or count, 1, _EXACT_PICKS
    per_group = math.ceil(count / groups)
    of_sets, along_plan, of_rules, at_random = [], [], [], list[Floats]()
    for _ in range(groups):
        sample = sampler.draw(per_group, for_outbreaks, evenly=is_exact)
        # Each group meets other random picks, so that their score is the mean over all picks.
        orders = (for_picks.permutation(cascade.graph.nodes) for _ in range(picks_per_group))
        picks = [leading_within(order, budget).copy() for order in orders]
        by_prefix = sample.spreads_by_prefix([*own.orders, *rules, *picks])
        of_sets.append(own.of_sets(by_prefix))
        along_plan.append(own.along_last(by_prefix))
        of_rules.append([each[-1] for each in by_prefix[len(own.orders) : -len(picks)]])
        at_random += by_prefix[-len(picks) :]
    copies = 2 if is_exact else 1  # Two equal draws give an exact result its error of 0.
    return _Draws(
        of_sets=np.array(of_sets * copies),
        along_plan=np.array(along_plan * copies),
        of_rules=np.array(of_rules * copies),
        at_random=np.array([each[-1] for each in at_random]),
        random_size=round(np.mean([len(each) - 1 for each in at_random])),
        outbreaks=groups * per_group,
    )


def _baseline(name: str, k: int, draws: Floats, plan_k: int, of_plan: Floats) -> dict[str, Any]:
    return {
        "baseline": name,
        "k": k,
        **mean_and_error("spread", draws),
        "plan_k": plan_k,
        "plan_spread": of_plan.mean(),
        **mean_and_error("advantage", draws - np.resize(of_plan, len(draws))),
    }


@step("cascade.block.score", memory=sample_memory)
def score(
    *,
    cascade: Cascade,
    found: Found,
    budget: list[Any],
    by_degree: Integers,
    current: Nodes | None,
    simulations: int | None,
    points: int,
    seed: list[int],
) -> Scored:
    """Score the sets found and the baselines, all on the same new outbreaks."""
    limits, sets = Budget.of(budget), fronts.unpack(found["sets"])
    rules = [leading_within(by_degree, limits)]
    if current is not None:
        rules.append(current := np.setdiff1d(current, cascade.campaign.active))
    draws = _draw(cascade, found["sets"], rules, limits, simulations, generator(seed))
    unblocked, left = draws.along_plan[:, 0], draws.along_plan[:, -1]

    plan = (len(sets[-1]), left)
    baselines = [
        _baseline(NOTHING, 0, unblocked, *plan),
        _baseline(BEST_CONNECTED, len(rules[0]), draws.of_rules[:, 0], *plan),
        _baseline(RANDOM, draws.random_size, draws.at_random, *plan),
    ]
    if current is not None:
        at = _rival_to(current, sets, limits)
        rival = (0, unblocked) if at is None else (len(sets[at]), draws.of_sets[:, at])
        baselines.append(_baseline(CURRENT, len(current), draws.of_rules[:, 1], *rival))

    positions = fronts.thin(len(sets), points)
    positions = positions[found["sets"]["sizes"][positions] > 0]
    listed = [NOBODY, *(sets[position] for position in positions)]
    costs = _costs(limits, listed)
    return Scored(
        positions=positions,
        fronts={
            "k": np.array([len(each) for each in listed]),
            **mean_and_error("spread", np.column_stack([unblocked, draws.of_sets[:, positions]])),
            **({} if costs is None else {"cost": costs}),
        },
        baselines=baselines,
        run={
            "k": len(sets[-1]),
            **mean_and_error("spread", left),
            **mean_and_error("prevented", unblocked - left),
            "cost": None if costs is None else costs[-1],
            "total": cascade.total_value,
            "outbreaks": draws.outbreaks,
            "fewest_named": _fewest_named(cascade, limits, current),
        },
        roster=mean_and_error("added", draws.along_plan[:, :-1] - draws.along_plan[:, 1:]),
        prevented=unblocked - left,
    )


@step("cascade.block.rows")
def front_rows(*, found: Found, scored: Scored, replicate: int) -> Rows:
    """Return one replicate's rows, other than its roster."""
    sets, positions, baselines = found["sets"], scored["positions"], scored["baselines"]
    blocked = {name: np.append(0, sets[name][positions]) for name in ("starts", "sizes")}
    return {
        "runs": {"replicate": replicate, **scored["run"]},
        "fronts": {
            "replicate": np.full(len(positions) + 1, replicate),
            "blocked_nodes": {**blocked, "members": sets["members"]},
            **scored["fronts"],
        },
        "baselines": {
            "replicate": [replicate] * len(baselines),
            **{name: [row.get(name) for row in baselines] for name in baselines[0]},
        },
    }
