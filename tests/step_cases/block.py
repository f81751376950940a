"""Inputs for the steps of `cascade.block`."""

import numpy as np

from step_cases.inputs import DIGRAPH, GRAPH, LABELLED, NODES, ORDER, SEED, each, own, wave
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.models.campaign import Campaign
from sweep_tasks.cascade.models.registry import cascade_of


def block_cases():
    terms = Campaign.of(NODES, np.array([1, 30], np.uint32), 1 + wave(NODES), 3)
    cascades = [
        cascade_of(GRAPH, "ic", 0.2),
        cascade_of(DIGRAPH, "lt"),
        cascade_of(GRAPH, "wc", None, terms),
    ]
    others = [
        cascade_of(GRAPH, {"model": "sir", "recovery": 0.4}, 0.1, Campaign(rounds=4)),
        cascade_of(GRAPH, {"model": "threshold", "threshold_share": 0.2, "threshold_sd": 0.1}),
    ]
    candidates = ~np.isin(np.arange(NODES), terms.active) & (np.arange(NODES) % 5 > 0)
    budgets = [
        [None, 3.0, None, None],
        [2 + wave(NODES), 6.0, None, 3],
        [None, 2.0, candidates, None],
    ]
    problems = {"cascade": cascades, "budget": budgets}
    searching = {"samples": 30, "effort": 0.01, "seed": SEED}
    found, other = ({"sets": fronts.prefixes(ORDER[first : first + 2])} for first in (1, 7))
    scored = {
        "positions": np.arange(2),
        "fronts": {"k": np.arange(3), "spread": np.array([9.0, 7, 6])},
        "baselines": [{"baseline": "nothing", "k": 0, "spread": 9.0}],
        "run": {"k": 2, "spread": 6.0},
        "roster": {"added": np.array([2.0, 1]), "added_se": np.array([0.1, 0.2])},
        "prevented": 3 + wave(20),
    }
    cases = {
        "leading": each({"order": ORDER}, budget=budgets),
        "random": each({"nodes": NODES, "seed": SEED}, budget=budgets),
        "random_contact": each({"graph": DIGRAPH, "seed": SEED}, budget=budgets),
        "adaptive_degree": each({}, **problems),
        "own_method": each(
            {"function": own("blocker"), "wants": ["k", "spread"], "options": {}, "seed": SEED}
            | {"graph": LABELLED},
            **problems,
        ),
        "greedy": [
            *each(searching, **problems),
            *each(searching | {"budget": budgets[0]}, cascade=others),
        ],
        "swaps": each(searching, **problems),
        "score": each(
            {"found": found, "by_degree": ORDER, "simulations": 20, "points": 9, "seed": SEED},
            current=[None, None, ORDER[3:5].astype(np.uint32)],
            **problems,
        ),
        "rows": [{"found": found, "scored": scored, "replicate": 1}],
        "substitutes": [
            {"cascades": cascades[:2], "found": found, "budget": budgets[0], "seed": SEED}
        ],
        "roster": [
            {"found": found, "stand_ins": [3, None], "scores": [scored], "replicate": 1}
            | {"shown": {"rank": [*range(NODES)]}}
        ],
        "hedge": each(
            {
                "cascades": cascades[:2],
                "knowing": [found, other],
                "budget": budgets[0],
                **searching,
            },
            method=["swaps", "greedy"],
            hedge=["worst", "mean"],
        ),
        "trial": [{"cascade": cascades[0], "plans": [found, other], "seed": SEED}],
        "safest": each(
            {"plans": [found, other], "trials": [[9.0, 6, 9], [1.0, 2, 2]], "budget": budgets[0]},
            hedge=["worst", "mean"],
        ),
        "scenario_row": [
            {"scores": [scored], "best_scores": [scored | {"prevented": 4 + wave(20, 1)}]}
        ],
    }
    return {f"cascade.block.{name}": arguments for name, arguments in cases.items()}
