"""Every task and method with its defaults, through the command and through Python.

The graphs are ones that nothing was tuned on, with names for ids.
"""

import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.spatial import KDTree

import sweep
from common import timed_run
from sweep.driver.progress import console
from sweep_tasks.cascade.methods.registry import METHODS
from sweep_tasks.ising.strategies.registry import STRATEGIES

CASES = [
    *(("ising.control", {"strategy": name, "beta_factor": 3, "budget": 10}) for name in STRATEGIES),
    *(
        ("ising.phase", {"level": level, "beta_factor": 3})
        for level in ("block", "full", "belief-propagation", "monte-carlo")
    ),
    *(("cascade.spread", {"model": model, "seed_nodes": [1, 2]}) for model in ("ic", "wc", "lt")),
    *(("cascade.front", {"method": name, "model": "wc"}) for name in METHODS),
    ("cascade.front", {"method": "nsga2", "scale": 4}),
    ("cascade.front", {"method": "multilevel", "scale": 4, "model": "lt"}),
    ("cascade.front", {"method": "multilevel", "costs": "degree", "fair": True}),
]


def write_graph(folder: Path, nodes: int) -> None:
    """Near neighbours on a plane, which cluster, and hubs by preferential attachment."""
    places = np.random.default_rng(1).random((nodes, 2))
    near = KDTree(places).query_pairs(np.sqrt(2 / nodes), output_type="ndarray")
    edges = np.concatenate([near, nx.barabasi_albert_graph(nodes, 1, seed=1).edges])
    np.savetxt(folder / "edges.csv", edges, "user%d,user%d", header="source,target", comments="")
    regions = (f"user{node},{int(3 * x)}{int(3 * y)}\n" for node, (x, y) in enumerate(places))
    (folder / "nodes.csv").write_text("id,region\n" + "".join(regions))


def main() -> None:
    console.quiet = True
    for nodes in (300, 50_000):
        with tempfile.TemporaryDirectory() as name:
            write_graph(folder := Path(name), nodes)
            graph = 'path = "edges.csv", nodes = "nodes.csv", blocks = "region", directed = false'
            print(f"{nodes:,} nodes. Seconds by command, in Python without Ray, and of the steps")
            for number, (task, params) in enumerate(CASES):
                lines = [f'task = "{task}"', f"graphs.g = {{ {graph} }}"]
                lines += [f"params.{key} = {value!r}" for key, value in params.items()]
                config = folder / "study.toml"
                config.write_text(
                    "\n".join(lines).replace("True", "true").replace("[1, 2]", '["user1", "user2"]')
                )
                command = timed_run(config, folder / f"command-{number}").seconds
                began = time.perf_counter()
                cells = sweep.run(config, folder / f"python-{number}", workers=0).cells
                figures = (command, time.perf_counter() - began, cells.seconds.item())
                print(*(f"{each:7.2f}" for each in figures), task, params, flush=True)


if __name__ == "__main__":
    main()
