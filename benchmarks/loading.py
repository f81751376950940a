"""Time `sweep --help`, and the loading of a long edge list beside `networkx.read_edgelist`."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import networkx
import numpy as np
import pyarrow as pa
import pyarrow.csv

import sweep
from common import median_seconds
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder

CONFIG = """task = "cascade.spread"
graphs.g = { path = "edges.txt", directed = false }
params = { seed_nodes = [1], p = 0.001, simulations = 1 }
"""


def write_edge_list(path: Path, count: int) -> None:
    """Write `count` random edges. Squaring makes the nodes with low numbers into hubs."""
    ends = (np.random.default_rng(1).random((2, count)) ** 2 * (count // 12)).astype(np.int64)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
    pyarrow.csv.write_csv(pa.table([*ends], ["a", "b"]), path, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=20_000_000)
    count = parser.parse_args().edges
    command = [sys.executable, "-m", "sweep", "--help"]
    seconds = median_seconds(lambda: subprocess.run(command, capture_output=True, check=True))
    print(f"sweep --help: {seconds:.2f} s")

    with tempfile.TemporaryDirectory() as name:
        path, config, out = (Path(name, each) for each in ("edges.txt", "config.toml", "out"))
        write_edge_list(path, count)
        config.write_text(CONFIG)

        first = median_seconds(lambda: sweep.read_graph(path, directed=False))
        sweep.run(config, out, workers=0)
        again = median_seconds(lambda: Plan(config, ResultsFolder(out)))
        began = time.perf_counter()
        graph = networkx.read_edgelist(path)
        peer = time.perf_counter() - began
        print(f"{count:,} rows, {len(graph):,} nodes: networkx {peer:.1f} s")
        for title, seconds in {"first time": first, "on a rerun": again}.items():
            print(f"ours, {title}: {seconds:.2f} s, {peer / seconds:.0f}x")


if __name__ == "__main__":
    main()
