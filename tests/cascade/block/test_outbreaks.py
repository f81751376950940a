"""The samples of outbreaks: their means, and what they say that each node is worth."""

import dataclasses

import numpy as np
import pytest

from exact_blocking import ExactOutbreak
from support import assert_within_errors
from sweep.core.graph import Edges
from sweep_tasks.cascade.block.outbreaks.samplers import sample_to_search, sampler_of
from sweep_tasks.cascade.models.campaign import Campaign
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.streams import generator

TIES = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (1, 4), (4, 5), (5, 3)]
VALUE = np.array([1, 0, 2.5, 1, 4, 0.5])
MODELS = {
    "ic": {"model": "ic", "p": 0.45},
    "wc": {"model": "wc"},
    "lt": {"model": "lt"},
    "sir": {"model": "sir", "p": 0.25, "recovery": 0.4},
    "fixed share": {"model": "threshold", "threshold_share": 0.3},
    "drawn share": {"model": "threshold", "threshold_share": 0.4, "threshold_sd": 0.2},
    "drawn count": {"model": "threshold", "threshold_count": 2, "threshold_sd": 0.8},
}
every_model = pytest.mark.parametrize("model", MODELS)
both_directions = pytest.mark.parametrize("directed", [False, True])


def cascade_on(graph, model, active=(), value=None, rounds=None):
    given = dict(MODELS[model])
    campaign = Campaign.of(graph.nodes, np.array(active, np.uint32), value, rounds)
    return cascade_of(graph, given, given.pop("p", None), campaign)


def tiny(model, directed, **terms):
    graph = Edges.simple(6, *np.array(TIES).T, directed).graph()
    arcs = TIES if directed else TIES + [tie[::-1] for tie in TIES]
    return cascade_on(graph, model, **terms), ExactOutbreak(6, arcs, **MODELS[model], **terms)


def check_against_enumeration(cascade, exact, count):
    orders = [np.array(order, np.uint32) for order in ([4, 2, 5], [3, 4], [])]
    sampler, rng = sampler_of(cascade), generator(1)
    draws = [
        np.concatenate(sampler.draw(count, rng, evenly=True).spreads_by_prefix(orders))
        for _ in range(24)
    ]
    prefixes = [order[:k].tolist() for order in orders for k in range(len(order) + 1)]
    assert_within_errors(draws, [*map(exact.spread, prefixes)])


@every_model
@both_directions
@pytest.mark.parametrize(
    "terms",
    [
        {},
        {"value": VALUE},
        {"rounds": 2},
        {"active": (0, 1)},
        {"active": (0,), "rounds": 3, "value": VALUE},
    ],
    ids=lambda terms: " ".join(terms),
)
def test_mean_outbreaks_are_those_of_enumeration(model, directed, terms):
    check_against_enumeration(*tiny(model, directed, **terms), count=3000)


@pytest.mark.parametrize("model", ["drawn share", "wc"])
@pytest.mark.parametrize(
    "terms", [pytest.param({"value": VALUE}, marks=pytest.mark.slow), {"active": (0,), "rounds": 2}]
)
def test_a_model_without_a_transmission_is_simulated(model, terms):
    cascade, exact = tiny(model, False, **terms)
    cascade.model = dataclasses.replace(cascade.model, transmission=None)
    check_against_enumeration(cascade, exact, count=120)


@every_model
@both_directions
@pytest.mark.parametrize("active", [(), (0, 3, 7, 8)])
@pytest.mark.parametrize("rounds", [None, 3])
def test_each_nodes_worth_stays_exact_as_others_are_blocked_and_opened(
    model, directed, active, rounds
):
    nodes, rng = 40, generator(2)
    graph = Edges.simple(
        nodes, *rng.integers(nodes, size=(2, 70 * (1 + directed))), directed
    ).graph()
    sample = sample_to_search(cascade_on(graph, model, active, rng.random(nodes), rounds), 40, rng)
    effects, is_blocked = sample.effects(), np.zeros(nodes, bool)
    candidates = np.setdiff1d(np.arange(nodes), active).astype(np.uint32)
    for size in (1, 5, 1, 3, 8, 1):
        changed = rng.choice(candidates[:14], size, replace=False)
        is_blocked[changed] ^= True
        effects.update(is_blocked, changed)
        blocked = np.flatnonzero(is_blocked).astype(np.uint32)
        each_last = [np.append(blocked[blocked != node], node) for node in candidates]
        whole, *others = sample.spreads_by_prefix([blocked, *each_last])
        assert effects.spread == pytest.approx(whole[-1])
        worth = [spreads[-2] - spreads[-1] for spreads in others]
        np.testing.assert_allclose(effects.worth()[candidates], worth, atol=1e-5)


def test_the_rough_sample_for_sir_is_exact_on_a_tree():
    """No node of a tree can pass an outbreak to another by two of its arcs."""
    nodes, rng = 120, generator(3)
    tree = Edges.simple(nodes, np.arange(1, nodes), np.arange(nodes - 1) // 2, False).graph()
    cascade, order = cascade_on(tree, "sir"), np.array([1, 5], np.uint32)
    differences = [
        sample_to_search(cascade, 100, rng).spreads_by_prefix([order])[0]
        - sampler_of(cascade).draw(6000, rng).spreads_by_prefix([order])[0]
        for _ in range(24)
    ]
    assert_within_errors(differences, 0)
