"""`cascade.block` on one core: its plans on three real networks, and its cost on larger graphs.

The real networks are read from the folder that SWEEP_DATA names.
"""

import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import sweep

REAL = {
    "school": (
        {"path": "primaryschool.csv", "columns": [2, 3], "repeats": "count"},
        {"p_per_weight": 0.002, "max_blocked": 24},
    ),
    "PGP": ({"path": "PGPgiantcompo.graph"}, {"p": 0.2, "max_blocked": 50}),
    "politician": ({"path": "politician_edges.csv"}, {"p": 0.05, "max_blocked": 50}),
}
METHODS = (
    "swaps",
    "greedy",
    "adaptive-degree",
    "degree",
    "betweenness",
    "random-contact",
    "random",
)
MODELS = {"ic": {"p": 0.08}, "sir": {"model": "sir", "p": 0.04, "recovery": 0.5}}


def real_network(folder: Path, name: str) -> object:
    table = dict(REAL[name][0])
    return sweep.read_graph(folder / table.pop("path"), **table)


def timed(graph: object, **parameters: object) -> tuple[pd.DataFrame, float]:
    """A whole cell: the choice, its scoring with the baselines, and the roster."""
    began = time.process_time()
    front = sweep.cascade.block(graph, **parameters)
    return front, time.process_time() - began


def on_real_networks(folder: Path) -> None:
    for name, (_, parameters) in REAL.items():
        graph = real_network(folder, name)
        for method in METHODS:
            front, seconds = timed(graph, method=method, **parameters)
            plan = front.iloc[-1]
            print(
                f"{name:11}{method:16}{front.spread[0]:7.1f} ->{plan.spread:7.1f} "
                f"+- {plan.spread_se:.2f}{seconds:6.1f} s",
                flush=True,
            )


def heavy_tailed_graph(nodes: int) -> object:
    """Five edges a node, whose ends are drawn so that the degrees' exponent is 3."""
    ends = (nodes * np.random.default_rng(0).random((5 * nodes, 2)) ** 2).astype(np.int64)
    return sweep.read_graph(pd.DataFrame(ends, columns=["source", "target"]), directed=False)


def on_generated_graph(nodes: int, model: str) -> str:
    parameters = {"max_blocked": nodes // 200, **MODELS[model]}
    timed(heavy_tailed_graph(200), **parameters | {"max_blocked": 1})  # Loads the kernels.
    graph = heavy_tailed_graph(nodes)
    front, seconds = timed(graph, **parameters)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    rule, _ = timed(graph, method="adaptive-degree", **parameters)
    return (
        f"{nodes:>9,} nodes, {model:4}{front.spread[0]:9.1f} -> swaps {front.spread.iloc[-1]:.1f}, "
        f"adaptive degree {rule.spread.iloc[-1]:.1f}{seconds:7.1f} s{peak:6.2f} GB"
    )


def main(sizes: list[int]) -> None:
    if folder := os.environ.get("SWEEP_DATA"):
        timed(heavy_tailed_graph(200), max_blocked=1)
        on_real_networks(Path(folder))
    # Each runs in a new process, so that the peak of memory is its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for nodes in sizes:
            for model in MODELS:
                print(pool.submit(on_generated_graph, nodes, model).result(), flush=True)


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or [10_000, 100_000])
