"""Metropolis on the Bratislava network, beside OpenJij. Run it with `make bench`."""

import argparse
import os
import platform
import statistics
import time
from collections.abc import Callable

import dimod
import numpy as np
import openjij
import pyarrow.parquet as pq

import sweep
from common import CONFIGS, sweep_run
from sweep.planning.plan import Plan
from sweep_tasks.ising.control.responses import chain
from sweep_tasks.ising.solvers.groups import GROUPS
from sweep_tasks.ising.solvers.mean_field import largest_eigenvalue
from sweep_tasks.ising.solvers.metropolis import Lattice
from sweep_tasks.ising.solvers.population import Blocks, Setup
from sweep_tasks.ising.solvers.runs import simulate
from sweep_tasks.ising.system.node_values import NodeValues, node_input

CONFIG = CONFIGS / "ising-figure-4.toml"
BURN_IN, STEPS, BUDGET, G = 600_000, 10_000, 2500, 4
REPLICATES, WORKERS = 150, 2


class Bratislava:
    def __init__(self) -> None:
        plan = Plan(CONFIG)
        self.network = network = plan.networks[0]
        self.given = plan.config.params
        self.graph = network.edges.graph()
        self.blocks = Blocks.numbered(network.partition(network.block_rule)["of_node"])
        self.lattice = Lattice.of(self.graph, self.blocks)
        self.ambient = node_input(
            network, NodeValues(**plan.config.params["ambient"]), "ambient"
        ).value
        self.beta = 8 / largest_eigenvalue(self.graph)

    def peer(self) -> Callable[[], tuple[float, float]]:
        """Times one chain: ns per update, and the final magnetisation."""
        nodes, sources, targets = self.graph.nodes, self.graph.sources, self.graph.indices
        once = sources < targets
        model = dimod.BQM.from_numpy_vectors(
            -(G * self.ambient + BUDGET / nodes),
            (sources[once], targets[once], -np.ones(once.sum())),
            0,
            "SPIN",
        )

        def run(sweeps: int) -> tuple[float, float]:
            began = time.process_time_ns()
            samples = openjij.SASampler().sample(
                model, schedule=[[self.beta, sweeps]], sparse=True, initial_state=[1] * nodes
            )
            return time.process_time_ns() - began, samples.record.sample.mean()

        def measure() -> tuple[float, float]:
            # The slope between two lengths, so that its set-up does not count against it.
            (short, magnetisation), (long, _) = run(20), run(3020)
            return (long - short) / (3000 * nodes), magnetisation

        return measure

    def ours(self, cells: int, chains: int, by_node: bool) -> Callable[[], tuple[float, float]]:
        """The same for whole chains of the paper's length, with set-up and random numbers."""
        rng, nodes = np.random.default_rng(0), self.graph.nodes
        lanes = []
        for g in np.linspace(G, -10, cells):
            shape = rng.uniform(0.5, 1.5, nodes) if by_node else 1.0
            field = self.blocks.field(g * self.ambient + shape * BUDGET / nodes)
            lanes += [Setup(self.beta, field, "positive", each) for each in range(chains // GROUPS)]
        calls = [lanes[first : first + chain.lanes] for first in range(0, len(lanes), chain.lanes)]

        def measure() -> tuple[float, float]:
            began = time.process_time_ns()
            found = [
                simulate(self.lattice, some, burn_in=BURN_IN, steps=STEPS, seed=[group])
                for group in range(GROUPS)
                for some in calls
            ]
            updates = cells * chains * (BURN_IN + STEPS)
            return (time.process_time_ns() - began) / updates, found[0][0]["magnetisation"]

        return measure

    def to_target(self, target: float) -> tuple[float, int]:
        """Seconds of one cell of `full` until markup_se is this small, and its replicates."""
        given = self.given | {"g": G, "start": "positive", "burn_in": 1_500_000, "steps": 100_000}
        began = time.process_time()
        row = sweep.ising.control(
            self.network, target_se=target, max_replicates=2000, **given
        ).markup
        return time.process_time() - began, row.replicates


def whole_run(g_values: int) -> tuple[float, int]:
    """Seconds for `sweep run` in a new folder, and the number of chains in its table."""
    text = CONFIG.read_text().replace("replicates = 15", f"replicates = {REPLICATES}")
    with sweep_run(text.replace("count = 11", f"count = {g_values}"), WORKERS) as run:
        return run.seconds, pq.read_metadata(run.out / "chains.parquet").num_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="each figure is a median of these")
    parser.add_argument("--no-whole-runs", action="store_true", help="they need idle cores")
    options = parser.parse_args()
    rounds = options.rounds
    network = Bratislava()
    contenders = {
        "OpenJij": network.peer(),
        "1 cell of 8 chains": network.ours(1, 8, by_node=False),
        "1 cell of 32 chains": network.ours(1, 32, by_node=False),
        "1 cell of 128 chains": network.ours(1, 128, by_node=False),
        "The same, field by node": network.ours(1, 128, by_node=True),
        "64 cells of 32 chains": network.ours(64, 32, by_node=False),
        "The same, fields by node": network.ours(64, 32, by_node=True),
        "64 cells of 128 chains": network.ours(64, 128, by_node=False),
    }
    for measure in contenders.values():
        measure()  # Compiles.
    # In turns, so that a busy spell of the machine slows all alike.
    turns = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    costs = {name: statistics.median(turn[name][0] for turn in turns) for name in contenders}
    print(f"{platform.machine()}, {os.cpu_count()} CPUs, Python {platform.python_version()}\n")
    print(f"{'One core':<32}{'ns/update':>10}{'ratio':>9}{'M at g=4':>10}")
    for name, cost in costs.items():
        ratio = costs["OpenJij"] / cost
        print(f"{name:<32}{cost:>10.3f}{ratio:>8.1f}x{turns[-1][name][1]:>10.3f}")

    for target in (0.001, 0.0003):
        seconds, replicates = network.to_target(target)
        print(f"markup_se <= {target}: {seconds:.2f} s, {replicates} replicates")

    if options.no_whole_runs:
        return

    print(f"\n{'Whole run, 2 workers':<32}{'seconds':>10}{'ratio':>9}{'peer, s':>10}")
    for g_values in (11, 21):
        runs, peer_costs = [], []
        for _ in range(rounds):
            runs.append(whole_run(g_values))
            peer_costs.append(contenders["OpenJij"]()[0])
        seconds, chains = statistics.median(run[0] for run in runs), runs[0][1]
        peer = statistics.median(peer_costs) * 1e-9 * chains * (BURN_IN + STEPS) / WORKERS
        name = f"{g_values} values of g, {chains:,} chains"
        print(f"{name:<32}{seconds:>10.2f}{peer / seconds:>8.1f}x{peer:>10.0f}")


if __name__ == "__main__":
    main()
