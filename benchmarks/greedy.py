"""`greedy` beside SUBSIM and PaC-IM on one core, and what it proves with its defaults.

Our times are of the processor, and include the pilot, the bounds and the proof.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import fmean, geometric_mean, median

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import sweep
from cascade_cases import GRAPHS, case, chung_lu, graph_table
from common import timed_run
from sweep.core.graph import Edges, Graph
from sweep.driver.progress import console
from sweep_tasks.cascade.methods.sizing.steps import DEFAULT_CERTIFY, sized_index
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator

SEEDS, ROUNDS, P = 100, 3, 0.02
GENERATED = {"a million nodes": (10**6, 8 * 10**6), "dense": (23_000, 850_000)}
CASES = ("deezer-hu", "brightkite", "deezer-europe", *GENERATED)
Result = tuple[float, np.ndarray]  # Seconds, and the seeds.


@cache
def edges_of(name: str) -> Edges:
    return chung_lu(*GENERATED[name])


@cache
def graph_of(name: str) -> Graph:
    return edges_of(name).graph() if name in GENERATED else case(name, "wc").graph


def ours(graph: Graph, model: str, certify: float, number: int) -> Result:
    began, cascade = time.process_time(), cascade_of(graph, model, P)
    index = sized_index(cascade, Budget(None, SEEDS), generator(number), None, certify, 0.99)
    return time.process_time() - began, index.order


def measured(graph: Graph, model: str, choose: Callable[[int], Result]) -> tuple[float, float]:
    """Return the median seconds, and the mean spread on cascades that all programs share."""
    seconds, plans = zip(*map(choose, range(ROUNDS)), strict=True)
    simulator, count = cascade_of(graph, model, P).simulator(), 256 if graph.nodes > 10**5 else 4096
    return median(seconds), fmean(simulator.sizes([s], count, generator(9)).mean() for s in plans)


def run_peer(command: list, clock: str, folder: str) -> tuple[float, str]:
    """Return the seconds that it prints after `clock`, and all that it prints.

    Its clock runs on while other programs have the core, so that share of the time is taken off.
    """
    before, began = sum(os.times()[2:4]), time.perf_counter()
    printed = subprocess.check_output(command, cwd=folder, text=True)
    share = (sum(os.times()[2:4]) - before) / (time.perf_counter() - began)
    return float(printed.partition(clock)[2].split()[0]) * min(share, 1), printed


def subsim(program: Path, graph: Graph) -> tuple[float, float]:
    """Return the result of its quicker mode, by its own clock, which leaves out reading."""
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "-gname=graph", "-dir=.", "-pdist=wc"]

        def choose(hist: int) -> Result:
            shutil.rmtree(Path(folder, "result"), ignore_errors=True)
            options = ["-func=im", f"-seedsize={SEEDS}", "-eps=0.01", f"-hist={hist}"]
            seconds, _ = run_peer([*command, *options], "Time (sec):", folder)
            (seeds,) = Path(folder).glob("result/seed/*")
            return seconds, np.loadtxt(seeds, np.uint32)

        columns = [
            np.append(graph.nodes, graph.sources),
            np.append(len(graph.indices), graph.indices),
        ]
        options = pa.csv.WriteOptions(include_header=False, delimiter=" ")
        pa.csv.write_csv(pa.table(columns, names=["a", "b"]), Path(folder, "graph"), options)
        subprocess.check_output([*command, "-func=format"], cwd=folder)
        found = [measured(graph, "wc", lambda _: choose(0))]
        try:
            found.append(measured(graph, "wc", lambda _: choose(1)))
        except subprocess.CalledProcessError as error:
            print(f"SUBSIM with -hist=1 ended with status {error.returncode}")
    return min(found)


def pacim(program: Path, graph: Graph) -> tuple[float, float]:
    """Return its result by its own clock. Its seeds are the same in every run."""
    with tempfile.TemporaryDirectory() as folder:
        path, arcs = Path(folder, "graph_sym.bin"), len(graph.indices)
        head = np.array([graph.nodes, arcs, 24 + graph.indptr.nbytes + graph.indices.nbytes])
        path.write_bytes(b"".join(each.tobytes() for each in (head, graph.indptr, graph.indices)))
        options = f"-k {SEEDS} -R 256 -UIC {P} -t 1".split()
        seconds, printed = run_peer([program, path, *options], "average total time:", folder)
    seeds = np.array(printed.rpartition("seeds:")[2].split(), np.uint32)
    return measured(graph, "ic", lambda _: (seconds, seeds))


def against(peer: Callable[[Graph], tuple[float, float]], model: str, certify: float) -> None:
    ours(graph_of("deezer-europe"), model, certify, 0)  # This loads the kernels.
    ratios = []
    for name in CASES:
        graph = graph_of(name)
        slow, their_spread = peer(graph)
        fast, spread = measured(graph, model, lambda n, g=graph: ours(g, model, certify, n))
        ratios.append(slow / fast)
        print(
            f"{name:<16} theirs {slow:.3f} s, {their_spread:,.1f}; ours {fast:.3f} s, "
            f"{spread:,.1f}; {ratios[-1]:.1f}x",
            flush=True,
        )
    print(f"Geometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


def whole_cell(edges: Edges) -> None:
    """Run a default cell under WC through the command, from a Parquet file."""
    with tempfile.TemporaryDirectory() as name:
        sources, targets = (ends.astype(np.int32) for ends in edges.ends())
        table = pa.table({"source": sources, "target": targets})
        pa.parquet.write_table(table, Path(name, "edges.parquet"))
        (config := Path(name, "cell.toml")).write_text(
            'task = "cascade.front"\ngraphs.g = { path = "edges.parquet", directed = false }\n'
            f'params = {{ model = "wc", max_seeds = {SEEDS} }}'
        )
        run = timed_run(config, Path(name, "out"), watch_memory=True)
        results = sweep.load(run.out)
        print(
            f"{edges.nodes:,} nodes, {len(edges.codes):,} edges: the cell takes "
            f"{results.cells.seconds.item():.2f} s, of which choosing and scoring the front take "
            f"{results.runs.seconds.item():.2f} s; the command takes {run.seconds:.0f} s and "
            f"{max(run.peak_bytes, run.driver_bytes) / 1e9:.1f} GB; {results.runs.note.item()}"
        )


def proofs() -> None:
    """Print what the defaults prove on each network, and beat on a directed graph."""
    for name in GRAPHS:
        config = {"task": "cascade.front", "graphs": {name: graph_table(name)}}
        with tempfile.TemporaryDirectory() as out:
            runs = sweep.run(config | {"grid": {"model": ["ic", "wc", "lt"]}}, out, workers=0).runs
        rows = runs.itertuples()
        print(
            name,
            *(f"{r.model} {r.certified:.3f} {r.hypervolume:.4f} {r.seconds:.1f} s;" for r in rows),
        )
    graph, count = chung_lu(100_000, 600_000, directed=True).graph(), 2490
    cascade = cascade_of(graph, "ic", 0.3)
    merits = (1 + 0.3 * graph.degrees) * 0.75**graph.in_degrees
    merits[graph.degrees.argmax()] = np.inf
    plans = [sized_index(cascade, Budget(None, count), generator(0), confidence=0.99).order]
    plans.append(np.argsort(-merits)[:count].astype(np.uint32))
    spreads = cascade.simulator().sizes(plans, 1024, generator(9)).mean(axis=1)
    print(
        "Above the threshold, greedy reaches {:,.0f} and a rule of thumb {:,.0f}".format(*spreads)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subsim", type=Path, help="the program of github.com/qtguo/subsim")
    parser.add_argument(
        "--pacim", type=Path, help="IM, of github.com/ucrparlay/Influence-Maximization"
    )
    parser.add_argument("--proofs", action="store_true", help="the defaults on seven networks")
    parser.add_argument("--huge", action="store_true", help="a cell on 100 million edges")
    given, console.quiet = parser.parse_args(), True
    if given.subsim:
        print("WC with certify = 0.9, against SUBSIM at eps = 0.01")
        against(lambda graph: subsim(given.subsim.resolve(), graph), "wc", 0.9)
        whole_cell(edges_of("a million nodes"))
    if given.pacim:
        print(f"IC at p = {P} with the defaults, against PaC-IM at R = 256")
        against(lambda graph: pacim(given.pacim.resolve(), graph), "ic", DEFAULT_CERTIFY)
    if given.proofs:
        proofs()
    if given.huge:
        whole_cell(chung_lu(10**7, 10**8))


if __name__ == "__main__":
    main()
