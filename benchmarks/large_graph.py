"""Time and memory on a heavy-tailed graph as large as Pokec, and on one a tenth of that."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from common import timed_run
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder

NODES, EDGES, BLOCKS = 1_600_000, 22_000_000, 50
GRAPH = """graphs.g.path = "edges.parquet"
graphs.g.directed = false
graphs.g.nodes = "nodes.parquet"
graphs.g.blocks = ["group"]"""
SWEEPS = {
    "ising": f"""task = "ising.control"
        replicates = 2
        {GRAPH}
        params.beta_factor = 8
        params.ambient = "lean"
        grid = {{ g = {{ from = -4, to = 4, count = 32 }}, strategy = ["full", "block"] }}""",
    "front": f"""task = "cascade.front"
        {GRAPH}
        params = {{ model = "wc", method = "nsga2", scale = 16 }}""",
    "multilevel": f"""task = "cascade.front"
        {GRAPH}
        params = {{ model = "wc", method = "multilevel", scale = 16 }}""",
}


def _ising_sizes(nodes: int) -> str:
    """A tenth of the default lengths, whose cost is in proportion."""
    sizes = {"budget": nodes // 10, "burn_in": 200 * nodes, "steps": 20 * nodes}
    return "".join(f"\nparams.{name} = {value}" for name, value in sizes.items())


def write_graph(folder: Path, nodes: int, edges: int) -> None:
    """Chung and Lu's model with a Pareto tail, with 70% of the edges inside blocks."""
    rng = np.random.default_rng(0)
    weights = np.minimum(rng.pareto(1.8, nodes) + 1, np.sqrt(nodes) / 2)
    ends, size = np.cumsum(weights), nodes // BLOCKS
    sources = np.searchsorted(ends, np.sort(rng.random(edges)) * ends[-1])
    bounds, block = np.append(0, ends[size - 1 :: size]), sources // size
    inside, drawn = rng.random(edges) < 0.7, rng.random(edges)
    places = np.where(inside, bounds[block] + drawn * np.diff(bounds)[block], drawn * ends[-1])
    ids = rng.permutation(nodes)  # Real ids say little about who is near whom.
    table = {"source": ids[sources], "target": ids[np.searchsorted(ends, places)]}
    pq.write_table(pa.table(table), folder / "edges.parquet")
    group = np.arange(nodes) // size
    pq.write_table(
        pa.table({"id": ids, "group": group, "lean": group % 5 - 2}), folder / "nodes.parquet"
    )


def main() -> None:
    for divisor in (10, 1):
        with tempfile.TemporaryDirectory() as name:
            write_graph(folder := Path(name), NODES // divisor, EDGES // divisor)
            for sweep in sys.argv[1:] or SWEEPS:
                config = folder / f"{sweep}.toml"
                config.write_text(
                    SWEEPS[sweep] + (_ising_sizes(NODES // divisor) if sweep == "ising" else "")
                )
                run = timed_run(config, folder / sweep, "--workers", 2, watch_memory=True)
                results, seconds = ResultsFolder(run.out), Counter()
                store = results.open_store()
                for step in next(Plan(config, results).windows()).steps:
                    seconds[step.kind.name] += store.seconds_of(step.key)
                print(
                    f"1/{divisor}, {sweep}: {run.seconds:.0f} s, {run.peak_bytes / 1e9:.2f} GB, "
                    f"driver {run.driver_bytes / 1e9:.2f} GB;",
                    *(f"{kind} {spent:.1f} s" for kind, spent in seconds.most_common(6)),
                    flush=True,
                )


if __name__ == "__main__":
    main()
