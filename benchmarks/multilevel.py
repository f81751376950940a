"""`multilevel` on seven networks, on one core: quality, time to quality, costs and fairness."""

import sys
import tempfile
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import gmean

import sweep
from cascade_cases import GRAPHS, MODELS, graph_table
from sweep.config.config import config_from
from sweep.core.steps import upstream
from sweep.driver.progress import console
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder
from sweep_tasks.graphs.louvain import louvain_communities

# Efforts from low to high: the divisor of the default samples, and generations on the original.
LADDER = [(16, 0), (16, 1), (8, 1), (4, 1), (4, 2), (2, 2), (1, 2), (1, 5)]
SMALLER = ("ego-facebook", "politician", "pgp")


class Outcome(NamedTuple):
    hypervolume: float
    seconds: float  # Of every step but scoring, so with communities, downscaling and sampling.


@cache
def network(name: str) -> object:
    """With eight blocks, of which seven are the largest communities, and a fee for each node."""
    plain = sweep.read_graph(**graph_table(name))
    graph = plain.edges.graph()
    fees = np.sqrt(graph.degrees) * np.random.default_rng(0).lognormal(0, 0.5, graph.nodes)
    columns = {"block": np.minimum(louvain_communities(graph), 7), "fee": fees / fees.mean()}
    return sweep.read_graph(plain, nodes=pd.DataFrame({"id": plain.ids, **columns}), blocks="block")


def search(name: str, model: str, **parameters: object) -> Outcome:
    config = {
        "task": "cascade.front",
        "graphs": {"g": network(name)},
        "params": {"model": model, **parameters},
    }
    with tempfile.TemporaryDirectory() as folder:
        runs = sweep.run(config, folder, workers=0).runs
        store, (cell,) = (
            ResultsFolder(folder).open_store(),
            next(Plan(config_from(config)).windows()).cells,
        )
        steps = [step for step in upstream(cell.steps[:1]) if step.kind.name != "cascade.score"]
        return Outcome(runs.hypervolume.item(), sum(store.seconds_of(step.key) for step in steps))


def ladder(name: str, model: str, scale: int) -> list[Outcome]:
    samples = 512 if model == "ic" else 32
    common = {"method": "multilevel", "scale": scale, "generations": 2}
    return [
        search(name, model, samples=max(1, samples // divisor), refinements=refinements, **common)
        for divisor, refinements in LADDER
    ]


def quality() -> None:
    print("graph, model, greedy's seconds; multilevel / greedy at scales 1, 2, 4, 8; seconds at 8")
    for name in SMALLER:
        for model in (*MODELS, "lt"):
            greedy = search(name, model)
            own = [search(name, model, method="multilevel", scale=scale) for scale in (1, 2, 4, 8)]
            ratios = " ".join(f"{each.hypervolume / greedy.hypervolume:.4f}" for each in own)
            print(
                f"{name} {model} {greedy.seconds:.2f}; {ratios}; {own[-1].seconds:.2f}", flush=True
            )


def speed() -> None:
    print("graph, model, nsga2's seconds; the share of them that matches it at scales 8 and 1;")
    print("hypervolume at scale 1 over that at scale 8, in the latter's time")
    shares = []
    for name in GRAPHS:
        for model in MODELS:
            paper, scaled, plain = (
                search(name, model, method="nsga2"),
                ladder(name, model, 8),
                ladder(name, model, 1),
            )
            needed = [
                min(
                    (o for o in outcomes if o.hypervolume >= paper.hypervolume),
                    key=lambda o: o.seconds,
                    default=None,
                )
                for outcomes in (scaled, plain)
            ]
            shares.append(
                [each.seconds / paper.seconds if each else float("nan") for each in needed]
            )
            reference = needed[0] or scaled[-1]
            in_time = max(
                (o.hypervolume for o in plain if o.seconds <= reference.seconds), default=0
            )
            print(
                f"{name} {model} {paper.seconds:.2f}; {shares[-1][0]:.3f} {shares[-1][1]:.3f}; "
                f"{in_time / reference.hypervolume:.4f}",
                flush=True,
            )
    print("Geometric means:", gmean(shares))


def objectives() -> None:
    for given, rivals in [
        ({"costs": "fee", "max_cost": 30}, ["greedy", "cost-greedy", "celf"]),
        ({"costs": "degree"}, ["greedy", "cost-greedy", "celf"]),
        ({"fair": True}, ["greedy", "celf"]),
    ]:
        print(f"{given}: multilevel over {', '.join(rivals)}; its seconds")
        ratios = []
        for name in SMALLER:
            for model in MODELS:
                own = search(name, model, method="multilevel", **given)
                others = [search(name, model, method=method, **given) for method in rivals]
                ratios.append([own.hypervolume / other.hypervolume for other in others])
                print(name, model, np.round(ratios[-1], 4), f"{own.seconds:.1f}", flush=True)
        print("Geometric means:", gmean(ratios))


if __name__ == "__main__":
    console.quiet = True
    for warm_up in MODELS:
        for method in ("greedy", "nsga2", "multilevel"):
            search("pgp", warm_up, method=method, scale=2, generations=1, partition="louvain")
    for part in sys.argv[1:] or ["quality", "speed", "objectives"]:
        globals()[part]()
