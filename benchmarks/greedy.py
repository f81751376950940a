"""The time that `greedy`, bound included, takes to reach SUBSIM's hypervolume on one core."""

import argparse
import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean, median

import numpy as np

from cascade_cases import FRACTION, MODELS, case, hypervolume
from common import median_seconds
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.greedy import order_and_bounds
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import max_seeds
from sweep_tasks.cascade.streams import generator

GRAPHS = ("ego-facebook", "deezer-europe", "deezer-hu", "brightkite")
ROUNDS, PEER_TIMEOUT = 3, 40


def quality(cascade: Cascade, order: np.ndarray) -> float:
    return hypervolume(cascade, fronts.unpack(fronts.prefixes(order)))


def subsim(program: Path, cascade: Cascade, count: int) -> tuple[float, float]:
    """Seconds by its own clock, which leaves out reading the graph, and hypervolume."""
    graph, times, qualities = cascade.graph, [], []
    model = ["-pdist=wc"] if cascade.model_name == "wc" else ["-pdist=uniform", "-pedge=0.05"]
    with tempfile.TemporaryDirectory() as folder:

        def call(*options: str) -> str:
            command = [program, "-gname=graph", "-dir=.", *model, *options]
            return subprocess.check_output(command, cwd=folder, text=True, timeout=PEER_TIMEOUT)

        rows = [(graph.nodes, len(graph.indices)), *zip(graph.sources, graph.indices, strict=True)]
        np.savetxt(Path(folder, "graph"), rows, fmt="%d")
        call("-func=format")
        for _ in range(ROUNDS):
            printed = call("-func=im", f"-seedsize={count}", "-eps=0.01")
            times.append(float(re.search(r"Time \(sec\): (\S+)", printed)[1]))
            (seeds,) = Path(folder).glob("result/seed/*")
            qualities.append(quality(cascade, np.loadtxt(seeds, np.uint32)))
    return median(times), fmean(qualities)


def ours(cascade: Cascade, count: int, samples: int) -> tuple[float, float]:
    def order(seed: int) -> np.ndarray:
        return order_and_bounds(cascade, count, samples, 0.99, generator(seed))[0]

    mean_quality = fmean(quality(cascade, order(seed)) for seed in range(ROUNDS))
    return median_seconds(partial(order, 0), ROUNDS), mean_quality


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subsim", type=Path, help="the program built from github.com/qtguo/subsim")
    program, ratios = parser.parse_args().subsim.resolve(), []
    print("Seconds and hypervolume: SUBSIM | fewest samples that match it | default samples")
    for name in GRAPHS:
        for model in MODELS:
            cascade = case(name, model)
            count = max_seeds(cascade.graph.nodes, FRACTION)
            try:
                slow, target = subsim(program, cascade, count)
            except subprocess.TimeoutExpired:
                print(f"{name} {model}: SUBSIM took over {PEER_TIMEOUT} s, so it is left out")
                continue
            samples = 1
            while (matched := ours(cascade, count, samples))[1] < target:
                samples *= 2
            ratios.append(slow / matched[0])
            default = ours(
                cascade, count, cascade.model.default_samples(False, cascade.graph.nodes)
            )
            print(
                f"{name + ' ' + model:<18}{slow:.3f} {target:.4f} | {samples:>3}: {matched[0]:.4f} "
                f"{matched[1]:.4f} {ratios[-1]:>6.1f}x | {default[0]:.3f} {default[1]:.4f}",
                flush=True,
            )
    print(f"Geometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
