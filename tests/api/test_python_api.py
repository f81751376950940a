import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sweep
from support import finish

KARATE = nx.karate_club_graph()


def test_a_dict_with_objects_and_numpy_values_runs_and_loads(tmp_path):
    people = pd.DataFrame({"id": range(34), "bias": np.linspace(-1, 1, 34)})
    config = {
        "task": "ising.control",
        "graphs": {"club": {"data": KARATE, "nodes": people, "blocks": ["club"]}},
        "params": {"beta": np.float64(0.2), "ambient": "bias", "strategy": "block"},
        "grid": {"budget": np.array([1, 2]), "g": range(2)},
    }
    results = sweep.run(config, tmp_path, workers=0)
    assert len(results.markup) == 4
    assert set(results["controls"].block) == {"Mr. Hi", "Officer"}
    pd.testing.assert_frame_equal(sweep.load(tmp_path).chains, results.chains)
    assert len(sweep.run(config | {"grid": {"budget": [1]}}, tmp_path, workers=0).markup) == 1
    assert len(results.markup) == 4
    with pytest.raises(sweep.UserError, match="Did you mean 'budget'"):
        sweep.run(config | {"grid": {"budgt": [1]}}, tmp_path)


def test_plain_spread_equals_the_task_s(tmp_path):
    found = sweep.cascade.spread(KARATE, [0, 33], model="wc", random_seed=3)
    config = {"task": "cascade.spread", "random_seed": 3, "graphs": {"club": KARATE}}
    row = sweep.run(
        config | {"params": {"seed_nodes": [0, 33], "model": "wc"}}, tmp_path, workers=0
    )
    assert found == (row.spread.spread.item(), row.spread.spread_se.item())
    with pytest.raises(sweep.UserError, match="no node '34'"):
        sweep.cascade.spread(KARATE, [34])


def test_reading_options_on_a_graph_that_is_read_already_are_refused():
    with pytest.raises(sweep.UserError, match="weight: this graph is read already"):
        sweep.read_graph(sweep.read_graph(KARATE), weight="weight")


def test_plain_fronts_and_downscaling(capsys):
    front = sweep.cascade.front(KARATE, model="wc", max_seed_fraction=0.1)
    assert set(front.seed_nodes[1]) == {"0", "33"}
    small = sweep.cascade.downscale(nx.connected_caveman_graph(4, 20), 2)
    assert sorted(dict(small.nodes(data="community")).values()) == sorted([0, 1, 2, 3] * 10)
    assert capsys.readouterr() == ("", "")


def test_plain_magnetisation_of_a_weighted_pair_and_a_control():
    pair = nx.Graph([(0, 1, {"coupling": 2.5})])
    graph = sweep.read_graph(pair, weight="coupling")
    found = sweep.ising.magnetisation(graph, beta=0.2, budget=2, steps=50_000, replicates=40)
    exact = np.sinh(0.4) / (np.cosh(0.4) + np.exp(-2 * 0.2 * 2.5))
    assert abs(found.magnetisation - exact) < 4 * found.magnetisation_se

    control = sweep.ising.control(KARATE, beta_factor=0.5, budget=3)
    assert control.nodes.field.sum() == pytest.approx(3)
    assert control.nodes.node[0] in ("0", "33")
    assert control.markup.settled


SCRIPT = """
import asyncio, ray, sweep
from sweep.execution.ray.session import open_backend

def run(out):
    graphs = {"g": {"sbm": {"sizes": [50], "coupling": [[4]]}}}
    config = {"task": "tasks.py:where", "graphs": graphs}
    return sweep.run(config, out, workers=1).results.node.item()

async def as_in_a_notebook():
    return run("first"), run("second")

assert asyncio.run(as_in_a_notebook()) == ("127.0.0.1 token",) * 2
assert not ray.is_initialized()
with open_backend(1, None, ()):  # Stands for the program's own Ray.
    held = ray.put("still here")
    run("third")
    print(ray.get(held))
"""
TASKS = """
import os, ray
def where(graph, rng):
    return {"node": f"{ray.util.get_node_ip_address()} {os.environ['RAY_AUTH_MODE']}"}
"""


@pytest.mark.slow
def test_runs_in_a_program_that_has_an_event_loop_has_imported_ray_or_runs_it(tmp_path):
    (tmp_path / "tasks.py").write_text(TASKS)
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    result = finish(subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, **pipes))
    assert result.stdout == "still here\n", result.stderr
