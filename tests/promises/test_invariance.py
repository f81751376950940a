"""Names, the order of rows and the rest of the grid change no number, for any task or method."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sweep
from sweep_tasks.cascade.methods.registry import METHODS
from sweep_tasks.ising.strategies.registry import STRATEGIES

NODES = 48
OWN = """
def task(graph, rng, *, p):
    return {"reached": graph.degrees[rng.random(graph.nodes) < p].sum()}
def strategy(graph, rng, *, ambient):
    return graph.degrees * (ambient < 0.5)
def method(graph, rng):
    return graph.numbers("fee").argsort()
"""
LENGTHS = {"ambient": "lean", "burn_in": 1500, "steps": 3000}
SEARCH = {"generations": 15, "population": 12, "simulations": 256, "max_seed_fraction": 0.13}
# The island search is slow under ic, and has a study of its own.
ALL_METHODS = [*(name for name in METHODS if name != "island-search"), "own.py:method"]
# For each study: its task, fixed parameters and grid, and an axis with a value to widen it by.
STUDIES = {
    "control": (
        "ising.control",
        LENGTHS | {"budget": 20, "survey_fraction": 0.5},
        {"strategy": [*STRATEGIES, "own.py:strategy"], "beta_factor": [0.6]},
        ("beta_factor", 1.7),
    ),
    "phase": (
        "ising.phase",
        LENGTHS | {"starts": 6},
        {"level": ["block", "full", "belief-propagation", "monte-carlo"], "beta_factor": [0.6]},
        ("beta_factor", 4),
    ),
    "spread": (
        "cascade.spread",
        {"simulations": 256},
        {"model": ["ic", "wc", "lt"], "p": [0.2]},
        ("p", 0.4),
    ),
    "front": (
        "cascade.front",
        SEARCH | {"samples": 200},
        {"method": ALL_METHODS, "scale": [1, 2], "p": [0.2]},
        ("p", 0.4),
    ),
    "fair front with costs": (
        "cascade.front",
        SEARCH | {"samples": 200, "fair": True, "costs": "fee", "refinements": 1},
        {"method": [name for name in ALL_METHODS if name != "nsga2"], "p": [0.2]},
        ("p", 0.4),
    ),
    "threshold front": (
        "cascade.front",
        {"model": "threshold", "max_seeds": 3, "generations": 2, "fair": True, "costs": "fee"},
        {"method": ["island-search"], "threshold_share": [0.4]},
        ("threshold_share", 0.6),
    ),
    "block": (
        "cascade.block",
        {"max_blocked": 3, "costs": "fee", "simulations": 128, "samples": 100, "effort": 0.01},
        {"method": ["swaps", "adaptive-degree", "random-contact", "own.py:method"], "p": [0.2]},
        ("p", 0.4),
    ),
    "own task": ("own.py:task", {}, {"p": [0.2]}, ("p", 0.4)),
}
# For each task, a table with a row per replicate and the column to compare.
OUTCOMES = {
    "ising.control": ("chains", "magnetisation"),
    "ising.phase": ("outcomes", "magnetisation"),
    "cascade.spread": ("spread", "spread"),
    "cascade.front": ("runs", "hypervolume"),
    "cascade.block": ("runs", "spread"),
    "own.py:task": ("results", "reached"),
}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("sweep_tasks.ising.strategies.search.racing._MOST_TRIAL_RUNS", 2)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)


def town(rng, blocks):
    edges = nx.to_pandas_edgelist(nx.powerlaw_cluster_graph(NODES, 2, 0.4, seed=rng))
    group = rng.permutation(NODES) % blocks
    lean, fee = rng.normal(size=NODES).round(2), rng.uniform(1, 3, NODES).round(4)
    return edges, pd.DataFrame({"id": range(NODES), "group": group, "lean": lean, "fee": fee})


def run(name, graph, out, replicates=2, widen=False, seeds=(3, 17)):
    task, params, grid, (axis, value) = STUDIES[name]
    if not isinstance(graph, dict):
        graph = {"data": graph[0], "nodes": graph[1], "blocks": "group", "directed": False}
    params = params | ({"seed_nodes": [*seeds]} if task == "cascade.spread" else {})
    grid = grid | ({axis: [value, *grid[axis]]} if widen else {})
    config = {"task": task, "graphs": {"g": graph}, "params": params, "grid": grid}
    results = sweep.run(config | {"replicates": replicates}, out, workers=0)
    assert set(results.cells.status) == {"done"}
    return results


def assert_same_numbers(found, expected, old_names=None):
    """`old_names` gives the name that each block of `found` has in `expected`."""
    for name in expected.keys() - {"branches"}:  # Branches are numbered along the whole grid.
        rows, wanted = (
            each[name].drop(columns="seconds", errors="ignore") for each in (found, expected)
        )
        if "cell_id" in rows:
            rows = rows[rows.cell_id.isin(expected.cells.cell_id)]
        blocks = [column for column in ("block", "other_block") if column in rows]
        for column in blocks if old_names else ():
            rows[column] = rows[column].map(old_names).astype(wanted[column].dtype)
        keys = [*(["cell_id"] if "cell_id" in rows else []), *blocks]
        rows, wanted = (
            (each.sort_values(keys, kind="stable") if keys else each).reset_index(drop=True)
            for each in (rows, wanted)
        )
        pd.testing.assert_frame_equal(rows, wanted, check_exact=True, check_dtype=False, obj=name)


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.parametrize(("seed", "blocks"), [(0, 4), (1, NODES)])
def test_renaming_blocks_reordering_rows_and_widening_change_no_number(name, seed, blocks):
    rng = np.random.default_rng(seed)
    edges, nodes = town(rng, blocks)
    expected = run(name, (edges, nodes), "plain")

    new_names = np.array([f"block {number}" for number in rng.permutation(blocks)])
    renamed = nodes.assign(group=new_names[nodes.group]).sample(frac=1, random_state=rng)
    reversed_edges = edges.rename(columns={"source": "target", "target": "source"})
    shuffled = reversed_edges.sample(frac=1, random_state=rng)
    found = run(name, (shuffled, renamed), "changed", widen=True)
    assert_same_numbers(found, expected, {new: str(old) for old, new in enumerate(new_names)})


@pytest.mark.parametrize("name", ["control", "phase"])
def test_nor_do_they_for_a_summary(name, monkeypatch):
    task, params, grid, widening = STUDIES[name]
    by_block = [each for each, strategy in STRATEGIES.items() if not strategy.by_node]
    grid = grid | ({"strategy": by_block} if name == "control" else {})
    monkeypatch.setitem(STUDIES, name, (task, params | {"ambient": "field"}, grid, widening))
    coupling = np.array([[4, 1, 0.5], [1, 3, 1], [1, 2, 2]])

    def summary(order, names):
        given = {"sizes": np.array([40, 40, 20])[order], "fields": np.array([1, -1, 0.2])[order]}
        given |= {"coupling": coupling[np.ix_(order, order)], "names": [*names], "lambda_max": 6}
        return {"summary": given}

    expected = run(name, summary([0, 1, 2], "abc"), "plain")
    found = run(name, summary([2, 1, 0], "yxz"), "changed", widen=True)
    assert_same_numbers(found, expected, {"z": "a", "x": "b", "y": "c"})


@pytest.mark.parametrize("name", STUDIES)
def test_renaming_nodes_changes_no_number_beyond_its_error(name):
    rng = np.random.default_rng(2)
    edges, nodes = town(rng, blocks=4)
    new_ids = np.array([f"n{number}" for number in rng.permutation(NODES)])
    renamed = (edges.map(new_ids.take), nodes.assign(id=new_ids[nodes.id]))
    table, column = OUTCOMES[STUDIES[name][0]]

    def means_and_errors(results):
        position = {cell_id: number for number, cell_id in enumerate(results.cells.cell_id)}
        rows = results[table]
        return rows.groupby(rows.cell_id.map(position))[column].agg(["mean", "sem"])

    first = means_and_errors(run(name, (edges, nodes), "plain", 12))
    second = means_and_errors(run(name, renamed, "renamed", 12, seeds=new_ids[[3, 17]].tolist()))
    # Solvers stop within 1e-6 of their fixed point.
    allowed = 4.5 * np.hypot(first["sem"], second["sem"]) + 1e-5
    assert ((first["mean"] - second["mean"]).abs() <= allowed).all(), (first, second)
