"""Metropolis on the Bratislava network, beside dwave-samplers. Run it with `make bench`."""

import argparse
import os
import platform
import statistics
import time
from collections.abc import Callable

import dimod
import numpy as np
import pyarrow.parquet as pq
from dwave.samplers import SimulatedAnnealingSampler

from common import CONFIGS, sweep_run
from sweep.planning.plan import Plan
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
        network = plan.networks[0]
        self.graph = network.edges.graph()
        self.blocks = Blocks.numbered(network.partition(network.block_rule)["of_node"])
        self.lattice = Lattice.of(self.graph, self.blocks)
        self.ambient = node_input(
            network, NodeValues(**plan.config.params["ambient"]), "ambient"
        ).value
        self.beta = 8 / largest_eigenvalue(self.graph)

    def peer(self) -> Callable[[], tuple[float, float]]:
        """Times one chain by the peer's own clock: ns per update, and the final magnetisation."""
        nodes, sources, targets = self.graph.nodes, self.graph.sources, self.graph.indices
        once = sources < targets
        model = dimod.BQM.from_numpy_vectors(
            -(G * self.ambient + BUDGET / nodes),
            (sources[once], targets[once], -np.ones(once.sum())),
            0,
            "SPIN",
        )
        sweeps = 200  # Ten times our length, so that its set-up does not count against it.

        def measure() -> tuple[float, float]:
            samples = SimulatedAnnealingSampler().sample(
                model,
                beta_schedule_type="custom",
                beta_schedule=[self.beta] * sweeps,
                randomize_order=True,
                proposal_acceptance_criteria="Metropolis",
                initial_states=(np.ones((1, nodes), np.int8), range(nodes)),
            )
            nanoseconds = samples.info["timing"]["sampling_ns"]
            return nanoseconds / (sweeps * nodes), samples.record.sample.mean()

        return measure

    def ours(self, cells: int, by_node: int) -> Callable[[], tuple[float, float]]:
        """The same for whole chains of the paper's length, with set-up and random numbers."""
        rng, nodes = np.random.default_rng(0), self.graph.nodes
        lanes = []
        for cell, g in enumerate(np.linspace(G, -10, cells)):
            shape = rng.uniform(0.5, 1.5, nodes) if cell >= cells - by_node else 1.0
            field = self.blocks.field(g * self.ambient + shape * BUDGET / nodes)
            lanes.append(Setup(self.beta, field, "positive"))

        def measure() -> tuple[float, float]:
            repeats, began = 10, time.perf_counter_ns()
            for seed in range(repeats):
                chains = simulate(self.lattice, lanes, burn_in=BURN_IN, steps=STEPS, seed=[seed])
            updates = repeats * cells * (BURN_IN + STEPS)
            return (time.perf_counter_ns() - began) / updates, chains[0]["magnetisation"]

        return measure


def whole_run(g_values: int) -> tuple[float, int]:
    """Seconds for `sweep run` in a new folder, and the number of chains in its table."""
    text = CONFIG.read_text().replace("replicates = 15", f"replicates = {REPLICATES}")
    with sweep_run(text.replace("count = 11", f"count = {g_values}"), WORKERS) as run:
        return run.seconds, pq.read_metadata(run.out / "chains.parquet").num_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="each figure is a median of these")
    rounds = parser.parse_args().rounds
    network = Bratislava()
    contenders = {
        "dwave-samplers": network.peer(),
        "1 cell": network.ours(1, by_node=0),
        "1 cell, field by node": network.ours(1, by_node=1),
        "64 cells": network.ours(64, by_node=0),
        "64 cells, all fields by node": network.ours(64, by_node=64),
        "154 cells, 22 fields by node": network.ours(154, by_node=22),
    }
    for measure in contenders.values():
        measure()  # Compiles.
    # In turns, so that a busy spell of the machine slows all alike.
    turns = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    costs = {name: statistics.median(turn[name][0] for turn in turns) for name in contenders}
    print(f"{platform.machine()}, {os.cpu_count()} CPUs, Python {platform.python_version()}\n")
    print(f"{'One core':<32}{'ns/update':>10}{'ratio':>9}{'M at g=4':>10}")
    for name, cost in costs.items():
        ratio = costs["dwave-samplers"] / cost
        print(f"{name:<32}{cost:>10.3f}{ratio:>8.1f}x{turns[-1][name][1]:>10.3f}")

    print(f"\n{'Whole run, 2 workers':<32}{'seconds':>10}{'ratio':>9}{'peer, s':>10}")
    for g_values in (11, 21):
        runs, peer_costs = [], []
        for _ in range(rounds):
            runs.append(whole_run(g_values))
            peer_costs.append(contenders["dwave-samplers"]()[0])
        seconds, chains = statistics.median(run[0] for run in runs), runs[0][1]
        peer = statistics.median(peer_costs) * 1e-9 * chains * (BURN_IN + STEPS) / WORKERS
        name = f"{g_values} values of g, {chains:,} chains"
        print(f"{name:<32}{seconds:>10.2f}{peer / seconds:>8.1f}x{peer:>10.0f}")


if __name__ == "__main__":
    main()
