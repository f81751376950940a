"""Inputs for the steps of the engine and of the graph algorithms."""

from step_cases.inputs import DIGRAPH, GRAPH, LABELLED, LABELS, each, own
from sweep_tasks.graphs.centrality import CENTRALITIES


def engine_cases():
    called = {"function": own("task"), "graph": LABELLED, "keywords": {"x": 2}}
    return {
        "labelled_graph": [{"graph": GRAPH, "nodes": LABELS}],
        "user.task": [called | {"replicate": 1, "random_seed": 4}],
        "scenario_means": [
            {
                "results": [
                    {"t": {"replicate": n, "y": [n * n]}, "many": {"z": [1, n]}} for n in range(3)
                ],
                "skipped": {"t": ["replicate"], "many": []},
            }
        ],
        "leiden": each({}, graph=[GRAPH, DIGRAPH]),
        "louvain": each({}, graph=[GRAPH, DIGRAPH]),
        "centrality": [
            {"graph": graph, "name": name} for graph in (GRAPH, DIGRAPH) for name in CENTRALITIES
        ],
    }
