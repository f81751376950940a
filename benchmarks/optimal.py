"""`optimal` and `block-optimal` against the paper's controls, scored on fresh chains."""

import sys
import tempfile

import pandas as pd
from scipy.stats import gmean

import sweep
from cascade_cases import graph_table
from common import CONFIGS
from sweep.config.config import config_from

STRATEGIES = ["full", "full-ascent", "optimal", "block", "block-ascent", "block-optimal"]
STARTS = ["positive"] * 3 + ["negative"] * 3


def bratislava(g: list[float], **parameters: object) -> dict:
    config = config_from(CONFIGS / "ising-figure-4.toml").content
    config["params"] |= {"burn_in": 1_500_000, "steps": 100_000} | parameters
    config["params"] = {key: value for key, value in config["params"].items() if value is not None}
    return config | {"zip": {"start": STARTS, "g": g}}


def elsewhere(graph: dict, nodes: int) -> dict:
    points = {
        "start": ["positive", "positive", "negative", "negative"],
        "beta_factor": [0.7, 6, 3, 12],
    }
    params = {"budget": 0.1 * nodes, "burn_in": 200 * nodes, "steps": 50 * nodes}
    return {"task": "ising.control", "graphs": {"g": graph}, "params": params, "zip": points}


CASES = {
    "six points": bratislava([0, 2, -4, -4, 4, 10]),
    "other g": bratislava([-8, -2, 6, -10, 0, 2]),
    "budget 500": bratislava([0, 2, -4, -4, 4, 10], budget=500),
    "budget 10,000": bratislava([0, 2, -4, -4, 4, 10], budget=10_000),
    "default lengths": bratislava([0, 2, -4, -4, 4, 10], burn_in=None, steps=None),
    "pgp": elsewhere(graph_table("pgp") | {"blocks": "leiden"}, 10_680),
    "politician": elsewhere(graph_table("politician") | {"blocks": "leiden"}, 5908),
    "two blocks": elsewhere(
        {"sbm": {"sizes": [1000, 1000], "coupling": [[10, 2.5], [2.5, 2.5]]}}, 2000
    ),
}


def main() -> None:
    for name in sys.argv[1:] or CASES:
        config = CASES[name] | {"replicates": 12, "grid": {"strategy": STRATEGIES}}
        with tempfile.TemporaryDirectory() as folder:
            results = sweep.run(config, folder)
        cells = results.markup.merge(results.cells[["cell_id", "seconds"]])
        table = cells.pivot(index=[*config["zip"]], columns="strategy")
        markup, error = table.markup.astype(float), table.markup_se.astype(float)
        shortfalls = [
            (markup[rival] - markup.optimal) / (error[rival] ** 2 + error.optimal**2) ** 0.5
            for rival in ("full", "full-ascent")
        ]
        print(f"\n{name}\n{markup[STRATEGIES].round(4).to_string()}")
        print(
            f"optimal / full: {gmean((markup.optimal / markup.full)[markup.full > 0]):.2f} "
            f"(geometric mean); largest shortfall {pd.concat(shortfalls).max():.1f} errors; "
            f"{table.seconds.optimal.max():.1f} s at most\n"
            f"summed: block-optimal {markup['block-optimal'].sum():.4f}, "
            f"block {markup.block.sum():.4f}; {table.seconds['block-optimal'].max():.1f} s at most"
        )


if __name__ == "__main__":
    main()
