"""Every task, model and method with its defaults, through the command and through Python.

The graphs are ones that nothing was tuned on, with names for ids. On the larger one, the command
runs only each task's first case. Arguments pick the cases whose labels hold them, as in
`interfaces.py cascade.block`.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import sweep
from common import timed_run
from sweep_tasks.cascade.block.methods.registry import METHODS as BLOCKING_METHODS
from sweep_tasks.cascade.methods.registry import METHODS
from sweep_tasks.ising.phase.levels.registry import LEVELS
from sweep_tasks.ising.strategies.registry import STRATEGIES

SMALL, LARGE = 300, 50_000
FUNCTIONS = {
    "ising.control": sweep.ising.control,
    "ising.phase": sweep.ising.phase,
    "ising.fit": sweep.ising.fit,
    "cascade.spread": sweep.cascade.spread,
    "cascade.front": sweep.cascade.front,
    "cascade.block": sweep.cascade.block,
}
MODELS = [
    *({"model": name} for name in ("ic", "wc", "lt")),
    {"model": "sir", "p": 0.05, "recovery": 0.3},
    {"model": "sir", "p": 0.05, "recovery": 0.3, "rounds": 5},
    {"model": "threshold", "threshold_share": 0.3},
    {"model": "threshold", "threshold_share": 0.3, "threshold_sd": 0.1},
]
SEEDS = {"seed_nodes": [f"user{node}" for node in range(10)]}
ACTIVE = {"active": ["user100", "user200"]}
CAMPAIGN = {"max_seeds": 20, "value": "age", "attendance": 0.7, "rounds": 3, "p": 0.2}
UNKNOWN_P = {"uncertain": {"p": [0.02, 0.1, 0.3]}}
CASES = [
    *(
        ("ising.control", {"strategy": name, "beta_factor": 3, "budget": 10})
        for name in dict.fromkeys(["full", *STRATEGIES])
    ),
    ("ising.control", {"budget": 10, "uncertain": {"beta_factor": [1, 3, 8]}}),
    ("ising.control", {"budget": 10, "observed": "answer"}),
    *(("ising.phase", {"level": name, "beta_factor": 3}) for name in LEVELS),
    ("ising.fit", {"observed": "answer", "fields": ["age"]}),
    *(("cascade.spread", model | SEEDS) for model in MODELS),
    *(("cascade.front", model) for model in MODELS[:-1]),
    ("cascade.front", MODELS[-1] | {"max_seeds": 20}),  # 2.5% of the larger graph takes too long.
    *(("cascade.front", {"method": name, "model": "wc"}) for name in METHODS if name != "greedy"),
    ("cascade.front", {"method": "nsga2", "scale": 4}),
    ("cascade.front", {"method": "multilevel", "scale": 4, "model": "lt"}),
    ("cascade.front", {"costs": "degree", "fair": True}),
    ("cascade.front", CAMPAIGN),
    ("cascade.front", {"max_seeds": 20} | UNKNOWN_P),
    ("cascade.front", {"max_seeds": 20, "missing_ties": 0.3}),
    *(("cascade.block", model | ACTIVE | {"max_blocked": 20}) for model in MODELS),
    *(("cascade.block", {"method": name, "p": 0.2}) for name in BLOCKING_METHODS),
    ("cascade.block", {"p": 0.2, "costs": "degree", "max_cost": 300}),
    ("cascade.block", {"max_blocked": 20} | UNKNOWN_P),
    ("cascade.block", {"costs": "degree", "max_cost": 300} | UNKNOWN_P),
]


def write_graph(folder: Path, nodes: int) -> None:
    """Near neighbours on a plane, which cluster, and hubs by preferential attachment."""
    rng = np.random.default_rng(1)
    places = rng.random((nodes, 2))
    near = KDTree(places).query_pairs(np.sqrt(2 / nodes), output_type="ndarray")
    edges = np.concatenate([near, nx.barabasi_albert_graph(nodes, 1, seed=1).edges])
    np.savetxt(folder / "edges.csv", edges, "user%d,user%d", header="source,target", comments="")
    leanings = np.sin(np.sqrt(nodes) * places / 2).sum(axis=1) + rng.normal(size=nodes)
    people = {
        "id": [f"user{node}" for node in range(nodes)],
        "region": [f"{int(3 * x)}{int(3 * y)}" for x, y in places],
        "age": rng.integers(18, 80, nodes),
        "answer": np.sign(leanings).astype(int) * (rng.random(nodes) < 0.8),
    }
    pd.DataFrame(people).to_csv(folder / "nodes.csv", index=False)


def label_of(task: str, params: dict) -> str:
    return f"{task} { {key: value for key, value in params.items() if key not in SEEDS} }"


def seconds_by_command(folder: Path, task: str, params: dict) -> float:
    graph = 'path = "edges.csv", nodes = "nodes.csv", blocks = "region", directed = false'
    lines = [f'task = "{task}"', f"graphs.g = {{ {graph} }}"]
    settings = {f"params.{key}": value for key, value in params.items() if key != "uncertain"}
    settings |= {f"uncertain.{key}": values for key, values in params.get("uncertain", {}).items()}
    lines += [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    (config := folder / "study.toml").write_text("\n".join(lines))
    return timed_run(config, Path(tempfile.mkdtemp(dir=folder))).seconds


def seconds_in_python(folder: Path, task: str, params: dict) -> float:
    """Of the plain function, with reading the graph."""
    began = time.perf_counter()
    graph = sweep.read_graph(
        folder / "edges.csv", nodes=folder / "nodes.csv", blocks="region", directed=False
    )
    FUNCTIONS[task](graph, **params)
    return time.perf_counter() - began


def main() -> None:
    cases = [case for case in CASES if all(word in label_of(*case) for word in sys.argv[1:])]
    for nodes in (SMALL, LARGE):
        with tempfile.TemporaryDirectory() as name:
            write_graph(folder := Path(name), nodes)
            print(f"{nodes:,} nodes. Seconds by command, and by the plain function")
            commanded = set()
            for task, params in cases:
                by_command = ""
                if nodes == SMALL or task not in commanded:
                    by_command = f"{seconds_by_command(folder, task, params):.2f}"
                    commanded.add(task)
                in_python = seconds_in_python(folder, task, params)
                print(f"{by_command:>7} {in_python:7.2f}", label_of(task, params), flush=True)


if __name__ == "__main__":
    main()
