"""SIR and threshold cascades on one core, beside PyNetIM, EoN and NDlib. Times are of CPU."""

import time
from collections.abc import Callable
from functools import partial

import EoN
import networkx as nx
import numpy as np
import pynetim
from ndlib.models import ModelConfig, epidemics
from pynetim import diffusion_model

from cascade_cases import FRACTION, case
from sweep.core.graph import Graph
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.objectives.cost import max_seeds
from sweep_tasks.cascade.streams import generator

GRAPHS = ("ego-facebook", "politician", "pgp", "deezer-europe")
P, SHARE, SD, SETS = 0.05, 0.3, 0.1, 512

# A contender runs some cascades, and returns their number and their mean size.
Contender = Callable[[], tuple[int, float]]


def race(title: str, ours: Contender, **peers: Contender) -> None:
    """Print microseconds per cascade and the mean size, and our ratio to the fastest peer."""
    ours()  # It compiles.
    results = {}
    for name, work in {"ours": ours, **peers}.items():
        times = []
        while len(times) < 5 and sum(seconds for seconds, _ in times) < 0.5:
            began = time.process_time()
            count, size = work()
            times.append((time.process_time() - began, count))
        results[name] = (np.median([1e6 * seconds / count for seconds, count in times]), size)
    ratio = min(results[name][0] for name in peers) / results["ours"][0]
    listed = "  ".join(f"{name} {us:,.1f} ({size:,.0f})" for name, (us, size) in results.items())
    print(f"{title:<44}{ratio:>7.1f}x  {listed}", flush=True)


def ndlib_run(model: type, graph: nx.Graph, seeds: list[int], **parameters: float):
    running, settings = model(graph, seed=1), ModelConfig.Configuration()
    settings.add_model_initial_configuration("Infected", seeds)
    for name, value in parameters.items():
        if name == "threshold":
            settings.add_node_set_configuration(name, dict.fromkeys(graph, value))
        else:
            settings.add_model_parameter(name, value)
    running.set_initial_status(settings)
    running.iteration(node_status=False)
    while True:
        now = running.iteration(node_status=False)
        if not (now["node_count"][1] if "gamma" in parameters else now["status_delta"][1]):
            return 1, len(graph) - now["node_count"][0]


def our_course(graph: Graph, model: dict, seeds: np.ndarray, count: int) -> tuple[int, float]:
    """Run what `cascade.spread` does, with the curve by round and each node's chance."""
    simulator = cascade_of(graph, model, P).simulator()
    return count, simulator.course(seeds, count, generator(1)).sizes.mean()


def sir(name: str, graph: Graph, top: np.ndarray, for_peers: tuple, recovery: float) -> None:
    (for_pynetim, network), listed = for_peers, top.tolist()
    model = diffusion_model.SusceptibleInfectedRecoveredModel(for_pynetim, {*listed}, P, recovery)
    # EoN has lasting infections only in continuous time. These rates give an arc the same chance.
    over_a_period = P / (1 - (1 - P) * (1 - recovery))
    rate = recovery * over_a_period / (1 - over_a_period)
    race(
        f"{name}, sir, recovery {recovery}",
        partial(our_course, graph, {"model": "sir", "recovery": recovery}, top, 1024),
        PyNetIM=lambda: (50, model.run_monte_carlo_diffusion(50, 1)),
        EoN=lambda: (1, EoN.fast_SIR(network, rate, recovery, listed)[3][-1]),
        NDlib=partial(ndlib_run, epidemics.SIRModel, network, listed, beta=P, gamma=recovery),
    )


def threshold(name: str, graph: Graph, top: np.ndarray, for_peers: tuple) -> None:
    (for_pynetim, network), listed = for_peers, top.tolist()
    model = {"model": "threshold", "threshold_share": SHARE}

    def pynetim_run(low: float, high: float, sets: list, count: int) -> tuple[int, float]:
        """Its linear threshold model is ours, if all weights into a node are 1 / in-degree."""
        peer, sizes = diffusion_model.LinearThresholdModel(for_pynetim, set(), low, high), []
        for seeds in sets:
            peer.set_seeds(set(seeds.tolist()))
            sizes.append(peer.run_monte_carlo_diffusion(count, 1))
        return count * len(sets), np.mean(sizes)

    simulator, rng = cascade_of(graph, model).simulator(), generator(1)
    pool = np.argsort(-graph.degrees, kind="stable")[: 4 * len(top)].astype(np.uint32)
    sets = [rng.choice(pool, len(top), replace=False) for _ in range(SETS)]
    fixed = partial(pynetim_run, SHARE - 1e-9, SHARE - 1e-9)  # Its sums of weights are rounded.
    race(
        f"{name}, threshold, {SETS} sets",
        lambda: (SETS, simulator.sizes(sets, 1, rng).mean()),
        PyNetIM=partial(fixed, sets, 1),
    )
    race(
        f"{name}, threshold, one set",
        lambda: (1, simulator.sizes([top], 1, rng).mean()),
        PyNetIM=partial(fixed, [top], 1),
        NDlib=partial(ndlib_run, epidemics.ThresholdModel, network, listed, threshold=SHARE),
    )
    half_range = SD * 3**0.5  # Its thresholds are uniform, and these have our standard deviation.
    race(
        f"{name}, threshold, random",
        partial(our_course, graph, model | {"threshold_sd": SD}, top, 10_240),
        PyNetIM=partial(pynetim_run, SHARE - half_range, SHARE + half_range, [top], 200),
    )


def main() -> None:
    print("Ratio to the fastest peer, then microseconds per cascade (mean size)")
    for name in GRAPHS:
        graph = case(name, "ic").graph
        top = np.argsort(-graph.degrees, kind="stable")[: max_seeds(graph.nodes, FRACTION)]
        arcs = [*zip(graph.sources.tolist(), graph.indices.tolist(), strict=True)]
        weights = (1 / graph.in_degrees[graph.indices]).tolist()
        for_peers = (pynetim.IMGraph(arcs, weights, directed=True, renumber=False), nx.Graph(arcs))
        for recovery in (0.2, 0.5):
            sir(name, graph, top.astype(np.uint32), for_peers, recovery)
        threshold(name, graph, top.astype(np.uint32), for_peers)


if __name__ == "__main__":
    main()
