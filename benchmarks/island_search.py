"""The island search under `threshold`: its margins, what islands and downscaling buy, and its cost.

Name some of `margins`, `equal_time`, `under_sir` and `growth` to run only those. Times are of CPU.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import pandas as pd

import sweep
from cascade_cases import CONFIGS, GRAPHS
from sweep.api import tables_of_one_cell
from sweep.inputs.load import load_network
from sweep.networks.network import Network
from sweep_tasks.cascade.methods.common.stepwise import stepwise_order
from sweep_tasks.cascade.models.campaign import Campaign
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.objectives.cost import Budget

BY_SHARE = {"model": "threshold", "threshold_share": 0.3, "rounds": 4}
BY_COUNT = {"model": "threshold", "threshold_count": 3, "rounds": 4}
SIR = {"model": "sir", "p": 0.02, "recovery": 0.3}
SEEDS = 100


class Result(NamedTuple):
    seconds: float
    hypervolume: float
    plan: float  # The spread of the last set.
    by_generation: np.ndarray


def run(network: Network, **parameters: object) -> Result:
    began = time.process_time()
    tables = tables_of_one_cell("cascade.front", network, parameters)
    return Result(
        time.process_time() - began,
        tables["runs"].hypervolume.iloc[0],
        tables["fronts"].spread.iloc[-1],
        tables["generations"].hypervolume.to_numpy(),
    )


def real(name: str) -> Network:
    return load_network(name, GRAPHS[name], CONFIGS, 0)


def generated(nodes: int) -> Network:
    """Return groups of 50 people with heavy-tailed degrees. Of the ties, 80% lie within a group."""
    rng, edges = np.random.default_rng(0), 5 * nodes
    ends = np.cumsum(np.minimum(rng.pareto(2, nodes) + 1, 15))
    sources = np.searchsorted(ends, np.sort(rng.random(edges)) * ends[-1])
    bounds, group, drawn = np.append(0, ends[49::50]), sources // 50, rng.random(edges)
    within = bounds[group] + drawn * np.diff(bounds)[group]
    targets = np.searchsorted(ends, np.where(rng.random(edges) < 0.8, within, drawn * ends[-1]))
    return sweep.read_graph(pd.DataFrame({"source": sources, "target": targets}), directed=False)


def full_greedy(network: Network, rounds: int, **model: object) -> np.ndarray:
    """Return the spreads of greedy choice that rates every node at every step."""
    graph = network.edges.graph()
    cascade = cascade_of(graph, model, None, Campaign.of(graph.nodes, rounds=rounds))
    order, _ = stepwise_order(cascade.fixed_fitness(1, [0]), Budget(None, SEEDS), graph.nodes, 1e12)
    sets = [order[: size + 1] for size in range(SEEDS)]
    return cascade.simulator().sizes(sets, 1, np.random.default_rng(0))[:, 0]


def margins() -> None:
    print(
        f"Spread of {SEEDS} seeds, and the search's ratio to it: at that size, and in hypervolume"
    )
    for name in ("politician", "pgp", "deezer-europe"):
        network = real(name)
        for rule in (BY_SHARE, BY_COUNT):
            ours, greedy = run(network, max_seeds=SEEDS, **rule), full_greedy(network, **rule)
            degree = run(network, max_seeds=SEEDS, method="degree", **rule)
            rivals = {
                "greedy": (greedy[-1], greedy[:-1].sum() / SEEDS / len(network.ids)),
                "degree": (degree.plan, degree.hypervolume),
            }
            listed = "  ".join(
                f"{rival} {plan:,.0f} ({ours.plan / plan:.2f}, {ours.hypervolume / area:.2f})"
                for rival, (plan, area) in rivals.items()
            )
            title = f"{name}, {[*rule][1]}"
            print(f"{title:<32}{ours.plan:>7,.0f} in {ours.seconds:4.1f} s  {listed}", flush=True)


def _at_equal_time(network: Network, generations: int, **problem: object) -> dict[str, tuple]:
    """Return each variant's seconds, and its hypervolume over one plain island's in as many."""
    start, plain = (run(network, generations=count, **problem) for count in (0, 3 * generations))
    seconds = np.linspace(start.seconds, plain.seconds, len(plain.by_generation))
    quarter = {"islands": 4, "generations": generations // 4}
    variants = {
        "4 islands, a quarter each": quarter | {"migration_interval": max(generations // 16, 1)},
        "scale 4": {"scale": 4, "generations": generations // 2},
        "nsga2": {"method": "nsga2"},
        "nsga2, scale 4": {"method": "nsga2", "scale": 4, "partition": "louvain"},
    }
    rows = {}
    for title, options in variants.items():
        found = run(network, **options, **problem)
        reference = np.interp(found.seconds, seconds, plain.by_generation)
        rows[title] = (found.seconds, found.hypervolume / reference)
    once = plain.by_generation[generations]
    rows["generation 0"] = (start.seconds, start.hypervolume / once)
    rows["three times the generations"] = (plain.seconds, plain.hypervolume / once)
    return rows


def equal_time() -> None:
    print("Seconds, and hypervolume as a share of one island's on the original graph in that time")
    cases = [
        ("1,000", lambda: generated(1000), 25, 160, 3),
        ("pgp", lambda: real("pgp"), SEEDS, 80, 3),
        ("100,000", lambda: generated(100_000), SEEDS, 80, 2),
        ("1,000,000", lambda: generated(1_000_000), SEEDS, 80, 2),
    ]
    for name, load, seeds, generations, replicates in cases:
        network = load()
        runs = [
            _at_equal_time(network, generations, max_seeds=seeds, random_seed=seed, **BY_SHARE)
            for seed in range(replicates)
        ]
        for title in runs[0]:
            seconds, shares = np.array([each[title] for each in runs]).T
            spans = f"{shares.mean():.3f} ({shares.min():.3f} to {shares.max():.3f})"
            print(f"{name:<11}{title:<30}{seconds.mean():>6.1f} s  {spans}", flush=True)


def under_sir() -> None:
    network = real("pgp")
    run(generated(1000), max_seeds=2, method="nsga2", generations=1, **SIR)  # Loads the kernels.
    greedy = run(network, max_seeds=SEEDS, **SIR)
    print(f"Under sir on pgp, greedy takes {greedy.seconds:.1f} s. As shares of its hypervolume:")
    for options in ({}, {"islands": 4, "generations": 250}, {"scale": 4, "partition": "louvain"}):
        found = run(network, max_seeds=SEEDS, method="nsga2", **options, **SIR)
        share = found.hypervolume / greedy.hypervolume
        print(f"nsga2 {options}: {share:.3f} in {found.seconds:.1f} s")


def _cost(nodes: int, task: str, parameters: dict) -> tuple[float, float]:
    """Return the seconds of one cell, and the gigabytes of the whole process at its peak."""
    for size in (1000, nodes):  # The first loads the kernels.
        network = generated(size)
        given = {"max_seeds": SEEDS}
        if task == "cascade.spread":
            given = {"seed_nodes": [*map(str, network.ids[: size // 40])], "simulations": 1024}
        began = time.process_time()
        tables_of_one_cell(task, network, parameters | given)
    return time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def growth() -> None:
    cases = {
        "spread, sir": ("cascade.spread", SIR | {"p": 0.05}),
        "spread, threshold": ("cascade.spread", BY_SHARE | {"threshold_sd": 0.1}),
        "front, sir": ("cascade.front", SIR),
        "front, threshold": ("cascade.front", BY_SHARE),
    }
    for title, case in cases.items():
        for nodes in (100_000, 1_000_000):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                seconds, gigabytes = process.submit(_cost, nodes, *case).result()
            print(f"{title:<20}{nodes:>10,} nodes{seconds:>7.1f} s{gigabytes:>6.2f} GB", flush=True)


def main() -> None:
    warm_up = {"max_seeds": 8, "generations": 1, "scale": 2, "partition": "louvain", **BY_SHARE}
    for method in ("island-search", "nsga2"):
        run(generated(1000), method=method, **warm_up)
    for part in (margins, equal_time, under_sir, growth):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()


if __name__ == "__main__":
    main()
