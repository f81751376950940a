"""Spread at 1,024 simulations on one core, beside CyNetDiff. Random numbers are included."""

from statistics import geometric_mean

import numpy as np

from cascade_cases import FRACTION, GRAPHS, MODELS, case, cynetdiff_model, cynetdiff_spread
from common import median_seconds
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import max_seeds
from sweep_tasks.cascade.streams import generator

SIMULATIONS = 1024


def compare(title: str, cascade: Cascade, seeds: np.ndarray, rounds: int) -> float:
    peer, ours, rng = cynetdiff_model(cascade), cascade.simulator(), generator(1)
    seeds, listed = seeds.astype(np.uint32), seeds.tolist()
    contenders = (
        lambda: cynetdiff_spread(peer, listed, SIMULATIONS),
        lambda: ours.sizes([seeds], SIMULATIONS, rng).mean(),
    )
    spreads = "".join(f"{work():>11.2f}" for work in contenders)
    slow, fast = (median_seconds(work, rounds) * 1e6 / SIMULATIONS for work in contenders)
    print(f"{title:<34}{slow:>10.3f}{fast:>10.3f}{slow / fast:>8.1f}x{spreads}", flush=True)
    return slow / fast


def main() -> None:
    print(f"{'Microseconds per simulation':<34}{'peer':>10}{'ours':>10}{'ratio':>9}{'spreads':>22}")
    many, single = [], []
    for name in GRAPHS:
        graph = case(name, "ic").graph
        by_degree = np.argsort(-graph.degrees, kind="stable")
        top = by_degree[: max_seeds(graph.nodes, FRACTION)]
        many += [compare(f"{name} {model}", case(name, model), top, 3) for model in MODELS]
        for which, rank in {"hub": 0, "median": graph.nodes // 2, "leaf": -1}.items():
            title = f"  one {which}, p = 0.01"
            single.append(compare(title, case(name, "ic", 0.01), by_degree[[rank]], 21))
    for title, ratios in {"Top 2.5% by degree": many, "One seed": single}.items():
        print(f"{title}: geometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
