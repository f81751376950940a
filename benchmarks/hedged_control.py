"""Hedged `optimal` against the plans that `optimal` makes for one scenario, in every scenario.

All plans are scored here, side by side, on more chains than a sweep has by default.
"""

import argparse
import tempfile
from typing import Any

import numpy as np
import pandas as pd

import sweep
from cascade_cases import graph_table
from common import CONFIGS
from sweep.config.config import config_from
from sweep.planning.plan import Plan
from sweep_tasks.ising.solvers.groups import GROUPS
from sweep_tasks.ising.solvers.metropolis import Lattice
from sweep_tasks.ising.solvers.population import Blocks, Field, Setup
from sweep_tasks.ising.solvers.runs import simulate
from sweep_tasks.ising.system.node_values import NodeValues, node_input

MEMBERS, SCORING_SEED = 8, 10**6
FIGURE_4 = config_from(CONFIGS / "ising-figure-4.toml").content
CASES: dict[str, dict[str, Any]] = {
    "politician": {
        "graphs": {"g": graph_table("politician")},
        "params": {"budget": 300, "burn_in": 3_000_000, "steps": 1_000_000},
        "uncertain": {"beta_factor": [1, 2, 4, 8, 16]},
    },
    "bratislava": {
        "graphs": FIGURE_4["graphs"],
        "params": {"budget": 2500, "burn_in": 1_500_000, "steps": 100_000}
        | {"ambient": FIGURE_4["params"]["ambient"]},
        "uncertain": {"beta_factor": [2, 4, 8, 16], "g": [-4, 0, 4]},
    },
}


def fields_by_plan(config: dict[str, Any], folder: str, workers: int) -> tuple[Any, Any]:
    """Return a column of fields by node id for each plan, and the hedged cell's `scenarios`."""
    unknowns = [*config["uncertain"]]
    separate = config | {"grid": config["uncertain"], "uncertain": {}}
    results = sweep.run(separate, folder, workers=workers, replace=True)
    fields = results.node_controls.pivot(index="node", columns=unknowns, values="field")
    fields.columns = [f"for {name}" for name in fields.columns]
    seconds = results.cells.seconds.sum()
    results = sweep.run(config, folder, workers=workers, replace=True)
    print(f"Seconds: {seconds:.0f} for the separate plans, {results.cells.seconds[0]:.0f} hedged")
    fields["hedged"] = results.node_controls.set_index("node").field
    return fields, results.scenarios


def compare(config: dict[str, Any], folder: str, workers: int) -> None:
    fields, scenarios = fields_by_plan(config, folder, workers)
    network, params = Plan(config_from(config)).networks[0], config["params"]
    graph, fields = network.edges.graph(), fields.loc[network.ids.to_pylist()]
    lattice = Lattice.of(graph, Blocks.numbered(np.zeros(graph.nodes, int)))
    ambient = np.zeros(graph.nodes)
    if "ambient" in params:
        ambient = node_input(network, NodeValues(**params["ambient"]), "ambient").value
    controls = [params["budget"] / graph.nodes, *fields.to_numpy().T]
    lengths = {name: params[name] for name in ("burn_in", "steps")}
    gains, errors = {}, {}
    for row in scenarios.fillna({"g": 0}).to_dict("records"):
        each = [Field(row["g"] * ambient + control, by_node=True) for control in controls]
        setups = [
            Setup(row["beta"], field, "positive", m) for field in each for m in range(MEMBERS)
        ]
        runs = [simulate(lattice, setups, seed=[SCORING_SEED, g], **lengths) for g in range(GROUPS)]
        means = np.array([[chain["magnetisation"] for chain in run] for run in runs])
        means = means.reshape(GROUPS, len(controls), MEMBERS).mean(axis=2)
        paired = pd.DataFrame(means[:, 1:] - means[:, :1], columns=fields.columns)
        key = tuple(row[name] for name in config["uncertain"])
        key = key if len(key) > 1 else key[0]
        gains[key], errors[key] = paired.mean(), paired.sem()
    gain, error = pd.DataFrame(gains).T, pd.DataFrame(errors).T
    best = pd.Series([gain.loc[key, f"for {key}"] for key in gain.index], gain.index)
    shares = gain.div(best, axis=0)
    table = shares.assign(hedged_se=error.hedged / best, best_markup=best).round(4)
    print(table.to_string(float_format="{:.3g}".format))
    print(f"Least shares:\n{shares.min().round(2).to_string()}\nThe sweep's own table:")
    print(scenarios[[*config["uncertain"], "gain", "gain_se", "best_gain", "share", "share_se"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES])
    parser.add_argument("--workers", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", help="a folder to keep the results in")
    options = parser.parse_args()
    for name in options.cases:
        config = CASES[name] | {"task": "ising.control", "random_seed": options.seed}
        config["params"] |= {"strategy": "optimal", "start": "positive"}
        with tempfile.TemporaryDirectory() as folder:
            compare(config, f"{options.keep or folder}/{name}", options.workers)


if __name__ == "__main__":
    main()
