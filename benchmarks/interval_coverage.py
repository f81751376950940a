"""How often each kind of reported 95% interval covers the truth, over many random seeds.

The truth is a run of the same config with another seed and far more replicates or simulations.
"""

import argparse
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import sweep
from sweep.driver.progress import console

TRUTH_SEED = 10**6
TWO_BLOCKS = {"sbm": {"sizes": [250, 250], "coupling": [[10, 2.5], [2.5, 2.5]], "seed": 1}}
FOUR_EQUAL = {"sbm": {"sizes": [100] * 4, "coupling": (np.eye(4) * 4 + 0.5).tolist(), "seed": 1}}
SUMMARY = {"summary": {"sizes": [2e6, 1e6], "coupling": [[6, 1], [2, 3]]}, "stand_in_nodes": 300}
SHORT = {"burn_in": 30_000, "steps": 30_000}


class Interval(NamedTuple):
    table: str
    column: str
    keys: tuple[str, ...] = ()  # With the cell, these tell the table's rows apart.


class Case(NamedTuple):
    config: dict[str, Any]
    for_truth: dict[str, Any]  # Changes to `replicates` and to parameters.
    intervals: list[Interval]


def config(task: str, graph: Any, params: Any, grid: Any = None, **top: Any) -> dict[str, Any]:
    return {"task": task, "graphs": {"g": graph}, "params": params, "grid": grid or {}, **top}


MARKUP = [Interval("markup", name) for name in ("magnetisation", "markup", "markup_ratio")]
CONTROL = [*MARKUP, Interval("controls", "magnetisation", ("block",))]
STATES = [
    Interval("states", "magnetisation", ("state",)),
    Interval("state_blocks", "magnetisation", ("state", "block")),
    Interval("state_blocks", "susceptibility", ("state", "block")),
]
TIPPING = {"beta_factor": 1.5, "start": "negative", "strategy": "block"}
SMALL_SEARCH = {"population": 10, "generations": 10, "samples": 30, "simulations": 128}
CASES = {
    "Ising, ordinary": Case(
        config(
            "ising.control",
            TWO_BLOCKS,
            {"budget": 500, **SHORT},
            {"beta_factor": [0.5, 1.5], "strategy": ["block", "full", "snapshot"]},
        ),
        {"replicates": 3200},
        CONTROL,
    ),
    "Ising, near a tipping point": Case(
        config(
            "ising.control",
            TWO_BLOCKS,
            TIPPING,
            {"budget": [20, 50, 90, 150, 180, 240, 260, 280, 300]},
        ),
        {"replicates": 6400},
        CONTROL,
    ),
    "Ising, 128 chains whose order of sites matters": Case(
        config(
            "ising.control",
            TWO_BLOCKS,
            {"budget": 2000, "start": "negative", "burn_in": 1000, "steps": 500},
            {"beta_factor": [0.05, 3, 30]},
            replicates=128,
        ),
        {"replicates": 64_000},
        MARKUP[:2],
    ),
    "Ising, scenarios": Case(
        config(
            "ising.control",
            TWO_BLOCKS,
            {"budget": 1000, **SHORT},
            uncertain={"beta_factor": [0.5, 1.5]},
        ),
        {"replicates": 3200},
        [Interval("scenarios", name, ("scenario",)) for name in ("gain", "share")],
    ),
    "Ising, `target_se`": Case(
        config(
            "ising.control",
            TWO_BLOCKS,
            {"budget": 500, "beta_factor": 0.5, **SHORT},
            {"target_se": [0.002, 0.001], "strategy": ["block", "full"]},
        ),
        {"replicates": 3200},
        MARKUP,
    ),
    "Ising, a summary": Case(
        config("ising.control", SUMMARY, {"budget": 3e6, **SHORT}, {"beta": [0.08, 0.15]}),
        {"replicates": 1600},
        CONTROL,
    ),
    "Simulated states": Case(
        config("ising.phase", TWO_BLOCKS, {"level": "monte-carlo", "beta_factor": 2, **SHORT}),
        {"replicates": 60},
        STATES,
    ),
    "Simulated states, a summary": Case(
        config("ising.phase", SUMMARY, {"level": "monte-carlo", "beta": 0.3, **SHORT}),
        {"replicates": 60},
        STATES,
    ),
    "Spread, below and at the threshold": Case(
        config("cascade.spread", TWO_BLOCKS, {"seed_nodes": [0]}, {"p": [0.02, 0.09, 0.1, 0.2]}),
        {"simulations": 5_000_000},
        [Interval("spread", "spread")],
    ),
    "One front, below and at the threshold": Case(
        config("cascade.front", TWO_BLOCKS, {"method": "degree"}, {"p": [0.02, 0.1]}),
        {"simulations": 100_000},
        [Interval("fronts", "spread", ("k",)), Interval("runs", "hypervolume")],
    ),
    "Fairness among equal blocks": Case(
        config(
            "cascade.front",
            FOUR_EQUAL,
            {"method": "degree", "fair": True, "max_seed_fraction": 0.1},
            {"p": [0.15, 0.3]},
        ),
        {"simulations": 100_000},
        [Interval("fronts", "fairness", ("k",))],
    ),
    "Methods, 10 replicates": Case(
        config(
            "cascade.front",
            TWO_BLOCKS,
            SMALL_SEARCH,
            {"method": ["greedy", "degree", "nsga2"], "p": [0.05, 0.1]},
            replicates=10,
        ),
        {"replicates": 800},
        [Interval("comparisons", "hypervolume"), Interval("comparisons", "hyperarea")],
    ),
}


