"""Inputs for the steps of the cascade tasks."""

import numpy as np

from step_cases.inputs import (
    DIGRAPH,
    GRAPH,
    LABELLED,
    NODES,
    OF_NODE,
    ORDER,
    PARTITION,
    SEED,
    WEIGHTED,
    each,
    edges,
    own,
    wave,
)
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.fitness import ScoringIndex
from sweep_tasks.cascade.methods.sizing.steps import sized_index
from sweep_tasks.cascade.models.campaign import PLAIN, Campaign
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator


def cascade_cases():
    models = [
        *((graph, "ic", 0.2) for graph in (GRAPH, DIGRAPH)),
        *((graph, model, None) for graph in (GRAPH, DIGRAPH) for model in ("wc", "lt")),
        *((WEIGHTED, model, WEIGHTED.weights) for model in ("ic", "lt")),
    ]
    cascades = [cascade_of(*model) for model in models]
    ic, costs = cascades[0], 2 + wave(NODES)
    terms = {
        "active": np.array([2], np.uint32),
        "value": 1 + wave(NODES),
        "rounds": 2,
        "attendance": 0.7,
    }
    cascades.append(cascade_of(GRAPH, "ic", 0.2, Campaign.of(NODES, **terms)))
    sir = {"model": "sir", "recovery": 0.4}
    cascades += [
        cascade_of(GRAPH, sir, 0.1, campaign) for campaign in (PLAIN, cascades[-1].campaign)
    ]
    by_count, by_cost = [None, 6, None, None, 6, 0.1], [costs, 9, wave(NODES, 1) > -0.5, 4, 4, 0.1]
    indexes = [
        sized_index(cascade, Budget.of(budget), generator(SEED), 20, confidence=0.9)
        for cascade, budget in [(ic, by_count), (cascades[2], by_cost)]
    ]
    nested = {"sets": fronts.prefixes(ORDER[:6])}
    sets = fronts.pack([ORDER[size : 2 * size].astype(np.uint32) for size in range(1, 7)])
    rated = {"sets": sets, "spreads": 9 + np.arange(6) + wave(6)}
    history = {"hypervolumes": np.array([0.1, 0.2]), "attempts": np.array([4, 9])}
    island = {"population": rated, "added": rated, **history}
    island["best_spreads"] = np.append(0, rated["spreads"])
    archive = {
        "sets": sets,
        "values": rated["spreads"][None] / NODES,
        "hypervolumes": [0.1, 0.2],
        "note": None,
    }
    small = {
        "codes": edges(False).among(np.arange(NODES) % 2 == 0).codes,
        "directed": False,
        "community": OF_NODE[::2].astype(int),
        "template": np.arange(0, NODES, 2),
        "probabilities": None,
    }
    points = {"k": np.arange(1, 7), "spread": rated["spreads"]}
    scored = {"positions": np.arange(6), "points": points, "simulations": 70, "added": None}
    scored |= {
        "hypervolume": 0.2,
        "hypervolume_se": 0.01,
        "hypervolume_bound": 0.3,
        "total": 60.0,
        "valued_nodes": 60,
        "plan_sizes": None,
    }
    seeds = ORDER[:3].astype(np.uint32)
    advice = {
        "order": seeds,
        "substitutes": np.array([5, -1, 8]),
        "random_sizes": np.array([3, 60]),
    }
    advice["random_spreads"] = np.array([4.0, 60.0])
    assessment = {"added": {"added": wave(3), "added_se": wave(3) ** 2}, "baselines": [{"k": 2}]}
    plans = [nested, {"sets": sets}]
    sampling, budgets = {"samples": 20, "seed": SEED}, {"budget": [by_count, by_cost]}
    scoring = {"simulations": 70, "budget": by_count, "points": 5, "seed": SEED}
    evolving = {"settings": [0.1, 6, 3, 1.0, 1.0, None], "seed": SEED, "migrants": 2, "until": 4}
    scaling = {"graph": GRAPH, "communities": PARTITION, "scale": 2.0}
    return {
        "cascade.model": [
            *(dict(zip(("graph", "model", "p"), model, strict=True)) for model in models),
            {
                "graph": WEIGHTED,
                "model": {"model": "ic", "p_per_weight": 0.4},
                "p": WEIGHTED.weights,
            }
            | terms,
        ],
        "cascade.spread_rows": each(
            {"seeds": seeds, "simulations": 70, "replicate": 1, "random_seed": 2}
            | {"observed": np.arange(20), "max_node_rows": 9},
            cascade=cascades,
        ),
        "cascade.mean_size": each(
            {"seeds": seeds, "simulations": 70, "random_seed": 2}, cascade=cascades
        ),
        "cascade.index": [
            *each(
                {"budget": by_count, "certify": 0.8, "confidence": 0.99, **sampling},
                cascade=cascades,
            ),
            *each(
                {"certify": 0.9, "confidence": 0.99, "samples": None, "seed": SEED},
                cascade=[cascade_of(GRAPH, "ic", 0.4), cascades[-1]],
                **budgets,
            ),
        ],
        "cascade.hedged_index": each(
            {
                "indexes": [
                    indexes[0],
                    sized_index(cascades[2], Budget.of(by_count), generator(SEED), 20),
                ],
                "budget": by_count,
            },
            hedge=["worst", "mean"],
        ),
        "cascade.greedy": [
            *each({"blocks": None, "points": 16, "seed": SEED}, index=indexes, **budgets),
            *each({"blocks": PARTITION, "points": 16, "seed": SEED}, index=indexes, **budgets),
        ],
        "cascade.celf": [
            *each({"budget": by_count, **sampling}, cascade=cascades),
            {"cascade": ic, "budget": by_cost, **sampling},
        ],
        "cascade.advice": each({}, index=indexes, found=plans, **budgets),
        "cascade.simulated_advice": each(
            {"cascade": ic, "simulations": 8, "seed": SEED}, found=plans, **budgets
        ),
        "cascade.assess": each(
            {"advice": advice, "chance": advice, "scored": scored, "seed": SEED}
            | {"current": seeds + 1, "rival": nested},
            cascade=[ic, cascades[-1]],
            **budgets,
        ),
        "cascade.campaign_rows": [
            {"replicate": 1, "baselines_of": assessment, "roster_of": advice}
            | {"assessments": [assessment], "shown": {"rank": [*range(NODES)]}}
        ],
        "cascade.trial_gains": [
            {"cascade": cascades[-1], "plans": plans, "simulations": 70, "seed": SEED}
        ],
        "cascade.safest": each(
            {
                "plans": plans,
                "trials": [{"gain": np.array([1, 2, 2.0])}, {"gain": np.array([9, 7, 9.0])}],
            },
            hedge=["worst", "mean"],
        ),
        "cascade.scenario_row": [
            {
                "cascade": ic,
                "plans": plans,
                "knowing": plans[::-1],
                "scores": [scored] * 2,
                "seeds": [SEED, [1]],
            }
        ],
        "cascade.top": [{"order": ORDER, "count": 6}],
        "cascade.degree_discount": each({"cascade": ic}, **budgets),
        "cascade.random": [{"nodes": NODES, "count": 6, "seed": SEED}],
        "cascade.random_parent": each({"nodes": NODES, "seed": SEED}, **budgets),
        "cascade.own_method": each(
            {"function": own("method"), "wants": ["k", "spread"], "options": {}, "seed": SEED}
            | {"graph": LABELLED, "cascade": ic},
            **budgets,
        ),
        "cascade.fitness_sample": each({}, index=indexes),
        "cascade.epoch": each(
            {"cascade": ic, **evolving},
            fitness=[ScoringIndex.of(indexes[0].sample), 10],
            state=[None, island],
            neighbour=[None, island],
        ),
        "cascade.merge_islands": [{"islands": [[island, island], [island]]}],
        "cascade.parents": [{"epochs": [island]}],
        "cascade.cost_greedy": each(
            {}, index=indexes, per_cost=[True, False], budget=[by_cost] * 2
        ),
        "cascade.refine": [
            case
            for index in indexes
            for case in each(
                {"index": index, "parents": nested, "points": 16}
                | {"generations": 2, "seed": SEED},
                blocks=[PARTITION, None],
                **budgets,
            )
        ],
        "cascade.merge_archives": [{"archives": [archive, archive]}],
        "cascade.within_budget": each({"budget": by_cost}, found=plans),
        "cascade.score": [
            *each({"found": nested, **scoring}, cascade=cascades),
            *each({"found": {"sets": sets}, **scoring}, cascade=cascades),
            scoring | {"cascade": ic, "found": nested, "budget": by_cost, "blocks": PARTITION},
            scoring
            | {"cascade": ic, "found": nested | {"proof": indexes[0].proof}}
            | {"simulations": None, "points": 6},
        ],
        "cascade.front_rows": [
            {"search": nested | {"islands": [history]}}
            | {"found": nested, "scored": scored, "downscaled": scored, "replicate": 1}
            | {"note": None}
        ],
        "cascade.downscale": each(
            scaling | {"seed": SEED},
            graph=[GRAPH, DIGRAPH, WEIGHTED],
            probabilities=[None, None, WEIGHTED.weights],
            quick=[False, False, True],
        ),
        "cascade.downscaled_graph": [{"small": small}],
        "cascade.downscaled_model": [{"small": small, "model": "wc", "p": None}],
        "cascade.upscale": each(
            {"found": {"sets": fronts.prefixes(np.array([4, 20, 5]))}, "small": small}
            | {"communities": PARTITION, "order": ORDER, "scale": 2.0, "count": 6},
            small_order=[None, np.arange(30)[::-1]],
        ),
        "cascade.graph_rows": each({}, graph=[GRAPH, DIGRAPH]),
        "cascade.downscaling_rows": [scaling | {"small": small, "replicate": 1, "export": True}],
    }
