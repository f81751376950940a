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
from sweep_tasks.cascade.methods.walking.walker import WalkIndex
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.models.sampling.samplers import draw_sample
from sweep_tasks.cascade.streams import generator


def cascade_cases():
    models = [
        *((graph, "ic", 0.2) for graph in (GRAPH, DIGRAPH)),
        *((graph, model, None) for graph in (GRAPH, DIGRAPH) for model in ("wc", "lt")),
        *((WEIGHTED, model, WEIGHTED.weights) for model in ("ic", "lt")),
    ]
    cascades = [cascade_of(*model) for model in models]
    ic, costs = cascades[0], 2 + wave(NODES)
    samples = [draw_sample(cascade, 20, generator(SEED)) for cascade in (ic, cascades[2])]
    indexes = [WalkIndex.of(samples[0], False), WalkIndex.of(samples[1], True)]
    nested = {"sets": fronts.prefixes(ORDER[:6])}
    sets = fronts.pack([ORDER[size : 2 * size].astype(np.uint32) for size in range(1, 7)])
    rated = {"sets": sets, "spreads": 9 + np.arange(6) + wave(6)}
    history = {"hypervolumes": np.array([0.1, 0.2]), "attempts": np.array([4, 9])}
    island = {"population": rated, "archive": rated, **history}
    archive = {"sets": sets, "values": rated["spreads"][None] / NODES, "hypervolumes": [0.1, 0.2]}
    small = {
        "codes": edges(False).among(np.arange(NODES) % 2 == 0).codes,
        "directed": False,
        "community": OF_NODE[::2].astype(int),
        "template": np.arange(0, NODES, 2),
        "probabilities": None,
    }
    points = {"k": np.arange(1, 7), "spread": rated["spreads"]}
    scored = {"positions": np.arange(6), "points": points, "nodes": NODES}
    scored |= {"hypervolume": 0.2, "hypervolume_se": 0.01}
    sampling, budgets = {"samples": 20, "seed": SEED}, {"costs": [None, costs], "limit": [6, 9]}
    scoring = {"simulations": 70, "fraction": 0.1, "points": 5, "seed": SEED}
    evolving = {"settings": [0.1, 6, 3, 1.0, 1.0, None], "seed": SEED, "migrants": 2, "until": 4}
    scaling = {"graph": GRAPH, "communities": PARTITION, "scale": 2.0}
    return {
        "cascade.model": [dict(zip(("graph", "model", "p"), m, strict=True)) for m in models],
        "cascade.spread_rows": each(
            {"seeds": [1, 9], "simulations": 70, "replicate": 1, "random_seed": 2}, cascade=cascades
        ),
        "cascade.greedy": each({"count": 6, "confidence": 0.99, **sampling}, cascade=cascades),
        "cascade.celf": [
            *each({"costs": None, "limit": 4, "fresh": True, **sampling}, cascade=cascades),
            *each({"cascade": ic, **sampling}, fresh=[False, True], **budgets),
        ],
        "cascade.top": [{"order": ORDER, "count": 6}],
        "cascade.degree_discount": each({"cascade": ic}, **budgets),
        "cascade.random": [{"nodes": NODES, "count": 6, "seed": SEED}],
        "cascade.random_parent": [{"nodes": NODES, "count": 6, "seed": SEED}],
        "cascade.own_method": each(
            {"function": own("method"), "wants": ["k", "spread"], "options": {}, "seed": SEED}
            | {"graph": LABELLED, "cascade": ic},
            **budgets,
        ),
        "cascade.fitness_sample": each(sampling, cascade=cascades),
        "cascade.walk_index": each(sampling, cascade=cascades),
        "cascade.epoch": each(
            {"cascade": ic, **evolving},
            fitness=[ScoringIndex.of(samples[0]), 10],
            state=[None, island],
            neighbour=[None, island],
        ),
        "cascade.merge_islands": [{"states": [island, island]}],
        "cascade.parents": [{"state": island}],
        "cascade.cost_greedy": each(
            {}, index=indexes, per_cost=[True, False], costs=[costs] * 2, limit=[9, 9]
        ),
        "cascade.refine": [
            case
            for index in indexes
            for case in each(
                {"index": index, "parents": nested, "most_seeds": 6, "points": 16}
                | {"generations": 2, "seed": SEED},
                blocks=[PARTITION, None],
                **budgets,
            )
        ],
        "cascade.merge_archives": [{"archives": [archive, archive]}],
        "cascade.within_budget": each({"costs": costs, "limit": 7}, found=[nested, {"sets": sets}]),
        "cascade.score": [
            *each({"found": nested, **scoring}, cascade=cascades),
            *each({"found": {"sets": sets}, **scoring}, cascade=cascades),
            {"cascade": ic, "found": nested, "costs": costs, "limit": 15, "blocks": PARTITION}
            | scoring,
        ],
        "cascade.front_rows": [
            {"search": nested | {"bounds": 20.0 + np.arange(6), "islands": [history]}}
            | {"found": nested, "scored": scored, "downscaled": scored, "replicate": 1}
            | {"fraction": 0.1, "note": None}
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
