"""Inputs for the steps of the island search."""

import numpy as np

from step_cases.inputs import DIGRAPH, GRAPH, NODES, ORDER, PARTITION, SEED, each, wave
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.models.registry import cascade_of


def contagion_cases():
    by_count = cascade_of(GRAPH, {"model": "threshold", "threshold_count": 2})
    by_share = {"model": "threshold", "threshold_share": 0.4}
    drawn = cascade_of(DIGRAPH, by_share | {"threshold_sd": 0.2})
    budgets = [[None, 4], [2 + wave(NODES), 9, np.arange(NODES) % 3 > 0, 4]]
    points = np.column_stack([np.arange(1.0, 4), 5 + np.arange(3) ** 2])
    island = {"front": {"sets": fronts.prefixes(ORDER[:3]), "points": points}}
    island["hypervolumes"] = np.array([0.1])
    evolving = {"parents": [{"sets": fronts.prefixes(ORDER[:4])}], "points": 16, "samples": 20}
    evolving |= {"sample_seed": SEED, "seed": SEED, "patience": None, "migrants": 2, "until": 2}
    return {
        "cascade.stepwise": each(
            {"samples": 20, "seed": SEED}, cascade=[by_count, drawn], budget=budgets
        ),
        "cascade.search_epoch": each(
            evolving,
            scenarios=[[by_count], [drawn], [by_count, cascade_of(GRAPH, by_share)]],
            hedge=[None, None, "worst"],
            budget=[*budgets, budgets[0]],
            blocks=[None, PARTITION, None],
            state=[island, None, None],
            neighbour=[island, None, None],
        ),
        "cascade.merge_fronts": [
            {"states": [island, island], "budget": budgets[0], "points": 16, "fair": False}
        ],
    }