def tables_of(given: dict[str, Any], seed: int) -> dict[str, pd.DataFrame]:
    was_quiet, console.quiet = console.quiet, True
    with tempfile.TemporaryDirectory() as folder:
        tables = dict(sweep.run(given | {"random_seed": seed}, folder, workers=0))
    console.quiet = was_quiet
    # The truth has other parameters, and so other ids. Cells are matched by their position.
    position = {cell_id: number for number, cell_id in enumerate(tables["cells"].cell_id)}
    return {
        name: rows.assign(cell=rows.cell_id.map(position))
        for name, rows in tables.items()
        if "cell_id" in rows
    }


def draws_behind(rows: pd.DataFrame, tables: dict[str, pd.DataFrame], given: Any) -> Any:
    """Return how many independent draws are behind each row's error."""
    if "markup" in tables:
        return rows.cell.map(tables["markup"].groupby("cell").replicates.min())
    if "outcomes" in tables:
        chains = tables["outcomes"].groupby(["cell", "state"]).size()
        return chains.reindex(pd.MultiIndex.from_frame(rows[["cell", "state"]])).to_numpy()
    if "hyperarea" in rows:
        return given["replicates"]
    if "runs" in tables:
        return rows.cell.map(tables["runs"].groupby("cell").cascades.min())
    return rows.simulations


def coverage(case: Case, seeds: int) -> pd.DataFrame:
    """Return a row for each interval of each run: whether it `covers`, and `is_settled`."""
    changes = dict(case.for_truth)
    precise = case.config | {"replicates": changes.pop("replicates", 1)}
    truth = tables_of(precise | {"params": case.config["params"] | changes}, TRUTH_SEED)
    found = []
    for seed in range(seeds):
        tables = tables_of(case.config, seed)
        for table, column, keys in case.intervals:
            true = truth[table][["cell", *keys, column]].rename(columns={column: "true"})
            rows = tables[table].merge(true).dropna(subset=[f"{column}_se", "true"])
            student = stats.t.ppf(0.975, draws_behind(rows, tables, case.config) - 1)
            covers = (rows[column] - rows.true).abs() <= student * rows[f"{column}_se"] + 1e-12
            settled = True
            if "markup" in tables:
                settled = rows.cell.map(
                    tables["markup"].settled.eq(True).groupby(tables["markup"].cell).all()
                )
            named = {"interval": f"{table}.{column}", "cell": rows.cell, "seed": seed}
            found.append(pd.DataFrame(named | {"covers": covers, "is_settled": settled}))
    return pd.concat(found)


def lines_of(name: str, found: pd.DataFrame) -> Iterator[str]:
    for interval, rows in found.groupby("interval", sort=False):
        settled = rows[rows.is_settled]
        by_cell = rows.groupby("cell").covers.mean()
        yield (
            f"| {name} | `{interval}` | {len(settled):,} | {settled.covers.mean():.1%} "
            f"| {rows.covers.mean():.1%} | {by_cell.min():.0%} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cases", nargs="*", default=[*CASES], choices=[*CASES])
    options = parser.parse_args()
    print("| Case | Interval | Settled rows | Covered | Of all rows | In the worst cell |")
    with ProcessPoolExecutor(options.workers) as pool:
        running = {
            name: pool.submit(coverage, CASES[name], options.seeds) for name in options.cases
        }
        for name, result in running.items():
            print(*lines_of(name, result.result()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
